/* What ties a child to its parents, and what does not. */
// ranks: 2
// args: waits
// args: TUTTI_TRANSPORT=tcp TUTTI_TCP_INTERFACES=lo waits
// args: closed_port
// args: TUTTI_TRANSPORT=tcp TUTTI_TCP_INTERFACES=lo closed_port
// fails: crashes | 5 | the parents have outlived their children
// fails: TUTTI_TRANSPORT=tcp TUTTI_TCP_INTERFACES=lo crashes | 5 | the parents have outlived their children
// fails: still_tied | 5 | exited with status 5 without calling MPI_Finalize
#include "expect.h"
#include <unistd.h>

#define IS(name) (!strcmp(argv[1], name))

int main(int argc, char **argv)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm link, whole, other;
    MPI_Win window;
    start(MPI_THREAD_SINGLE, 2);
    return_errors();
    MPI_Comm_get_parent(&link);
    int is_child = link != MPI_COMM_NULL;
    if (!is_child)
        MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, WORLD, &link, MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(link, is_child, &whole);

    if (IS("waits")) {
        double began = now();
        MPI_Barrier(whole);
        MPI_Comm_free(&whole), MPI_Comm_free(&link);
        sleep_ms(is_child ? 300 : 0);
        MPI_Finalize();
        return now() - began < 0.3 || puts("ok") < 0;
    }
    if (IS("closed_port")) {
        if (!is_child && rank == 0)
            MPI_Open_port(MPI_INFO_NULL, port), MPI_Close_port(port);
        MPI_Bcast(port, sizeof port, MPI_CHAR, 0, whole);
        if (is_child)
            FAILS(MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &other), MPI_ERR_PORT, "the port is closed");
        MPI_Barrier(whole);
        return finish("");
    }

    /* A window ties them only until it is freed. */
    MPI_Win_create(port, sizeof port, 1, MPI_INFO_NULL, whole, &window);
    MPI_Win_free(&window);
    MPI_Comm_disconnect(&link);
    if (IS("crashes"))
        MPI_Comm_disconnect(&whole);
    if (is_child && rank == 1)
        _exit(5);
    if (is_child || IS("still_tied"))
        pause();
    for (int round = 0; round < 80; round++)
        sleep_ms(10), MPI_Barrier(WORLD);
    if (rank == 0)
        fputs("the parents have outlived their children\n", stderr);
    return MPI_Finalize();
}
