#include "core/cpu/lines.h"

#include "core/cpu/kernels.h"

void cpu_make_event_rays(const struct projector *projector, const struct event_line *lines,
                         size_t count, struct ray *rays)
{
    const struct cpu_kernels *kernels = cpu_kernels_choose();
#pragma omp parallel for schedule(dynamic, 16)
    for (size_t first = 0; first < count; first += LINE_BLOCK) {
        const size_t size = MIN(LINE_BLOCK, count - first);
        struct line_block block;
        line_block_fill(&block, lines + first, size);
        kernels->make_rays(projector, &block, size, rays + first);
        for (size_t i = first; i < first + size; i++)
            if (lines[i].fate != FATE_PROJECTED)
                rays[i].planes = 0;
    }
}

void cpu_integrate_lines(const struct field *field, const struct line_block *lines, size_t count,
                         float *sums)
{
    const struct cpu_kernels *kernels = cpu_kernels_choose();
    struct ray rays[LINE_BLOCK];
    kernels->make_rays(&field->projector, lines, count, rays);
    kernels->integrate(field, rays, count, sums);
}
