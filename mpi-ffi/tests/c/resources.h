/* What this process holds. */
#ifndef RESOURCES_H
#define RESOURCES_H

#include "expect.h"
#include <dirent.h>

static inline int descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    int entries = 0;
    while (readdir(folder))
        entries++;
    closedir(folder);
    return entries - 3; /* ".", ".." and the folder's own. */
}

static inline int proportional_kib(void)
{
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    char line[256];
    int kib = -1;
    while (fgets(line, sizeof line, file) && sscanf(line, "Pss: %d", &kib) != 1)
        ;
    fclose(file);
    return kib;
}

#endif
