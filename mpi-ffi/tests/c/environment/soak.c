/* Several threads run a seeded random mix of operations with checked data. Between phases, the
 * heap, proportional memory and descriptors must have stopped growing.
 * Arguments: [phases=12] [seed=1] [seconds=0], where seconds make it go on for at least that long. */
// ranks: 3
// args:
// args: TUTTI_TRANSPORT=tcp 9 2
// timeout: 180
#include "resources.h"
#include <malloc.h>
#include <pthread.h>

enum { THREADS = 3, STEPS = 25, MOST_INTS = 1 << 18 };

/* The generator gives the same numbers in every rank. */
struct worker {
    uint64_t state;
    MPI_Comm base, comm;
    int rank, size, next, previous, count, mark, *out, *in;
};

static int below(struct worker *w, int limit)
{
    w->state = w->state * 6364136223846793005u + 1442695040888963407u;
    return (w->state >> 33) % limit;
}

static int value(struct worker *w, int owner, int i)
{
    return w->mark + 1000 * owner + i % 977;
}

static void expect_from(struct worker *w, int owner, const int *data, int count)
{
    for (int i = 0; i < count; i++)
        EQUAL(data[i], value(w, owner, i));
}

static void expect_sums(struct worker *w, int ranks, const int *data)
{
    for (int i = 0; i < w->count; i++)
        EQUAL(data[i], ranks * value(w, 0, i) + 500 * ranks * (ranks - 1));
}

static void ring(struct worker *w)
{
    MPI_Request requests[2];
    MPI_Message message;
    int tag = below(w, 100), way = below(w, 5), parts = w->count % 4 ? 1 : 4;
    if (way == 0) {
        MPI_Issend(w->out, w->count, MPI_INT, w->next, tag, w->comm, &requests[0]);
        MPI_Irecv(w->in, w->count, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, w->comm, &requests[1]);
    } else if (way == 1) {
        MPI_Isend(w->out, w->count, MPI_INT, w->next, tag, w->comm, &requests[0]);
        MPI_Mprobe(MPI_ANY_SOURCE, tag, w->comm, &message, MPI_STATUS_IGNORE);
        MPI_Imrecv(w->in, w->count, MPI_INT, &message, &requests[1]);
    } else if (way == 2) {
        MPI_Send_init(w->out, w->count, MPI_INT, w->next, tag, w->comm, &requests[0]);
        MPI_Recv_init(w->in, w->count, MPI_INT, w->previous, tag, w->comm, &requests[1]);
        MPI_Startall(2, requests);
    } else if (way == 3) {
        MPI_Psend_init(w->out, parts, w->count / parts, MPI_INT, w->next, tag, w->comm, MPI_INFO_NULL, &requests[0]);
        MPI_Precv_init(w->in, 1, w->count, MPI_INT, w->previous, tag, w->comm, MPI_INFO_NULL, &requests[1]);
        MPI_Startall(2, requests);
        MPI_Pready_range(0, parts - 1, requests[0]);
    } else {
        MPI_Irecv(w->in, 1, MPI_INT, w->previous, 100, w->comm, &requests[0]);
        MPI_Cancel(&requests[0]);
        MPI_Isendrecv(w->out, w->count, MPI_INT, w->next, tag, w->in, w->count, MPI_INT, w->previous, tag, w->comm, &requests[1]);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 2; i++)
        if (requests[i] != MPI_REQUEST_NULL)
            MPI_Request_free(&requests[i]);
    expect_from(w, w->previous, w->in, w->count);
}

