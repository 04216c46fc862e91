/* Every constructor, in both forms, gives back its arguments. Names, attributes, kinds and the
 * counts in a status behave as the standard says. Nesting has no limit. */
// ranks: 1
#include "check.h"

/* Checks that the contents read as `want`: integers, addresses and large counts, split by '|'. */
static void decodes(MPI_Datatype type, int combiner, const char *want)
{
    MPI_Count n[4], large[16];
    MPI_Aint addresses[16];
    MPI_Datatype types[2];
    int integers[16], got;
    char text[256] = "", *end = text;
    MPI_Type_get_envelope_c(type, n, n + 1, n + 2, n + 3, &got);
    MPI_Type_get_contents_c(type, 16, 16, 16, 2, integers, addresses, large, types);
    for (int array = 0; array < 3; array++) {
        for (int i = 0; i < n[array]; i++)
            end += sprintf(end, "%lld ", (long long)(array == 0 ? integers[i] : array == 1 ? addresses[i] : large[i]));
        end += sprintf(end, "%s", array < 2 ? "|" : "");
    }
    CHECK(got == combiner && !strcmp(text, want), "combiner %d has %s, not %d with %s", got, text, combiner, want);
    CHECK(n[3] == 1 + (combiner == MPI_COMBINER_STRUCT) && types[0] == MPI_INT, "%s: wrong types", want);
    MPI_Type_free(&type);
}

#define BOTH(constructor, combiner, small, large, ...)                    \
    do {                                                                  \
        MPI_Datatype type;                                                \
        {                                                                 \
            typedef int N __attribute__((unused));                        \
            typedef MPI_Aint A __attribute__((unused));                   \
            constructor(__VA_ARGS__, &type);                              \
            decodes(type, MPI_COMBINER_##combiner, small);                \
        }                                                                 \
        typedef MPI_Count N __attribute__((unused)), A __attribute__((unused)); \
        constructor##_c(__VA_ARGS__, &type);                              \
        decodes(type, MPI_COMBINER_##combiner, large);                    \
    } while (0)

static void contents(void)
{
    BOTH(MPI_Type_contiguous, CONTIGUOUS, "3 ||", "||3 ", 3, MPI_INT);
    BOTH(MPI_Type_vector, VECTOR, "3 2 -5 ||", "||3 2 -5 ", 3, 2, -5, MPI_INT);
    BOTH(MPI_Type_create_hvector, HVECTOR, "3 2 |40 |", "||3 2 40 ", 3, 2, 40, MPI_INT);
    BOTH(MPI_Type_indexed, INDEXED, "2 1 0 7 -9 ||", "||2 1 0 7 -9 ", 2, (N[]){1, 0}, (N[]){7, -9}, MPI_INT);
    BOTH(MPI_Type_create_hindexed, HINDEXED, "2 1 3 |8 4 |", "||2 1 3 8 4 ", 2, (N[]){1, 3}, (A[]){8, 4}, MPI_INT);
    BOTH(MPI_Type_create_indexed_block, INDEXED_BLOCK, "2 3 7 1 ||", "||2 3 7 1 ", 2, 3, (N[]){7, 1}, MPI_INT);
    BOTH(MPI_Type_create_hindexed_block, HINDEXED_BLOCK, "1 3 |8 |", "||1 3 8 ", 1, 3, (A[]){8}, MPI_INT);
    BOTH(MPI_Type_create_struct, STRUCT, "2 1 3 |0 8 |", "||2 1 3 0 8 ", 2, (N[]){1, 3}, (A[]){0, 8},
         (MPI_Datatype[]){MPI_INT, MPI_CHAR});
    BOTH(MPI_Type_create_resized, RESIZED, "|-4 12 |", "||-4 12 ", MPI_INT, -4, 12);

    char small[99], large[99];
    sprintf(small, "2 8 9 3 4 1 2 %d ||", MPI_ORDER_FORTRAN);
    sprintf(large, "2 %d ||8 9 3 4 1 2 ", MPI_ORDER_FORTRAN);
    BOTH(MPI_Type_create_subarray, SUBARRAY, small, large, 2, (N[]){8, 9}, (N[]){3, 4}, (N[]){1, 2},
         MPI_ORDER_FORTRAN, MPI_INT);
    int cyclic = MPI_DISTRIBUTE_CYCLIC, standard = MPI_DISTRIBUTE_DFLT_DARG;
    sprintf(small, "4 3 1 30 %d %d 4 %d ||", cyclic, standard, MPI_ORDER_C);
    sprintf(large, "4 3 1 %d %d 4 %d ||30 ", cyclic, standard, MPI_ORDER_C);
    BOTH(MPI_Type_create_darray, DARRAY, small, large, 4, 3, 1, (N[]){30}, &cyclic, &standard, (int[]){4},
         MPI_ORDER_C, MPI_INT);
}

static int deletions;

static int count_deletion(MPI_Datatype type, int key, void *value, void *extra)
{
    deletions++;
    return MPI_SUCCESS;
}

static void names_and_attributes(void)
{
    MPI_Datatype inner, copy, decoded;
    char name[MPI_MAX_OBJECT_NAME];
    int key, length, found;
    void *value;
    MPI_Type_get_name(MPI_DOUBLE_INT, name, &length);
    CHECK(!strcmp(name, "MPI_DOUBLE_INT") && length == 14, "the name is %s", name);
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, count_deletion, &key, NULL);
    MPI_Type_contiguous(3, MPI_INT, &inner);
    MPI_Type_set_attr(inner, key, name);
    MPI_Type_set_name(inner, " triple  ");
    MPI_Type_get_name(inner, name, &length);
    CHECK(!strcmp(name, " triple"), "the name is '%s'", name);
    MPI_Type_dup(inner, &copy);
    MPI_Type_get_name(copy, name, &length);
    MPI_Type_get_attr(copy, key, &value, &found);
    CHECK(length == 0 && found && value == name, "a duplicate has the attributes but not the name");

    MPI_Type_get_contents(copy, 0, 0, 1, NULL, NULL, &decoded);
    decodes(decoded, MPI_COMBINER_CONTIGUOUS, "3 ||");
    CHECK(deletions == 0, "freeing a decoded type deleted the original's attribute");
    MPI_Type_free(&inner);
    MPI_Type_free(&copy);
    CHECK(deletions == 2 && copy == MPI_DATATYPE_NULL, "%d deletions", deletions);
    MPI_Type_free_keyval(&key);
}

static void unnamed_types(void)
{
    MPI_Datatype first, again;
    int arguments[2];
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &first);
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &again);
    MPI_Type_get_contents(first, 2, 0, 0, arguments, NULL, NULL);
    CHECK(first == again && arguments[0] == 10 && arguments[1] == MPI_UNDEFINED, "wrong kind");
    double a = 1.5, b = 2;
    MPI_Reduce_local(&a, &b, 1, first, MPI_PROD);
    CHECK(b == 3, "the product is %g", b);
    MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &first);
    CHECK(first == MPI_COMPLEX16, "wrong match");

    MPI_Type_get_value_index(MPI_SHORT, MPI_INT, &first);
    MPI_Type_get_value_index(MPI_INT, MPI_FLOAT, &again);
    CHECK(first == MPI_SHORT_INT && again == MPI_DATATYPE_NULL, "wrong pairs");
    MPI_Type_get_value_index(MPI_FLOAT, MPI_INT64_T, &first);
    CHECK(first == MPI_DATATYPE_NULL, "a pair without a name");
}

