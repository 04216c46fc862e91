/* The cases of p2p.h without MPI: bare copies between two processes that know what comes next, with
 * no matching, requests or checks. Each case tries several ways and gives the fastest. */
#pragma once
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/uio.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum { LINE = 64, PIECE = 16 * KIB, AREA = MIB + 64 * LINE, COLLAPSE = 25 };
static enum way {
    REPLY,     /* into the lines that this side has just read */
    RING,      /* through a ring for each direction */
    STREAMING, /* the same, written past the caches */
    KERNEL,    /* one copy, half by each side, on huge pages */
    SOCKET,
} way;

static struct {
    struct { _Alignas(128) _Atomic long value; } freed[2], signals[2];
    _Alignas(4096) char areas[2][AREA];
} *shared;
static struct { long process; char *out, *in; } other;
static long sent, received, signals, stride, places, exchanges;
static int connection = -1;

static inline void await(_Atomic long *word, long least) {
    while (atomic_load_explicit(word, memory_order_acquire) < least) RELAX();
}
static inline void signal_peer(void) { atomic_store_explicit(&shared->signals[rank].value, ++signals, memory_order_release); }
static inline void meet(void) { signal_peer(), await(&shared->signals[peer].value, signals); }

/* A record is a stamp and then the bytes, which start on a line of their own if they are many. */
static inline long offset_of(long length) { return length <= 256 ? 8 : LINE; }
static inline char *record(int writer, long number, long piece) {
    if (way == REPLY) return shared->areas[exchanges ? (writer + exchanges) % 2 : 0] + piece * stride;
    return shared->areas[writer] + number % places * stride;
}

static inline void write_record(const char *from, long length, long piece) {
    if (way != REPLY && sent % (places / 4) == 0) await(&shared->freed[peer].value, sent - places / 2);
    char *start = record(rank, sent++, piece), *to = start + offset_of(length);
    long done = 0;
#ifdef __x86_64__
    if (way == STREAMING) {
        for (; done + 16 <= length; done += 16)
            _mm_stream_si128((__m128i *)(to + done), _mm_loadu_si128((const __m128i *)(from + done)));
        _mm_sfence();
    }
#endif
    memcpy(to + done, from + done, length - done);
    atomic_store_explicit((_Atomic long *)start, 2 * sent + rank, memory_order_release);
}

static inline void read_record(char *to, long length, long piece) {
    char *start = record(peer, received++, piece);
    while (atomic_load_explicit((_Atomic long *)start, memory_order_acquire) != 2 * received + peer) RELAX();
    memcpy(to, start + offset_of(length), length);
    if (way != REPLY && received % (places / 4) == 0)
        atomic_store_explicit(&shared->freed[rank].value, received, memory_order_release);
}

static inline void copy_half(int is_sender, long at, long length) {
    long first = length / 2 / LINE * LINE;
    if (is_sender) at += first;
    struct iovec near = {(char *)(is_sender ? out : in) + at, is_sender ? length - first : first};
    struct iovec far = {(is_sender ? other.in : other.out) + at, near.iov_len};
    long done = (is_sender ? process_vm_writev : process_vm_readv)(other.process, &near, 1, &far, 1, 0);
    require(done == (long)near.iov_len, "a copy between processes");
}

/* The kernel of some processors copies slowly between like places in two pages, so long runs start
 * after some padding. */
