/* Partitioned communication: unequal divisions, layouts, matching, threads and bad input. */
// ranks: 2
// args:
// args: TUTTI_TRANSPORT=tcp
#include "expect.h"
#include <pthread.h>

#define NO_INFO MPI_INFO_NULL

/* Rank 0 sends plain bytes, last partition first; rank 1 puts them `stride` apart. */
static void divided(int sent_parts, int received_parts, int bytes, int stride)
{
    unsigned char *data = zeroed(bytes, stride);
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_BYTE, 0, stride, &spaced);
    MPI_Type_commit(&spaced);
    MPI_Request request;
    int each = bytes / received_parts;
    if (rank == 0)
        MPI_Psend_init(data, sent_parts, bytes / sent_parts, MPI_BYTE, 1, 4, WORLD, NO_INFO, &request);
    else
        MPI_Precv_init(data, received_parts, each, spaced, 0, 4, WORLD, NO_INFO, &request);
    MPI_Type_free(&spaced);
    for (int round = 0; round < 3; round++) {
        MPI_Status status;
        MPI_Start(&request);
        if (rank == 0) {
            fill(data, bytes, round);
            for (int part = sent_parts - 1; part >= 0; part--)
                MPI_Pready(part, request);
        } else {
            for (int part = received_parts - 1; part >= 0; part--) {
                for (int has_arrived = 0; !has_arrived;)
                    MPI_Parrived(request, part, &has_arrived);
                for (size_t i = (size_t)part * each; i < (part + 1u) * each; i++)
                    EQUAL(data[i * stride], pattern(i, round));
            }
        }
        MPI_Wait(&request, &status);
        if (rank == 1)
            STATUS_IS(status, 0, 4, bytes);
    }
    MPI_Request_free(&request);
    free(data);
}

