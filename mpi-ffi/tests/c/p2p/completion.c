/* Every wait, test and status query, on null, inactive, pending and complete requests. */
// ranks: 1
#include "expect.h"

enum { NOTHING, INACTIVE, FIRST, SECOND, SLOTS };
static MPI_Request requests[SLOTS];
static MPI_Status statuses[SLOTS], status;
static int values[SLOTS], indices[SLOTS], flag, chosen, count;

static void post(void)
{
    for (int slot = FIRST; slot < SLOTS; slot++)
        MPI_Irecv(&values[slot], 1, MPI_INT, 0, slot, WORLD, &requests[slot]);
}

static void deliver(int slot)
{
    MPI_Ssend(&slot, 1, MPI_INT, 0, slot, WORLD);
}

static void none_is_active(void)
{
    MPI_Waitany(SLOTS, requests, &chosen, &status);
    EQUAL(chosen, MPI_UNDEFINED);
    EMPTY_STATUS(status);
    MPI_Testany(SLOTS, requests, &chosen, &flag, &status);
    CHECK(flag && chosen == MPI_UNDEFINED, "MPI_Testany gave %d and %d", flag, chosen);
    MPI_Request_get_status_any(SLOTS, requests, &chosen, &flag, &status);
    CHECK(flag && chosen == MPI_UNDEFINED, "MPI_Request_get_status_any gave %d and %d", flag, chosen);
    MPI_Waitsome(SLOTS, requests, &count, indices, statuses);
    EQUAL(count, MPI_UNDEFINED);
    MPI_Testsome(SLOTS, requests, &count, indices, statuses);
    EQUAL(count, MPI_UNDEFINED);
    MPI_Request_get_status_some(SLOTS, requests, &count, indices, statuses);
    EQUAL(count, MPI_UNDEFINED);
    for (int slot = 0; slot < SLOTS; slot++) {
        MPI_Test(&requests[slot], &flag, &status);
        EQUAL(flag, 1);
        EMPTY_STATUS(status);
    }
    CHECK(requests[INACTIVE] != MPI_REQUEST_NULL, "an inactive request was freed");
    MPI_Waitall(0, NULL, NULL);
}

static void none_is_complete(void)
{
    MPI_Test(&requests[FIRST], &flag, &status);
    EQUAL(flag, 0);
    MPI_Request_get_status(requests[FIRST], &flag, &status);
    EQUAL(flag, 0);
    MPI_Testany(SLOTS, requests, &chosen, &flag, &status);
    CHECK(!flag && chosen == MPI_UNDEFINED, "MPI_Testany gave %d and %d", flag, chosen);
    MPI_Testsome(SLOTS, requests, &count, indices, statuses);
    EQUAL(count, 0);
}

/* None of these may free the request that is complete. */
static void look_at_second(void)
{
    MPI_Testall(SLOTS, requests, &flag, statuses);
    EQUAL(flag, 0);
    MPI_Request_get_status_all(SLOTS, requests, &flag, statuses);
    EQUAL(flag, 0);
    MPI_Request_get_status(requests[SECOND], &flag, &status);
    EQUAL(flag, 1);
    STATUS_IS(status, 0, SECOND, sizeof(int));
    MPI_Request_get_status_any(SLOTS, requests, &chosen, &flag, &status);
    CHECK(flag && chosen == SECOND, "MPI_Request_get_status_any gave %d and %d", flag, chosen);
    MPI_Request_get_status_some(SLOTS, requests, &count, indices, statuses);
    CHECK(count == 1 && indices[0] == SECOND, "%d complete, the first %d", count, indices[0]);
}

