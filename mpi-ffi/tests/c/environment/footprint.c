/* After talking to every other rank, each has under 16 descriptors and 4 MiB of proportional memory. */
// ranks: 64
#include "resources.h"

int main(void)
{
    start(MPI_THREAD_SINGLE, 2);
    for (int shift = 1; shift < size; shift++) {
        int from = (rank + size - shift) % size, value = rank;
        MPI_Sendrecv_replace(&value, 1, MPI_INT, (rank + shift) % size, 0, from, 0, WORLD, MPI_STATUS_IGNORE);
        EQUAL(value, from);
    }
    MPI_Barrier(WORLD);
    int open = descriptors(), kib = proportional_kib();
    CHECK(open < 16, "%d descriptors", open);
    CHECK(kib > 0 && kib < 4096, "%d KiB", kib);
    return finish("%d descriptors, %d KiB", open, kib);
}