/* A long partition arrives while the others are still held back. */
static void pipelined(void)
{
    enum { EACH = 50000 };
    static char data[3 * EACH];
    MPI_Request request;
    int has_arrived = 0;
    if (rank == 0) {
        MPI_Psend_init(fill(data, sizeof data, 5), 3, EACH, MPI_BYTE, 1, 0, WORLD, NO_INFO, &request);
        MPI_Start(&request);
        MPI_Pready_range(1, 1, request);
        MPI_Barrier(WORLD);
        MPI_Pready_list(2, (int[]){2, 0}, request);
    } else {
        MPI_Precv_init(data, 3, EACH, MPI_BYTE, 0, 0, WORLD, NO_INFO, &request);
        MPI_Start(&request);
        while (!has_arrived)
            MPI_Parrived(request, 1, &has_arrived);
        MPI_Parrived(request, 0, &has_arrived);
        EQUAL(has_arrived, 0);
        MPI_Barrier(WORLD);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    HOLDS(data, sizeof data, 5);
    MPI_Request_free(&request);
}

/* Requests match in the order of their making, even one that is freed unused, and never match an
 * ordinary receive. */
static void matching(void)
{
    int values[3] = {0}, has_message;
    MPI_Request requests[3];
    for (int i = 0; i < 3; i++) {
        if (rank == 0)
            MPI_Psend_init(&values[i], 1, 1, MPI_INT, 1, 9, WORLD, NO_INFO, &requests[i]);
        else
            MPI_Precv_init(&values[i], 1, 1, MPI_INT, 0, 9, WORLD, NO_INFO, &requests[i]);
        if (i == 0) {
            MPI_Request_free(&requests[0]);
        }
    }
    for (int i = 2; rank == 0 && i > 0; i--) {
        values[i] = 10 * i;
        MPI_Start(&requests[i]);
        MPI_Pready(0, requests[i]);
    }
    MPI_Barrier(WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &has_message, MPI_STATUS_IGNORE);
    EQUAL(has_message, 0);
    if (rank == 1)
        MPI_Startall(2, &requests[1]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    EQUAL(values[1], 10);
    EQUAL(values[2], 20);
    MPI_Request_free(&requests[1]);
    MPI_Request_free(&requests[2]);
}

enum { THREADS = 4, SHARE = 200000 };
static MPI_Request shared;

static void *mark_late(void *part)
{
    sleep_ms(30);
    MPI_Pready((int)(intptr_t)part, shared);
    return NULL;
}

/* The main thread is asleep in MPI_Wait when the others mark their partitions. */
static void threaded(void)
{
    static char data[THREADS * SHARE];
    pthread_t threads[THREADS];
    if (rank == 0)
        MPI_Psend_init(fill(data, sizeof data, 8), THREADS, SHARE, MPI_BYTE, 1, 0, WORLD, NO_INFO, &shared);
    else
        MPI_Precv_init(data, 1, sizeof data, MPI_BYTE, 0, 0, WORLD, NO_INFO, &shared);
    MPI_Request own = shared;
    MPI_Start(&own);
    for (intptr_t i = 0; rank == 0 && i < THREADS; i++)
        pthread_create(&threads[i], NULL, mark_late, (void *)i);
    MPI_Wait(&own, MPI_STATUS_IGNORE);
    for (int i = 0; rank == 0 && i < THREADS; i++)
        pthread_join(threads[i], NULL);
    HOLDS(data, sizeof data, 8);
    MPI_Request_free(&own);
}

static void edges(void)
{
    int data[4] = {1, 2, 3, 4}, room[3] = {0}, flag;
    MPI_Request send, receive;
    MPI_Status status;
    MPI_Psend_init(data, 4, 1, MPI_INT, rank, 0, WORLD, NO_INFO, &send);
    MPI_Precv_init(room, 2, 1, MPI_INT, rank, 0, WORLD, NO_INFO, &receive);
    FAILS(MPI_Pready(0, send), MPI_ERR_REQUEST, "has not been started");
    MPI_Parrived(receive, 0, &flag);
    EQUAL(flag, 1);
    MPI_Start(&send);
    MPI_Start(&receive);
    FAILS(MPI_Pready(4, send), MPI_ERR_ARG, "no partition 4");
    FAILS(MPI_Pready(-1, send), MPI_ERR_ARG, "negative");
    FAILS(MPI_Pready_range(2, 1, send), MPI_ERR_ARG, "backwards");
    FAILS(MPI_Pready(0, receive), MPI_ERR_REQUEST, "not a partitioned send");
    FAILS(MPI_Parrived(send, 0, &flag), MPI_ERR_REQUEST, "not a partitioned receive");
    FAILS(MPI_Parrived(receive, 2, &flag), MPI_ERR_ARG, "no partition 2");
    MPI_Pready(1, send);
    FAILS(MPI_Pready(1, send), MPI_ERR_ARG, "ready before");
    MPI_Pready_list(3, (int[]){0, 2, 3}, send);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    FAILS(MPI_Wait(&receive, &status), MPI_ERR_TRUNCATE, "has 16 bytes, but the buffer holds 8");
    CHECK(room[0] == 1 && room[1] == 2 && room[2] == 0, "%d %d %d", room[0], room[1], room[2]);
    MPI_Request_free(&send);
    MPI_Request_free(&receive);

    FAILS(MPI_Precv_init(room, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, NO_INFO, &receive), MPI_ERR_RANK, "source");
    FAILS(MPI_Psend_init(data, -1, 1, MPI_INT, 0, 0, WORLD, NO_INFO, &send), MPI_ERR_COUNT, "partitions");
    for (int null = 0; null < 2; null++) {
        int peer = null ? MPI_PROC_NULL : rank;
        MPI_Psend_init(data, null, 1, MPI_INT, peer, 1, WORLD, NO_INFO, &send);
        MPI_Precv_init(room, null, 1, MPI_INT, peer, 1, WORLD, NO_INFO, &receive);
        MPI_Start(&send);
        MPI_Start(&receive);
        MPI_Pready_list(null, (int[]){0}, send);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        MPI_Wait(&receive, &status);
        STATUS_IS(status, peer, null ? MPI_ANY_TAG : 1, 0);
        MPI_Request_free(&send);
        MPI_Request_free(&receive);
    }
    MPI_Parrived(MPI_REQUEST_NULL, 0, &flag);
    EQUAL(flag, 1);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE, 2);
    for (int stride = 1; stride <= 3; stride += 2) {
        divided(1, 1, 0, stride);
        divided(8, 2, 64, stride);
        divided(33, 17, 33 * 17 * 701, stride);
        divided(3, 5000, 3 * 5000 * 67, stride);
        divided(5000, 3, 3 * 5000 * 67, stride);
    }
    pipelined();
    matching();
    threaded();
    return_errors();
    edges();
    return finish("partitioned");
}