static void complete_second(int way)
{
    statuses[0].MPI_ERROR = 12345;
    count = flag = 1;
    if (way == 0)
        MPI_Waitany(SLOTS, requests, indices, statuses);
    else if (way == 1)
        MPI_Testany(SLOTS, requests, indices, &flag, statuses);
    else if (way == 2)
        MPI_Waitsome(SLOTS, requests, &count, indices, statuses);
    else
        MPI_Testsome(SLOTS, requests, &count, indices, statuses);
    CHECK(flag && count == 1 && indices[0] == SECOND, "way %d: %d, %d, %d", way, flag, count, indices[0]);
    STATUS_IS(statuses[0], 0, SECOND, sizeof(int));
    EQUAL(statuses[0].MPI_ERROR, 12345);
    EQUAL(requests[SECOND], MPI_REQUEST_NULL);
}

/* An empty status says MPI_SUCCESS, and so do all those of MPI_Waitall. */
static void error_fields(void)
{
    MPI_Request idle[2] = {MPI_REQUEST_NULL}, send;
    MPI_Send_init(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &idle[1]);
    for (int way = 0; way < 14; way++) {
        MPI_Request *one = &idle[way % 2];
        status.MPI_ERROR = 12345;
        switch (way / 2) {
        case 0: MPI_Wait(one, &status); break;
        case 1: MPI_Test(one, &flag, &status); break;
        case 2: MPI_Request_get_status(*one, &flag, &status); break;
        case 3: MPI_Waitany(1, one, indices, &status); break;
        case 4: MPI_Request_get_status_any(1, one, indices, &flag, &status); break;
        case 5: MPI_Testall(1, one, &flag, &status); break;
        default:
            MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &send);
            MPI_Waitall(1, way % 2 ? &send : one, &status);
            MPI_Wait(&send, MPI_STATUS_IGNORE);
        }
        EQUAL(status.MPI_ERROR, MPI_SUCCESS);
    }
    status.MPI_ERROR = 12345;
    MPI_Start(&idle[1]);
    MPI_Wait(&idle[1], &status);
    EQUAL(status.MPI_ERROR, 12345);
    MPI_Request_free(&idle[1]);
}

static void status_accessors(void)
{
    int source, tag, error;
    MPI_Status_set_source(&status, 3);
    MPI_Status_set_tag(&status, 4);
    MPI_Status_set_error(&status, 5);
    MPI_Status_set_elements(&status, MPI_BYTE, 6);
    MPI_Status_set_cancelled(&status, 1);
    MPI_Test_cancelled(&status, &flag);
    MPI_Status_set_cancelled(&status, 0);
    MPI_Status_get_source(&status, &source);
    MPI_Status_get_tag(&status, &tag);
    MPI_Status_get_error(&status, &error);
    CHECK(flag && source == 3 && tag == 4 && error == 5, "got %d %d %d %d", flag, source, tag, error);
    STATUS_IS(status, 3, 4, 6);
    EQUAL(status.MPI_ERROR, 5);
}

int main(void)
{
    start(MPI_THREAD_SINGLE, 1);
    requests[NOTHING] = MPI_REQUEST_NULL;
    MPI_Recv_init(&values[INACTIVE], 1, MPI_INT, 0, INACTIVE, WORLD, &requests[INACTIVE]);
    for (int way = 0; way < 4; way++) {
        post();
        none_is_complete();
        deliver(SECOND);
        look_at_second();
        complete_second(way);
        deliver(FIRST);
        MPI_Request_get_status_all(SLOTS, requests, &flag, MPI_STATUSES_IGNORE);
        EQUAL(flag, 1);
        if (way % 2)
            MPI_Waitall(SLOTS, requests, statuses);
        else
            MPI_Testall(SLOTS, requests, &flag, statuses);
        EQUAL(flag, 1);
        STATUS_IS(statuses[FIRST], 0, FIRST, sizeof(int));
        EMPTY_STATUS(statuses[NOTHING]);
        EMPTY_STATUS(statuses[INACTIVE]);
        none_is_active();
    }
    MPI_Request_free(&requests[INACTIVE]);
    error_fields();
    status_accessors();
    return finish("every form of completion");
}
