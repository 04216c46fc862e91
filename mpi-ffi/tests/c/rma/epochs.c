/* Every operation, short and long, in every kind of epoch on every flavour of window.
 * Run: mpiexec -n 2 ./epochs [longest=70001] [flood=70001] */
// ranks: 1 2 3
// args: TUTTI_SINGLE_COPY=auto
// args: TUTTI_SINGLE_COPY=never TUTTI_UNEXPECTED_LIMIT=0
// args: TUTTI_TRANSPORT=tcp
#include "epochs.h"

static const int COUNTS[] = {1, 3, 2032, 2033, 5000, 70001};
enum { MOST = 70001 };
static int out[MOST], in[MOST + 1];

static int item(int owner, int index) { return owner * 1000003 + index * 7 + 1; }

static void exercise(struct window *w, enum mode mode, int n)
{
    MPI_Win win = w->win;
    MPI_Aint at = w->bases[NEXT] + sizeof(int);
    int *own = (int *)w->memory + 1;
    memset(w->memory, 0, (n + 2) * sizeof(int));
    in[n] = -1;

    open_epoch(win, mode);
    MPI_Put(out, n, MPI_INT, NEXT, at, n, MPI_INT, win);
    close_epoch(win, mode);
    for (int i = 0; i < n; i++)
        EQUAL(own[i], item(PREVIOUS, i));

    open_epoch(win, mode);
    MPI_Accumulate_c(out, n, MPI_INT, NEXT, at, n, MPI_INT, MPI_SUM, win);
    MPI_Get_accumulate(out, n, MPI_INT, in, n, MPI_INT, NEXT, at, n, MPI_INT, MPI_SUM, win);
    close_epoch(win, mode);
    for (int i = 0; i < n; i++) {
        EQUAL(in[i], 2 * out[i]);
        EQUAL(own[i], 3 * item(PREVIOUS, i));
    }

    open_epoch(win, mode);
    MPI_Get(in, n, MPI_INT, NEXT, at, n, MPI_INT, win);
    MPI_Get(NULL, 0, MPI_INT, NEXT, at, 0, MPI_INT, win);
    MPI_Put(out, n, MPI_INT, MPI_PROC_NULL, 0, n, MPI_INT, win);
    close_epoch(win, mode);
    for (int i = 0; i < n; i++)
        EQUAL(in[i], 3 * out[i]);
    CHECK(own[-1] == 0 && own[n] == 0 && in[n] == -1, "a neighbour of the data has changed");
}

/* Requests and local flushes free the origin's buffers within the epoch. */
static void complete_locally(struct window *w, int n)
{
    MPI_Win win = w->win;
    MPI_Aint at = w->bases[NEXT];
    MPI_Request requests[2];
    open_epoch(win, LOCK_ALL);
    memcpy(in, out, n * sizeof *in);
    MPI_Rput(in, n, MPI_INT, NEXT, at, n, MPI_INT, win, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    memset(in, 0, n * sizeof *in);
    MPI_Win_flush(NEXT, win);

    MPI_Raccumulate(out, n, MPI_INT, NEXT, at, n, MPI_INT, MPI_SUM, win, requests);
    MPI_Rget_accumulate(NULL, 0, MPI_DATATYPE_NULL, in, n, MPI_INT, NEXT, at, n, MPI_INT, MPI_NO_OP,
                        win, requests + 1);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < n; i++)
        EQUAL(in[i], 2 * out[i]);
    MPI_Win_flush_all(win);

    for (int way = 0; way < 3; way++) {
        memset(in, 0, n * sizeof *in);
        if (way == 0) {
            MPI_Rget(in, n, MPI_INT, NEXT, at, n, MPI_INT, win, requests);
            for (int is_over = 0; !is_over;)
                MPI_Test(requests, &is_over, MPI_STATUS_IGNORE);
        } else {
            MPI_Get_c(in, n, MPI_INT, NEXT, at, n, MPI_INT, win);
            way == 1 ? MPI_Win_flush_local(NEXT, win) : MPI_Win_flush_local_all(win);
        }
        for (int i = 0; i < n; i++)
            EQUAL(in[i], 2 * out[i]);
    }
    close_epoch(win, LOCK_ALL);
}

/* More operations in one epoch than may be on their way at once. */
static void flood(struct window *w, int n)
{
    int *own = w->memory;
    open_epoch(w->win, LOCK);
    for (int i = 0; i < n; i++)
        MPI_Put(out + i, 1, MPI_INT, NEXT, w->bases[NEXT] + i * sizeof(int), 1, MPI_INT, w->win);
    MPI_Win_flush(NEXT, w->win);
    for (int i = 0; i < n; i++)
        MPI_Get(in + i, 1, MPI_INT, NEXT, w->bases[NEXT] + i * sizeof(int), 1, MPI_INT, w->win);
    close_epoch(w->win, LOCK);
    for (int i = 0; i < n; i++)
        CHECK(own[i] == item(PREVIOUS, i) && in[i] == out[i], "item %d is wrong", i);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE, 1);
    for (int i = 0; i < MOST; i++)
        out[i] = item(rank, i);
    for (int flavour = 0; flavour < FLAVOURS; flavour++) {
        struct window w = open_window(flavour, (MOST + 2) * sizeof(int));
        for (int i = 0; i < LENGTH(COUNTS) && COUNTS[i] <= int_arg(argc, argv, 1, MOST); i++) {
            for (int mode = 0; mode < MODES; mode++)
                exercise(&w, mode, COUNTS[i]);
            complete_locally(&w, COUNTS[i]);
        }
        flood(&w, int_arg(argc, argv, 2, MOST));
        close_window(&w);
    }
    return finish("%d ranks", size);
}
