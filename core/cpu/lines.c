#include "core/cpu/lines.h"

#include "core/cpu/kernels.h"

void cpu_integrate_lines(const struct field *field, const struct line_block *lines, size_t count,
                         float *sums)
{
    const struct cpu_kernels *kernels = cpu_kernels_choose();
    struct ray rays[LINE_BLOCK];
    kernels->make_rays(&field->projector, lines, count, rays);
    kernels->integrate(field, rays, count, sums);
}
