/* Events reach their callbacks in order, with their elements, or are counted as dropped. */
// ranks: 2
#include "expect.h"

#define OK(call) EQUAL(call, MPI_SUCCESS)

struct elements {
    int peer, tag;
    MPI_Count bytes;
};

struct record {
    MPI_Count heard, dropped, time;
    struct elements last;
    int is_freed;
};

static void hear(MPI_T_event_instance event, MPI_T_event_registration registration, MPI_T_cb_safety safety, void *data)
{
    struct record *record = data;
    MPI_Count time;
    int tag, source;
    OK(MPI_T_event_copy(event, &record->last));
    OK(MPI_T_event_read(event, 1, &tag));
    EQUAL(tag, record->last.tag);
    EQUAL(MPI_T_event_read(event, 3, &tag), MPI_T_ERR_INVALID_INDEX);
    OK(MPI_T_event_get_source(event, &source));
    OK(MPI_T_event_get_timestamp(event, &time));
    CHECK(time >= record->time && source == 0, "out of order");
    EQUAL(safety, MPI_T_CB_REQUIRE_MPI_RESTRICTED);
    record->time = time;
    record->heard++;
}

static void miss(MPI_Count count, MPI_T_event_registration registration, int source, MPI_T_cb_safety safety, void *data)
{
    ((struct record *)data)->dropped += count;
}

static void end(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *data)
{
    ((struct record *)data)->is_freed = 1;
}

static MPI_T_event_registration listen_to(const char *name, MPI_T_cb_safety safety, struct record *record)
{
    int index, count = 3;
    MPI_Datatype types[3];
    MPI_Aint places[3];
    MPI_Info info;
    MPI_T_event_registration registration;
    OK(MPI_T_event_get_index(name, &index));
    OK(MPI_T_event_get_info(index, NULL, NULL, NULL, types, places, &count, NULL, NULL, NULL, NULL, NULL));
    CHECK(count == 3 && types[2] == MPI_COUNT && places[2] == offsetof(struct elements, bytes), "layout");
    OK(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration));
    OK(MPI_T_event_register_callback(registration, safety, MPI_INFO_NULL, record, hear));
    OK(MPI_T_event_set_dropped_handler(registration, miss));
    OK(MPI_T_event_callback_get_info(registration, safety, &info));
    OK(MPI_T_event_handle_set_info(registration, info));
    MPI_Info_free(&info);
    OK(MPI_T_source_get_timestamp(0, &record->time));
    return registration;
}

int main(void)
{
    enum { FLOOD = 70000 };
    int provided, data[3] = {0};
    struct record sent = {0}, early = {0}, unsafe = {0};
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    MPI_T_event_registration sends = listen_to("message_sent", MPI_T_CB_REQUIRE_THREAD_SAFE, &sent);
    start(MPI_THREAD_SINGLE, 2);
    MPI_T_event_registration arrivals = listen_to("message_unexpected", MPI_T_CB_REQUIRE_MPI_RESTRICTED, &early),
                             never = listen_to("message_sent", MPI_T_CB_REQUIRE_NONE, &unsafe);
    MPI_Barrier(WORLD);
    MPI_Send(data, 3, MPI_INT, rank, 12, WORLD);
    MPI_Probe(rank, 12, WORLD, MPI_STATUS_IGNORE);
    CHECK(sent.heard == 1 && early.heard == 1, "heard %d and %d", (int)sent.heard, (int)early.heard);
    CHECK(!memcmp(&sent.last, &(struct elements){rank, 12, 12}, sizeof sent.last), "the send's elements");
    CHECK(!memcmp(&early.last, &sent.last, sizeof sent.last), "the arrival's elements");
    CHECK(unsafe.heard == 0 && unsafe.dropped == 1, "a callback that may do anything was run");
    MPI_Recv(data, 3, MPI_INT, rank, 12, WORLD, MPI_STATUS_IGNORE);
    OK(MPI_T_event_handle_free(never, NULL, NULL));
    OK(MPI_T_event_handle_free(arrivals, &early, end));
    EQUAL(early.is_freed, 1);

    MPI_Barrier(WORLD);
    static MPI_Request requests[FLOOD];
    for (int i = 0; i < FLOOD; i++)
        MPI_Isend(data, 1, MPI_INT, 1 - rank, 0, WORLD, &requests[i]);
    OK(MPI_T_event_handle_free(sends, &sent, end));
    EQUAL(sent.heard + sent.dropped, 1 + FLOOD);
    CHECK(sent.dropped > 0 && sent.is_freed, "the log has no bound");
    for (int i = 0; i < FLOOD; i++)
        MPI_Recv(&data[1], 1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(FLOOD, requests, MPI_STATUSES_IGNORE);
    EQUAL(MPI_T_event_handle_free(sends, NULL, NULL), MPI_T_ERR_INVALID_HANDLE);
    OK(MPI_T_finalize());
    return finish("events");
}
