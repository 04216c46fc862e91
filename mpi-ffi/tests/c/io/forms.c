/* Every procedure that reads or writes, with its large-count twin, and what each does to the pointers. */
// ranks: 1 4
#include "files.h"

enum { ITEMS = 50, SKIP = 3 };
enum where { AT, INDIVIDUAL, SHARED, ORDERED };

static MPI_File file;
static MPI_Request request;
static MPI_Status status;
static int out[ITEMS], in[ITEMS], round_number;

static int value(int owner, int index) { return round_number * 10000 + owner * 100 + index; }

static void prepare(enum where where)
{
    round_number++;
    for (int i = 0; i < ITEMS; i++)
        out[i] = value(rank, i), in[i] = -1;
    if (where < SHARED)
        interleave(file, 1, MPI_INT);
    else
        MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", NO_INFO);
}

static void rewind_pointers(enum where where)
{
    MPI_File_seek(file, where == INDIVIDUAL ? SKIP : 0, MPI_SEEK_SET);
    MPI_File_seek_shared(file, SKIP, MPI_SEEK_SET);
    memset(&status, 0xff, sizeof status);
}

static void check_pointers(enum where where)
{
    if (request != MPI_REQUEST_NULL)
        MPI_Wait(&request, &status);
    COUNT_IS(status, MPI_INT, ITEMS);
    MPI_Barrier(WORLD);
    OFFSET_IS(MPI_File_get_position, file, where == INDIVIDUAL ? SKIP + ITEMS : 0);
    OFFSET_IS(MPI_File_get_position_shared, file, SKIP + (where >= SHARED ? size * ITEMS : 0));
}

static void check_data(enum where where)
{
    /* Through the shared pointer the blocks come in any order, but each comes once. */
    int owner = where == SHARED ? in[0] % 10000 / 100 : rank, owners = 1 << owner;
    MPI_Allreduce(MPI_IN_PLACE, &owners, 1, MPI_INT, MPI_BOR, WORLD);
    EQUAL(owners, (1 << size) - 1);
    int *stored = zeroed(size * (SKIP + ITEMS), sizeof(int));
    read_plainly(stored, size * (SKIP + ITEMS) * sizeof(int));
    for (int i = 0; i < ITEMS; i++) {
        EQUAL(in[i], value(owner, i));
        if (where != SHARED)
            EQUAL(stored[where == ORDERED ? SKIP + rank * ITEMS + i : (SKIP + i) * size + rank], out[i]);
    }
    free(stored);
}

#define ROUND(where, write, read) \
    prepare(where), rewind_pointers(where), write, check_pointers(where), \
    rewind_pointers(where), read, check_pointers(where), check_data(where)

#define PLACE_AT file, SKIP
#define PLACE_INDIVIDUAL file
#define PLACE_SHARED file
#define PLACE_ORDERED file

