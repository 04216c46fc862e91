/* Shared memory that is freed is used again, and peers follow when a longer block takes its place. */
#include "expect.h"

int main(void)
{
    start(MPI_THREAD_SINGLE, 2);
    for (int round = 0; round < 8; round++) {
        MPI_Aint bytes = (MPI_Aint)(70 + 5 * round) << 20, length;
        int unit, peer = (rank + 1) % size;
        char *own, *theirs;
        MPI_Win window;
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, WORLD, &own, &window);
        MPI_Win_fence(0, window);
        own[bytes - 1] = round + rank;
        MPI_Win_fence(0, window);
        MPI_Win_shared_query(window, peer, &length, &unit, &theirs);
        EQUAL(length, bytes);
        EQUAL(theirs[bytes - 1], round + peer);
        MPI_Win_free(&window);
    }
    return finish("8 rounds");
}
