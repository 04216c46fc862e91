/* The MPIX_ procedures that programs built for MPICH refer to. */
// ranks: 2
// abi: mpich
#include "expect.h"

static int destroyed;

static void destroy(void *state)
{
    destroyed += *(int *)state;
}

static void add_with_bonus(void *in, void *inout, MPI_Count count, MPI_Datatype datatype, void *bonus)
{
    EQUAL(datatype, MPI_INT);
    for (MPI_Count i = 0; i < count; i++)
        ((int *)inout)[i] += ((int *)in)[i] + *(int *)bonus;
}

static void note_class(MPI_Comm comm, int code, void *class)
{
    EQUAL(comm, WORLD);
    MPI_Error_class(code, class);
}

static void closures(void)
{
    int bonus = 100, value = rank + 1, class = 0;
    MPI_Op op;
    MPIX_Op_create_x(add_with_bonus, destroy, 1, &bonus, &op);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, op, WORLD);
    EQUAL(value, 103);
    MPI_Op_free(&op);
    EQUAL(destroyed, 100);

    MPI_Errhandler handler;
    MPIX_Comm_create_errhandler_x(note_class, destroy, &class, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
    MPI_Send(&value, 1, MPI_INT, size, 0, WORLD);
    EQUAL(class, MPI_ERR_RANK);
    return_errors();
    EQUAL(destroyed, 100 + MPI_ERR_RANK);
}

static void stretches(void)
{
    MPI_Datatype type;
    MPI_Type_create_struct(4, (int[]){1, 2, 1, 3}, (MPI_Aint[]){0, 4, 40, 20},
                           (MPI_Datatype[]){MPI_INT, MPI_FLOAT, MPI_DOUBLE, MPI_CHAR}, &type);
    MPI_Type_commit(&type);
    MPI_Count count, bytes;
    MPIX_Type_iov_len(type, -1, &count, &bytes);
    CHECK(count == 3 && bytes == 23, "%lld stretches of %lld bytes", count, bytes);
    MPIX_Type_iov_len(type, 22, &count, &bytes);
    CHECK(count == 2 && bytes == 20, "%lld stretches of %lld bytes", count, bytes);
    MPIX_Iov iov[5];
    MPIX_Type_iov(type, 1, iov, 5, &count);
    CHECK(count == 2 && iov[0].iov_base == (void *)40 && iov[1].iov_len == 3, "%lld stretches", count);
    MPI_Type_free(&type);
}

int main(void)
{
    start(MPI_THREAD_SINGLE, 2);
    closures();
    stretches();

    int flag = 1, value;
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_HIP, &flag);
    EQUAL(flag + MPIX_Query_cuda_support() + MPIX_Query_ze_support() + MPIX_Query_hip_support(), 0);
    MPI_Request request;
    FAILS(MPIX_Isend_enqueue(&value, 1, MPI_INT, 0, 0, WORLD, &request), MPI_ERR_COMM, "GPU stream");
    MPI_Irecv(&value, 1, MPI_INT, rank, 0, WORLD, &request);
    FAILS(MPIX_Waitall_enqueue(1, &request, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST, "GPU stream");
    EQUAL(MPIX_Request_is_complete(request), 0);
    MPI_Ssend(&flag, 1, MPI_INT, rank, 0, WORLD);
    EQUAL(MPIX_Request_is_complete(request), 1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Info info;
    char text[16];
    MPI_Info_create(&info);
    MPIX_Info_set_hex(info, "key", "\x01\xab", 2);
    MPI_Info_get_string(info, "key", &(int){sizeof text}, text, &flag);
    SAME_TEXT(text, "01AB");
    MPI_Info_free(&info);
    return finish("extensions");
}
