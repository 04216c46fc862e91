/* One process is killed at a moment that the seed decides, while all repeat one kind of work. Every
 * call must give the right result or an error of ULFM's. Under --keep-going the others then shrink
 * the communicator, do the work again, and each print "ok".
 * Run: mpiexec [--keep-going] -n RANKS ./chaos SEED FILE */
#include "losses.h"

enum { START_UP, MESSAGES, COLLECTIVES, CONSTRUCTORS, EPOCHS, FILES, SPAWN, FINALIZE, KINDS };
static const char *NAMES[] = {"start-up", "messages", "collectives", "constructors", "epochs", "files", "spawn", "finalize"};
enum { MOST = 100000 };

static int out[MOST], in[MOST], own, count;
static char **arguments;
static uint64_t state;

static int is_loss(int code)
{
    char text[MPI_MAX_ERROR_STRING];
    int class = class_of(code), length;
    MPI_Error_string(code, text, &length);
    CHECK(!code || class == MPIX_ERR_PROC_FAILED || class == MPIX_ERR_REVOKED || class == MPI_ERR_SPAWN, "%.400s", text);
    return code != MPI_SUCCESS;
}

#define TRY(call) \
    if (is_loss(call)) \
    return 0

static int some_length(void)
{
    static const int lengths[] = {1, 2, 30, 1000, 9000, MOST};
    return lengths[draw(&state, LENGTH(lengths))];
}

static void count_from(int first, int length)
{
    for (int i = 0; i < length; i++)
        out[i] = first + i, in[i] = -1;
}

#define EACH(length, expected) \
    for (int i = 0; i < (length); i++) \
    EQUAL(in[i], expected)

static int messages(MPI_Comm comm)
{
    for (int shift = 1; shift < count; shift++) {
        int length = some_length(), from = (own + count - shift) % count;
        count_from(own, length);
        TRY(MPI_Sendrecv(out, length, MPI_INT, (own + shift) % count, shift, in, MOST, MPI_INT,
                         draw(&state, 2) ? from : MPI_ANY_SOURCE, shift, comm, MPI_STATUS_IGNORE));
        EACH(length, from + i);
    }
    return 1;
}

static int collectives(MPI_Comm comm)
{
    for (int call = 0; call < 12; call++) {
        int length = some_length(), root = draw(&state, count), block = length / count;
        MPI_Request request;
        count_from(own, length);
        switch (draw(&state, 6)) {
        case 0:
            TRY(MPI_Barrier(comm));
            break;
        case 1:
            TRY(MPI_Bcast(own == root ? out : in, length, MPI_INT, root, comm));
            EACH(own == root ? 0 : length, root + i);
            break;
        case 2:
            TRY(MPI_Alltoall(out, block, MPI_INT, in, block, MPI_INT, comm));
            EACH(block * count, i / block + own * block + i % block);
            break;
        case 3:
            TRY(MPI_Reduce(out, in, length, MPI_INT, MPI_MAX, root, comm));
            EACH(own == root ? length : 0, count - 1 + i);
            break;
        case 4:
            TRY(MPI_Iallreduce(out, in, length, MPI_INT, MPI_MAX, comm, &request));
            TRY(MPI_Wait(&request, MPI_STATUS_IGNORE));
            EACH(length, count - 1 + i);
            break;
        default:
            TRY(MPI_Allreduce(out, in, length, MPI_INT, MPI_SUM, comm));
            EACH(length, count * (count - 1) / 2 + count * i);
        }
    }
    return 1;
}

static int counts(MPI_Comm comm, int expected)
{
    int one = 1, sum;
    TRY(MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm));
    EQUAL(sum, expected);
    return 1;
}

static int constructors(MPI_Comm comm)
{
    MPI_Comm half, inter, merged, twin;
    MPI_Group group;
    TRY(MPI_Comm_split(comm, own % 2, 0, &half));
    if (!counts(half, (count + 1 - own % 2) / 2))
        return 0;
    /* A leader learns of a death in the other half, or of a revocation, through `comm`. */
    TRY(MPI_Intercomm_create(half, 0, comm, 1 - own % 2, 0, &inter));
    TRY(MPI_Intercomm_merge(inter, own % 2, &merged));
    MPI_Comm_group(merged, &group);
    TRY(MPI_Comm_create_group(merged, group, 0, &twin));
    int is_right = counts(twin, count);
    MPI_Group_free(&group), MPI_Comm_free(&twin), MPI_Comm_free(&merged), MPI_Comm_free(&inter), MPI_Comm_free(&half);
    return is_right;
}

