/* What a message costs on an RDMA network, with any MPI library: rank 0 prints, for each length, the
 * packets and the time of half a round trip, and then the memory that it has registered.
 * The packets are those that a Soft-RoCE device has counted in both directions.
 * Run on two hosts: mpiexec -n 2 ./costs [batches=5] */
#include "check.h"

static long number_in(const char *path, const char *format)
{
    long number = 0;
    char line[256];
    FILE *file = fopen(path, "r");
    while (file && fgets(line, sizeof line, file) && sscanf(line, format, &number) != 1) {}
    if (file)
        fclose(file);
    return number;
}

static long packets(void)
{
    sleep_ms(50); /* The system keeps its last reading for 10 ms. */
    return number_in("/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts", "%ld") +
           number_in("/sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts", "%ld");
}

static double bounce(char *buffer, int len, int trips)
{
    double start = now();
    for (int step = rank; step < 2 * trips + rank; step++) {
        if (step % 2 == 0)
            MPI_Send(buffer, len, MPI_CHAR, !rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(buffer, len, MPI_CHAR, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return (now() - start) / (2 * trips);
}

static int by_value(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE, 2);
    CHECK(size == 2, "run with exactly 2 ranks");
    const int lengths[] = {8, 64 << 10, 4 << 20}, trips[] = {200, 20, 1};
    int batches = int_arg(argc, argv, 1, 5);
    char *buffer = zeroed(lengths[2], 1);
    double *times = zeroed(batches, sizeof *times);
    for (int kind = 0; kind < 3; kind++) {
        bounce(buffer, lengths[kind], trips[kind]);
        long before = rank == 0 ? packets() : 0;
        for (int batch = 0; batch < batches; batch++)
            times[batch] = bounce(buffer, lengths[kind], trips[kind]);
        qsort(times, batches, sizeof *times, by_value);
        if (rank == 0)
            printf("%8d bytes: %8.2f packets, %8.0f us (median), %6ld KiB registered\n", lengths[kind],
                   (packets() - before) / (2.0 * trips[kind] * batches), times[batches / 2] * 1e6,
                   number_in("/proc/self/status", "VmPin: %ld"));
    }
    return finish("%d batches", batches);
}
