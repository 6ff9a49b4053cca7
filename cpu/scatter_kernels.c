#include "cpu/scatter_kernels.h"

#include "core/corrections/scatter/steps.h"
#include "core/simd/vector.h"

SCATTER_STEPS(DEFINE_STEP_LOOP)

static step_loop *const loops[] = {SCATTER_STEPS(NAME_STEP_LOOP)};

const struct scatter_kernels SIMD_VERSION(scatter_kernels) = {loops};
