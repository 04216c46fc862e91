/* The calls of main.rs, in C. */
#include <mpi.h>
#include <string.h>
#include <unistd.h>

enum { WINDOW = 64, WARM_UP = 20, ROUNDS = 50 };
static int rank;

static void ping_pong(double *data) {
    if (rank == 0) MPI_Send(data, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(data, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(data, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
}

static void window(double *data) {
    MPI_Request requests[2 * WINDOW];
    MPI_Status *volatile ignored = MPI_STATUSES_IGNORE;
    for (int i = 0; i < WINDOW; i++)
        MPI_Irecv(&data[WINDOW + i], 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < WINDOW; i++)
        MPI_Isend(&data[i], 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &requests[WINDOW + i]);
    MPI_Waitall(2 * WINDOW, requests, ignored);
}

static void allreduce(double *data) {
    MPI_Allreduce(data, &data[WINDOW], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

__attribute__((noipa)) void counted_round(void (*run)(double *), double *data) {
    run(data);
    __asm__ volatile(""); /* No tail call, which would hide this frame. */
}

int main(int argc, char **argv) {
    static double data[2 * WINDOW];
    void (*run)(double *) = !strcmp(argv[1], "ping_pong") ? ping_pong
                            : !strcmp(argv[1], "window")  ? window
                                                          : allreduce;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < WARM_UP; i++) run(data);
    for (int i = 0; i < ROUNDS; i++) {
        usleep(30000 * rank);
        counted_round(run, data);
    }
    return MPI_Finalize();
}
