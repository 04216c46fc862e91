/* Puts and gets of every length complete while their target is stopped with all its threads.
 * Run on two hosts with RDMA: mpiexec -n 2 ./stopped_target */
#include "check.h"
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = 600 << 10, DONE = BYTES };

/* A child stops this process, and lets it go on once the origin has written the last byte. */
static void be_stopped(volatile char *memory, volatile char *is_stopped)
{
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        kill(parent, SIGSTOP);
        sleep_ms(200);
        *is_stopped = 1;
        int waits = 0;
        while (!memory[DONE] && ++waits < 3000)
            sleep_ms(10);
        int was_done = memory[DONE];
        kill(parent, SIGCONT);
        _exit(!was_done);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0, "the origin needed its target");
}

int main(void)
{
    start(MPI_THREAD_SINGLE, 2);
    CHECK(size == 2, "run with exactly 2 ranks");
    char *memory, *sent = zeroed(BYTES, 1), *fetched = zeroed(BYTES, 1), flag = 0;
    MPI_Win window;
    MPI_Win_allocate(BYTES + 2, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    memset(memory, 0, BYTES + 2);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        be_stopped(memory, memory + DONE + 1);
    while (rank == 0 && !flag) {
        sleep_ms(10);
        MPI_Get(&flag, 1, MPI_CHAR, 1, DONE + 1, 1, MPI_CHAR, window);
        MPI_Win_flush(1, window);
    }
    for (int len = 1; rank == 0 && len <= BYTES; len = 3 * len + 1) {
        for (int i = 0; i < len; i++)
            sent[i] = (char)(i * 7 + len);
        MPI_Put(sent, len, MPI_CHAR, 1, BYTES - len, len, MPI_CHAR, window);
        MPI_Win_flush(1, window);
        MPI_Request request;
        MPI_Rget(fetched, len, MPI_CHAR, 1, BYTES - len, len, MPI_CHAR, window, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(!memcmp(sent, fetched, len), "%d bytes came back changed", len);
    }
    /* More than any queue holds, from one buffer that is changed as soon as it may be. */
    for (int i = 0; rank == 0 && i < 300; i++) {
        flag = (char)i;
        MPI_Put(&flag, 1, MPI_CHAR, 1, i, 1, MPI_CHAR, window);
        MPI_Win_flush_local(1, window);
    }
    if (rank == 0) {
        MPI_Win_flush(1, window);
        MPI_Put(&(char){1}, 1, MPI_CHAR, 1, DONE, 1, MPI_CHAR, window);
    }
    MPI_Win_unlock_all(window);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; rank == 1 && i < 300; i++)
        CHECK(memory[i] == (char)i, "put %d wrote %d", i, memory[i]);
    MPI_Win_free(&window);
    return finish("puts and gets");
}
