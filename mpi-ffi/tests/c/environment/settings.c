/* A mistyped setting is reported once with the nearest right one, and mpiexec --info tells all. */
// ranks: 3
// fails: TUTTI_TRANSPORT=tpc | 13 | must be `auto`, `shm`
// fails: TUTTI_SINGLE_COPY=nevr | 13 | the nearest is `never`
// fails: TUTTI_TRANPSORT=tcp abort | 7 | TUTTI_TRANPSORT is not a setting, and has no effect; the nearest is TUTTI_TRANSPORT
// args: TUTTI_HOME=/opt TUTTI_UNEXPECTED_LIMIT=7
#define _GNU_SOURCE
#include <dlfcn.h>
#undef _XOPEN_SOURCE
#include "expect.h"

static void has(const char *text, const char *part)
{
    CHECK(strstr(text, part), "the survey lacks \"%s\"", part);
}

static void survey(void)
{
    static char text[1 << 16];
    Dl_info library;
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &library);
    setenv("LIBRARY", library.dli_fname, 1);
    FILE *output = popen("TUTTI_TCP_PROTS=1 TUTTI_TCP_INTERFACES=absent0 \"${LIBRARY%/*}/../bin/mpiexec\" --info", "r");
    CHECK(fread(text, 1, sizeof text - 1, output) > 0 && pclose(output) == 0, "mpiexec --info failed");
    has(text, "mpiexec (Tutti) " TUTTI_VERSION);
    has(text, "shm    within a host");
    has(text, "tcp    unavailable: TUTTI_TCP_INTERFACES is \"absent0\"");
    has(text, "TUTTI_UNEXPECTED_LIMIT=7 (the default is 128)");
    has(text, "TUTTI_SINGLE_COPY=auto\n");
    has(text, "TUTTI_TCP_PROTS is not a setting, and has no effect; the nearest is TUTTI_TCP_PORTS");
    CHECK(!strstr(text, "TUTTI_HOME"), "TUTTI_HOME counts as a mistake");
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE, 1);
    if (rank == 0 && argc > 1)
        MPI_Abort(WORLD, 7);
    if (rank == 0)
        survey();
    return finish("settings");
}