static void strided(struct worker *w)
{
    MPI_Datatype type;
    int stride = 2 + below(w, 3), count = w->count / stride;
    MPI_Type_vector(count, 1, stride, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv(w->out, 1, type, w->next, 0, w->in, count, MPI_INT, w->previous, 0, w->comm, MPI_STATUS_IGNORE);
    MPI_Type_free(&type);
    for (int i = 0; i < count; i++)
        EQUAL(w->in[i], value(w, w->previous, i * stride));
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

static void reduce(struct worker *w)
{
    MPI_Request request;
    MPI_Op op = MPI_SUM;
    int way = below(w, 4), is_own = below(w, 2);
    if (is_own)
        MPI_Op_create(add, below(w, 2), &op);
    if (way == 0) {
        MPI_Allreduce(w->out, w->in, w->count, MPI_INT, op, w->comm);
    } else if (way == 1) {
        MPI_Scan(w->out, w->in, w->count, MPI_INT, op, w->comm);
    } else if (way == 2) {
        MPI_Iallreduce(w->out, w->in, w->count, MPI_INT, op, w->comm, &request);
        MPI_Barrier(w->comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Allreduce_init(w->out, w->in, w->count, MPI_INT, op, w->comm, MPI_INFO_NULL, &request);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Request_free(&request);
    }
    if (is_own)
        MPI_Op_free(&op);
    expect_sums(w, way == 1 ? w->rank + 1 : w->size, w->in);
}

static void spread(struct worker *w)
{
    int each = w->count / w->size, root = below(w, size) % w->size, is_whole = below(w, 2);
    if (is_whole)
        MPI_Allgather(w->out, each, MPI_INT, w->in, each, MPI_INT, w->comm);
    else
        MPI_Alltoall(w->out, each, MPI_INT, w->in, each, MPI_INT, w->comm);
    for (int i = 0; i < each * w->size; i++)
        EQUAL(w->in[i], value(w, i / each, i % each + !is_whole * w->rank * each));
    MPI_Bcast(w->out, w->count, MPI_INT, root, w->comm);
    expect_from(w, root, w->out, w->count);
}

static void window(struct worker *w)
{
    MPI_Win win;
    int *memory = w->in;
    if (below(w, 2))
        MPI_Win_allocate(w->count * sizeof(int), 1, MPI_INFO_NULL, w->comm, &memory, &win);
    else
        MPI_Win_create(memory, w->count * sizeof(int), 1, MPI_INFO_NULL, w->comm, &win);
    MPI_Win_fence(0, win);
    MPI_Put(w->out, w->count, MPI_INT, w->next, 0, w->count, MPI_INT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    expect_from(w, w->previous, memory, w->count);
    memset(memory, 0, w->count * sizeof(int));
    MPI_Barrier(w->comm);
    MPI_Win_lock_all(0, win);
    MPI_Accumulate(w->out, w->count, MPI_INT, 0, 0, w->count, MPI_INT, MPI_SUM, win);
    MPI_Win_flush_all(win);
    MPI_Barrier(w->comm);
    MPI_Get(w->out, w->count, MPI_INT, 0, 0, w->count, MPI_INT, win);
    MPI_Win_unlock_all(win);
    expect_sums(w, w->size, w->out);
    MPI_Win_free(&win);
}

static void file(struct worker *w)
{
    char name[] = "/tmp/soak-XXXXXX";
    if (w->rank == 0)
        fclose(fdopen(mkstemp(name), "r"));
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, w->comm);
    MPI_File file;
    MPI_Request request;
    MPI_Offset bytes = w->count * sizeof(int);
    EQUAL(MPI_File_open(w->comm, name, MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_write_at_all(file, w->rank * bytes, w->out, w->count, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iread_at(file, w->next * bytes, w->in, w->count, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_from(w, w->next, w->in, w->count);
    MPI_File_close(&file);
}

static void *work(void *worker)
{
    static void (*const operations[])(struct worker *) = {ring, ring, ring, strided, reduce, reduce, spread, spread, window, file};
    struct worker *w = worker;
    for (int step = 0; step < STEPS; step++) {
        int colours = below(w, 3), key = below(w, 2) ? rank : -rank;
        if (colours)
            MPI_Comm_split(w->base, rank % colours, key, &w->comm);
        else
            MPI_Comm_dup(w->base, &w->comm);
        MPI_Comm_rank(w->comm, &w->rank);
        MPI_Comm_size(w->comm, &w->size);
        w->next = (w->rank + 1) % w->size;
        w->previous = (w->rank + w->size - 1) % w->size;
        w->count = below(w, 2 << below(w, 18));
        w->mark = below(w, 100000);
        for (int i = 0; i < w->count; i++)
            w->out[i] = value(w, w->rank, i), w->in[i] = -1;
        operations[below(w, LENGTH(operations))](w);
        MPI_Comm_free(&w->comm);
    }
    return NULL;
}

enum { HEAP, PROPORTIONAL, DESCRIPTORS, MEASURES };

int main(int argc, char **argv)
{
    static const char *const names[MEASURES] = {"KiB of heap", "KiB of proportional memory", "descriptors"};
    /* What caches and pools may still take after the first third. */
    static const int allowance[MEASURES] = {8 << 10, 24 << 10, 2};
    start(MPI_THREAD_MULTIPLE, 1);
    int phases = int_arg(argc, argv, 1, 12), seconds = int_arg(argc, argv, 3, 0), phase = 0;
    int early[MEASURES] = {0}, late[MEASURES] = {0};
    struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.state = THREADS * int_arg(argc, argv, 2, 1) + i};
        workers[i].out = zeroed(MOST_INTS, sizeof(int)), workers[i].in = zeroed(MOST_INTS, sizeof(int));
        MPI_Comm_dup(WORLD, &workers[i].base);
    }
    for (double begun = now(), done = 0; done < 1;) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, work, &workers[i]);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        done = ++phase / (double)phases;
        if (seconds > 0 && (now() - begun) / seconds < done)
            done = (now() - begun) / seconds;
        MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_DOUBLE, MPI_MIN, WORLD);
        struct mallinfo2 heap = mallinfo2();
        int held[MEASURES] = {(heap.uordblks + heap.hblkhd) >> 10, proportional_kib(), descriptors()};
        int *most = done <= 0.34 ? early : late;
        for (int i = 0; i < MEASURES; i++)
            most[i] = held[i] > most[i] ? held[i] : most[i];
    }
    for (int i = 0; i < MEASURES; i++) {
        CHECK(late[i] <= early[i] + allowance[i], "%s grew from %d to %d", names[i], early[i], late[i]);
        if (rank == 0)
            printf("%s: at most %d in the first third, and %d after it\n", names[i], early[i], late[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_free(&workers[i].base);
        free(workers[i].out);
        free(workers[i].in);
    }
    return finish("%d operations", phase * THREADS * STEPS);
}
