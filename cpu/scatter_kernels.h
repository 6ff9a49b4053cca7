/* The steps of the scatter estimate, in one version for each instruction set. */
#ifndef PETREL_CPU_SCATTER_KERNELS_H
#define PETREL_CPU_SCATTER_KERNELS_H

#include "core/simd/instruction_set.h"
#include "core/simd/step_loop.h"

struct scatter_kernels {
    step_loop *const *loops; /* by step */
};

SIMD_DECLARE(struct scatter_kernels, scatter_kernels);

#endif
