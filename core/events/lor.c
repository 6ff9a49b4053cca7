#include "core/events/lor.h"

void lor_block_fill(struct lor_block *block, const struct lor *lines, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        lor_block_set(block, i, lines[i].end_mm[0], lines[i].end_mm[1], lines[i].tof_mm);
        block->tof_sigma_mm[i] = lines[i].tof_sigma_mm;
    }
}

void lor_block_make_projected_rays(const struct projector_geometry *projector,
                                   const struct lor *lines, size_t count, struct ray *rays)
{
    struct lor_block block = {0};
    lor_block_fill(&block, lines, count);
    lor_block_make_rays(projector, &block, count, rays);
    for (size_t i = 0; i < count; i++)
        if (lines[i].fate != FATE_PROJECTED)
            rays[i].planes = 0;
}
