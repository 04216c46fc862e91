/* ULFM's calls in a job where nobody dies. ci/failure-checks has the deaths. */
// ranks: 2 5
// args: plain
// args: TUTTI_TRANSPORT=tcp TUTTI_TCP_INTERFACES=lo plain
#include "expect.h"

#define REVOKED(call) FAILS(call, MPIX_ERR_REVOKED, "has been revoked")

static char bytes[LARGEST_SIZE];

static void revoke_and_shrink(MPI_Comm comm, int flags)
{
    MPI_Comm fresh;
    MPI_Request requests[3];
    MPI_Status statuses[3];
    int flag = ~(1 << rank), likeness, other;
    MPI_Irecv(&other, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[0]);
    MPI_Isend(bytes, sizeof bytes, MPI_BYTE, 0, 1, comm, &requests[1]);
    MPI_Precv_init(&other, 1, 1, MPI_INT, 0, 2, comm, MPI_INFO_NULL, &requests[2]);
    MPI_Start(&requests[2]);
    MPI_Barrier(WORLD);
    if (rank == 1)
        MPIX_Comm_revoke(comm);
    REVOKED(MPI_Barrier(comm));
    EQUAL(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
    for (int i = 0; i < 3; i++)
        REVOKED(statuses[i].MPI_ERROR);
    MPI_Request_free(&requests[2]);
    REVOKED(MPI_Send(bytes, 1, MPI_BYTE, 0, 0, comm));
    REVOKED(MPI_Recv(bytes, 1, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE));
    REVOKED(MPI_Iprobe(0, 0, comm, &other, MPI_STATUS_IGNORE));
    REVOKED(MPI_Comm_dup(comm, &fresh));
    MPIX_Comm_is_revoked(comm, &other);
    EQUAL(other, 1);

    EQUAL(MPIX_Comm_agree(comm, &flag), MPI_SUCCESS);
    EQUAL(flag, flags);
    EQUAL(MPIX_Comm_shrink(comm, &fresh), MPI_SUCCESS);
    MPI_Comm_compare(comm, fresh, &likeness);
    EQUAL(likeness, MPI_CONGRUENT);
    EQUAL(MPI_Barrier(fresh), MPI_SUCCESS);
    MPI_Comm_free(&fresh), MPI_Comm_free(&comm);
}

int main(void)
{
    MPI_Comm twin, half, inter;
    MPI_Group failed;
    start(MPI_THREAD_SINGLE, 2);
    return_errors();
    MPI_Comm_dup(WORLD, &twin);
    for (int call = 0; call < 40; call++)
        MPI_Barrier(twin);
    int all = (1 << size) - 1, count;
    revoke_and_shrink(twin, ~all);
    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 0, &inter);
    revoke_and_shrink(inter, ~(all & (rank % 2 ? 0x55 : 0xaa)));

    MPIX_Comm_get_failed(WORLD, &failed);
    MPI_Group_size(failed, &count);
    EQUAL(count, 0);
    FAILS(MPIX_Comm_ack_failed(WORLD, -1, &count), MPI_ERR_ARG, "num_to_ack");
    return finish("");
}
