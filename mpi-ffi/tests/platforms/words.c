/* Rank 0 prints its arguments in UTF-8, each in brackets, then the variable WORD, then its input. */
#include "expect.h"

#include <fcntl.h>
#include <io.h>
#include <windows.h>

int wmain(int argc, wchar_t **argv)
{
    char text[4096];
    start(MPI_THREAD_SINGLE, 1);
    _setmode(0, _O_BINARY), _setmode(1, _O_BINARY);
    for (int i = 1; rank == 0 && i <= argc; i++) {
        const wchar_t *word = i < argc ? argv[i] : _wgetenv(L"WORD") ?: L"";
        WideCharToMultiByte(CP_UTF8, 0, word, -1, text, sizeof text, NULL, NULL);
        printf("[%s]\n", text);
    }
    for (int length; rank == 0 && (length = read(0, text, sizeof text)) > 0;)
        EQUAL(write(1, text, length), length);
    return MPI_Finalize();
}
