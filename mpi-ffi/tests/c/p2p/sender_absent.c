/* Within a host, long messages arrive although their sender makes no call after MPI_Isend; and each
 * arrives once, whole, if the sender comes back just as the receiver starts to help itself. */
// ranks: 2
// args: TUTTI_SINGLE_COPY=auto
// args: TUTTI_SINGLE_COPY=always
#include "check.h"
#include <stdatomic.h>

enum { LENGTH = 200003, AT_ONCE = 3, ROUNDS = 400 };

int main(void)
{
    start(MPI_THREAD_SINGLE, 2);
    MPI_Win window;
    MPI_Aint bytes;
    int unit;
    atomic_int *received;
    MPI_Win_allocate_shared(rank ? 0 : sizeof *received, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &received, &window);
    MPI_Win_shared_query(window, 0, &bytes, &unit, &received);
    if (rank == 0)
        *received = -1;
    /* Unlike private memory, this can be read from outside in any container. */
    unsigned char *data, *expected = zeroed(LENGTH, 1);
    MPI_Alloc_mem(AT_ONCE * LENGTH, MPI_INFO_NULL, &data);
    MPI_Request requests[AT_ONCE];

    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < AT_ONCE; i++)
            memset(data + i * LENGTH, rank ? 0 : 1 + (round + i) % 250, LENGTH);
        MPI_Barrier(MPI_COMM_WORLD);
        for (int i = 0; i < AT_ONCE; i++)
            if (rank == 0)
                MPI_Isend(data + i * LENGTH, LENGTH, MPI_BYTE, 1, i, MPI_COMM_WORLD, &requests[i]);
            else
                MPI_Irecv(data + i * LENGTH, LENGTH, MPI_BYTE, 0, i, MPI_COMM_WORLD, &requests[i]);
        for (double back = now() + round % 60 * 1e-6; rank == 0 && now() < back;)
            ;
        while (rank == 0 && round % 20 == 0 && *received != round)
            sleep_ms(1);
        MPI_Waitall(AT_ONCE, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; rank == 1 && i < AT_ONCE; i++) {
            memset(expected, 1 + (round + i) % 250, LENGTH);
            CHECK(!memcmp(data + i * LENGTH, expected, LENGTH), "message %d of round %d differs", i, round);
        }
        /* A second delivery would now bring, or overwrite, these zeros. */
        memset(data, 0, AT_ONCE * LENGTH);
        if (rank == 1)
            *received = round;
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK(!data[0] && !memcmp(data, data + 1, AT_ONCE * LENGTH - 1), "bytes came late in round %d", round);
    }
    MPI_Free_mem(data);
    MPI_Win_free(&window);
    return finish("%d rounds", ROUNDS);
}
