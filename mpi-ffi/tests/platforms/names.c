/* Another job finds a published name and connects to its port. The one with an argument serves. */
#include "dynamic/link.h"

int main(int argc, char **argv)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm other;
    start(MPI_THREAD_SINGLE, 1);
    if (argc > 1) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Publish_name("service", MPI_INFO_NULL, port);
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &other);
    } else {
        return_errors();
        for (int tries = 0; MPI_Lookup_name("service", MPI_INFO_NULL, port); tries++, sleep_ms(100))
            CHECK(tries < 600, "the name was not found");
        EQUAL(MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &other), MPI_SUCCESS);
    }
    exercise(other, 1);
    MPI_Comm_disconnect(&other);
    return finish("connected");
}
