/* The C half of attributes.f90. */
#include <malloc.h>
#include <mpi.h>

int c_key(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    return key;
}

MPI_Aint c_read(MPI_Fint *comm, int *key)
{
    MPI_Aint *value;
    int flag;
    MPI_Comm_get_attr(MPI_Comm_f2c(*comm), *key, &value, &flag);
    return flag ? *value : -1;
}

MPI_Aint c_set(MPI_Fint *comm, int *key)
{
    static MPI_Aint value = 42;
    MPI_Comm_set_attr(MPI_Comm_f2c(*comm), *key, &value);
    return (MPI_Aint)&value;
}

MPI_Aint c_allocated(void)
{
    return (MPI_Aint)mallinfo2().uordblks;
}

int c_knows_sentinels(MPI_F08_status *status, MPI_F08_status *statuses)
{
    return status == MPI_F08_STATUS_IGNORE && statuses == MPI_F08_STATUSES_IGNORE;
}
