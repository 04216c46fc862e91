/* Stands for OpenSSH at both ends: it hands the words after the host's name to cmd. */
#include <stdio.h>
#include <windows.h>

int main(int argc, char **argv)
{
    static char line[8192];
    int host = 1;
    while (host < argc && argv[host][0] == '-')
        host += strcmp(argv[host], "-o") ? 1 : 2;
    if (host + 2 != argc - 1)
        return 255;
    snprintf(line, sizeof line, "cmd /c \"%s %s\"", argv[host + 1], argv[host + 2]);
    FILE *reached = fopen(argv[host], "w");
    STARTUPINFO startup = {.cb = sizeof startup};
    PROCESS_INFORMATION shell;
    DWORD status;
    if (!reached || fclose(reached) || !CreateProcess(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &shell))
        return 255;
    WaitForSingleObject(shell.hProcess, INFINITE);
    GetExitCodeProcess(shell.hProcess, &status);
    return status;
}
