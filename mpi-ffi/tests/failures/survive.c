/* What the others see when the last rank dies. Each survivor prints "ok".
 * Run: mpiexec --keep-going -n 4 ./survive SCENE [FILE] */
#include "losses.h"

#define DIES(call) FAILS(call, MPIX_ERR_PROC_FAILED, "has died")
#define WORKS(call) EQUAL(call, MPI_SUCCESS)

enum { LARGE = 3000000 };
static char out[LARGE], in[LARGE], **arguments;
static int victim, value;

/* The victim dies a little later, while the others are in their next call. */
static void lose_victim(void)
{
    MPI_Barrier(WORLD);
    if (rank == victim)
        sleep_ms(100), raise(SIGKILL);
}

static void messages(void)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];
    for (int to = 0; rank == victim && to < victim; to++) {
        MPI_Send(&rank, 1, MPI_INT, to, 1, WORLD);
        MPI_Isend(out, LARGE, MPI_BYTE, to, 2, WORLD, requests);
    }
    lose_victim();
    MPI_Isend(out, LARGE, MPI_BYTE, victim, 0, WORLD, &requests[0]);
    MPI_Issend(out, 1, MPI_BYTE, victim, 0, WORLD, &requests[1]);
    MPI_Irecv(&value, 1, MPI_INT, victim, 3, WORLD, &requests[2]);
    MPI_Irecv(&value, 1, MPI_INT, victim, 1, WORLD, &requests[3]);
    EQUAL(MPI_Waitall(4, requests, statuses), MPI_ERR_IN_STATUS);
    for (int i = 0; i < 4; i++) {
        EQUAL(class_of(statuses[i].MPI_ERROR), i < 3 ? MPIX_ERR_PROC_FAILED : MPI_SUCCESS);
        EQUAL(requests[i] == MPI_REQUEST_NULL, 1);
    }
    EQUAL(statuses[2].MPI_SOURCE, victim);
    EQUAL(value, victim);

    DIES(MPI_Recv(in, LARGE, MPI_BYTE, victim, 2, WORLD, MPI_STATUS_IGNORE));
    FAILS(MPI_Send(out, 1, MPI_BYTE, victim, 0, WORLD), MPIX_ERR_PROC_FAILED, "rank 3 of MPI_COMM_WORLD has died");
    DIES(MPI_Probe(victim, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE));
    DIES(MPI_Sendrecv(out, 8, MPI_BYTE, victim, 0, in, 8, MPI_BYTE, victim, 0, WORLD, MPI_STATUS_IGNORE));
    WORKS(MPI_Recv_init(in, 1, MPI_BYTE, victim, 0, WORLD, requests));
    for (int round = 0; round < 2; round++) {
        WORKS(MPI_Start(requests));
        DIES(MPI_Wait(requests, MPI_STATUS_IGNORE));
    }
    MPI_Request_free(requests);

    int to = (rank + 1) % victim, from = (rank + victim - 1) % victim;
    for (int i = 0; i < LENGTH(SIZES) - 1; i++) {
        fill(out, SIZES[i], rank);
        WORKS(MPI_Sendrecv(out, SIZES[i], MPI_BYTE, to, 0, in, LARGE, MPI_BYTE, from, 0, WORLD, MPI_STATUS_IGNORE));
        HOLDS(in, SIZES[i], from);
    }
}

