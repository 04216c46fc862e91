/* Several threads of each rank that send at once. */
#define THREAD_LEVEL MPI_THREAD_MULTIPLE
#include "mpibench.h"
#include <pthread.h>

enum { MOST_THREADS = 5, ROUNDS = 40 };
static int threads;

/* Each thread exchanges windows of messages with its twin, under a tag of their own. */
static void *exchange(void *argument) {
    int tag = (int)(intptr_t)argument;
    MPI_Request own[2 * WINDOW];
    for (int round = 0; round < ROUNDS; round++) {
        for (long i = 0; i < WINDOW; i++) {
            long at = (tag * WINDOW + i) * count;
            MPI_Irecv(in + at, count, MPI_DOUBLE, peer, tag, WORLD, own + 2 * i);
            MPI_Isend(out + at, count, MPI_DOUBLE, peer, tag, WORLD, own + 2 * i + 1);
        }
        MPI_Waitall(2 * WINDOW, own, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

static void together(void) {
    pthread_t others[MOST_THREADS];
    for (intptr_t i = 1; i < threads; i++) require(!pthread_create(others + i, NULL, exchange, (void *)i), "a thread");
    exchange(NULL);
    for (int i = 1; i < threads; i++) pthread_join(others[i], NULL);
}

static void run_group(void) {
    EACH(many, 2, MOST_THREADS) EACH(n, 24, 3000) {
        char name[32];
        threads = (int)many;
        snprintf(name, sizeof name, "%d-threads", threads);
        buffers(n, threads * WINDOW);
        if (measure(name, n, together, threads * ROUNDS * WINDOW))
            require_from(peer, 0, 0, (long)count * threads * WINDOW, name);
    }
}
