/* Every rank starts a child that never ends, and waits for ever. Then rank 1 does what the
 * argument says: `kill` itself, `crash`, `abort`, or `wait` too. */
#include "expect.h"

#include <process.h>
#include <windows.h>

int main(int argc, char **argv)
{
    if (argc < 2)
        Sleep(INFINITE);
    start(MPI_THREAD_SINGLE, 2);
    char own[MAX_PATH];
    GetModuleFileName(NULL, own, sizeof own);
    CHECK(_spawnl(_P_NOWAIT, own, "ending.exe", NULL) != -1, "cannot start a child");
    MPI_Barrier(WORLD);
    if (rank == 1) {
        puts("ready");
        if (!strcmp(argv[1], "kill"))
            TerminateProcess(GetCurrentProcess(), 1);
        if (!strcmp(argv[1], "crash"))
            *(volatile int *)8 = 0;
        if (!strcmp(argv[1], "abort"))
            MPI_Abort(WORLD, 7);
    }
    return MPI_Recv(own, 1, MPI_CHAR, (rank + 1) % size, 0, WORLD, MPI_STATUS_IGNORE);
}
