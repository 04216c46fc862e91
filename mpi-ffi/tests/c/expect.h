/* Checks of statuses, errors and message contents. Include this in place of check.h. */
#ifndef EXPECT_H
#define EXPECT_H

#include "check.h"

#define WORLD MPI_COMM_WORLD
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

#define EQUAL(actual, expected)                                                         \
    do {                                                                                \
        long long actual_ = (long long)(actual), expected_ = (long long)(expected);     \
        CHECK(actual_ == expected_, "%s is %lld, not %lld", #actual, actual_, expected_); \
    } while (0)

#define SAME_TEXT(actual, expected) \
    CHECK(!strcmp(actual, expected), "%s is \"%.200s\", not \"%.200s\"", #actual, actual, expected)

/* The call returns an error of this class, whose string contains `text`. */
#define FAILS(call, class, text)                                                          \
    do {                                                                                  \
        char string_[MPI_MAX_ERROR_STRING];                                               \
        int code_ = (call), class_, length_;                                              \
        MPI_Error_class(code_, &class_);                                                  \
        MPI_Error_string(code_, string_, &length_);                                       \
        CHECK(class_ == (class), "class %d, not " #class ": %.300s", class_, string_);    \
        CHECK(strstr(string_, text), "\"%.300s\" lacks \"%.150s\"", string_, text);           \
    } while (0)

#define STATUS_IS(status, source, tag, bytes)            \
    do {                                                 \
        int bytes_, cancelled_;                          \
        MPI_Get_count(&(status), MPI_BYTE, &bytes_);     \
        MPI_Test_cancelled(&(status), &cancelled_);      \
        EQUAL((status).MPI_SOURCE, source);              \
        EQUAL((status).MPI_TAG, tag);                    \
        EQUAL(bytes_, bytes);                            \
        EQUAL(cancelled_, 0);                            \
    } while (0)

#define EMPTY_STATUS(status) STATUS_IS(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0)

#ifndef LARGEST_SIZE
#define LARGEST_SIZE 3000001
#endif
/* Message sizes in bytes, on both sides of wherever a protocol is likely to change. */
static const int SIZES[] = {0, 1, 8, 33, 56, 57, 120, 1000, 4096, 8193, 70001, 300000, LARGEST_SIZE};

static inline unsigned char pattern(size_t index, int seed)
{
    return (unsigned char)(index * 7 + index / 251 + seed * 13 + 1);
}

static inline void *fill(void *buffer, size_t bytes, int seed)
{
    for (size_t i = 0; i < bytes; i++)
        ((unsigned char *)buffer)[i] = pattern(i, seed);
    return buffer;
}

#define HOLDS(buffer, bytes, seed)                                                          \
    for (size_t i_ = 0; i_ < (size_t)(bytes); i_++)                                         \
    CHECK(((unsigned char *)(buffer))[i_] == pattern(i_, seed), "byte %zu of %zu is wrong", \
          i_, (size_t)(bytes))

static inline void return_errors(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

#endif
