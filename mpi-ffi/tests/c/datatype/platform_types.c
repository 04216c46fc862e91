/* The C types that differ between platforms are those of the compiler. */
// ranks: 2
#include "expect.h"

#include <float.h>
#include <limits.h>
#include <wchar.h>

#define SIZE_IS(datatype, type)                        \
    do {                                               \
        MPI_Aint lower_, extent_;                      \
        MPI_Type_get_extent(datatype, &lower_, &extent_); \
        EQUAL(extent_, sizeof(type));                  \
    } while (0)

/* The bits of a whole number below 2,048 in half precision. */
static uint16_t half(int number)
{
    int exponent = 0;
    while (number >> (exponent + 1))
        exponent++;
    return number ? (15 + exponent) << 10 | (number << (10 - exponent) & 1023) : 0;
}

static void half_precision(void)
{
    enum { COUNT = 43 };
    uint16_t own[COUNT], sums[COUNT], products[COUNT];
    for (int i = 0; i < COUNT; i++)
        own[i] = half(i + 3 * rank);
    MPI_Allreduce(own, sums, COUNT, MPI_REAL2, MPI_SUM, WORLD);
    MPI_Allreduce(own, products, COUNT, MPI_REAL2, MPI_PROD, WORLD);
    for (int i = 0; i < COUNT; i++) {
        EQUAL(sums[i], half(2 * i + 3));
        EQUAL(products[i], half(i * (i + 3)));
    }
}

int main(void)
{
    start(MPI_THREAD_SINGLE, 2);
    EQUAL(size, 2);
    struct long_int { long value; int index; };
    struct wide_int { long double value; int index; } best = {1 + rank * LDBL_EPSILON, rank};
    SIZE_IS(MPI_LONG, long);
    SIZE_IS(MPI_UNSIGNED_LONG, unsigned long);
    SIZE_IS(MPI_LONG_INT, struct long_int);
    SIZE_IS(MPI_LONG_DOUBLE, long double);
    SIZE_IS(MPI_LONG_DOUBLE_INT, struct wide_int);
    SIZE_IS(MPI_C_LONG_DOUBLE_COMPLEX, long double[2]);
    SIZE_IS(MPI_WCHAR, wchar_t);
    SIZE_IS(MPI_AINT, void *);
    EQUAL(sizeof(MPI_Aint), sizeof(void *));

    char letter = rank ? CHAR_MAX : CHAR_MIN;
    MPI_Allreduce(MPI_IN_PLACE, &letter, 1, MPI_CHAR, MPI_MAX, WORLD);
    EQUAL(letter, CHAR_MAX);

    long longs[] = {rank ? LONG_MIN : 1, rank ? -2 : LONG_MAX, 7};
    MPI_Allreduce(MPI_IN_PLACE, longs, 2, MPI_LONG, MPI_MIN, WORLD);
    CHECK(longs[0] == LONG_MIN && longs[1] == -2 && longs[2] == 7, "the least long is wrong");

    long double sum = rank ? LDBL_EPSILON : 1, back = 0;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG_DOUBLE, MPI_SUM, WORLD);
    CHECK(sum - 1 == LDBL_EPSILON, "the sum has lost its last bit");
    MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_LONG_DOUBLE_INT, MPI_MAXLOC, WORLD);
    EQUAL(best.index, 1);

    unsigned char packed[16];
    MPI_Aint written = 0, read = 0;
    MPI_Pack_external("external32", &sum, 1, MPI_LONG_DOUBLE, packed, sizeof packed, &written);
    MPI_Unpack_external("external32", packed, written, &read, &back, 1, MPI_LONG_DOUBLE);
    CHECK(back == sum && packed[0] == 0x3f, "external32 has changed a long double");

    half_precision();
    return finish("long has %d bytes, long double %d digits, and char starts at %d", (int)sizeof(long),
                  LDBL_MANT_DIG, CHAR_MIN);
}