#define WHOLE(where, write, read, c, result)                                   \
    ROUND(where, MPI_File_##write##c(PLACE_##where, out, ITEMS, MPI_INT, result), \
          MPI_File_##read##c(PLACE_##where, in, ITEMS, MPI_INT, result))

#define SPLIT(where, write, read, c)                                            \
    ROUND(where,                                                                \
          (MPI_File_##write##_begin##c(PLACE_##where, out, ITEMS, MPI_INT),     \
           MPI_File_##write##_end(file, out, &status)),                         \
          (MPI_File_##read##_begin##c(PLACE_##where, in, ITEMS, MPI_INT),       \
           MPI_File_##read##_end(file, in, &status)))

#define ALL_FORMS(c)                                          \
    WHOLE(AT, write_at, read_at, c, &status);                 \
    WHOLE(AT, write_at_all, read_at_all, c, &status);         \
    WHOLE(AT, iwrite_at, iread_at, c, &request);              \
    WHOLE(AT, iwrite_at_all, iread_at_all, c, &request);      \
    SPLIT(AT, write_at_all, read_at_all, c);                  \
    WHOLE(INDIVIDUAL, write, read, c, &status);               \
    WHOLE(INDIVIDUAL, write_all, read_all, c, &status);       \
    WHOLE(INDIVIDUAL, iwrite, iread, c, &request);            \
    WHOLE(INDIVIDUAL, iwrite_all, iread_all, c, &request);    \
    SPLIT(INDIVIDUAL, write_all, read_all, c);                \
    WHOLE(SHARED, write_shared, read_shared, c, &status);     \
    WHOLE(SHARED, iwrite_shared, iread_shared, c, &request);  \
    WHOLE(ORDERED, write_ordered, read_ordered, c, &status);  \
    SPLIT(ORDERED, write_ordered, read_ordered, c)

/* Many are under way at once, with a blocking one after them, and are waited for last first. */
static void overlapped(int bytes, int block, int is_collective)
{
    enum { PARTS = 4 };
    MPI_Request requests[PARTS];
    char *sent = fill(zeroed(PARTS, bytes), PARTS * bytes, rank + block), *received = zeroed(PARTS, bytes);
    interleave(file, block, MPI_BYTE);
    for (int writes = 1; writes >= 0; writes--) {
        MPI_File_seek(file, 0, MPI_SEEK_SET);
        for (int i = 0; i < PARTS; i++)
            if (writes)
                (is_collective ? MPI_File_iwrite_all : MPI_File_iwrite)(file, sent + i * bytes, bytes, MPI_BYTE, requests + i);
            else
                (is_collective ? MPI_File_iread_all : MPI_File_iread)(file, received + i * bytes, bytes, MPI_BYTE, requests + i);
        MPI_File_write_all(file, NULL, 0, MPI_BYTE, &status);
        for (int i = PARTS; i--;) {
            MPI_Wait(requests + i, &status);
            COUNT_IS(status, MPI_BYTE, bytes);
        }
    }
    HOLDS(received, PARTS * bytes, rank + block);
    free(sent), free(received);
}

/* A buffer with gaps that is staged in several steps. */
static void long_with_gaps(void)
{
    enum { LONG = 1100000 };
    MPI_Datatype every_other;
    MPI_Type_vector(LONG, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    int *numbers = zeroed(2 * LONG, sizeof(int));
    for (int i = 0; i < 2 * LONG; i++)
        numbers[i] = i + rank;
    interleave(file, 30000, MPI_INT);
    MPI_File_write_at(file, 0, numbers, 1, every_other, &status);
    MPI_File_read_at(file, 0, numbers + 1, 1, every_other, &status);
    for (int i = 0; i < 2 * LONG; i++)
        EQUAL(numbers[i], i - i % 2 + rank);
    MPI_Type_free(&every_other), free(numbers);
}

/* Where a buffer lies within its page decides how it is read. Each read meets the end of the file. */
static void alignments(void)
{
    enum { BYTES = 600000, PAGE = 4096 };
    char *room = zeroed(151, PAGE), *memory = room + -(uintptr_t)room % PAGE;
    MPI_File_set_size(file, 0);
    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", NO_INFO);
    MPI_File_write_all(file, fill(memory, BYTES, 1), rank == 0 ? BYTES : 0, MPI_BYTE, &status);
    for (int shift = 0; shift <= 64; shift += 16) {
        memset(memory, 0, 150 * PAGE);
        MPI_File_read_at(file, 0, memory + shift, BYTES + 100, MPI_BYTE, &status);
        COUNT_IS(status, MPI_BYTE, BYTES);
        HOLDS(memory + shift, BYTES, 1);
    }
    free(room);
}

int main(void)
{
    start_files(MPI_THREAD_SINGLE, 1);
    request = MPI_REQUEST_NULL;
    file = open_temporary(NO_INFO);
    ALL_FORMS();
    ALL_FORMS(_c);
    for (int is_collective = 0; is_collective < 2; is_collective++) {
        overlapped(10000, 8, is_collective);
        overlapped(1100000, 500, is_collective);
        overlapped(1100000, 1100000, is_collective);
    }
    long_with_gaps();
    alignments();
    MPI_File_set_atomicity(file, 1);
    ALL_FORMS();
    MPI_File_close(&file);
    return finish("%d forms of access", round_number);
}
