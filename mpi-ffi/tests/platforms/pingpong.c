/* The one-way time of an 8-byte message: the median of many short trials. */
#include "expect.h"

enum { TRIALS = 201, TRIPS = 2000 };

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void)
{
    start(MPI_THREAD_SINGLE, 2);
    double times[TRIALS], count = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double begun = MPI_Wtime();
        for (int trip = 0; trip < TRIPS; trip++) {
            if (rank == 0)
                MPI_Send(&count, 1, MPI_DOUBLE, 1, 0, WORLD);
            MPI_Recv(&count, 1, MPI_DOUBLE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
            count += rank;
            if (rank == 1)
                MPI_Send(&count, 1, MPI_DOUBLE, 0, 0, WORLD);
        }
        times[trial] = (MPI_Wtime() - begun) / (2 * TRIPS);
    }
    EQUAL(count, TRIALS * TRIPS);
    qsort(times, TRIALS, sizeof *times, ascending);
    return finish("%.1f ns", 1e9 * times[TRIALS / 2]);
}
