#include "core/registration/steps.h"

#include "core/device/device.h"
#include "core/registration/step_kernels.h"

void registration_run(struct device *device, enum registration_step step, const void *work,
                      size_t items)
{
    const struct registration_kernels *kernels = SIMD_CHOOSE(registration_kernels);
    if (device_is_host(device))
        step_loop_run(kernels->loops[step], work, items);
    else
        device->row_ops->registration_step(device, step, work, items);
}
