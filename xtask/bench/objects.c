/* Making and freeing objects, synchronizing windows, and small file accesses. */
#include "mpibench.h"

enum { BLOCKS = 10000 };
static int lengths[BLOCKS], offsets[BLOCKS];
static MPI_Win window;
static MPI_Group partner;
static MPI_File file;

static int packs;

static void use(MPI_Datatype type) {
    int position = 0;
    MPI_Type_commit(&type);
    if (packs) MPI_Pack(out, 1, type, in, (int)bytes, &position, WORLD);
    MPI_Type_free(&type);
}
static void vector(void) {
    MPI_Datatype type;
    MPI_Type_vector(100, 3, 7, MPI_DOUBLE, &type), use(type);
}
static void subarray(void) {
    MPI_Datatype type;
    MPI_Type_create_subarray(3, (int[]){66, 66, 66}, (int[]){64, 2, 64}, (int[]){1, 1, 1}, MPI_ORDER_C, MPI_DOUBLE, &type);
    use(type);
}
static void record(void) {
    MPI_Datatype type;
    MPI_Type_create_struct(3, (int[]){3, 1, 5}, (MPI_Aint[]){0, 24, 32}, (MPI_Datatype[]){MPI_DOUBLE, MPI_INT, MPI_CHAR}, &type);
    use(type);
}
static void indexed(void) {
    MPI_Datatype type;
    MPI_Type_indexed(BLOCKS, lengths, offsets, MPI_DOUBLE, &type), use(type);
}

static void window_created(void) { MPI_Win_create(in, bytes, 8, MPI_INFO_NULL, WORLD, &window), MPI_Win_free(&window); }
static void window_allocated(void) {
    void *base;
    MPI_Win_allocate(bytes, 8, MPI_INFO_NULL, WORLD, &base, &window), MPI_Win_free(&window);
}
static void allocate(void) {
    void *base;
    MPI_Alloc_mem(bytes, MPI_INFO_NULL, &base), MPI_Free_mem(base);
}

static void put(void) { MPI_Put(out, count, MPI_DOUBLE, peer, 0, count, MPI_DOUBLE, window); }
static void fence(void) { put(), MPI_Win_fence(0, window); }
static void pscw(void) {
    MPI_Win_post(partner, 0, window), MPI_Win_start(partner, 0, window);
    put(), MPI_Win_complete(window), MPI_Win_wait(window);
}
static void lock(void) { MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, window), put(), MPI_Win_unlock(peer, window); }

static void epoch_cases(long n, int is_allocated) {
    static const char *const names[][3] = {{"fence-created", "pscw-created", "lock-created"},
                                           {"fence-allocated", "pscw-allocated", "lock-allocated"}};
    double *base;
    buffers(n, 1);
    if (is_allocated) MPI_Win_allocate(bytes, 8, MPI_INFO_NULL, WORLD, &base, &window);
    else MPI_Win_create(base = in, bytes, 8, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    int has_run = measure(names[is_allocated][0], n, fence, 1);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    has_run |= measure(names[is_allocated][1], n, pscw, 1);
    has_run |= measure(names[is_allocated][2], n, lock, 1);
    require(!has_run || base[count - 1] == sample(peer, count - 1), "an epoch");
    MPI_Win_free(&window);
}

static void write_at(void) { MPI_File_write_at(file, rank * 4096L, out, count, MPI_DOUBLE, IGNORE); }
static void read_at(void) { MPI_File_read_at(file, rank * 4096L, in, count, MPI_DOUBLE, IGNORE); }
static void open_file(void) {
    MPI_File_open(WORLD, "objects.tmp", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
}
static void reopen(void) { MPI_File_close(&file), MPI_Barrier(WORLD), open_file(); }

static void run_group(void) {
    for (int i = 1; i < BLOCKS; i++) lengths[i] = 1 + i * i % 7 % 3, offsets[i] = offsets[i - 1] + 4 + i * i % 11;
    measure("type-vector", 0, vector, 1), measure("type-subarray", 0, subarray, 1);
    measure("type-struct", 0, record, 1), measure("type-indexed", BLOCKS, indexed, 1);
    /* A library may leave work to a type's first use. */
    buffers(3 * MIB, 1), packs = 1;
    measure("type-once-vector", 0, vector, 1), measure("type-once-subarray", 0, subarray, 1);
    measure("type-once-struct", 0, record, 1), measure("type-once-indexed", BLOCKS, indexed, 1);
    buffers(100000, 1);
    measure("window-created", 0, window_created, 1), measure("window-allocated", 0, window_allocated, 1);
    measure("alloc-mem", 0, allocate, 1);
    MPI_Comm_group(WORLD, &partner), MPI_Group_incl(partner, 1, &peer, &partner);
    EACH(n, 24, 100000) epoch_cases(n, 0), epoch_cases(n, 1);
    buffers(200, 1), open_file();
    measure("file-reopen", 0, reopen, 1);
    if (!measure("file-write-at", 200, write_at, 1)) write_at();
    if (measure("file-read-at", 200, read_at, 1)) require_from(rank, 0, 0, count, "file-read-at");
    MPI_File_close(&file);
}
