#include "core/registration/step_kernels.h"

#include "core/registration/steps.h"
#include "core/simd/vector.h"

REGISTRATION_STEPS(DEFINE_STEP_LOOP)

static step_loop *const loops[] = {REGISTRATION_STEPS(NAME_STEP_LOOP)};

const struct registration_kernels SIMD_VERSION(registration_kernels) = {loops};
