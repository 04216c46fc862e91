/* Starting processes, hearing from them, and parting. */
#include "mpibench.h"

static char program[4096];
static int children;

static void spawn(void) {
    MPI_Comm workers;
    int heard;
    MPI_Comm_spawn(program, MPI_ARGV_NULL, children, MPI_INFO_NULL, 0, WORLD, &workers, MPI_ERRCODES_IGNORE);
    MPI_Reduce(NULL, &heard, 1, MPI_INT, MPI_SUM, MPI_ROOT, workers);
    require(heard == children, "spawn");
    MPI_Comm_disconnect(&workers);
}

static void run_group(void) {
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        MPI_Reduce(&(int){1}, NULL, 1, MPI_INT, MPI_SUM, 0, parent);
        MPI_Comm_disconnect(&parent);
        return;
    }
    require(readlink("/proc/self/exe", program, sizeof program - 1) > 0, "readlink");
    EACH(n, 1, 3) children = (int)n, measure("spawn", n, spawn, 1);
}
