/* A fault inside the library ends the job in one line, as a fatal error does. Here it is entered
 * again, by a signal handler, while it is writing to a buffer. */
// ranks: 2
// fails: | 17 | internal error: MPI was called from within itself
#include "expect.h"
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static void intrude(int signal)
{
    MPI_Iprobe(0, 0, WORLD, &signal, MPI_STATUS_IGNORE);
    _exit(2);
}

int main(void)
{
    void *page;
    start(MPI_THREAD_SINGLE, 2);
    EQUAL(posix_memalign(&page, sysconf(_SC_PAGESIZE), sysconf(_SC_PAGESIZE)), 0);
    if (rank == 1) {
        signal(SIGSEGV, intrude);
        mprotect(page, 1, PROT_NONE);
        MPI_Recv(page, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Ssend(&rank, 1, MPI_INT, 1, 0, WORLD);
    return finish("");
}
