/* Files for the tests. Include this in place of expect.h. */
#ifndef FILES_H
#define FILES_H

#include "expect.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef O_BINARY
#define O_BINARY 0
#endif

#define NO_INFO MPI_INFO_NULL
#define NEW (MPI_MODE_CREATE | MPI_MODE_RDWR)

#define COUNT_IS(status, type, expected)        \
    do {                                        \
        int count_;                             \
        MPI_Get_count(&(status), type, &count_); \
        EQUAL(count_, expected);                \
    } while (0)

/* `get` stores this offset. */
#define OFFSET_IS(get, file, expected) \
    do {                               \
        MPI_Offset offset_;            \
        get(file, &offset_);           \
        EQUAL(offset_, expected);      \
    } while (0)

/* The same on every rank, and unused. */
static char path[256];

static inline void choose_path(void)
{
    snprintf(path, sizeof path, "%s/tutti-io-%d", getenv("TMPDIR") ?: "/tmp", (int)getpid());
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, WORLD);
}

static inline void start_files(int thread_level, int min_ranks)
{
    start(thread_level, min_ranks);
    choose_path();
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
}

static inline MPI_File open_temporary(MPI_Info info)
{
    MPI_File file;
    MPI_File_open(WORLD, path, NEW | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE, info, &file);
    return file;
}

/* What the file holds, read without MPI. Returns its length. */
static inline long read_plainly(void *room, long capacity)
{
    int descriptor = open(path, O_RDONLY | O_BINARY);
    long length = read(descriptor, room, capacity);
    CHECK(length >= 0 && close(descriptor) == 0, "cannot read %s", path);
    return length;
}

static inline void write_plainly(const void *bytes, long length)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_BINARY, 0600);
    CHECK(write(descriptor, bytes, length) == length && ftruncate(descriptor, length) == 0 &&
              close(descriptor) == 0,
          "cannot write %s", path);
}

/* Gives this rank every size-th block of `length` items. */
static inline void interleave(MPI_File file, int length, MPI_Datatype item)
{
    int bytes;
    MPI_Datatype block, tile;
    MPI_Type_size(item, &bytes);
    MPI_Type_contiguous(length, item, &block);
    MPI_Type_create_resized(block, 0, (MPI_Aint)size * length * bytes, &tile);
    MPI_Type_commit(&tile);
    EQUAL(MPI_File_set_view(file, (MPI_Offset)rank * length * bytes, item, tile, "native", NO_INFO), MPI_SUCCESS);
    MPI_Type_free(&block);
    MPI_Type_free(&tile);
}

#endif
