/* The cases of onesided.c without MPI. Memory that is mapped takes one copy or one loop, and a
 * fence. Other memory takes the bytes one way and an answer back. */
#include "p2p.h"

static double *mapped;

static void complete(void) { atomic_thread_fence(memory_order_seq_cst); }
static void put(void) { if (!rank) memcpy(mapped, out, bytes), complete(); }
static void get(void) { if (!rank) memcpy(in, mapped, bytes), complete(); }
static void fetch_add(void) { if (!rank) atomic_fetch_add((_Atomic long *)mapped, 1), complete(); }

#ifdef __x86_64__
__attribute__((target_clones("avx2", "default"), optimize("O3")))
#endif
static void add(double *restrict to, const double *restrict from, long n) {
    for (long i = 0; i < n; i++) to[i] += from[i];
}
static void accumulate(void) { if (!rank) add(mapped, out, count), complete(); }
static void deliver(void) { acknowledged(bytes, 1); }

static void floor_case(const char *name, long n, void (*on_mapped)(void)) {
    char full[64];
    buffers(n, 1);
    snprintf(full, sizeof full, "%s-allocated", name), measure_by(time_of, full, n, on_mapped, 1);
    snprintf(full, sizeof full, "%s-created", name), measure(full, n, n == 8 ? pingpong : deliver, 1);
}

static void run_group(void) {
    mapped = share(8 * MIB);
    floor_case("fetch-add", 8, fetch_add), floor_case("get", 8, get);
    EACH(n, 8, 256 * KIB) floor_case("put", n, put);
    floor_case("accumulate", 16 * KIB, accumulate);
}
