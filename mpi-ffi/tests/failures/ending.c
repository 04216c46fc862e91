/* Rank 1 fails in the way that is named, while the others talk to it and ignore SIGTERM. With
 * "wait", all stay until they are killed. Run: mpiexec -n 4 ./ending DEED */
#include "losses.h"
#include <sys/resource.h>

static void tell_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    printf("now %lld\n", time.tv_sec * 1000LL + time.tv_nsec / 1000000);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    static char bytes[1 << 20];
    MPI_Comm link;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGTERM, SIG_IGN);
    if (!strcmp(argv[1], "early") && atoi(getenv("PMI_RANK")) == 1)
        sleep_ms(500), tell_time(), exit(3);
    start(MPI_THREAD_SINGLE, 1);
    MPI_Comm_get_parent(&link);
    if (link != MPI_COMM_NULL)
        tell_time(), raise(SIGSEGV);
    puts("written");
    if (!strcmp(argv[1], "wait")) {
        char port[MPI_MAX_PORT_NAME];
        if (rank == 0)
            MPI_Open_port(MPI_INFO_NULL, port), MPI_Publish_name("ending", MPI_INFO_NULL, port);
        MPI_Barrier(WORLD);
        printf("ready %d %d\n", rank, (int)getpid());
    }
    MPI_Barrier(WORLD);
    if (rank == 1 && !strcmp(argv[1], "child"))
        MPI_Comm_spawn(argv[0], argv + 1, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &link, MPI_ERRCODES_IGNORE);
    else if (rank == 1 && strcmp(argv[1], "wait")) {
        tell_time();
        if (!strcmp(argv[1], "abort"))
            MPI_Abort(WORLD, 9);
        return !strcmp(argv[1], "crash") ? raise(SIGSEGV) : 0;
    }
    for (;; sleep_ms(5))
        MPI_Allreduce(MPI_IN_PLACE, bytes, sizeof bytes, MPI_BYTE, MPI_BOR, WORLD);
}
