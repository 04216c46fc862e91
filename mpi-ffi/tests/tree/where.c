/* Prints the path of the MPI library that is mapped. Valid as C89 and as C++. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static const MPI_Datatype constant_initializers[] = {MPI_INT, MPI_DOUBLE_INT};

int main(int argc, char **argv)
{
    char line[4096];
    int rank, key, sent = 42, received = 0;
    FILE *maps;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Sendrecv(&sent, 1, constant_initializers[0], 1 - rank, 0, &received, 1, MPI_INT,
                 MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    maps = fopen("/proc/self/maps", "r");
    while (rank == 0 && fgets(line, sizeof line, maps)) {
        if (strstr(line, "/libmpi")) {
            fputs(strchr(line, '/'), stdout);
            break;
        }
    }
    MPI_Finalize();
    return received != sent;
}
