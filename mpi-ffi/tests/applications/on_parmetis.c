/* Partitions the graph of a square grid, then counts the cut edges and the parts' sizes itself. */
#include <parmetis.h>
#include <stdio.h>

enum { SIDE = 200, VERTICES = SIDE * SIDE, PARTS = 16, MOST_RANKS = 64 };

static idx_t starts[VERTICES + 1], neighbours[4 * VERTICES], part_of[VERTICES];

int main(int argc, char **argv)
{
    int rank, size, counts[MOST_RANKS];
    idx_t first[MOST_RANKS + 1];
    MPI_Init(&argc, &argv);
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);
    if (size > MOST_RANKS)
        MPI_Abort(world, 2);
    for (int other = 0; other <= size; other++)
        first[other] = VERTICES * other / size;
    for (int other = 0; other < size; other++)
        counts[other] = first[other + 1] - first[other];

    idx_t edges = 0;
    for (idx_t vertex = first[rank]; vertex < first[rank + 1]; vertex++) {
        if (vertex >= SIDE)
            neighbours[edges++] = vertex - SIDE;
        if (vertex % SIDE > 0)
            neighbours[edges++] = vertex - 1;
        if (vertex % SIDE < SIDE - 1)
            neighbours[edges++] = vertex + 1;
        if (vertex < VERTICES - SIDE)
            neighbours[edges++] = vertex + SIDE;
        starts[vertex - first[rank] + 1] = edges;
    }

    idx_t unweighted = 0, from_zero = 0, constraints = 1, parts = PARTS, options[3] = {0}, cut;
    real_t shares[PARTS], imbalance = 1.05;
    for (int part = 0; part < PARTS; part++)
        shares[part] = 1.0 / PARTS;
    int outcome = ParMETIS_V3_PartKway(first, starts, neighbours, NULL, NULL, &unweighted, &from_zero,
                                       &constraints, &parts, shares, &imbalance, options, &cut,
                                       part_of + first[rank], &world);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_INT, part_of, counts, first, MPI_INT, world);

    int counted = 0, sizes[PARTS] = {0}, largest = 0;
    for (int vertex = 0; vertex < VERTICES; vertex++) {
        counted += vertex % SIDE > 0 && part_of[vertex] != part_of[vertex - 1];
        counted += vertex >= SIDE && part_of[vertex] != part_of[vertex - SIDE];
        if (++sizes[part_of[vertex]] > largest)
            largest++;
    }
    /* Sixteen squares would cut 6 SIDE edges, and sixteen bands 15 SIDE. */
    int right = outcome == METIS_OK && counted == cut && cut < 9 * SIDE && largest < 1.07 * VERTICES / PARTS;
    if (rank == 0)
        printf("%s: cut %d, counted %d, largest part %d\n", right ? "ok" : "WRONG", cut, counted, largest);
    MPI_Finalize();
    return !right;
}
