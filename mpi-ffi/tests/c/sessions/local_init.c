/* Opening a session, asking it about the job and closing it wait for no other process: the last rank
 * begins only when the first has done all that. */
// ranks: 3
// timeout: 30
#include "expect.h"
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char sign[4096];
    MPI_Session first, second;
    MPI_Group group;
    MPI_Comm comm;
    int one = 1, sum;
    snprintf(sign, sizeof sign, "%s.%d", argv[0], (int)getppid());
    rank = atoi(getenv("PMI_RANK"));
    while (rank == 2 && rmdir(sign))
        sleep_ms(5);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &first);
    MPI_Session_finalize(&first);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &second);
    MPI_Group_from_session_pset(second, "mpi://WORLD", &group);
    MPI_Group_size(group, &size), MPI_Group_rank(group, &sum);
    EQUAL(sum, rank);
    if (rank == 0)
        mkdir(sign, 0700);

    MPI_Comm_create_from_group(group, "late", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
    EQUAL(sum, size);
    MPI_Comm_disconnect(&comm), MPI_Group_free(&group), MPI_Session_finalize(&second);
    return puts("ok") < 0;
}
