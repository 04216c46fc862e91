/* Times standard MPI calls and checks the data that they moved. Each group of cases is a program
 * that includes this file and defines run_group.
 *
 *   mpiexec -n N GROUP [SUBSTRING]
 *
 * Prints one line per case: its name, the median nanoseconds per operation and, at two
 * ranks on one host, the nanoseconds that a bare cache line took to cross between them.
 * That hop is the floor for a message, and shows when a virtual machine's cores have moved.
 * MPIBENCH_SKEW=k shifts every size by k/16, to show tuning to round numbers.
 */
#pragma once
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define KIB 1024L
#define MIB (1024L * KIB)
#define EACH(v, ...)                                                   \
    for (long all_[] = {__VA_ARGS__}, i_ = 0, v;                       \
         i_ < (long)(sizeof all_ / sizeof *all_) && (v = all_[i_], 1); i_++)
#ifdef __x86_64__
#define RELAX() __builtin_ia32_pause()
#else
#define RELAX() (void)0
#endif
enum { WINDOW = 64, BATCHES = 5 };

static int rank, size, peer, skew;
static const char *only;
static long bytes;  /* the current case's message size */
static int count;   /* the same in doubles */
static double *out, *in;
MPI_Request requests[20000];
volatile double sink;

static inline void require(int holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "rank %d: wrong result in %s at %ld bytes\n", rank, what, bytes);
    MPI_Abort(WORLD, 1);
}

static inline double sample(int owner, long index) { return owner * 1000 + index % 997 + 1; }

/* Fresh malloc'ed buffers with room for `parts` messages of about `nominal` bytes. */
static inline void buffers(long nominal, int parts) {
    count = (int)((nominal + nominal * skew / 16) / 8);
    bytes = count * 8L;
    free(out), free(in);
    out = malloc(bytes * parts + 8), in = malloc(bytes * parts + 8);
    for (long i = 0; i < (long)count * parts; i++) out[i] = sample(rank, i), in[i] = -1;
}

static inline void require_from(int owner, long at, long from, long n, const char *what) {
    for (long i = 0; i < n; i++) require(in[at + i] == sample(owner, from + i), what);
}

static inline double batch(void (*step)(void), long repeats) {
    MPI_Barrier(WORLD);
    double start = MPI_Wtime(), slowest;
    for (long i = 0; i < repeats; i++) step();
    double elapsed = MPI_Wtime() - start;
    MPI_Allreduce(&elapsed, &slowest, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    return slowest;
}

static _Atomic long *line; /* shared by the two ranks without MPI's help */

/* Zeroed memory for two ranks, or null if they are on different hosts. */
static inline void *share(size_t length) {
    char name[40], hosts[2][256] = {{0}}, host[256] = {0};
    gethostname(host, sizeof host - 1);
    MPI_Allgather(host, sizeof host, MPI_CHAR, hosts, sizeof host, MPI_CHAR, WORLD);
    if (strcmp(hosts[0], hosts[1]) != 0) return NULL;
    int owner = getpid();
    MPI_Bcast(&owner, 1, MPI_INT, 0, WORLD);
    snprintf(name, sizeof name, "/mpibench.%d", owner);
    int fd = shm_open(name, O_CREAT | O_RDWR, 0600);
    require(fd >= 0 && ftruncate(fd, length) == 0, "shm_open");
    void *memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    require(memory != MAP_FAILED, "mmap");
    MPI_Barrier(WORLD);
    if (rank == 0) shm_unlink(name);
    return memory;
}

/* Seconds for the line to cross once, best of a few short runs; 0 without a line. */
static inline double hop(void) {
    enum { RUNS = 4, HOPS = 100 };
    static long turn;
    double best = line ? 1 : 0;
    MPI_Barrier(WORLD);
    for (int run = 0; line && run < RUNS; run++) {
        double start = MPI_Wtime();
        for (int i = 0; i < HOPS; i++)
            if (++turn % 2 == rank) atomic_store_explicit(line, turn, memory_order_release);
            else while (atomic_load_explicit(line, memory_order_acquire) < turn) RELAX();
        double each = (MPI_Wtime() - start) / HOPS;
        if (each < best) best = each;
    }
    return best;
}

struct timing { double elapsed, hop; };

static inline int ascending(const void *a, const void *b) {
    double x = ((const struct timing *)a)->elapsed, y = ((const struct timing *)b)->elapsed;
    return (x > y) - (x < y);
}

/* The seconds for each of the `operations` that `step` performs. */
static inline struct timing time_of(void (*step)(void), int operations) {
    long repeats = 1;
    struct timing times[BATCHES], *median = times + BATCHES / 2;
    batch(step, 1);
    while (batch(step, repeats) < 0.008) repeats *= 2;
    for (int i = 0; i < BATCHES; i++) times[i].elapsed = batch(step, repeats), times[i].hop = hop();
    qsort(times, BATCHES, sizeof *times, ascending);
    return (struct timing){median->elapsed / repeats / operations, median->hop};
}

/* Times a case and prints its line; returns 0 if the case is filtered out. */
static inline int measure_by(__typeof__(time_of) timer, const char *name, long label, void (*step)(void), int operations) {
    char full[80];
    snprintf(full, sizeof full, label ? "%s/%ld" : "%s", name, label);
    if (only && !strstr(full, only)) return 0;
    struct timing time = timer(step, operations);
    if (rank == 0) printf("%s %.1f %.0f\n", full, time.elapsed * 1e9, time.hop * 1e9);
    fflush(stdout);
    return 1;
}
static inline int measure(const char *name, long label, void (*step)(void), int operations) {
    return measure_by(time_of, name, label, step, operations);
}

static void run_group(void);

int main(int argc, char **argv) {
#ifdef THREAD_LEVEL
    int provided;
    MPI_Init_thread(&argc, &argv, THREAD_LEVEL, &provided);
    require(provided == THREAD_LEVEL, "MPI_Init_thread");
#else
    MPI_Init(&argc, &argv);
#endif
    MPI_Comm_rank(WORLD, &rank), MPI_Comm_size(WORLD, &size);
    peer = rank ^ 1;
    only = argc > 1 ? argv[1] : NULL;
    skew = getenv("MPIBENCH_SKEW") ? atoi(getenv("MPIBENCH_SKEW")) : 0;
    if (size == 2) line = share(sizeof *line);
    run_group();
    MPI_Finalize();
    return 0;
}
