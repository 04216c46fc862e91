/* Buffers whose pages change under the same address carry their new bytes: after munmap and mmap,
 * after MADV_DONTNEED, after a window over them is freed, and after a fork. A registration that is
 * kept for too long would send the old pages, or receive into them.
 * Run on two hosts: mpiexec -n 2 ./remap */
#define _DEFAULT_SOURCE
#include "check.h"
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = 1 << 20, WORDS = BYTES / sizeof(long) };

static long *buffer;
static long round_number;

static void map(void)
{
    long *mapped = mmap(buffer, BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | (buffer ? MAP_FIXED : 0), -1, 0);
    CHECK(mapped != MAP_FAILED && (!buffer || mapped == buffer), "mmap failed");
    buffer = mapped;
}

static void fill(void)
{
    round_number++;
    for (long i = 0; i < WORDS; i++)
        buffer[i] = rank == 0 ? round_number * WORDS + i : -1;
}

static int is_right(void)
{
    for (long i = 0; i < WORDS; i++)
        if (buffer[i] != round_number * WORDS + i)
            return 0;
    return 1;
}

static void pass(const char *when)
{
    fill();
    if (rank == 0)
        MPI_Send(buffer, WORDS, MPI_LONG, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(buffer, WORDS, MPI_LONG, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(is_right(), "stale bytes %s", when);
}

/* The child reads the buffer, and writes its own copy. */
static void run_child(void)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        int saw_it = is_right();
        memset(buffer, 0, BYTES);
        _exit(!saw_it);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0, "the child ended with %#x", status);
    CHECK(is_right(), "the child changed its parent's buffer");
}

int main(void)
{
    start(MPI_THREAD_SINGLE, 2);
    CHECK(size == 2, "run with exactly 2 ranks");
    map();
    pass("at first");
    CHECK(munmap(buffer, BYTES) == 0, "munmap failed");
    map();
    pass("after a new mapping");
    CHECK(madvise(buffer, BYTES, MADV_DONTNEED) == 0, "madvise failed");
    pass("after MADV_DONTNEED");
    run_child();
    pass("after a fork");

    MPI_Win window;
    MPI_Win_create(buffer, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    pass("in a window");
    run_child();
    CHECK(system("true") == 0, "system failed");
    pass("in a window, after a fork");
    MPI_Win_free(&window);
    map();
    pass("after the window was freed");

    /* A send that is withdrawn must take its registration with it. */
    if (rank == 0) {
        MPI_Request request;
        MPI_Isend(buffer, WORDS, MPI_LONG, 1, 1, MPI_COMM_WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    map();
    pass("after a cancelled send");
    return finish("%ld rounds", round_number);
}
