/* Jobs for ci/debugging-checks: some that deadlock, some that only seem to, and one to report on.
 * The first argument names the job. */
#include "check.h"
#include <pthread.h>
#include <unistd.h>

/* Well beyond the time in which a deadlock is reported. */
enum { SLOW_MS = 6000 };
static int word;
static char *program;

static void receive(int from, int tag, MPI_Comm comm) { MPI_Recv(&word, 1, MPI_INT, from, tag, comm, MPI_STATUS_IGNORE); }

static void send_to(int to, int tag, MPI_Comm comm) { MPI_Send(&rank, 1, MPI_INT, to, tag, comm); }

static void ring(void)
{
    send_to((rank + 1) % size, 8, MPI_COMM_WORLD);
    receive((rank + size - 1) % size, 7, MPI_COMM_WORLD);
}

static void mixed(void)
{
    MPI_Comm odd;
    MPI_Request request;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &odd);
    MPI_Comm_set_name(odd, "odd\n\033[2J");
    for (int i = 0; i < 20; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        MPI_Ssend(&rank, 1, MPI_INT, 1, 3, odd);
    else if (rank == 2)
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else if (rank == 3)
        MPI_Ibcast(&word, 1, MPI_INT, 0, odd, &request), MPI_Wait(&request, MPI_STATUS_IGNORE);
    else if (rank > 3)
        MPI_Barrier(MPI_COMM_WORLD);
}

static void *receiving_thread(void *unused)
{
    receive(MPI_ANY_SOURCE, 4, MPI_COMM_WORLD);
    return NULL;
}

static void *slow_thread(void *unused)
{
    sleep_ms(SLOW_MS);
    send_to((rank + 1) % size, 4, MPI_COMM_WORLD);
    return NULL;
}

static void beside(void *(*other)(void *), int receives)
{
    pthread_t thread;
    pthread_create(&thread, NULL, other, NULL);
    if (receives)
        receiving_thread(NULL);
    pthread_join(thread, NULL);
}

static void joined(void) { beside(receiving_thread, 0); }

static void threaded(void) { beside(slow_thread, 1); }

/* Rank 0 holds a lock that the others want, and waits for them or sleeps. */
static void locking(int is_slow)
{
    int *base;
    MPI_Win window;
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_set_name(window, "counter");
    if (rank == 0)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank > 0)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    else if (is_slow)
        sleep_ms(SLOW_MS);
    else
        receive(1, 0, MPI_COMM_WORLD);
    MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_unlock(0, window);
    MPI_Win_free(&window);
}

static void lock(void) { locking(0); }

static void holder(void) { locking(1); }

static void file(void)
{
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    if (rank == 0)
        receive(1, 0, MPI_COMM_WORLD);
    MPI_File_close(&file);
}

static void family(char *job)
{
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    int is_child = other != MPI_COMM_NULL;
    if (!is_child)
        MPI_Comm_spawn(program, (char *[]){job, NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
    if (is_child && !strcmp(job, "child"))
        sleep_ms(SLOW_MS), send_to(0, 5, other);
    else if (rank == 0)
        receive(0, 5, other);
    MPI_Comm_disconnect(&other);
}

static void spawn(void) { family("spawn"); }

static void child(void) { family("child"); }

/* Each rank in turn keeps all others waiting, so that all have been stuck at some time. */
static void turns(void)
{
    for (int turn = 0; turn < 3; turn++) {
        sleep_ms(rank == turn % size ? SLOW_MS / 3 : 0);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void slow_sum(void *from, void *to, int *count, MPI_Datatype *type) { sleep_ms(rank ? 0 : SLOW_MS); }

static void operation(void)
{
    MPI_Op op;
    MPI_Op_create(slow_sum, 1, &op);
    MPI_Reduce(&rank, &word, 1, MPI_INT, op, 0, MPI_COMM_WORLD);
}

/* A server waits for a client that comes late, or takes its time. */
static void host(void)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm client;
    MPI_Open_port(MPI_INFO_NULL, port);
    printf("%s\n", port), fflush(stdout);
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &client);
    MPI_Barrier(client);
    MPI_Comm_disconnect(&client);
}

static void guest(void)
{
    MPI_Comm server;
    sleep_ms(atoi(getenv("BEFORE")));
    MPI_Comm_connect(getenv("PORT"), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &server);
    sleep_ms(SLOW_MS - atoi(getenv("BEFORE")));
    MPI_Barrier(server);
    MPI_Comm_disconnect(&server);
}

/* Rank 0 sends once the file `go` exists, and waits for the answer. */
static void delayed(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    printf("ready %d %d\n", rank, (int)getpid());
    if (rank == 0) {
        while (access("go", F_OK))
            sleep_ms(20);
        send_to(1, 6, MPI_COMM_WORLD);
    }
    receive(!rank, 6, MPI_COMM_WORLD);
    if (rank == 1)
        send_to(0, 6, MPI_COMM_WORLD);
}

/* Rank 0 is outside MPI, rank 1 polls, and the rest wait, until the file `go` exists. */
static void busy(void)
{
    MPI_Request request;
    printf("ready\n");
    while (rank == 0 && access("go", F_OK))
        sleep_ms(20);
    for (int to = 1; rank == 0 && to < size; to++)
        send_to(to, 2, MPI_COMM_WORLD);
    if (rank == 1) {
        MPI_Irecv(&word, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, &request);
        for (int done = 0; !done; sleep_ms(5))
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    } else if (rank > 1) {
        receive(0, 2, MPI_COMM_WORLD);
    }
}

/* Each rank sends 100 messages of 3000 bytes to the next, and all wait for rank 1. */
static void traffic(void)
{
    static char out[3000], in[3000];
    for (int i = 0; i < 100; i++)
        MPI_Sendrecv(out, 3000, MPI_CHAR, (rank + 1) % size, 0, in, 3000, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    sleep_ms(rank == 1 ? 700 : 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
#define JOB(name) {#name, name}
    static const struct {
        const char *name;
        void (*run)(void);
    } jobs[] = {JOB(ring), JOB(mixed), JOB(joined), JOB(threaded), JOB(lock), JOB(holder), JOB(file), JOB(spawn),
                JOB(child), JOB(turns), JOB(operation), JOB(host), JOB(guest), JOB(delayed), JOB(busy), JOB(traffic)};
    program = argv[0];
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        if (!strcmp(argv[1], jobs[i].name)) {
            start(jobs[i].run == joined || jobs[i].run == threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, 1);
            jobs[i].run();
            return MPI_Finalize();
        }
    return 2;
}
