#include "core/simd/step_loop.h"

#include "core/base/maths.h"

#include <omp.h>

enum { PARTS_PER_THREAD = 8 };

void step_loop_run(step_loop *loop, const void *work, size_t items)
{
    const size_t parts = MIN(items, (size_t)PARTS_PER_THREAD * omp_get_max_threads());
#pragma omp parallel for schedule(dynamic)
    for (size_t part = 0; part < parts; part++)
        loop(work, items * part / parts, items * (part + 1) / parts);
}
