/* What the programs of ci/failure-checks share. */
#include "expect.h"
#include <signal.h>
#include <unistd.h>

static inline int class_of(int code)
{
    int class;
    MPI_Error_class(code, &class);
    return class;
}

static inline int size_of(MPI_Comm comm)
{
    int count;
    MPI_Comm_size(comm, &count);
    return count;
}

static inline int rank_in(MPI_Comm comm)
{
    int own;
    MPI_Comm_rank(comm, &own);
    return own;
}

/* Has the kernel kill this process, whatever it is doing by then. */
static inline void die_after(long microseconds)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec when = {.it_value = {microseconds / 1000000, microseconds % 1000000 * 1000 + 1}};
    timer_t timer;
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) || timer_settime(timer, 0, &when, NULL))
        abort();
}

/* The next number of a sequence (SplitMix64) that every process with that seed shares. */
static inline unsigned draw(uint64_t *state, unsigned below)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) % below;
}
