/* The last rank makes another call than the rest, or gives another root, operation, size or type.
 * With the name of a mistake, and a number of calls to make before it, the job must end with a line
 * that names both sides. With none, errors return. */
// ranks: 2 4 10
// args:
// args: TUTTI_CHECK=on
// fails: call 0 | 40 | the ranks disagree on the call: rank
// fails: call 20 | 40 | the ranks disagree on the call: rank
// fails: root 0 | 40 | called MPI_Bcast with root
// fails: root 20 | 40 | called MPI_Bcast with root
// fails: roots 0 | 40 | called MPI_Bcast with root
// fails: roots 20 | 40 | called MPI_Bcast with root
// fails: operation 0 | 40 | MPI_Allreduce with MPI_MAX
// fails: operation 20 | 40 | MPI_Allreduce with MPI_MAX
// fails: reduce 0 | 40 | MPI_Reduce with MPI_PROD and root 0
// fails: size 0 | 15 | the ranks disagree on the size: rank
// fails: size 20 | 15 | the ranks disagree on the size: rank
// fails: TUTTI_CHECK=on call 0 | 40 | called MPI_Barrier, but rank
// fails: TUTTI_CHECK=on type 0 | 3 | 2 MPI_FLOAT
// fails: TUTTI_CHECK=on pair 0 | 15 | sends 1 MPI_INT to rank 0, but rank 0 expects 2 MPI_INT
// fails: TUTTI_CHECK=on finalize 0 | 40 | called MPI_Finalize
#include "forms.h"

enum { CALL, ROOT, ROOTS, OPERATION, REDUCE, OWN, SIZE, TYPE, PAIR, COUNTS, FORM, FINALIZE, MISTAKES };
static const char *const names[] = {"call", "root", "roots", "operation", "reduce", "own",
                                    "size", "type", "pair", "counts", "form", "finalize"};
enum { LONG = 30000 };
static int out[LONG], in[LONG];

static void add(void *from, void *to, int *count, MPI_Datatype *type)
{
    for (int i = 0; i < *count; i++)
        ((int *)to)[i] += ((int *)from)[i];
}

static void add_too(void *from, void *to, int *count, MPI_Datatype *type) { add(from, to, count, type); }

static MPI_Op sum;

static int make(int mistake, int count, MPI_Comm comm)
{
    int odd = rank == size - 1, counts[MOST_RANKS], at[MOST_RANKS];
    for (int p = 0; p < size; p++)
        counts[p] = 2, at[p] = 2 * p;
    switch (mistake) {
    case CALL: return odd ? MPI_Allreduce(out, in, 2, MPI_INT, MPI_SUM, comm) : MPI_Barrier(comm);
    case ROOT: return RUN(Bcast, bcast, in, count, MPI_INT, odd ? rank : 0, comm);
    case ROOTS: return RUN(Bcast, bcast, in, count, MPI_INT, rank, comm);
    case OPERATION: return RUN(Allreduce, allreduce, out, in, count, MPI_INT, odd ? MPI_MAX : MPI_SUM, comm);
    case REDUCE: return RUN(Reduce, reduce, out, in, count, MPI_INT, odd ? MPI_PROD : MPI_SUM, 0, comm);
    case OWN: return RUN(Allreduce, allreduce, out, in, count, MPI_INT, odd ? sum : MPI_SUM, comm);
    case SIZE: return RUN(Allreduce, allreduce, out, in, odd ? LONG - 1 : count, MPI_INT, MPI_SUM, comm);
    case TYPE: return RUN(Bcast, bcast, in, count, odd ? MPI_FLOAT : MPI_INT, 0, comm);
    case PAIR: return RUN(Gatherv, gatherv, out, odd ? 1 : 2, MPI_INT, in, counts, at, MPI_INT, 0, comm);
    case COUNTS:
        counts[0] += odd, counts[1] -= odd;
        return RUN(Reduce_scatter, reduce_scatter, out, in, counts, MPI_INT, MPI_SUM, comm);
    case FORM: form = odd; return RUN(Bcast, bcast, in, count, MPI_INT, 0, comm);
    default: return odd ? MPI_SUCCESS : MPI_Barrier(comm);
    }
}

/* Makes the mistake, and returns how many ranks were told. */
static int told(int mistake, int count, int want, MPI_Comm comm)
{
    int class, failed;
    MPI_Error_class(make(mistake, count, comm), &class);
    failed = class == want;
    CHECK(MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, sum, comm) == MPI_SUCCESS, "unusable after %s", names[mistake]);
    return failed;
}

/* Both groups of an intercommunicator hear of a difference between them, or within the other. */
static void between_groups(void)
{
    MPI_Comm half, both;
    int class, side = rank % 2;
    MPI_Comm_split(MPI_COMM_WORLD, side, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, !side, 0, &both);
    CHECK(MPI_Allgather(out, 1 + side, MPI_INT, in, 2 - side, MPI_INT, both) == MPI_SUCCESS, "the sides may differ");
    MPI_Error_class(MPI_Allreduce(out, in, 1, MPI_INT, side ? MPI_MAX : MPI_MIN, both), &class);
    CHECK(class == MPI_ERR_NOT_SAME, "operations: class %d", class);
    int root = side ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Error_class(MPI_Bcast(in, 1, rank == 1 ? MPI_FLOAT : MPI_INT, root, both), &class);
    CHECK(class == MPI_ERR_TYPE, "types: class %d", class);
    MPI_Comm_free(&both), MPI_Comm_free(&half);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE, 2);
    /* One operation, with another function and handle on each rank. */
    for (int i = 0; i <= rank % 3; i++) {
        if (i)
            MPI_Op_free(&sum);
        MPI_Op_create(rank % 2 ? add : add_too, 1, &sum);
    }
    for (int mistake = 0; argc > 1 && mistake < MISTAKES; mistake++)
        if (!strcmp(argv[1], names[mistake])) {
            for (int i = 0; i < int_arg(argc, argv, 2, 0); i++)
                MPI_Barrier(MPI_COMM_WORLD);
            make(mistake, 2, MPI_COMM_WORLD);
            return MPI_Finalize();
        }

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    repeatable = 0;
    int checks = getenv("TUTTI_CHECK") != NULL;
    for (int mistake = 0; mistake < FINALIZE; mistake++)
        for (int variant = 0; variant < 2 * FORMS; variant++) {
            int want = mistake == TYPE ? MPI_ERR_TYPE : mistake >= SIZE && mistake < FORM ? MPI_ERR_TRUNCATE : MPI_ERR_NOT_SAME;
            if (!checks && (mistake < OPERATION || mistake > SIZE))
                continue;
            /* A new communicator starts with messages; a busy one uses shared memory. */
            MPI_Comm comms[2] = {MPI_COMM_WORLD};
            MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
            for (int i = 0; i < 2; i++) {
                form = variant / 2;
                int ranks = told(mistake, variant % 2 ? LONG : 2, want, comms[i]);
                CHECK(checks ? ranks == size : ranks > 0, "%s, variant %d: %d ranks were told", names[mistake], variant, ranks);
            }
            MPI_Comm_free(&comms[1]);
        }
    if (checks)
        between_groups();
    MPI_Op_free(&sum);
    return finish("%d ranks", size);
}
