/* Starting and ending, with and without mpiexec, and what can be asked in between. */
// ranks: 0 1 3
#include "expect.h"
#include <unistd.h>

static void state_is(int initialized, int finalized)
{
    int flag, major, minor, length;
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Initialized(&flag);
    EQUAL(flag, initialized);
    MPI_Finalized(&flag);
    EQUAL(flag, finalized);
    MPI_Get_version(&major, &minor);
    CHECK(major == 5 && minor == 0, "MPI %d.%d", major, minor);
    MPI_Get_library_version(version, &length);
    CHECK(strstr(version, "Tutti " TUTTI_VERSION) && length == (int)strlen(version), "%.100s", version);
    MPI_Abi_get_version(&major, &minor);
#ifdef MPI_ABI_VERSION
    CHECK(major == 1 && minor == 0, "ABI %d.%d", major, minor);
#else
    CHECK(major == -1 && minor == -1, "ABI %d.%d", major, minor);
#endif
}

static int attribute(int key)
{
    int *value, found;
    MPI_Comm_get_attr(WORLD, key, &value, &found);
    CHECK(found, "attribute %d is not set", key);
    return *value;
}

static void shared_memory(void)
{
    char *out, *in, *empty;
    MPI_Alloc_mem(0, MPI_INFO_NULL, &empty);
    MPI_Alloc_mem(LARGEST_SIZE, MPI_INFO_NULL, &out);
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
    MPI_Alloc_mem(LARGEST_SIZE, info, &in);
    MPI_Info_free(&info);
    EQUAL((uintptr_t)in % 65536, 0);
    MPI_Sendrecv(fill(out, LARGEST_SIZE, rank), LARGEST_SIZE, MPI_BYTE, (rank + 1) % size, 0, in,
                 LARGEST_SIZE, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    HOLDS(in, LARGEST_SIZE, (rank + size - 1) % size);
    EQUAL(MPI_Free_mem(out) | MPI_Free_mem(in) | MPI_Free_mem(empty), MPI_SUCCESS);
    FAILS(MPI_Free_mem(&info), MPI_ERR_BASE, "");
    FAILS(MPI_Alloc_mem((MPI_Aint)1 << 60, MPI_INFO_NULL, &out), MPI_ERR_NO_MEM, "");
    FAILS(MPI_Alloc_mem(-1, MPI_INFO_NULL, &out), MPI_ERR_SIZE, "negative");
}

/* Blocks that are freed come back, but never while they are held, too short or misaligned. */
static void reused_memory(void)
{
    enum { HELD = 23 };
    char *blocks[HELD] = {0};
    int lengths[HELD] = {0};
    MPI_Info aligned;
    MPI_Info_create(&aligned);
    MPI_Info_set(aligned, "mpi_minimum_memory_alignment", "1024");
    for (int turn = 0; turn < 600; turn++) {
        int i = turn / 3 * 5 % HELD;
        HOLDS(blocks[i], lengths[i], i);
        EQUAL(MPI_Free_mem(blocks[i]), MPI_SUCCESS);
        if (blocks[i])
            FAILS(MPI_Free_mem(blocks[i]), MPI_ERR_BASE, "has been freed");
        lengths[i] = 900 + turn * 37 % 400;
        MPI_Alloc_mem(lengths[i], turn % 5 ? MPI_INFO_NULL : aligned, blocks + i);
        EQUAL((uintptr_t)blocks[i] % (turn % 5 ? 64 : 1024), 0);
        fill(blocks[i], lengths[i], i);
    }
    for (int i = 0; i < HELD; i++)
        EQUAL(MPI_Free_mem(blocks[i]), MPI_SUCCESS);
    MPI_Info_free(&aligned);
}

int main(int argc, char **argv)
{
    char name[MPI_MAX_PROCESSOR_NAME], host[MPI_MAX_PROCESSOR_NAME];
    int length;
    state_is(0, 0);
    MPI_Init(&argc, &argv);
    state_is(1, 0);
    return_errors();
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    EQUAL(size, getenv("PMI_SIZE") ? atoi(getenv("PMI_SIZE")) : 1);

    MPI_Get_processor_name(name, &length);
    gethostname(host, sizeof host);
    SAME_TEXT(name, host);
    double before = MPI_Wtime();
    sleep_ms(20);
    CHECK(MPI_Wtime() - before >= 0.0199, "the clock is slow");
    CHECK(MPI_Wtick() > 0 && MPI_Wtick() <= 1e-6, "a tick of %g s", MPI_Wtick());

    CHECK(attribute(MPI_TAG_UB) >= 32767, "too few tags");
    EQUAL(attribute(MPI_HOST), MPI_PROC_NULL);
    EQUAL(attribute(MPI_IO), MPI_ANY_SOURCE);
    EQUAL(attribute(MPI_LASTUSEDCODE), MPI_ERR_LASTCODE);
    EQUAL(attribute(MPI_WTIME_IS_GLOBAL) & ~1, 0);
    EQUAL(MPI_Pcontrol(1, "anything"), MPI_SUCCESS);
    EQUAL(MPI_Comm_fromint(MPI_Comm_toint(WORLD)), WORLD);
    shared_memory();
    reused_memory();

    finish("%d ranks", size);
    state_is(1, 1);
    return 0;
}
