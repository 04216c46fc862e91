/* Collectives that are under way together: many nonblocking ones mixed with blocking ones,
 * persistent ones started in different orders, and ones that outlive their arguments. */
// ranks: 2 5
// args: TUTTI_TRANSPORT=auto
// args: TUTTI_TRANSPORT=tcp
#include "check.h"

enum { PENDING = 60, LARGE = 20000 };

static void nonblocking(MPI_Comm comm)
{
    MPI_Request requests[PENDING];
    int *data[PENDING];
    for (int i = 0; i < PENDING; i++) {
        int count = i % 7 == 5 ? LARGE : 1, sum;
        data[i] = zeroed(count, sizeof(int));
        data[i][count - 1] = i + rank;
        if (i % 3 == 0)
            MPI_Ibcast(data[i], count, MPI_INT, i % size, comm, &requests[i]);
        else
            MPI_Iallreduce(MPI_IN_PLACE, data[i], count, MPI_INT, MPI_MAX, comm, &requests[i]);
        if (i % 25 == 24) {
            MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, comm);
            CHECK(sum == i * size, "the blocking sum is %d", sum);
        }
    }
    for (int n = 0; n < PENDING; n++) {
        int i = rank % 2 ? n : PENDING - 1 - n;
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        int got = data[i][i % 7 == 5 ? LARGE - 1 : 0];
        CHECK(got == i + (i % 3 ? size - 1 : i % size), "operation %d gave %d", i, got);
        free(data[i]);
    }
}

static void persistent(MPI_Comm comm)
{
    MPI_Request requests[3];
    int mine = 0, sum, most;
    MPI_Allreduce_init(&mine, &sum, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &requests[0]);
    MPI_Allreduce_init(&mine, &most, 1, MPI_INT, MPI_MAX, comm, MPI_INFO_NULL, &requests[1]);
    MPI_Barrier_init(comm, MPI_INFO_NULL, &requests[2]);
    for (int round = 0; round < 50; round++) {
        mine = round + rank;
        for (int i = 0; i < 3; i++)
            MPI_Start(&requests[(i + rank + round) % 3]);
        MPI_Barrier(comm);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        CHECK(sum == round * size + size * (size - 1) / 2 && most == round + size - 1, "round %d gave %d and %d", round, sum, most);
    }
    for (int i = 0; i < 3; i++)
        MPI_Request_free(&requests[i]);
}

/* A barrier must advance while its rank waits for something else, and must wait for a late rank. */
static void barrier_in_the_background(MPI_Comm comm)
{
    MPI_Request request;
    int done = 0;
    if (rank == 0)
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
    MPI_Ibarrier(comm, &request);
    if (rank == 1) {
        sleep_ms(30);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        CHECK(!done, "the barrier ended before rank 0 had entered it");
        MPI_Send(NULL, 0, MPI_INT, 0, 0, comm);
        MPI_Recv(NULL, 0, MPI_INT, 0, 1, comm, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 0)
        MPI_Send(NULL, 0, MPI_INT, 1, 1, comm);
}

/* The standard forbids this, but other libraries allow it, and mpi4py's tests do it. */
static void forms_in_different_orders(MPI_Comm comm)
{
    for (int round = 0; round < 40; round++) {
        MPI_Request request;
        int mine = round + rank, sum, most, is_early = rank == round % size;
        if (is_early)
            MPI_Iallreduce(&mine, &most, 1, MPI_INT, MPI_MAX, comm, &request);
        MPI_Allreduce(&mine, &sum, 1, MPI_INT, MPI_SUM, comm);
        if (!is_early)
            MPI_Iallreduce(&mine, &most, 1, MPI_INT, MPI_MAX, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(sum == round * size + size * (size - 1) / 2 && most == round + size - 1, "round %d gave %d and %d", round, sum, most);
    }
}

static void add_every_other(void *left, void *right, int *length, MPI_Datatype *type)
{
    int bytes;
    MPI_Type_size(*type, &bytes);
    for (int i = 0; i < *length; i++)
        ((int *)right)[2 * i] += ((int *)left)[2 * i] * bytes / (int)sizeof(int);
}

static void freed_while_pending(MPI_Comm *comm)
{
    MPI_Request request;
    MPI_Datatype type;
    MPI_Op op;
    int out[4] = {1, 0, 2, 0}, in[4] = {0};
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type);
    MPI_Type_commit(&type);
    MPI_Op_create(add_every_other, 1, &op);
    MPI_Iallreduce(out, in, 2, type, op, *comm, &request);
    MPI_Type_free(&type), MPI_Op_free(&op), MPI_Comm_free(comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(in[0] == size && in[2] == 2 * size, "the sums are %d and %d", in[0], in[2]);
}

int main(void)
{
    start(MPI_THREAD_SINGLE, 2);
    /* Each communicator gets its shared memory with operations pending, and passes it on to the next. */
    for (int round = 0; round < 5; round++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        for (int i = 0; i < 4 * round; i++)
            MPI_Barrier(comm);
        if (round == 0)
            forms_in_different_orders(MPI_COMM_WORLD);
        nonblocking(comm);
        persistent(comm);
        barrier_in_the_background(comm);
        freed_while_pending(&comm);
    }
    return finish("%d ranks", size);
}
