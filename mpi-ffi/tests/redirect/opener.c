/* Opens each library that is named, as an interpreter would, and calls the main of the last. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *library = NULL;
    for (int i = 1; i < argc; i++)
        library = dlopen(argv[i], RTLD_NOW);
    int (*its_main)(int, char **) = library ? (int (*)(int, char **))dlsym(library, "main") : NULL;
    if (!its_main) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    return its_main(1, argv);
}
