#include "core/registration/steps.h"

#include "core/device/device.h"
#include "core/registration/step_kernels.h"

#include <omp.h>

enum { PARTS_PER_THREAD = 8 };

void registration_run(struct device *device, enum registration_step step, const void *work,
                      size_t items)
{
    if (!device_is_host(device)) {
        device->row_ops->registration_step(device, step, work, items);
        return;
    }
    const struct registration_kernels *kernels = SIMD_CHOOSE(registration_kernels);
    const size_t parts = MIN(items, (size_t)PARTS_PER_THREAD * omp_get_max_threads());
#pragma omp parallel for schedule(dynamic)
    for (size_t part = 0; part < parts; part++)
        kernels->loops[step](work, items * part / parts, items * (part + 1) / parts);
}
