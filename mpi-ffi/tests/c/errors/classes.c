/* The standard's error classes, the program's own, and which handler is called. */
// ranks: 1
#include "expect.h"

static int calls, seen_code;
static MPI_Comm seen_comm;

static void note(MPI_Comm *comm, int *code, ...)
{
    calls++, seen_comm = *comm, seen_code = *code;
}

static void own_classes(void)
{
    int class, code, other, found, length, *last;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_code(MPI_ERR_IO, &other);
    MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &last, &found);
    CHECK(found && class > MPI_ERR_LASTCODE && *last >= class, "class %d, last %d", class, *last);
    MPI_Error_string(code, text, &length);
    EQUAL(length, 0);
    MPI_Add_error_string(code, "first");
    MPI_Add_error_string(code, "out of paper");
    FAILS(code, class, "out of paper");
    FAILS(other, MPI_ERR_IO, "");

    FAILS(MPI_Add_error_string(MPI_ERR_ARG, "mine"), MPI_ERR_ARG, "that the program added");
    FAILS(MPI_Add_error_code(code, &other), MPI_ERR_ARG, "not an error class");
    FAILS(MPI_Remove_error_class(class), MPI_ERR_ARG, "still has error codes");
    FAILS(MPI_Remove_error_code(code), MPI_ERR_ARG, "string must be removed first");
    EQUAL(MPI_Remove_error_string(code), MPI_SUCCESS);
    EQUAL(MPI_Remove_error_code(code), MPI_SUCCESS);
    EQUAL(MPI_Remove_error_class(class), MPI_SUCCESS);
    FAILS(MPI_Error_class(code, &class), MPI_ERR_ARG, "no such error class or code");
}

static void forgive(MPI_Comm *comm, int *code, ...)
{
    *code = MPI_SUCCESS;
}

/* A call returns the code as its handler has left it. */
static void changed_code(void)
{
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_create_errhandler(forgive, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    EQUAL(MPI_Comm_rank(comm, NULL), MPI_SUCCESS);
    MPI_Errhandler_free(&handler);
    MPI_Comm_free(&comm);
}

int main(void)
{
    int classes[] = {MPI_SUCCESS, MPI_ERR_BUFFER, MPI_ERR_REQUEST, MPI_ERR_RMA_FLAVOR, MPI_ERR_ABI};
    const char *texts[] = {"no error", "invalid buffer", "invalid request", "flavor", "ABI"};
    for (int i = 0; i < LENGTH(classes); i++)
        FAILS(classes[i], classes[i], texts[i]);
    start(MPI_THREAD_SINGLE, 1);

    MPI_Errhandler handler, got;
    MPI_Comm_get_errhandler(WORLD, &got);
    EQUAL(got, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&got);
    MPI_Comm_create_errhandler(note, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Comm_get_errhandler(WORLD, &got);
    EQUAL(got, handler);
    MPI_Errhandler_free(&got);

    /* An error with no communicator goes to MPI_COMM_SELF, once that has been given a handler. */
    int code = MPI_Comm_size(MPI_COMM_NULL, &size);
    CHECK(calls == 1 && seen_comm == WORLD && seen_code == code, "%d calls", calls);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    code = MPI_Comm_size(MPI_COMM_NULL, &size);
    CHECK(calls == 2 && seen_comm == MPI_COMM_SELF && seen_code == code, "%d calls", calls);

    got = handler;
    MPI_Errhandler_free(&handler);
    FAILS(MPI_Comm_set_errhandler(WORLD, got), MPI_ERR_ERRHANDLER, "has been freed");
    EQUAL(seen_comm, WORLD);

    /* A code outlives its message. */
    for (int i = 0; i < 1000; i++)
        MPI_Send(&i, -1, MPI_INT, 0, 0, WORLD);
    FAILS(code, MPI_ERR_COMM, "invalid communicator");
    own_classes();
    changed_code();
    return finish("classes and handlers");
}
