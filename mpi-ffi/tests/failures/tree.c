/* One master spawns managers, and each manager spawns workers, with an intercommunicator for each
 * child. Every third worker is killed at a seeded moment of its life, which may be in MPI_Init or in
 * the middle of a task. Its manager spawns another, and gives that the task.
 * Run: ulimit -n 1024; mpiexec --keep-going -n 1 ./tree [managers=21] [workers=8] [seed=1] */
#include "losses.h"

enum { TASKS_EACH = 6, STOP = -1 };
static char *program;

static long square(long task) { return task * task; }

static int spawn(const char *role, int first, int second, MPI_Comm *child)
{
    char numbers[2][16], *words[] = {(char *)role, numbers[0], numbers[1], NULL};
    snprintf(numbers[0], sizeof *numbers, "%d", first), snprintf(numbers[1], sizeof *numbers, "%d", second);
    return MPI_Comm_spawn(program, words, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, child, MPI_ERRCODES_IGNORE);
}

static void work(MPI_Comm manager, int is_doomed)
{
    for (long task; MPI_Recv(&task, 1, MPI_LONG, 0, 0, manager, MPI_STATUS_IGNORE), task != STOP;) {
        sleep_ms(5);
        while (is_doomed && task % TASKS_EACH == TASKS_EACH - 1)
            pause();
        task = square(task);
        MPI_Send(&task, 1, MPI_LONG, 0, 0, manager);
    }
}

/* Gives the sum of all answers, and the number of workers that were lost. */
static void manage(int workers, uint64_t state, long totals[2])
{
    MPI_Comm *links = zeroed(workers, sizeof *links);
    MPI_Request *answers = zeroed(workers, sizeof *answers);
    long *tasks = zeroed(workers, sizeof *tasks), *results = zeroed(workers, sizeof *results), stop = STOP;
    int hired = 0, which;
    for (int i = 0; i < workers; i++)
        links[i] = MPI_COMM_NULL, answers[i] = MPI_REQUEST_NULL, tasks[i] = i * TASKS_EACH;
    for (;;) {
        for (int i = 0; i < workers; i++) {
            if (answers[i] != MPI_REQUEST_NULL || tasks[i] == (i + 1) * TASKS_EACH)
                continue;
            while (links[i] == MPI_COMM_NULL) {
                int code = spawn("worker", hired++ % 3 ? -1 : (int)draw(&state, 60000), 0, &links[i]);
                CHECK(!code || class_of(code) == MPI_ERR_SPAWN || class_of(code) == MPIX_ERR_PROC_FAILED, "code %d", code);
                totals[1] += code != MPI_SUCCESS;
            }
            MPI_Send(&tasks[i], 1, MPI_LONG, 0, 0, links[i]);
            MPI_Irecv(&results[i], 1, MPI_LONG, 0, 0, links[i], &answers[i]);
        }
        int code = MPI_Waitany(workers, answers, &which, MPI_STATUS_IGNORE);
        if (which == MPI_UNDEFINED)
            break;
        if (code == MPI_SUCCESS) {
            EQUAL(results[which], square(tasks[which]++));
            totals[0] += results[which];
        } else {
            EQUAL(class_of(code), MPIX_ERR_PROC_FAILED);
            EQUAL(MPI_Comm_disconnect(&links[which]), MPI_SUCCESS);
            totals[1]++;
        }
    }
    for (int i = 0; i < workers; i++)
        MPI_Send(&stop, 1, MPI_LONG, 0, 0, links[i]), MPI_Comm_disconnect(&links[i]);
}

int main(int argc, char **argv)
{
    int is_worker = argc > 1 && !strcmp(argv[1], "worker"), is_doomed = is_worker && atoi(argv[2]) >= 0;
    long totals[2] = {0}, part[2], expected = 0;
    MPI_Comm parent;
    if (is_doomed)
        die_after(atoi(argv[2]));
    start(MPI_THREAD_SINGLE, 1);
    return_errors();
    program = argv[0];
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        if (is_worker) {
            work(parent, is_doomed);
        } else {
            manage(atoi(argv[2]), atoi(argv[3]), totals);
            MPI_Send(totals, 2, MPI_LONG, 0, 0, parent);
        }
        MPI_Comm_disconnect(&parent);
        return MPI_Finalize();
    }

    int managers = int_arg(argc, argv, 1, 21), workers = int_arg(argc, argv, 2, 8);
    MPI_Comm *links = zeroed(managers, sizeof *links);
    for (int i = 0; i < managers; i++)
        EQUAL(spawn("manager", workers, 1000 * int_arg(argc, argv, 3, 1) + i, &links[i]), MPI_SUCCESS);
    for (int i = 0; i < managers; i++) {
        EQUAL(MPI_Recv(part, 2, MPI_LONG, 0, 0, links[i], MPI_STATUS_IGNORE), MPI_SUCCESS);
        totals[0] += part[0], totals[1] += part[1];
        MPI_Comm_disconnect(&links[i]);
    }
    for (int task = 0; task < workers * TASKS_EACH; task++)
        expected += managers * square(task);
    EQUAL(totals[0], expected);
    return finish("%ld workers were lost", totals[1]);
}
