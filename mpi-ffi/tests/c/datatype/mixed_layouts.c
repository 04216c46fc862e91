/* Sender and receiver describe the same doubles in different ways, at sizes that take every
 * protocol. Gaps stay as they are, and types may be freed while their messages are under way. */
// ranks: 2
#include "check.h"

enum { PLAIN, EVERY_OTHER, BACKWARDS, SCATTERED, RECORDS, ABSOLUTE, LAYOUTS };
enum { GROUP = 3, SPREAD = 4 };

/* Where a layout puts double `i` of `n`. */
static long place(int layout, long i, long n)
{
    long group = i / GROUP, member = i % GROUP;
    switch (layout) {
    case PLAIN: return i;
    case EVERY_OTHER: return 2 * i;
    case BACKWARDS: return (n / GROUP - 1 - group) * 5 + member;
    case RECORDS: return group * 7 + member * member;
    default: return group * 8 + group * group % 11 % 5 + member;
    }
}

struct buffer {
    void *address;
    int count;
    MPI_Datatype type;
};

static struct buffer describe(int layout, double *data, int n)
{
    struct buffer buffer = {data, 1, MPI_DATATYPE_NULL};
    int groups = n / GROUP, *indices = zeroed(groups, sizeof *indices);
    MPI_Aint *addresses = zeroed(groups, sizeof *addresses);
    MPI_Datatype fields;
    for (int g = 0; g < groups; g++) {
        indices[g] = (int)place(layout, g * GROUP, n);
        MPI_Get_address(data + indices[g], addresses + g);
    }
    if (layout == PLAIN) {
        MPI_Type_dup(MPI_DOUBLE, &buffer.type);
        buffer.count = n;
    } else if (layout == EVERY_OTHER) {
        MPI_Type_vector(n, 1, 2, MPI_DOUBLE, &buffer.type);
    } else if (layout == BACKWARDS) {
        MPI_Type_vector(groups, GROUP, -5, MPI_DOUBLE, &buffer.type);
        buffer.address = data + indices[0];
    } else if (layout == SCATTERED) {
        MPI_Type_create_indexed_block(groups, GROUP, indices, MPI_DOUBLE, &buffer.type);
    } else if (layout == RECORDS) {
        MPI_Type_indexed(2, (int[]){2, 1}, (int[]){0, 4}, MPI_DOUBLE, &fields);
        MPI_Type_create_resized(fields, 0, 7 * sizeof(double), &buffer.type);
        MPI_Type_free(&fields);
        buffer.count = groups;
    } else {
        MPI_Type_create_hindexed_block(groups, GROUP, addresses, MPI_DOUBLE, &buffer.type);
        buffer.address = MPI_BOTTOM;
    }
    MPI_Type_commit(&buffer.type);
    free(indices);
    free(addresses);
    return buffer;
}

/* Every rank sends `n` doubles to `peer`, into room for `GROUP` more. */
static void exchange(int from, int to, int n, int peer, int receive_first)
{
    long room = SPREAD * (long)(n + GROUP);
    double *out = zeroed(room, sizeof *out), *in = zeroed(room, sizeof *in);
    double *want = zeroed(room, sizeof *want);
    for (long i = 0; i < room; i++)
        in[i] = want[i] = -1;
    for (long i = 0; i < n; i++) {
        out[place(from, i, n)] = 2 * i + rank;
        want[place(to, i, n + GROUP)] = 2 * i + peer;
    }
    struct buffer sent = describe(from, out, n), received = describe(to, in, n + GROUP);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    for (int step = 0; step < 2; step++) {
        if (step == receive_first)
            MPI_Isend(sent.address, sent.count, sent.type, peer, 0, MPI_COMM_WORLD, requests);
        else
            MPI_Irecv(received.address, received.count, received.type, peer, 0, MPI_COMM_WORLD,
                      requests + 1);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Datatype kept;
    MPI_Type_dup(received.type, &kept);
    MPI_Type_free(&sent.type);
    MPI_Type_free(&received.type);
    MPI_Waitall(2, requests, statuses);

    int elements;
    MPI_Get_elements(statuses + 1, kept, &elements);
    CHECK(elements == n, "layout %d to %d: %d elements, not %d", from, to, elements, n);
    CHECK(!memcmp(in, want, room * sizeof *in), "layout %d to %d: %d doubles differ", from, to, n);
    MPI_Type_free(&kept);
    free(out);
    free(in);
    free(want);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE, 2);
    const int groups[] = {1, 7, 190, 1501, 40003};
    for (int g = 0; g < 5 && groups[g] <= int_arg(argc, argv, 1, groups[4]); g++)
        for (int pair = 0; pair < LAYOUTS * LAYOUTS; pair++) {
            exchange(pair / LAYOUTS, pair % LAYOUTS, GROUP * groups[g], 1 - rank, 0);
            exchange(pair / LAYOUTS, pair % LAYOUTS, GROUP * groups[g], 1 - rank, 1);
            exchange(pair / LAYOUTS, pair % LAYOUTS, GROUP * groups[g], rank, pair & 1);
        }
    return finish("%d layouts on each side", LAYOUTS);
}
