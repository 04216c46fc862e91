/* The less common collectives, at odd sizes, with one rank on each core. */
#include "forms.h"

static void run_group(void) {
    prepare_forms();
    EACH(n, 24, 3000, 100000) form_cases(n);
}
