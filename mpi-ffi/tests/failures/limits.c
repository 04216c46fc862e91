/* Runs under one of the limits that containers and batch systems set.
 * Run: mpiexec -n 3 ./limits MODE, or ./limits fetch OFFER to ask a starting job for its memory */
#define _GNU_SOURCE
#include <features.h>
#undef _XOPEN_SOURCE
#include "losses.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include <sys/un.h>

enum { MIB = 1 << 20, LARGE = 8 * MIB };
static volatile int yields;

/* The library calls this when it offers its core to others. */
int sched_yield(void) { return yields++, syscall(SYS_sched_yield); }

/* Long messages, a collective and windows of both kinds, one of which has `allocated` bytes. */
static void move_data(size_t allocated)
{
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    char *out = fill(zeroed(LARGE, 1), LARGE, rank), *in = zeroed(LARGE, 1), *base[2] = {in};
    MPI_Win windows[2];
    MPI_Sendrecv(out, LARGE, MPI_BYTE, next, 0, in, LARGE, MPI_BYTE, previous, 0, WORLD, MPI_STATUS_IGNORE);
    HOLDS(in, LARGE, previous);
    MPI_Bcast(rank ? in : out, LARGE, MPI_BYTE, 0, WORLD);
    HOLDS(rank ? in : out, LARGE, 0);
    MPI_Win_create(in, LARGE, 1, MPI_INFO_NULL, WORLD, &windows[0]);
    MPI_Win_allocate(allocated, 1, MPI_INFO_NULL, WORLD, &base[1], &windows[1]);
    for (int i = 0; i < 2; i++) {
        memset(base[i], 0, i ? allocated : LARGE);
        MPI_Win_fence(0, windows[i]);
        MPI_Put(out, LARGE, MPI_BYTE, next, 0, LARGE, MPI_BYTE, windows[i]);
        MPI_Win_fence(0, windows[i]);
        HOLDS(base[i], LARGE, previous);
        MPI_Win_free(&windows[i]);
    }
}

/* As Docker's profile did. */
static void deny_copies_between_processes(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH(rules), rules});
    if (process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) != -1)
        abort();
    setenv("TUTTI_SINGLE_COPY", "always", 1);
}

static long field_of(const char *path, const char *format)
{
    char line[256];
    long value = -1;
    FILE *file = fopen(path, "r");
    while (fgets(line, sizeof line, file) && sscanf(line, format, &value) != 1)
        ;
    fclose(file);
    return value;
}

/* The memory that the files without a name hold. */
static long shared_mib(void)
{
    struct stat file;
    long bytes = 0;
    for (int fd = 0; fd < 64; fd++)
        bytes += !fstat(fd, &file) && S_ISREG(file.st_mode) && !file.st_nlink ? file.st_blocks * 512 : 0;
    return bytes / MIB;
}

static void leave_address_space(long kib)
{
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = (field_of("/proc/self/status", "VmSize: %ld") + kib) * 1024;
    setrlimit(RLIMIT_AS, &limit);
}

/* Returns the first of the descriptors that it has opened. */
static int use_up_descriptors(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){200, 200});
    int first = fcntl(0, F_DUPFD, 100);
    while (dup(0) >= 0)
        ;
    return first;
}

static int fetch(const char *offer)
{
    struct sockaddr_un address = {AF_UNIX};
    char byte, control[64];
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    int stream = socket(AF_UNIX, SOCK_STREAM, 0);
    strncpy(address.sun_path + 1, offer, sizeof address.sun_path - 2);
    if (connect(stream, (void *)&address, offsetof(struct sockaddr_un, sun_path) + 1 + strlen(offer)))
        return 1;
    puts(recvmsg(stream, &message, 0) == 1 && message.msg_controllen ? "taken" : "refused");
    return 0;
}

int main(int argc, char **argv)
{
#define MODE(name) (!strcmp(argv[1], name))
    void *memory, *huge = mmap(NULL, 1 << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    MPI_Win window;
    MPI_File file;
    MPI_Comm link;
    if (MODE("fetch"))
        return fetch(argv[2]);
    if (MODE("no-copies"))
        deny_copies_between_processes();
    if (MODE("early-descriptors"))
        use_up_descriptors();
    if (MODE("early-memory"))
        leave_address_space(900);
    start(MPI_THREAD_SINGLE, 2);
    move_data(MODE("container") ? 80 * MIB : LARGE);
    return_errors();

    if (MODE("container")) {
        /* Two ranks have one CPU's worth of time, and 1 GiB, on a system that never overcommits. */
        struct sysinfo system;
        int flag;
        yields = 0;
        MPI_Iprobe(0, 99, WORLD, &flag, MPI_STATUS_IGNORE), MPI_Iprobe(0, 99, WORLD, &flag, MPI_STATUS_IGNORE);
        MPI_Iprobe(0, 99, WORLD, &flag, MPI_STATUS_IGNORE);
        CHECK(yields > 0, "the quota does not count as crowding");
        sysinfo(&system);
        FAILS(MPI_Alloc_mem((1L << 30) + system.totalswap * system.mem_unit + 1, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM, "container");
        MPI_Barrier(WORLD);
        long before = shared_mib();
        MPI_Barrier(WORLD);
        MPI_Alloc_mem(100 * MIB, MPI_INFO_NULL, &memory);
        CHECK(shared_mib() - before >= 100, "a page could still be refused by SIGBUS");
    } else if (MODE("memory")) {
        if (rank == 1)
            leave_address_space(300 << 10);
        FAILS(MPI_Win_allocate(rank == 1 ? 1 << 30 : 8, 1, MPI_INFO_NULL, WORLD, &memory, &window), MPI_ERR_NO_MEM, "");
        if (rank == 1) {
            FAILS(MPI_Alloc_mem(1 << 30, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM, "address space (ulimit -v)");
            FAILS(MPI_Sendrecv_replace(huge, 1 << 30, MPI_BYTE, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE), MPI_ERR_NO_MEM, "no memory");
        }
        move_data(LARGE);
    } else if (MODE("scratch")) {
        leave_address_space(100 << 10);
        MPI_Reduce_scatter_block(MPI_IN_PLACE, huge, (1 << 30) / size, MPI_BYTE, MPI_BOR, WORLD);
    } else if (MODE("descriptors")) {
        int first = use_up_descriptors();
        FAILS(MPI_File_open(WORLD, argv[0], MPI_MODE_RDONLY, MPI_INFO_NULL, &file), MPI_ERR_IO, "Too many open files");
        FAILS(MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, WORLD, &link, MPI_ERRCODES_IGNORE), MPI_ERR_OTHER, "Too many open files");
        for (int fd = first; fd < 200; fd++)
            close(fd);
        move_data(LARGE);
    }
    return finish("%s", argv[1]);
}
