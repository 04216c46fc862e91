/* Spawning one program and several, what the children are told, and a spawn that fails. */
// ranks: 0 1 3
// args: TUTTI_TCP_INTERFACES=lo parent
// args: TUTTI_TRANSPORT=tcp TUTTI_TCP_INTERFACES=lo parent
#include "dynamic/link.h"
#include <unistd.h>

static const char *const AWKWARD = "a b='c' $d\n%20 \\\"e\" f\\";

#ifdef _WIN32
#define realpath(path, room) _fullpath(room, path, 0)
static const char *const ROOT = "C:\\", SEPARATOR = '\\';
#else
static const char *const ROOT = "/", SEPARATOR = '/';
#endif

static int child(MPI_Comm parent, int argc, char **argv)
{
    char name[MPI_MAX_OBJECT_NAME], folder[8];
    int length, *app, found, parents;
    MPI_Comm_get_name(parent, name, &length);
    SAME_TEXT(name, "MPI_COMM_PARENT");
    MPI_Comm_get_attr(WORLD, MPI_APPNUM, &app, &found);
    if (size == 3) {
        EQUAL(found && *app == 1, rank > 0);
        EQUAL(argc, rank > 0 ? 3 : 1);
    }
    if (argc > 1) {
        SAME_TEXT(argv[1], AWKWARD);
        SAME_TEXT(argv[2], "");
        CHECK(getcwd(folder, sizeof folder) && !strcmp(folder, ROOT), "wdir was ignored");
    }
    MPI_Bcast(&parents, 1, MPI_INT, 0, parent);
    exercise(parent, parents);
    MPI_Comm all = merged(parent, 0), again;
    MPI_Comm_disconnect(&all);
    MPI_Comm_get_parent(&again);
    CHECK(again == parent, "the parent has two handles");
    MPI_Comm_disconnect(&parent);
    MPI_Comm_get_parent(&again);
    CHECK(again == MPI_COMM_NULL && parent == MPI_COMM_NULL, "the parent outlasts a disconnect");
    return MPI_Finalize();
}

static void raise_children(MPI_Comm children, int count, const int *codes)
{
    for (int i = 0; i < count; i++)
        EQUAL(codes[i], MPI_SUCCESS);
    MPI_Bcast(&size, 1, MPI_INT, rank == 0 ? MPI_ROOT : MPI_PROC_NULL, children);
    exercise(children, count);
    MPI_Comm all = merged(children, 0);
    MPI_Comm_disconnect(&all);
    MPI_Comm_disconnect(&children);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE, 1);
    MPI_Comm comm;
    MPI_Comm_get_parent(&comm);
    if (comm != MPI_COMM_NULL)
        return child(comm, argc, argv);

    int root = size - 1, codes[3] = {-1, -1, -1};
    return_errors();
    FAILS(MPI_Comm_spawn("./no-such-program", MPI_ARGV_NULL, 2, MPI_INFO_NULL, root, WORLD, &comm, codes),
          MPI_ERR_SPAWN, "no-such-program");
    CHECK(comm == MPI_COMM_NULL && (rank != root || codes[1] == MPI_ERR_SPAWN), "a failure looks like success");
    FAILS(MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, -1, MPI_INFO_NULL, root, WORLD, &comm, codes), MPI_ERR_ARG, "maxprocs");
    FAILS(MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, size, WORLD, &comm, codes), MPI_ERR_ROOT, "");
    comm = WORLD;
    FAILS(MPI_Comm_disconnect(&comm), MPI_ERR_COMM, "predefined");
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);

    /* Only the root's arguments count. */
    MPI_Comm_spawn(rank == root ? argv[0] : NULL, MPI_ARGV_NULL, rank == root ? 2 : -5, MPI_INFO_NULL, root, WORLD, &comm, codes);
    raise_children(comm, 2, codes);

    char *folder = realpath(argv[0], NULL), *name = strrchr(folder, SEPARATOR);
    *name++ = 0;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "path", folder), MPI_Info_set(info, "wdir", ROOT), MPI_Info_set(info, "host", "localhost");
    char *commands[] = {argv[0], name}, **arguments[] = {(char *[]){NULL}, (char *[]){(char *)AWKWARD, "", NULL}};
    MPI_Comm_spawn_multiple(2, commands, arguments, (int[]){1, 2}, (MPI_Info[]){MPI_INFO_NULL, info}, 0, WORLD, &comm, codes);
    raise_children(comm, 3, codes);
    MPI_Info_free(&info);
    free(folder);
    return finish("%d parents", size);
}
