#include "cpu/scatter_kernels.h"

#include "core/corrections/scatter/steps.h"
#include "core/simd/step_loop.h"
#include "core/simd/vector.h"

SCATTER_STEPS(DEFINE_STEP_LOOP)

static void run(int step, const void *work, size_t first_item, size_t end_item)
{
    static step_loop *const loops[] = {SCATTER_STEPS(NAME_STEP_LOOP)};
    loops[step](work, first_item, end_item);
}

const struct scatter_kernels SIMD_VERSION(scatter_kernels) = {run};