static int use_window(MPI_Win window, MPI_Comm comm, int *base)
{
    int length = some_length(), next = (own + 1) % count, previous = (own + count - 1) % count;
    MPI_Group all;
    count_from(own, length);
    TRY(MPI_Win_fence(0, window));
    int put = MPI_Put(out, length, MPI_INT, next, 0, length, MPI_INT, window);
    TRY(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
    TRY(put);
    memcpy(in, base, length * sizeof *in);
    EACH(length, previous + i);

    MPI_Win_get_group(window, &all);
    TRY(MPI_Win_post(all, 0, window));
    int step = MPI_Win_start(all, 0, window);
    if (!step)
        MPI_Get(in, length, MPI_INT, next, 0, length, MPI_INT, window), step = MPI_Win_complete(window);
    TRY(MPI_Win_wait(window));
    TRY(step);
    MPI_Group_free(&all);
    EACH(length, own + i);

    TRY(MPI_Barrier(comm));
    int kind = draw(&state, 3) ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE;
    for (int target = 0; target < count; target++) {
        TRY(MPI_Win_lock(kind, target, 0, window));
        step = MPI_Accumulate(out, length, MPI_INT, target, 0, length, MPI_INT, MPI_SUM, window);
        TRY(MPI_Win_unlock(target, window));
        TRY(step);
    }
    TRY(MPI_Barrier(comm));
    MPI_Win_lock(MPI_LOCK_SHARED, own, MPI_MODE_NOCHECK, window);
    memcpy(in, base, length * sizeof *in);
    MPI_Win_unlock(own, window);
    EACH(length, previous + i + count * (count - 1) / 2 + count * i);
    return 1;
}

static int epochs(MPI_Comm comm)
{
    MPI_Win window;
    int *base, *memory = draw(&state, 2) ? zeroed(MOST, sizeof *memory) : NULL;
    TRY(memory ? MPI_Win_create(base = memory, sizeof out, sizeof *out, MPI_INFO_NULL, comm, &window)
               : MPI_Win_allocate(sizeof out, sizeof *out, MPI_INFO_NULL, comm, &base, &window));
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    int is_done = use_window(window, comm, base);
    TRY(MPI_Win_free(&window));
    free(memory);
    return is_done;
}

static int use_file(MPI_File file)
{
    int length = some_length() / 10 + 1, next = (own + 1) % count, first = draw(&state, 1000);
    count_from(first + own, length);
    TRY(MPI_File_write_ordered(file, out, length, MPI_INT, MPI_STATUS_IGNORE));
    TRY(MPI_File_sync(file));
    TRY(MPI_File_read_at_all(file, sizeof *in * next * length, in, length, MPI_INT, MPI_STATUS_IGNORE));
    EACH(length, first + next + i);

    /* With single elements interleaved, the ranks pass them to each other. */
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, count * sizeof *out, &spaced), MPI_Type_commit(&spaced);
    TRY(MPI_File_set_view(file, own * sizeof *out, MPI_INT, spaced, "native", MPI_INFO_NULL));
    MPI_Type_free(&spaced);
    TRY(MPI_File_write_at_all(file, 0, out, length, MPI_INT, MPI_STATUS_IGNORE));
    TRY(MPI_File_read_at_all(file, 0, in, length, MPI_INT, MPI_STATUS_IGNORE));
    EACH(length, first + own + i);
    return 1;
}

static int files(MPI_Comm comm)
{
    MPI_File file;
    TRY(MPI_File_open(comm, arguments[2], MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    int is_done = use_file(file);
    TRY(MPI_File_close(&file));
    return is_done;
}

static int meet(MPI_Comm link, int others)
{
    MPI_Comm_set_errhandler(link, MPI_ERRORS_RETURN);
    int is_right = counts(link, others);
    TRY(MPI_Comm_disconnect(&link));
    return is_right;
}

/* In the first round a child may be the victim, and is told when to die. */
static int spawn(MPI_Comm comm, int child_dies_after)
{
    char delay[16], *words[] = {"child", delay, NULL};
    MPI_Comm link;
    snprintf(delay, sizeof delay, "%d", child_dies_after);
    TRY(MPI_Comm_spawn(arguments[0], words, 2, MPI_INFO_NULL, 0, comm, &link, MPI_ERRCODES_IGNORE));
    return meet(link, 2);
}

static int child(int delay, int is_victim)
{
    MPI_Comm parent;
    if (is_victim)
        die_after(delay);
    start(MPI_THREAD_SINGLE, 2);
    MPI_Comm_get_parent(&parent);
    MPI_Comm_remote_size(parent, &count);
    meet(parent, count);
    MPI_Finalize();
    return is_victim ? pause() : 0;
}

int main(int argc, char **argv)
{
    int place = atoi(getenv("PMI_RANK")), ranks = atoi(getenv("PMI_SIZE"));
    if (!strcmp(argv[1], "child"))
        return child(atoi(argv[2]), atoi(argv[2]) >= 0 && place == atoi(argv[2]) % 2);
    uint64_t seed = state = atoi(argv[1]);
    int kind = seed / 2 % KINDS, victim = draw(&state, kind == SPAWN ? 2 * ranks : ranks);
    /* Each power of two is as likely as the next, since machines differ so much in speed. */
    int delay = draw(&state, 1 << (kind == FINALIZE ? 3 + draw(&state, 9) : 8 + draw(&state, 8)));
    arguments = argv;
    if (place == 0)
        printf("%s %d\n", NAMES[kind], victim < ranks ? ranks - 1 : ranks), fflush(stdout);
    if (place == victim && kind == START_UP)
        die_after(delay);
    start(MPI_THREAD_SINGLE, 3);
    return_errors();
    if (place == victim && kind != START_UP && kind != FINALIZE)
        die_after(delay);

    /* The work is over once it has succeeded without the victim, or else in a few rounds. */
    MPI_Comm comm = WORLD;
    for (int round = 0, rounds = 0; rounds < 2; round++) {
        own = rank_in(comm), count = size_of(comm), state = seed * 1000 + round;
        int is_done = kind == MESSAGES       ? messages(comm)
                      : kind == CONSTRUCTORS ? constructors(comm)
                      : kind == EPOCHS       ? epochs(comm)
                      : kind == FILES        ? files(comm)
                      : kind == SPAWN        ? spawn(comm, victim >= ranks && round == 0 ? delay : -1)
                                             : collectives(comm);
        if (!is_done)
            MPIX_Comm_revoke(comm);
        if (is_loss(MPIX_Comm_agree(comm, &is_done)) || !is_done)
            EQUAL(MPIX_Comm_shrink(comm, &comm), MPI_SUCCESS);
        else
            rounds += count < ranks || victim >= ranks || kind == FINALIZE;
    }
    if (place == victim)
        die_after(delay);
    EQUAL(MPI_Finalize(), MPI_SUCCESS);
    if (place == victim)
        pause();
    puts("ok");
    return 0;
}