static void wildcards(void)
{
    MPI_Request request;
    MPI_Group failed, world;
    int count, flag, first = 0, which;
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &request);
    lose_victim();
    DIES(MPI_Recv(in, 1, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE));
    DIES(MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE));
    FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED_PENDING, "has died");
    FAILS(MPI_Waitany(1, &request, &which, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED_PENDING, "");
    FAILS(MPI_Test(&request, &flag, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED_PENDING, "");
    EQUAL(flag, 0);

    MPIX_Comm_get_failed(WORLD, &failed), MPI_Comm_group(WORLD, &world);
    MPI_Group_translate_ranks(failed, 1, &first, world, &which);
    EQUAL(which, victim);
    MPIX_Comm_ack_failed(WORLD, 0, &count);
    EQUAL(count, 0);
    flag = ~(1 << rank);
    DIES(MPIX_Comm_agree(WORLD, &flag));
    EQUAL(flag, ~7);
    MPIX_Comm_ack_failed(WORLD, size, &count);
    EQUAL(count, 1);
    WORKS(MPIX_Comm_agree(WORLD, &flag));

    WORKS(MPI_Send(&rank, 1, MPI_INT, (rank + 1) % victim, 1, WORLD));
    WORKS(MPI_Wait(&request, MPI_STATUS_IGNORE));
    EQUAL(value, (rank + victim - 1) % victim);
}

static void collectives(void)
{
    MPI_Comm warm[3], living, other;
    MPI_Request request, round;
    MPI_Comm_split(WORLD, rank == victim, 0, &living);
    /* After this many calls, a communicator works in shared memory. */
    for (int i = 0; i < LENGTH(warm); i++) {
        MPI_Comm_dup(WORLD, &warm[i]);
        for (int call = 0; call < 40; call++)
            MPI_Barrier(warm[i]);
    }
    MPI_Barrier_init(warm[2], MPI_INFO_NULL, &round);
    lose_victim();
    MPI_Start(&round);
    MPI_Iallreduce(out, in, LARGE, MPI_BYTE, MPI_BOR, warm[1], &request);
    DIES(rank ? MPI_Barrier(warm[0]) : MPI_Alltoall(out, LARGE / 4, MPI_BYTE, in, LARGE / 4, MPI_BYTE, WORLD));
    DIES(MPI_Wait(&request, MPI_STATUS_IGNORE));
    DIES(MPI_Wait(&round, MPI_STATUS_IGNORE));
    DIES(MPI_Bcast(in, 1, MPI_BYTE, 0, WORLD));
    DIES(MPI_Comm_dup(WORLD, &other));
    DIES(MPI_Comm_split(WORLD, 0, 0, &other));
    DIES(MPI_Comm_spawn(arguments[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE));
    MPI_Request_free(&round);
    WORKS(MPI_Comm_free(&warm[0]));
    WORKS(MPI_Comm_disconnect(&warm[1]));

    WORKS(MPIX_Comm_shrink(WORLD, &other));
    MPI_Comm_compare(other, living, &value);
    EQUAL(value, MPI_CONGRUENT);
    for (int call = 0; call < 80; call++) {
        WORKS(MPI_Allreduce(&rank, &value, 1, MPI_INT, MPI_SUM, call % 2 ? other : living));
        EQUAL(value, 3);
    }
}

/* Those who wait for the living are freed by whoever notices the death. */
static void revocation(void)
{
    MPI_Comm smaller;
    lose_victim();
    if (rank == 0) {
        DIES(MPI_Recv(in, 1, MPI_BYTE, victim, 0, WORLD, MPI_STATUS_IGNORE));
        MPIX_Comm_revoke(WORLD);
    } else if (rank == 1) {
        FAILS(MPI_Recv(in, 1, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED, "revoked");
    } else {
        FAILS(MPI_Send(out, LARGE, MPI_BYTE, 0, 0, WORLD), MPIX_ERR_REVOKED, "revoked");
    }
    WORKS(MPIX_Comm_shrink(WORLD, &smaller));
    EQUAL(size_of(smaller), 3);
    WORKS(MPI_Barrier(smaller));
}

static void windows(void)
{
    static long own[1], other[1];
    long *base, one = 1, sum;
    MPI_Win fenced, locked, exposed, started;
    MPI_Group world, lost;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &victim, &lost);
    MPI_Win_allocate(8, 8, MPI_INFO_NULL, WORLD, &base, &fenced);
    MPI_Win_allocate(8, 8, MPI_INFO_NULL, WORLD, &base, &exposed);
    MPI_Win_create(own, 8, 8, MPI_INFO_NULL, WORLD, &locked);
    MPI_Win_create(other, 8, 8, MPI_INFO_NULL, WORLD, &started);
    MPI_Win *all[] = {&fenced, &locked, &exposed, &started};
    for (int i = 0; i < LENGTH(all); i++)
        MPI_Win_set_errhandler(*all[i], MPI_ERRORS_RETURN);
    if (rank == victim)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, locked), MPI_Win_flush(0, locked), MPI_Win_post(world, 0, started);
    else
        MPI_Win_start(lost, 0, started);
    lose_victim();
    WORKS(MPI_Win_post(world, 0, exposed));
    DIES(MPI_Win_fence(0, fenced));
    DIES(MPI_Win_start(world, 0, exposed));
    DIES(MPI_Win_wait(exposed));
    DIES(MPI_Win_lock(MPI_LOCK_SHARED, victim, 0, locked));
    WORKS(MPI_Put(&one, 1, MPI_LONG, victim, 0, 1, MPI_LONG, started));
    DIES(MPI_Win_complete(started));

    /* A lock on another host is asked for only when it is needed. */
    int code = MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, locked);
    FAILS(code ? code : MPI_Win_flush(0, locked), MPIX_ERR_PROC_FAILED, "may have held the lock");
    if (!code)
        DIES(MPI_Win_unlock(0, locked));

    WORKS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, locked));
    WORKS(MPI_Accumulate(&one, 1, MPI_LONG, 1, 0, 1, MPI_LONG, MPI_SUM, locked));
    WORKS(MPI_Win_unlock(1, locked));
    MPIX_Comm_agree(WORLD, &value);
    WORKS(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, locked));
    WORKS(MPI_Get(&sum, 1, MPI_LONG, 1, 0, 1, MPI_LONG, locked));
    WORKS(MPI_Win_unlock(1, locked));
    EQUAL(sum, 3);
    for (int i = 0; i < LENGTH(all); i++) {
        DIES(MPI_Win_free(all[i]));
        EQUAL(*all[i] == MPI_WIN_NULL, 1);
    }
}

