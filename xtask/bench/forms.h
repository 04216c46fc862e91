/* The less common collectives: v and w forms, scans, neighbourhoods and persistent ones. */
#pragma once
#include "coll.h"

static int *counts, *places, *byte_places;
static MPI_Datatype *types;
static MPI_Comm ring;

static void gather(void) {
    root = (root + 1) % size;
    MPI_Gather(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, root, WORLD);
}
static void gatherv(void) {
    root = (root + 1) % size;
    MPI_Gatherv(out, count, MPI_DOUBLE, in, counts, places, MPI_DOUBLE, root, WORLD);
}
static void scatter(void) {
    root = (root + 1) % size;
    MPI_Scatter(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, root, WORLD);
}
static void scatterv(void) {
    root = (root + 1) % size;
    MPI_Scatterv(out, counts, places, MPI_DOUBLE, in, count, MPI_DOUBLE, root, WORLD);
}
static void allgatherv(void) { MPI_Allgatherv(out, count, MPI_DOUBLE, in, counts, places, MPI_DOUBLE, WORLD); }
static void alltoallv(void) { MPI_Alltoallv(out, counts, places, MPI_DOUBLE, in, counts, places, MPI_DOUBLE, WORLD); }
static void alltoallw(void) { MPI_Alltoallw(out, counts, byte_places, types, in, counts, byte_places, types, WORLD); }
static void reduce_scatter(void) { MPI_Reduce_scatter(out, in, counts, MPI_DOUBLE, MPI_SUM, WORLD); }
static void scan(void) { MPI_Scan(out, in, count, MPI_DOUBLE, MPI_SUM, WORLD); }
static void exscan(void) { MPI_Exscan(out, in, count, MPI_DOUBLE, MPI_SUM, WORLD); }
static void neighbours(void) { MPI_Neighbor_alltoall(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, ring); }
static void restart(void) { MPI_Start(requests), MPI_Wait(requests, IGNORE); }

static void require_sums(int ranks, long from, const char *what) {
    for (long i = 0; ranks > 0 && i < count; i++)
        require(in[i] == ranks * (sample(0, from + i) + sample(ranks - 1, from + i)) / 2, what);
}

/* The block from each rank is the one that it has at `from`. */
static void require_blocks(long from, const char *what) {
    for (int r = 0; r < size; r++) require_from(r, (long)r * count, from, count, what);
}

static void form_cases(long n) {
    buffers(n, size < 2 ? 2 : size);
    long own = (long)rank * count;
    for (int r = 0; r < size; r++)
        counts[r] = count, places[r] = r * count, byte_places[r] = r * bytes, types[r] = MPI_DOUBLE;
    if (measure("gather", n, gather, 1) && rank == root) require_blocks(0, "gather");
    if (measure("scatter", n, scatter, 1)) require_from(root, 0, own, count, "scatter");
    if (measure("gatherv", n, gatherv, 1) && rank == root) require_blocks(0, "gatherv");
    if (measure("scatterv", n, scatterv, 1)) require_from(root, 0, own, count, "scatterv");
    if (measure("alltoallv", n, alltoallv, 1)) require_blocks(own, "alltoallv");
    if (measure("allgatherv", n, allgatherv, 1)) require_blocks(0, "allgatherv");
    if (measure("alltoallw", n, alltoallw, 1)) require_blocks(own, "alltoallw");
    if (measure("reduce-scatter", n, reduce_scatter, 1)) require_sums(size, own, "reduce-scatter");
    if (measure("scan", n, scan, 1)) require_sums(rank + 1, 0, "scan");
    if (measure("exscan", n, exscan, 1)) require_sums(rank, 0, "exscan");
    if (measure("neighbor-alltoall", n, neighbours, 1) && rank > 0)
        require_from(rank - 1, 0, count, count, "neighbor-alltoall");
    MPI_Allreduce_init(out, in, count, MPI_DOUBLE, MPI_SUM, WORLD, MPI_INFO_NULL, requests);
    if (measure("persistent-allreduce", n, restart, 1)) require_sums(size, 0, "persistent-allreduce");
    MPI_Request_free(requests);
}

static void prepare_forms(void) {
    counts = calloc(size, sizeof *counts), types = calloc(size, sizeof *types);
    places = calloc(size, sizeof *places), byte_places = calloc(size, sizeof *byte_places);
    MPI_Cart_create(WORLD, 1, &size, (int[]){0}, 0, &ring);
}
