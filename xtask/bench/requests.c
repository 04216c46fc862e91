/* Point-to-point beyond plain sends: persistent and partitioned requests, wildcards, probes, and
 * long lists of requests. */
#include "mpibench.h"

enum { MANY = 2000, PARTS = 16 };

static void restart(void) { MPI_Startall(2, requests), MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); }
static void partitioned(void) {
    MPI_Startall(2, requests);
    for (int part = 0; part < PARTS; part++) MPI_Pready(part, requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void (*receive)(void);
static void wildcard(void) { MPI_Recv(in, count, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE); }
static void probe(void) {
    MPI_Status status;
    MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, &status);
    MPI_Recv(in, count, MPI_DOUBLE, status.MPI_SOURCE, 0, WORLD, IGNORE);
}
static void improbe(void) {
    MPI_Message message;
    for (int is_there = 0; !is_there;) MPI_Improbe(MPI_ANY_SOURCE, 0, WORLD, &is_there, &message, IGNORE);
    MPI_Mrecv(in, count, MPI_DOUBLE, &message, IGNORE);
}
static void test(void) {
    MPI_Irecv(in, count, MPI_DOUBLE, peer, 0, WORLD, requests);
    for (int has_ended = 0; !has_ended;) MPI_Test(requests, &has_ended, IGNORE);
}
static void round_trip(void) {
    if (rank) receive();
    MPI_Send(out, count, MPI_DOUBLE, peer, 0, WORLD);
    if (!rank) receive();
}
static void synchronous(void) {
    if (rank) wildcard();
    MPI_Ssend(out, count, MPI_DOUBLE, peer, 0, WORLD);
    if (!rank) wildcard();
}
static void replace(void) { MPI_Sendrecv_replace(in, count, MPI_DOUBLE, peer, 0, peer, 0, WORLD, IGNORE); }

static void post_and_send(void) {
    for (int i = 0; i < MANY; i++) MPI_Irecv(in + i, 1, MPI_DOUBLE, peer, i, WORLD, requests + i);
    for (int i = 0; i < MANY; i++) MPI_Send(out + i, 1, MPI_DOUBLE, peer, i, WORLD);
}
static void waitany(void) {
    post_and_send();
    for (int i = 0, index; i < MANY; i++) MPI_Waitany(MANY, requests, &index, IGNORE);
}
static void waitsome(void) {
    static int indices[MANY];
    post_and_send();
    for (int left = MANY, ended; left > 0; left -= ended) MPI_Waitsome(MANY, requests, &ended, indices, MPI_STATUSES_IGNORE);
}
static void testall(void) {
    post_and_send();
    for (int have_ended = 0; !have_ended;) MPI_Testall(MANY, requests, &have_ended, MPI_STATUSES_IGNORE);
}
static void idle_testany(void) {
    int index, has_ended;
    MPI_Testany(MANY, requests, &index, &has_ended, IGNORE);
}
static void idle_iprobe(void) {
    int is_there;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &is_there, IGNORE);
}

static void checked(const char *name, long n, void (*step)(void), int operations) {
    memset(in, 0, bytes);
    if (measure(name, n, step, operations)) require_from(peer, 0, 0, count, name);
}

static void run_group(void) {
    EACH(n, 24, 100000) {
        buffers(n, 1);
        receive = wildcard, checked("wildcard", n, round_trip, 2);
        receive = probe, checked("probe", n, round_trip, 2);
        receive = improbe, checked("improbe", n, round_trip, 2);
        receive = test, checked("test", n, round_trip, 2);
        checked("ssend", n, synchronous, 2);
        measure("sendrecv-replace", n, replace, 1);
        MPI_Send_init(out, count, MPI_DOUBLE, peer, 0, WORLD, requests);
        MPI_Recv_init(in, count, MPI_DOUBLE, peer, 0, WORLD, requests + 1);
        checked("persistent", n, restart, 1);
        MPI_Request_free(requests), MPI_Request_free(requests + 1);
    }
    EACH(n, 2 * KIB, 2 * MIB) {
        buffers(n, 1);
        MPI_Psend_init(out, PARTS, count / PARTS, MPI_DOUBLE, peer, 0, WORLD, MPI_INFO_NULL, requests);
        MPI_Precv_init(in, PARTS, count / PARTS, MPI_DOUBLE, peer, 0, WORLD, MPI_INFO_NULL, requests + 1);
        checked("partitioned", n, partitioned, 1);
        MPI_Request_free(requests), MPI_Request_free(requests + 1);
    }
    buffers(8 * MANY, 1), count = MANY;
    checked("waitany", MANY, waitany, MANY), checked("waitsome", MANY, waitsome, MANY);
    checked("testall", MANY, testall, MANY);
    measure("idle-iprobe", 0, idle_iprobe, 1);
    for (int i = 0; i < MANY; i++) MPI_Irecv(in + i, 1, MPI_DOUBLE, peer, i, WORLD, requests + i);
    measure("idle-testany", MANY, idle_testany, 1);
    for (int i = 0; i < MANY; i++) MPI_Cancel(requests + i), MPI_Wait(requests + i, IGNORE);
}
