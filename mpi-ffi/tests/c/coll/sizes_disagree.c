/* When one rank passes another count, every rank returns, some rank gets an error, no rank gets
 * a wrong result unawares, nothing is written past a buffer, and the communicator stays usable. */
// ranks: 2 3 10
// timeout: 120
#include "forms.h"

enum { BCAST, GATHER, SCATTER, ALLGATHER, ALLTOALL, ALLTOALLV, REDUCE, ALLREDUCE, REDUCE_SCATTER, SCAN, KINDS };

static void disagree(MPI_Comm comm, int kind, int count)
{
    int blocks = kind == GATHER || (kind >= ALLGATHER && kind <= ALLTOALLV) ? size : 1, code, class;
    array out = new_array(count * size, 1), in = new_array(count * blocks, 1);
    int counts[MOST_RANKS], at[MOST_RANKS], want = kind == SCAN ? rank + 1 : kind >= REDUCE ? size : 1;
    for (int i = 0; i < count * size; i++)
        out.at[i] = 1;
    for (int p = 0; p < size; p++)
        counts[p] = count, at[p] = p * count;
    switch (kind) {
    case BCAST: code = RUN(Bcast, bcast, rank ? in.at : out.at, count, MPI_INT, 0, comm); break;
    case GATHER: code = RUN(Gather, gather, out.at, count, MPI_INT, in.at, count, MPI_INT, 0, comm); break;
    case SCATTER: code = RUN(Scatter, scatter, out.at, count, MPI_INT, in.at, count, MPI_INT, 0, comm); break;
    case ALLGATHER: code = RUN(Allgather, allgather, out.at, count, MPI_INT, in.at, count, MPI_INT, comm); break;
    case ALLTOALL: code = RUN(Alltoall, alltoall, out.at, count, MPI_INT, in.at, count, MPI_INT, comm); break;
    case ALLTOALLV: code = RUN(Alltoallv, alltoallv, out.at, counts, at, MPI_INT, in.at, counts, at, MPI_INT, comm); break;
    case REDUCE: code = RUN(Reduce, reduce, out.at, in.at, count, MPI_INT, MPI_SUM, 0, comm); break;
    case ALLREDUCE: code = RUN(Allreduce, allreduce, out.at, in.at, count, MPI_INT, MPI_SUM, comm); break;
    case REDUCE_SCATTER: code = RUN(Reduce_scatter_block, reduce_scatter_block, out.at, in.at, count, MPI_INT, MPI_SUM, comm); break;
    default: code = RUN(Scan, scan, out.at, in.at, count, MPI_INT, MPI_SUM, comm);
    }
    MPI_Error_class(code, &class);
    CHECK(class == MPI_SUCCESS || class == MPI_ERR_TRUNCATE, "kind %d: class %d", kind, class);
    CHECK(in.at[in.length] == HOLE, "kind %d wrote past %d ints", kind, in.length);
    int has_result = kind == BCAST ? rank > 0 : (kind != GATHER && kind != REDUCE) || rank == 0;
    for (int i = 0; code == MPI_SUCCESS && has_result && i < in.length; i++)
        /* The blocks of an alltoallv may be shorter than their rooms. */
        CHECK(in.at[i] == want || (kind == ALLTOALLV && in.at[i] == HOLE), "kind %d, form %d, %d ints: a wrong result and no error", kind, form, count);
    int failed = code != MPI_SUCCESS;
    CHECK(MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS, "unusable after kind %d", kind);
    CHECK(failed > 0, "kind %d, form %d, %d ints: no rank got an error", kind, form, count);
    discard(out), discard(in);
}

int main(void)
{
    static const int pairs[][2] = {{1, 2}, {0, 3}, {5, 30000}, {30000, 70001}};
    start(MPI_THREAD_SINGLE, 2);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    repeatable = 0;
    for (int kind = 0; kind < KINDS; kind++)
        for (int pair = 0; pair < 4; pair++)
            for (int variant = 0; variant < 4; variant++) {
                int odd_one = variant / 2 * (size - 1), count = pairs[pair][(rank == odd_one) ^ variant % 2];
                /* A new communicator starts with messages; a busy one uses shared memory. */
                MPI_Comm fresh;
                MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
                form = (kind + pair + variant) % FORMS;
                disagree(fresh, kind, count);
                disagree(MPI_COMM_WORLD, kind, count);
                MPI_Comm_free(&fresh);
            }
    return finish("%d ranks", size);
}
