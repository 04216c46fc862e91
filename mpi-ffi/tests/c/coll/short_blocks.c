/* As in other libraries, a block that travels alone may be shorter than its room. The rest of the
 * room is left as it was. */
// ranks: 2 5 34
#include "forms.h"

static void try(int sent, int stride)
{
    int room = sent + 3, sent_counts[MOST_RANKS], room_counts[MOST_RANKS], at[MOST_RANKS];
    array out = new_array(room * size, 1), in = new_array(room * size, stride);
    for (int p = 0; p < size; p++) {
        sent_counts[p] = sent, room_counts[p] = room, at[p] = p * room;
        put_block(out, p * room, room, rank, p);
    }
    RUN(Gatherv, gatherv, out.at, sent, MPI_INT, in.at, room_counts, at, in.type, 0, MPI_COMM_WORLD);
    for (int p = 0; rank == 0 && p < size; p++)
        take_block(in, p * room, sent, p, 0, "gatherv");
    RUN(Scatterv, scatterv, out.at, sent_counts, at, MPI_INT, in.at, room, in.type, 0, MPI_COMM_WORLD);
    take_block(in, 0, sent, 0, rank, "scatterv");
    RUN(Alltoallv, alltoallv, out.at, sent_counts, at, MPI_INT, in.at, room_counts, at, in.type, MPI_COMM_WORLD);
    for (int p = 0; p < size; p++)
        take_block(in, p * room, sent, p, rank, "alltoallv");
    RUN(Gather, gather, out.at, rank ? room : sent, MPI_INT, in.at, room, in.type, 0, MPI_COMM_WORLD);
    for (int p = 0; rank == 0 && p < size; p++)
        take_block(in, p * room, p ? room : sent, p, 0, "gather");
    release(in, "short blocks");

    /* Here the rest of each room is passed round too. */
    in = new_array(room * size, stride);
    RUN(Allgather, allgather, out.at, sent, MPI_INT, in.at, room, in.type, MPI_COMM_WORLD);
    for (int p = 0; p < size; p++)
        take_block(in, p * room, sent, p, 0, "allgather");
    discard(in), discard(out);
}

int main(void)
{
    start(MPI_THREAD_SINGLE, 2);
    for (int i = 0; i < 6; i++) {
        form = i % FORMS;
        try(i < 2 ? 0 : i < 4 ? 2 : 900, 1 + i % 2);
    }
    return finish("%d ranks", size);
}
