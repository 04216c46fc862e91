/* The C half of profiling.f90. */
#include <mpi.h>

extern int sendrecvs, attributes, barriers, others;

int MPI_Sendrecv_replace(void *buffer, int count, MPI_Datatype type, int dest, int sendtag,
                         int source, int recvtag, MPI_Comm comm, MPI_Status *status)
{
    sendrecvs++;
    return PMPI_Sendrecv_replace(buffer, count, type, dest, sendtag, source, recvtag, comm, status);
}

int MPI_Comm_get_attr(MPI_Comm comm, int key, void *value, int *flag)
{
    attributes++;
    return PMPI_Comm_get_attr(comm, key, value, flag);
}

int MPI_Barrier(MPI_Comm comm)
{
    barriers++;
    return PMPI_Barrier(comm);
}

/* The program makes no datatype, though an array section needs one. */
int MPI_Type_commit(MPI_Datatype *type)
{
    others++;
    return PMPI_Type_commit(type);
}
