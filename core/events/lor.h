/* A row as the corrections need it. */
#ifndef PETREL_CORE_EVENTS_LOR_H
#define PETREL_CORE_EVENTS_LOR_H

#include "core/events/event_source.h"
#include "core/simd/lor_block.h"

/* All but the fate are set only for a line that the scanner can record. */
struct lor {
    float end_mm[2][3]; /* in the object's frame */
    float tof_mm, tof_sigma_mm;
    float weight;                       /* the events that the row stands for */
    float geometry;                     /* cos1 cos2 / d^2 */
    float randoms_per_s, scatter_per_s; /* from the source's columns, if they were asked for */
    int cells[2];
    unsigned pose : 22; /* of the frame's; enough for MOTION_MAX_POSES */
    unsigned pose_group : 5;
    unsigned fate : 5;
};

HOST_DEVICE bool is_prompt(const struct lor *line)
{
    return line->fate == FATE_PROJECTED || line->fate == FATE_MISSES_IMAGE;
}

void lor_block_fill(struct lor_block *block, const struct lor *lines, size_t count);

/* Lines whose fate is not to be projected get rays of no planes. It takes at most LOR_BLOCK. */
void lor_block_make_projected_rays(const struct projector_geometry *projector,
                                   const struct lor *lines, size_t count, struct ray *rays);

#endif