static void files(void)
{
    MPI_File file;
    WORKS(MPI_File_open(WORLD, arguments[2], MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    lose_victim();
    DIES(MPI_File_write_at_all(file, 4 * rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    DIES(MPI_File_sync(file));
    WORKS(MPI_File_write_at(file, 100 + 4 * rank, &size, 1, MPI_INT, MPI_STATUS_IGNORE));
    WORKS(MPI_File_read_at(file, 100 + 4 * rank, &value, 1, MPI_INT, MPI_STATUS_IGNORE));
    EQUAL(value, size);
    WORKS(MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    DIES(MPI_File_close(&file));
    DIES(MPI_File_open(WORLD, arguments[2], MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
}

static void join_in(MPI_Comm link, int is_new)
{
    MPI_Comm whole;
    WORKS(MPI_Intercomm_merge(link, is_new, &whole));
    int own = rank_in(whole);
    WORKS(MPI_Allreduce(&own, &value, 1, MPI_INT, MPI_SUM, whole));
    EQUAL(value, 6);
}

static void replacement(void)
{
    MPI_Comm smaller, link;
    lose_victim();
    WORKS(MPIX_Comm_shrink(WORLD, &smaller));
    WORKS(MPI_Comm_spawn(arguments[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, smaller, &link, MPI_ERRCODES_IGNORE));
    join_in(link, 0);
}

/* It is a child that dies, before MPI_Init. */
static void stillbirth(void)
{
    MPI_Comm link;
    FAILS(MPI_Comm_spawn("false", MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, WORLD, &link, MPI_ERRCODES_IGNORE),
          MPI_ERR_SPAWN, "died before it had initialized");
    WORKS(MPI_Barrier(WORLD));
}

static void own_abort(void)
{
    if (rank == victim)
        MPI_Abort(MPI_COMM_SELF, 7);
    DIES(MPI_Barrier(WORLD));
}

/* The victim is left to whoever runs this. */
static void vigil(void)
{
    MPI_Barrier(WORLD);
    printf("ready %d\n", (int)getpid());
    if (rank == victim)
        pause();
    DIES(MPI_Recv(in, 1, MPI_BYTE, victim, 0, WORLD, MPI_STATUS_IGNORE));
    MPI_Comm smaller, link;
    WORKS(MPIX_Comm_shrink(WORLD, &smaller));
    for (int i = 0; i < size; i++) {
        WORKS(MPI_Comm_spawn(arguments[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, smaller, &link, MPI_ERRCODES_IGNORE));
        join_in(link, 0);
    }
}

static void fatal(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    lose_victim();
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
#define SCENE(name) {#name, name}
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(messages),    SCENE(wildcards), SCENE(collectives), SCENE(revocation),
                  SCENE(windows),     SCENE(files),     SCENE(replacement), SCENE(stillbirth),
                  SCENE(own_abort),   SCENE(vigil),     SCENE(fatal),       {"finalize", lose_victim}};
    MPI_Comm parent;
    start(MPI_THREAD_SINGLE, 1);
    return_errors();
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        join_in(parent, 1);
        return MPI_Finalize();
    }
    EQUAL(size, 4);
    arguments = argv, victim = size - 1;
    int chosen = 0;
    while (strcmp(scenes[chosen].name, argv[1]))
        CHECK(++chosen < LENGTH(scenes), "there is no such scene");
    scenes[chosen].play();
    WORKS(MPI_Finalize());
    puts("ok");
    return 0;
}
