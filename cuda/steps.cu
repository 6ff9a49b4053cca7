#include "cuda/steps.cuh"

#include "cuda/runtime.cuh"

extern "C" {
#include "core/corrections/scatter/steps.h"
#include "core/registration/steps.h"
}

namespace
{

#define DEFINE_KERNEL(function, type)                                                              \
    __global__ void run_##function(const __grid_constant__ type work, size_t items)                \
    {                                                                                              \
        const size_t item = flat_index();                                                          \
        if (item < items)                                                                          \
            function(&work, item);                                                                 \
    }
SCATTER_STEPS(DEFINE_KERNEL)
REGISTRATION_STEPS(DEFINE_KERNEL)

} // namespace

#define LAUNCH(function, type)                                                                     \
    case STEP_##function:                                                                          \
        launch_flat(run_##function, items, *static_cast<const type *>(work), items);               \
        break;

void launch_scatter_step(int step, const void *work, size_t items)
{
    switch (static_cast<scatter_step>(step)) {
        SCATTER_STEPS(LAUNCH)
    }
}

void launch_registration_step(int step, const void *work, size_t items)
{
    switch (static_cast<registration_step>(step)) {
        REGISTRATION_STEPS(LAUNCH)
    }
}
