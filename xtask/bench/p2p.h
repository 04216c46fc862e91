/* Point-to-point cases that several groups share. */
#pragma once
#include "mpibench.h"

#ifdef FLOOR
#include "floor.h"
#else
static inline void send_to_peer(void) { MPI_Send(out, count, MPI_DOUBLE, peer, 1, WORLD); }
static inline void receive_from_peer(void) { MPI_Recv(in, count, MPI_DOUBLE, peer, 1, WORLD, IGNORE); }

static inline void stream(void) {
    for (long i = 0; i < WINDOW; i++)
        if (rank == 0) MPI_Isend(out + i * count, count, MPI_DOUBLE, peer, 1, WORLD, requests + i);
        else MPI_Irecv(in + i * count, count, MPI_DOUBLE, peer, 1, WORLD, requests + i);
    MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
    if (rank == 0) MPI_Recv(NULL, 0, MPI_BYTE, peer, 2, WORLD, IGNORE);
    else MPI_Send(NULL, 0, MPI_BYTE, peer, 2, WORLD);
}

static inline void ring(void) {
    MPI_Sendrecv(out, count, MPI_DOUBLE, (rank + 1) % size, 1, in, count, MPI_DOUBLE,
                 (rank + size - 1) % size, 1, WORLD, IGNORE);
}

static inline void match_reversed(void) {
    if (rank == 1)
        for (int i = 0; i < count; i++) MPI_Irecv(in + i, 1, MPI_DOUBLE, 0, i, WORLD, requests + i);
    MPI_Barrier(WORLD);
    if (rank == 1) MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    else for (int i = count; i--;) MPI_Send(out + i, 1, MPI_DOUBLE, 1, i, WORLD);
}
#endif

static inline void pingpong_as(int n, MPI_Datatype type) {
    if (rank == 0) MPI_Send(out, n, type, peer, 1, WORLD);
    MPI_Recv(in, n, type, peer, 1, WORLD, IGNORE);
    if (rank == 1) MPI_Send(out, n, type, peer, 1, WORLD);
}
static inline void pingpong(void) {
    if (rank == 0) send_to_peer();
    receive_from_peer();
    if (rank == 1) send_to_peer();
}

static inline void read_incoming(void) {
    uint64_t folded = 0, word;
    for (int i = 0; i < count; i += 8) memcpy(&word, in + i, 8), folded ^= word;
    sink = (double)folded;
}
static inline void send_rewritten(void) {
    for (int i = 0; i < count; i += 8) ((volatile double *)out)[i] = out[i];
    send_to_peer();
}
/* As an application does it: every cache line is written before it is sent and read after. */
static inline void pingpong_touched(void) {
    if (rank == 0) send_rewritten();
    receive_from_peer();
    read_incoming();
    if (rank == 1) send_rewritten();
}

static inline void ring_case(long n) {
    buffers(n, 1);
    if (measure("exchange", n, ring, 1)) require_from((rank + size - 1) % size, 0, 0, count, "exchange");
}

static inline void pingpong_case(const char *name, long n, void (*step)(void)) {
    buffers(n, 1);
    if (measure(name, n, step, 2)) require_from(peer, 0, 0, count, name);
}
static inline void stream_case(long n) {
    buffers(n, WINDOW);
    if (measure("stream", n, stream, WINDOW) && rank == 1)
        require_from(0, 0, 0, (long)count * WINDOW, "stream");
}
