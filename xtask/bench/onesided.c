/* Rank 0 works on rank 1's window, and flushes each operation, while rank 1 waits in MPI. */
#ifdef FLOOR
#include "onesided_floor.h"
#else
#include "mpibench.h"

static MPI_Win window;
static long additions;

static void put(void) {
    if (rank) return;
    MPI_Put(out, count, MPI_DOUBLE, 1, 0, count, MPI_DOUBLE, window);
    MPI_Win_flush(1, window);
}
static void get(void) {
    if (rank) return;
    MPI_Get(in, count, MPI_DOUBLE, 1, 0, count, MPI_DOUBLE, window);
    MPI_Win_flush(1, window);
}
static void accumulate(void) {
    if (rank) return;
    MPI_Accumulate(out, count, MPI_DOUBLE, 1, 0, count, MPI_DOUBLE, MPI_SUM, window);
    MPI_Win_flush(1, window), additions++;
}
static void fetch_add(void) {
    int64_t one = 1, before;
    if (rank) return;
    MPI_Fetch_and_op(&one, &before, MPI_INT64_T, 1, 0, MPI_SUM, window);
    MPI_Win_flush(1, window);
    require(before == additions++, "fetch-add");
}

static void window_case(const char *name, long n, void (*step)(void), int allocated) {
    char full[64];
    double *base;
    snprintf(full, sizeof full, "%s-%s", name, allocated ? "allocated" : "created");
    buffers(n, 1);
    if (allocated) MPI_Win_allocate(bytes, 8, MPI_INFO_NULL, WORLD, &base, &window);
    else MPI_Win_create(base = malloc(bytes), bytes, 8, MPI_INFO_NULL, WORLD, &window);
    for (long i = 0; i < count; i++) base[i] = step == get ? sample(0, i) : 0;
    additions = 0;
    MPI_Win_lock_all(0, window), MPI_Win_sync(window), MPI_Barrier(WORLD);
    if (measure(full, n, step, 1) && rank == 0 && step != fetch_add) {
        get();
        for (long i = 0; i < count; i++)
            require(in[i] == sample(0, i) * (step == accumulate ? additions : 1), full);
    }
    MPI_Win_unlock_all(window), MPI_Win_free(&window);
    if (!allocated) free(base);
}

static void run_group(void) {
    EACH(allocated, 1, 0) {
        EACH(n, 8, 256 * KIB) window_case("put", n, put, (int)allocated);
        window_case("get", 8, get, (int)allocated);
        window_case("fetch-add", 8, fetch_add, (int)allocated);
        window_case("accumulate", 16 * KIB, accumulate, (int)allocated);
    }
}
#endif
