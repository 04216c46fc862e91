/* Collectives among odd numbers of ranks. */
#include "forms.h"

static void run_group(void) {
    prepare_forms();
    EACH(n, 24, 20000) form_cases(n), sum_case("allreduce", n, allreduce), bcast_case(n);
}