static void statuses(void)
{
    MPI_Status status = {0};
    MPI_Count elements, whole;
    int small;
    MPI_Status_set_elements(&status, MPI_SHORT_INT, 5);
    MPI_Get_count(&status, MPI_BYTE, &small);
    MPI_Get_count_c(&status, MPI_SHORT_INT, &whole);
    MPI_Get_elements_x(&status, MPI_INT, &elements);
    CHECK(small == 14 && whole == MPI_UNDEFINED && elements == MPI_UNDEFINED, "%d bytes", small);
    MPI_Status_set_elements_c(&status, MPI_DOUBLE_INT, 1L << 41);
    MPI_Get_elements(&status, MPI_DOUBLE_INT, &small);
    MPI_Get_elements_c(&status, MPI_DOUBLE_INT, &elements);
    MPI_Get_count_c(&status, MPI_DOUBLE_INT, &whole);
    CHECK(small == MPI_UNDEFINED && elements == 1L << 41 && whole == 1L << 40, "wrong large counts");
}

static void deep_nesting(void)
{
    enum { DEPTH = 10000 };
    static short data[2 * DEPTH], got[DEPTH];
    MPI_Datatype type, inner;
    MPI_Type_dup(MPI_SHORT, &type);
    for (int level = 1; level < DEPTH; level++) {
        int index = 2 * level - level % 7 % 2;
        data[index] = (short)level;
        inner = type;
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, index * sizeof(short)},
                               (MPI_Datatype[]){inner, MPI_SHORT}, &type);
        MPI_Type_free(&inner);
    }
    MPI_Type_commit(&type);
    MPI_Sendrecv(data, 1, type, 0, 0, got, DEPTH, MPI_SHORT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    for (int level = 0; level < DEPTH; level++)
        CHECK(got[level] == level, "level %d has %d", level, got[level]);
    MPI_Type_free(&type);
}

int main(void)
{
    start(MPI_THREAD_SINGLE, 1);
    contents();
    names_and_attributes();
    unnamed_types();
    statuses();
    deep_nesting();
    return finish("all constructors decode");
}
