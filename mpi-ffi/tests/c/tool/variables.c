/* The tool interface's control and performance variables, and its categories. */
// ranks: 2
// args:
// args: TUTTI_TRANSPORT=tcp
#include "expect.h"

#define OK(call) EQUAL(call, MPI_SUCCESS)

static MPI_T_cvar_handle control(const char *name)
{
    int index, count;
    MPI_T_cvar_handle handle;
    OK(MPI_T_cvar_get_index(name, &index));
    OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
    return handle;
}

static MPI_T_pvar_session session;

static MPI_T_pvar_handle gauge(const char *name, int class, void *object, int expected_count)
{
    int index, count;
    MPI_T_pvar_handle handle;
    OK(MPI_T_pvar_get_index(name, class, &index));
    OK(MPI_T_pvar_handle_alloc(session, index, object, &handle, &count));
    EQUAL(count, expected_count);
    return handle;
}

static unsigned long long reading(MPI_T_pvar_handle handle, int index)
{
    unsigned long long values[64];
    OK(MPI_T_pvar_read(session, handle, values));
    return values[index];
}

static void settings_before_init(void)
{
    int index, items, value, length = 5, scope;
    char name[64], text[1024];
    MPI_T_enum words;
    OK(MPI_T_cvar_get_index("TUTTI_SINGLE_COPY", &index));
    OK(MPI_T_cvar_get_info(index, name, &length, NULL, NULL, &words, NULL, NULL, NULL, &scope));
    SAME_TEXT(name, "TUTT");
    EQUAL(length, sizeof "TUTTI_SINGLE_COPY");
    EQUAL(scope, MPI_T_SCOPE_ALL_EQ);
    OK(MPI_T_enum_get_info(words, &items, NULL, NULL));
    EQUAL(items, 3);
    OK(MPI_T_enum_get_item(words, 2, &value, name, &length));
    SAME_TEXT(name, "never");
    OK(MPI_T_cvar_write(control("TUTTI_SINGLE_COPY"), &value));
    EQUAL(MPI_T_cvar_write(control("TUTTI_SINGLE_COPY"), &items), MPI_T_ERR_INVALID);
    OK(MPI_T_cvar_write(control("TUTTI_TCP_PORTS"), "20000-30000"));
    OK(MPI_T_cvar_read(control("TUTTI_TCP_PORTS"), text));
    SAME_TEXT(text, "20000-30000");
    OK(MPI_T_cvar_write(control("TUTTI_UNEXPECTED_LIMIT"), &(int){1}));
    EQUAL(MPI_T_cvar_get_index("TUTTI_NOTHING", &index), MPI_T_ERR_INVALID_NAME);
}

/* With the limit at 1 MiB, most of 120 MB of messages wait at the sender. */
static void the_setting_holds(MPI_T_pvar_handle depth, MPI_T_pvar_handle memory)
{
    enum { MESSAGES = 12000, EACH = 10000 };
    static char data[EACH];
    static MPI_Request requests[MESSAGES];
    int value, flag;
    EQUAL(MPI_T_cvar_write(control("TUTTI_UNEXPECTED_LIMIT"), &(int){2}), MPI_T_ERR_CVAR_SET_NEVER);
    OK(MPI_T_cvar_read(control("TUTTI_UNEXPECTED_LIMIT"), &value));
    EQUAL(value, 1);
    if (rank == 0) {
        for (int i = 0; i < MESSAGES; i++)
            MPI_Isend(data, EACH, MPI_BYTE, 1, 1, WORLD, &requests[i]);
        MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
        return;
    }
    while (reading(depth, 0) < MESSAGES)
        MPI_Iprobe(0, 2, WORLD, &flag, MPI_STATUS_IGNORE);
    CHECK(reading(memory, 0) > 1 << 20 && reading(memory, 0) < 80 << 20, "%llu bytes", reading(memory, 0));
    for (int i = 0; i < MESSAGES; i++)
        MPI_Recv(data, EACH, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE);
}

