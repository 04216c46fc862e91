/* Long messages and puts fill memory that was never written. Under valgrind, which sees only the
 * stores of its own process, that memory must count as initialized afterwards. */
// ranks: 2
#include "expect.h"

enum { BYTES = 2 << 20 };

int main(void)
{
    start(MPI_THREAD_SINGLE, 2);
    char *data = fill(malloc(BYTES), BYTES, 1);
    for (int round = 0; round < 8; round++) {
        char *fresh = malloc(BYTES);
        if (rank == 0) {
            MPI_Send(data, BYTES, MPI_BYTE, 1, 0, WORLD);
        } else {
            MPI_Recv(fresh, BYTES, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
            CHECK(!memcmp(fresh, data, BYTES), "the message differs");
        }
        free(fresh);
    }
    MPI_Win win;
    char *fresh = malloc(BYTES);
    MPI_Win_create(fresh, BYTES, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Put(data, BYTES, MPI_BYTE, 1 - rank, 0, BYTES, MPI_BYTE, win);
    MPI_Win_fence(0, win);
    CHECK(!memcmp(fresh, data, BYTES), "the window differs");
    MPI_Win_free(&win);
    free(fresh);
    free(data);
    return finish("fresh memory");
}
