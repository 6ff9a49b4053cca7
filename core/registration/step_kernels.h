/* The loops of steps.h, in one version for each instruction set. */
#ifndef PETREL_CORE_REGISTRATION_STEP_KERNELS_H
#define PETREL_CORE_REGISTRATION_STEP_KERNELS_H

#include "core/simd/instruction_set.h"
#include "core/simd/step_loop.h"

struct registration_kernels {
    step_loop *const *loops; /* by step */
};

SIMD_DECLARE(struct registration_kernels, registration_kernels);

#endif
