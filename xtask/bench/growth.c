/* The cost of one object among many. It should be the same at both numbers. */
#include "mpibench.h"

enum { MOST = 20000 };
static int many;

static void communicators(void) {
    static MPI_Comm comms[MOST];
    for (int i = 0; i < many; i++) MPI_Comm_dup(WORLD, comms + i), MPI_Barrier(comms[i]);
    for (int i = 0; i < many; i++) MPI_Comm_free(comms + i);
}
static void windows(void) {
    static MPI_Win all[MOST];
    void *base;
    for (int i = 0; i < many; i++)
        if (i % 2) MPI_Win_allocate(64, 8, MPI_INFO_NULL, WORLD, &base, all + i);
        else MPI_Win_create(in, bytes, 8, MPI_INFO_NULL, WORLD, all + i);
    for (int i = 0; i < many; i++) MPI_Win_fence(0, all[i]);
    for (int i = 0; i < many; i++) MPI_Win_free(all + i);
}
static void datatypes(void) {
    static MPI_Datatype types[MOST];
    for (int i = 0; i < many; i++) MPI_Type_vector(2 + i, 1, 2, MPI_DOUBLE, types + i), MPI_Type_commit(types + i);
    for (int i = 0; i < many; i++) MPI_Type_free(types + i);
}
static void attributes(void) {
    static int keys[MOST];
    void *value;
    for (int i = 0, is_set; i < many; i++) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, keys + i, NULL);
        MPI_Comm_set_attr(WORLD, keys[i], keys + i), MPI_Comm_get_attr(WORLD, keys[i / 2], &value, &is_set);
        require(is_set && value == keys + i / 2, "attributes");
    }
    for (int i = 0; i < many; i++) MPI_Comm_delete_attr(WORLD, keys[i]), MPI_Comm_free_keyval(keys + i);
}
static void memory(void) {
    static void *blocks[MOST];
    for (int i = 0; i < many; i++) MPI_Alloc_mem(64 + i % 7 * 64, MPI_INFO_NULL, blocks + i);
    for (int i = 0; i < 2 * many; i += 2) MPI_Free_mem(blocks[i < many ? i : i - many + 1]);
}
static void unexpected(void) {
    for (int i = 0; i < many; i++) MPI_Isend(out, 1, MPI_DOUBLE, peer, i, WORLD, requests + i);
    MPI_Barrier(WORLD);
    for (int i = many; i--;) MPI_Recv(in, 1, MPI_DOUBLE, MPI_ANY_SOURCE, i, WORLD, IGNORE);
    MPI_Waitall(many, requests, MPI_STATUSES_IGNORE);
}
static void barriers(void) {
    for (int i = 0; i < many; i++) MPI_Ibarrier(WORLD, requests + i);
    MPI_Waitall(many, requests, MPI_STATUSES_IGNORE);
}

static void run_group(void) {
    buffers(64, 1);
    EACH(n, 200, 2000) {
        many = (int)n;
        measure("communicators", many, communicators, many);
        many /= 2;
        measure("windows", many, windows, many);
    }
    EACH(n, 2000, MOST) {
        many = (int)n;
        measure("datatypes", n, datatypes, many), measure("attributes", n, attributes, many);
        measure("alloc-mem", n, memory, many), measure("unexpected", n, unexpected, many);
        many /= 10;
        measure("ibarriers", many, barriers, many);
    }
}
