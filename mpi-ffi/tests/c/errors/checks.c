/* With checks on, a message must be received as the types that were sent, however either side has
 * put them together; and what the program leaves behind is listed. */
// ranks: 2
// args: TUTTI_CHECK=on
// fails: TUTTI_CHECK=on type | 3 | the message from rank 0 (tag 5) has 4 MPI_INT, but is received as 2 MPI_DOUBLE
// fails: TUTTI_CHECK=on leak | 0 | left at MPI_Finalize by ranks 0-1: 3 x datatype from MPI_Type_vector at errors-checks
// fails: TUTTI_CHECK=on leak | 0 | , named "solver"
// fails: TUTTI_CHECK=on leak | 0 | by rank 1: 1 x message with tag 9 on "MPI_COMM_WORLD" that was never received
// fails: TUTTI_CHECK=on leak | 0 | by rank 0: 1 x receive that was never completed
// fails: TUTTI_CHECK=on tidy | 0 | left at MPI_Finalize
#include "check.h"

enum { LONG = 100000 };
static double out[LONG], in[LONG];

static MPI_Datatype record(MPI_Datatype first, MPI_Datatype second, MPI_Aint gap)
{
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, gap}, (MPI_Datatype[]){first, second}, &type);
    MPI_Type_commit(&type);
    return type;
}

/* Sends from rank 0 to rank 1 in each way that a message can meet its receive. */
static void pass(int sent, MPI_Datatype as, int room, MPI_Datatype into, int want)
{
    for (int way = 0; way < 4; way++) {
        MPI_Request request;
        MPI_Message message;
        MPI_Status status;
        int code = MPI_SUCCESS, class;
        if (rank == 1 && way == 0)
            MPI_Irecv(in, room, into, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) {
            if (way == 3)
                MPI_Sendrecv_replace(out, sent, as, 1, 5, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &status);
            else
                MPI_Send(out, sent, as, 1, 5, MPI_COMM_WORLD);
            continue;
        } else if (way == 0) {
            code = MPI_Wait(&request, &status);
        } else if (way == 1) {
            MPI_Mprobe(0, 5, MPI_COMM_WORLD, &message, &status);
            CHECK(status.MPI_SOURCE == 0, "probed source %d", status.MPI_SOURCE);
            code = MPI_Mrecv(in, room, into, &message, &status);
        } else {
            code = MPI_Recv(in, room, into, 0, 5, MPI_COMM_WORLD, &status);
        }
        MPI_Error_class(code, &class);
        CHECK(class == want, "%d into %d, way %d: class %d", sent, room, way, class);
        CHECK(status.MPI_SOURCE == 0 && status.MPI_TAG == 5, "source %d", status.MPI_SOURCE);
    }
}

static void leak(void)
{
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Request request;
    for (volatile int i = 0; i < 3; i++)
        MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_name(comm, "solver");
    if (rank == 0) {
        MPI_Send(out, 1, MPI_INT, 1, 9, MPI_COMM_WORLD);
        MPI_Irecv(in, 1, MPI_INT, 1, 8, comm, &request);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    start(MPI_THREAD_SINGLE, 2);
    if (!strcmp(mode, "type"))
        pass(4, MPI_INT, 2, MPI_DOUBLE, MPI_SUCCESS);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Datatype tight = record(MPI_INT, MPI_DOUBLE, 8), loose = record(MPI_INT, MPI_DOUBLE, 16);
    MPI_Datatype swapped = record(MPI_DOUBLE, MPI_INT, 8), ints = record(MPI_INT, MPI_INT, 8);
    pass(3, tight, 5, loose, MPI_SUCCESS);
    pass(1, MPI_INT, 1, tight, MPI_SUCCESS);
    pass(3, swapped, 3, MPI_DOUBLE_INT, MPI_SUCCESS);
    pass(5, MPI_INT, 3, ints, MPI_SUCCESS);
    pass(3, ints, 3, MPI_2INT, MPI_SUCCESS);
    pass(3, tight, 36, MPI_PACKED, MPI_SUCCESS);
    pass(36, MPI_PACKED, 3, tight, MPI_SUCCESS);
    pass(0, MPI_INT, 3, MPI_DOUBLE, MPI_SUCCESS);
    pass(3, tight, 3, swapped, MPI_ERR_TYPE);
    pass(2, tight, 6, MPI_INT, MPI_ERR_TYPE);
    pass(1, MPI_INT, 1, MPI_DOUBLE, MPI_ERR_TYPE);
    pass(LONG, MPI_LONG_LONG, LONG, MPI_DOUBLE, MPI_ERR_TYPE);
    CHECK(MPI_Bcast(in, 3, rank ? loose : tight, 0, MPI_COMM_WORLD) == MPI_SUCCESS, "equal signatures");
    MPI_Type_free(&tight), MPI_Type_free(&loose), MPI_Type_free(&swapped);
    /* The one line of a run that leaves one thing shows that nothing else is listed. */
    if (strcmp(mode, "tidy"))
        MPI_Type_free(&ints);
    if (!strcmp(mode, "leak"))
        leak();
    return finish("types");
}