static inline void use_socket(int sends, long length) {
    static char padding[272];
    struct iovec parts[] = {{padding, length > KIB ? sizeof padding : 0}, {sends ? out : in, length}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    while (parts[1].iov_len > 0) {
        long moved = sends ? sendmsg(connection, &message, MSG_DONTWAIT) : recvmsg(connection, &message, MSG_DONTWAIT);
        for (struct iovec *part = parts; moved > 0; part++) {
            long taken = moved < (long)part->iov_len ? moved : (long)part->iov_len;
            part->iov_base = (char *)part->iov_base + taken, part->iov_len -= taken, moved -= taken;
        }
    }
}

/* Moves `messages` of `length`, which lie end to end, in the directions that are set. */
static inline void move(int sends, int receives, long length, long messages) {
    long total = length * messages;
    if (way == KERNEL) {
        meet();
        if (sends) copy_half(1, 0, total);
        if (receives) copy_half(0, 0, total);
        meet();
    } else if (way == SOCKET) {
        use_socket(sends, total);
    } else {
        for (long start = 0; start < total; start += length)
            for (long at = 0; at < length; at += PIECE) {
                long part = length - at < PIECE ? length - at : PIECE;
                if (sends) write_record((char *)out + start + at, part, at / PIECE);
                if (receives) read_record((char *)in + start + at, part, at / PIECE);
            }
    }
}

static inline void send_to_peer(void) { move(1, 0, bytes, 1); }
static inline void receive_from_peer(void) { move(0, 1, bytes, 1); }
static inline void ring(void) { exchanges++, move(1, 1, bytes, 1); }
static inline void acknowledged(long length, long messages) {
    char nothing = 0;
    move(rank == 0, rank == 1, length, messages);
    if (way != SOCKET) meet();
    else if (rank) require(send(connection, &nothing, 1, 0) == 1, "send");
    else while (recv(connection, &nothing, 1, MSG_DONTWAIT) < 1) {}
}
static inline void stream(void) { acknowledged(bytes, WINDOW); }
static inline void match_reversed(void) { acknowledged(8, count); }

static inline void connect_on_loopback(void) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    struct sockaddr *any = (struct sockaddr *)&address;
    connection = socket(AF_INET, SOCK_STREAM, 0);
    require(rank || !(bind(connection, any, length) || listen(connection, 1) || getsockname(connection, any, &length)), "listen");
    MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, WORLD);
    require(rank ? !connect(connection, any, length) : (connection = accept(connection, NULL, NULL)) >= 0, "connect");
    setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static inline void prefer_huge_pages(void *start, long length) {
    for (uintptr_t page = (uintptr_t)start & -2 * MIB; page < (uintptr_t)start + length; page += 2 * MIB)
        madvise((void *)page, 2 * MIB, COLLAPSE);
}

/* Makes ready for `step` to go the present way, if that suits it. */
static inline int prepare(void (*step)(void)) {
    long length = step == match_reversed ? 8 : bytes, part = length < PIECE ? length : PIECE;
    stride = part <= 8 && step != ring ? 16 : (offset_of(part) + part + LINE - 1) / LINE * LINE;
    places = (length < PIECE ? 256 * KIB : AREA) / stride / 4 * 4, sent = received = exchanges = 0;
    if (way == REPLY && (step == stream || step == match_reversed || length > MIB)) return 0;
    /* The last piece may be short, and is then not aligned for streaming. */
    if ((way == STREAMING && (part < KIB || (length - 1) % PIECE < 256)) || (way == KERNEL && length < 64 * KIB)) return 0;
    if (way == KERNEL) {
        __typeof__(other) own = {getpid(), (char *)out, (char *)in};
        MPI_Sendrecv(&own, sizeof own, MPI_BYTE, peer, 0, &other, sizeof other, MPI_BYTE, peer, 0, WORLD, IGNORE);
        prefer_huge_pages(out, step == stream ? WINDOW * bytes : bytes);
        prefer_huge_pages(in, step == stream ? WINDOW * bytes : bytes);
    }
    MPI_Barrier(WORLD);
    memset(shared->areas[rank], 0, AREA), shared->freed[rank].value = 0;
    return 1;
}

static inline struct timing fastest_way(void (*step)(void), int operations) {
    int uses_tcp = getenv("MPIBENCH_TCP") != NULL;
    struct timing best = {1e9, 0};
    if (!shared) shared = share(sizeof *shared);
    if (uses_tcp && connection < 0) connect_on_loopback();
    for (way = uses_tcp ? SOCKET : REPLY; way <= (uses_tcp ? SOCKET : KERNEL); way++) {
        struct timing time = prepare(step) ? time_of(step, operations) : best;
        if (time.elapsed < best.elapsed) best = time;
    }
    return best;
}
#define measure(...) measure_by(fastest_way, __VA_ARGS__)