static void traffic(void)
{
    MPI_Comm world = WORLD;
    MPI_T_pvar_handle messages = gauge("messages_sent", MPI_T_PVAR_CLASS_COUNTER, NULL, 1),
                      bytes = gauge("bytes_sent_to_rank", MPI_T_PVAR_CLASS_AGGREGATE, &world, 2),
                      sizes = gauge("messages_sent_by_size", MPI_T_PVAR_CLASS_COUNTER, NULL, 64),
                      posted = gauge("posted_recvq_length", MPI_T_PVAR_CLASS_LEVEL, NULL, 1);
    static char out[300000], in[300000];
    int other = 1 - rank;
    for (int round = 0; round < 3; round++) {
        if (round == 1)
            OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
        if (round == 2)
            OK(MPI_T_pvar_stop(session, messages));
        MPI_Sendrecv(out, 5, MPI_BYTE, other, 0, in, 5, MPI_BYTE, other, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Sendrecv(out, 300000, MPI_BYTE, other, 0, in, 300000, MPI_BYTE, other, 0, WORLD, MPI_STATUS_IGNORE);
    }
    EQUAL(reading(messages, 0), 2);
    EQUAL(reading(bytes, other), 600010);
    EQUAL(reading(bytes, rank), 0);
    EQUAL(reading(sizes, 3), 2);
    EQUAL(reading(sizes, 19), 2);
    unsigned long long value = 40;
    OK(MPI_T_pvar_write(session, messages, &value));
    OK(MPI_T_pvar_start(session, messages));
    MPI_Request request;
    MPI_Irecv(in, 1, MPI_BYTE, rank, 7, WORLD, &request);
    EQUAL(reading(posted, 0), 1);
    MPI_Send(out, 1, MPI_BYTE, rank, 7, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EQUAL(reading(posted, 0), 0);
    OK(MPI_T_pvar_readreset(session, messages, &value));
    EQUAL(value, 41);
    EQUAL(reading(messages, 0), 0);
    OK(MPI_T_pvar_reset(session, bytes));
    EQUAL(reading(bytes, other), 0);
    EQUAL(MPI_T_pvar_stop(session, posted), MPI_T_ERR_PVAR_NO_STARTSTOP);
    EQUAL(MPI_T_pvar_reset(session, posted), MPI_T_ERR_PVAR_NO_WRITE);
    MPI_T_pvar_handle stale = messages;
    OK(MPI_T_pvar_handle_free(session, &messages));
    EQUAL(MPI_T_pvar_read(session, stale, &value), MPI_T_ERR_INVALID_HANDLE);
    EQUAL(MPI_T_pvar_read(MPI_T_PVAR_SESSION_NULL, bytes, &value), MPI_T_ERR_INVALID_SESSION);
}

/* Each variable and event is in exactly one category. */
static void categories(void)
{
    int count, totals[3], members[3][64] = {{0}}, indices[64];
    OK(MPI_T_category_get_num(&count));
    OK(MPI_T_cvar_get_num(&totals[0]));
    OK(MPI_T_pvar_get_num(&totals[1]));
    OK(MPI_T_event_get_num(&totals[2]));
    int (*const lists[3])(int, int, int[]) = {MPI_T_category_get_cvars, MPI_T_category_get_pvars, MPI_T_category_get_events};
    for (int category = 0; category < count; category++) {
        char name[64];
        int length = sizeof name, counts[3], inner, index;
        OK(MPI_T_category_get_info(category, name, &length, NULL, NULL, &counts[0], &counts[1], &inner));
        OK(MPI_T_category_get_num_events(category, &counts[2]));
        OK(MPI_T_category_get_categories(category, inner, indices));
        OK(MPI_T_category_get_index(name, &index));
        EQUAL(index, category);
        for (int kind = 0; kind < 3; kind++) {
            OK(lists[kind](category, counts[kind], indices));
            for (int i = 0; i < counts[kind]; i++)
                members[kind][indices[i]]++;
        }
    }
    for (int kind = 0; kind < 3; kind++)
        for (int i = 0; i < 64; i++)
            EQUAL(members[kind][i], i < totals[kind]);
    EQUAL(MPI_T_category_get_num_events(count, &count), MPI_T_ERR_INVALID_INDEX);
    EQUAL(MPI_T_category_get_num(NULL), MPI_T_ERR_INVALID);
}

int main(void)
{
    int provided, count;
    FAILS(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED, "MPI_T_init_thread");
    OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    OK(MPI_T_finalize());
    settings_before_init();
    OK(MPI_T_pvar_session_create(&session));
    MPI_T_pvar_handle depth = gauge("unexpected_recvq_length", MPI_T_PVAR_CLASS_LEVEL, NULL, 1),
                      memory = gauge("unexpected_recvq_buffer_size", MPI_T_PVAR_CLASS_LEVEL, NULL, 1),
                      early = gauge("unexpected_messages", MPI_T_PVAR_CLASS_COUNTER, NULL, 1);
    OK(MPI_T_pvar_start(session, early));
    EQUAL(reading(depth, 0), 0);
    start(MPI_THREAD_SINGLE, 2);
    the_setting_holds(depth, memory);
    traffic();
    categories();
    int status = finish("variables");
    CHECK(rank == 0 || reading(early, 0) >= 12000, "%llu came early", reading(early, 0));
    OK(MPI_T_pvar_session_free(&session));
    OK(MPI_T_finalize());
    EQUAL(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
    return status;
}
