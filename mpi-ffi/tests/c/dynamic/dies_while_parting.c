/* A child dies at one moment after another of MPI_Comm_disconnect. Its parent, which no mpiexec has
 * started, is ended with it or goes on, and never waits. */
// ranks: 0
#include "check.h"
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static int part(char **arguments)
{
    MPI_Comm link;
    start(MPI_THREAD_SINGLE, 1);
    MPI_Comm_get_parent(&link);
    int is_child = link != MPI_COMM_NULL;
    if (!is_child)
        MPI_Comm_spawn(arguments[0], arguments + 1, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &link, MPI_ERRCODES_IGNORE);
    MPI_Barrier(link);
    struct itimerval left = {.it_value = {is_child ? 0 : 20, atoi(arguments[1])}};
    setitimer(ITIMER_REAL, &left, NULL);
    MPI_Comm_disconnect(&link);
    return MPI_Finalize();
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return part(argv);
    for (int microseconds = 10; microseconds < 2000; microseconds += microseconds / 5) {
        char delay[16];
        int status;
        snprintf(delay, sizeof delay, "%d", microseconds);
        if (fork() == 0)
            _exit(!freopen("/dev/null", "w", stderr) || execl(argv[0], argv[0], delay, (char *)NULL));
        wait(&status);
        if (WIFSIGNALED(status) ? WTERMSIG(status) != SIGTERM : status != 0 && WEXITSTATUS(status) != 128 + SIGALRM)
            return fprintf(stderr, "FAIL: after %s us, the parent's status is %#x\n", delay, status), 1;
    }
    return puts("ok") < 0;
}
