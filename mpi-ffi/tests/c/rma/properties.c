/* A window's attributes, name, hints, error handler and handle, and the layout of shared ones. */
// ranks: 1 4
#include "epochs.h"

static int deletions, handled;

static int count_deletion(MPI_Win win, int key, void *value, void *state)
{
    (void)win, (void)key, (void)state;
    deletions += *(int *)value;
    return MPI_SUCCESS;
}

static void note_class(MPI_Win *win, int *code, ...)
{
    (void)win;
    MPI_Error_class(*code, &handled);
}

static void *attribute(MPI_Win win, int key)
{
    void *value;
    int is_set;
    MPI_Win_get_attr(win, key, &value, &is_set);
    CHECK(is_set, "attribute %d is not set", key);
    return value;
}

static void hint_is(MPI_Win win, const char *key, const char *expected)
{
    char value[64] = "unset";
    int length = sizeof value, is_set;
    MPI_Info info;
    MPI_Win_get_info(win, &info);
    MPI_Info_get_string(info, key, &length, value, &is_set);
    SAME_TEXT(value, expected);
    MPI_Info_free(&info);
}

static void labels(enum flavour flavour)
{
    int shared = is_one_host() ? MPI_WIN_FLAVOR_SHARED : MPI_WIN_FLAVOR_ALLOCATE;
    int flavours[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, shared,
                      MPI_WIN_FLAVOR_DYNAMIC};
    struct window w = open_window(flavour, 100 + rank);
    MPI_Win win = MPI_Win_fromint(MPI_Win_toint(w.win));
    CHECK(attribute(win, MPI_WIN_BASE) == (flavour == DYNAMIC ? MPI_BOTTOM : w.memory), "wrong base");
    EQUAL(*(MPI_Aint *)attribute(win, MPI_WIN_SIZE), flavour == DYNAMIC ? 0 : 100 + rank);
    EQUAL(*(int *)attribute(win, MPI_WIN_DISP_UNIT), 1);
    EQUAL(*(int *)attribute(win, MPI_WIN_CREATE_FLAVOR), flavours[flavour]);
    EQUAL(*(int *)attribute(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);

    char name[MPI_MAX_OBJECT_NAME];
    int key, length, one = 1;
    MPI_Win_set_name(win, "halo");
    MPI_Win_get_name(win, name, &length);
    SAME_TEXT(name, "halo");

    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "accumulate_ordering", "rar,waw");
    MPI_Info_set(info, "accumulate_ops", "nonsense");
    MPI_Info_set(info, "unknown", "true");
    MPI_Win_set_info(win, info);
    MPI_Info_free(&info);
    hint_is(win, "accumulate_ordering", "rar,waw");
    hint_is(win, "accumulate_ops", "same_op_no_op");
    hint_is(win, "unknown", "unset");

    MPI_Errhandler handler;
    MPI_Win_get_errhandler(win, &handler);
    CHECK(handler == MPI_ERRORS_ARE_FATAL, "a window has inherited its handler");
    MPI_Win_create_errhandler(note_class, &handler);
    MPI_Win_set_errhandler(win, handler);
    MPI_Errhandler_free(&handler);
    MPI_Win_set_attr(win, MPI_WIN_SIZE, &one);
    EQUAL(handled, MPI_ERR_KEYVAL);
    MPI_Win_call_errhandler(win, MPI_ERR_RMA_CONFLICT);
    EQUAL(handled, MPI_ERR_RMA_CONFLICT);

    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, NULL);
    MPI_Win_set_attr(win, key, &one);
    CHECK(attribute(win, key) == &one, "wrong value");
    MPI_Win_free_keyval(&key);
    close_window(&w);
    EQUAL(deletions, flavour + 1);
}

/* Rank r has r ints, in units of r + 1 bytes. */
static void shared_layout(MPI_Comm host, const char *may_scatter)
{
    int me, members, *own, *base, *end = NULL;
    MPI_Aint bytes, unit;
    MPI_Info info;
    MPI_Win win;
    MPI_Comm_rank(host, &me), MPI_Comm_size(host, &members);
    MPI_Info_create(&info);
    MPI_Info_set(info, "alloc_shared_noncontig", may_scatter);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "4096");
    MPI_Win_allocate_shared_c(me * sizeof(int), me + 1, info, host, &own, &win);
    MPI_Info_free(&info);
    hint_is(win, "alloc_shared_noncontig", may_scatter);
    for (int i = 0; i < me; i++)
        own[i] = 10 * me + i;
    MPI_Win_fence(0, win);
    for (int other = 0; other < members; other++) {
        MPI_Win_shared_query_c(win, other, &bytes, &unit, &base);
        EQUAL(bytes, other * sizeof(int));
        EQUAL(unit, other + 1);
        CHECK(other != me || base == own, "the query gives another base");
        if (end && !strcmp(may_scatter, "false"))
            CHECK(base == end, "part %d does not follow the one before", other);
        else
            EQUAL((uintptr_t)base % 4096, 0);
        end = base + other;
        for (int i = 0; i < other; i++)
            EQUAL(base[i], 10 * other + i);
    }
    MPI_Win_shared_query_c(win, MPI_PROC_NULL, &bytes, &unit, &base);
    EQUAL(bytes, members > 1 ? sizeof(int) : 0);
    MPI_Win_free(&win);
}

/* Other flavours can be queried too, and tell where memory is out of reach. */
static void query(enum flavour flavour)
{
    int is_shared = size == 1 || (is_one_host() && flavour != PRIVATE), unit, *base;
    struct window w = open_window(flavour, sizeof(int));
    MPI_Aint bytes;
    *(int *)w.memory = rank;
    MPI_Win_fence(0, w.win);
    MPI_Win_shared_query(w.win, NEXT, &bytes, &unit, &base);
    if (is_shared || flavour == PRIVATE)
        EQUAL(bytes, is_shared ? sizeof(int) : 0);
    if (bytes > 0)
        EQUAL(*base, NEXT);
    EQUAL(MPI_Accumulate(base, 0, MPI_BYTE, NEXT, 0, 0, MPI_BYTE, MPI_SUM, w.win), MPI_SUCCESS);
    MPI_Win_fence(0, w.win);
    close_window(&w);
}

int main(void)
{
    start(MPI_THREAD_SINGLE, 1);
    return_errors();
    for (int flavour = 0; flavour < FLAVOURS; flavour++)
        labels(flavour);
    query(PRIVATE), query(ALLOC_MEM), query(ALLOCATED);
    MPI_Comm host;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    shared_layout(host, "false"), shared_layout(host, "true");
    MPI_Comm_free(&host);
    return finish("%d ranks", size);
}
