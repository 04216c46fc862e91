/* Pages have the size that the argument names, and a large window starts on one. */
#include "expect.h"

#include <unistd.h>

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE, 1);
    long page = sysconf(_SC_PAGESIZE);
    EQUAL(page, int_arg(argc, argv, 1, 0));
    char *bases[3];
    MPI_Win windows[3];
    for (int i = 0; i < 3; i++) {
        MPI_Win_allocate(page + 1, 1, MPI_INFO_NULL, WORLD, &bases[i], &windows[i]);
        EQUAL((uintptr_t)bases[i] % page, 0);
    }
    for (int i = 0; i < 3; i++)
        MPI_Win_free(&windows[i]);
    return finish("pages of %ld bytes", page);
}
