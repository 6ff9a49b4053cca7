/* How much of the line space a pair of crystals records. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_GEOMETRY_CRYSTAL_PAIR_H
#define PETREL_CORE_GEOMETRY_CRYSTAL_PAIR_H

#include "core/geometry/scanner.h"

/* What a pair's acceptance depends on, without the pointers that a GPU could not follow. */
struct crystal_table {
    const struct crystal *crystals;
    int per_ring; /* 0 unless the ring difference is limited */
    int max_ring_difference;
    float fov_radius_mm;           /* 0: no limit */
    float max_axial_difference_mm; /* likewise */
};

static inline struct crystal_table scanner_crystal_table(const struct scanner *scanner)
{
    /* A pair exactly at the limit is recorded, however its positions were rounded. */
    const double slack_mm = scanner->max_axial_difference_mm > 0 ? 1e-3 : 0;
    struct crystal_table table = {scanner->crystals, 0, 0, 0,
                                  (float)(scanner->max_axial_difference_mm + slack_mm)};
    if (scanner->type == SCANNER_RING) {
        const struct ring *ring = &scanner->ring;
        table.per_ring = ring->max_ring_difference < 0 ? 0 : ring->sides * ring->crystals_per_side;
        table.max_ring_difference = ring->max_ring_difference;
        table.fov_radius_mm = (float)ring->fov_radius_mm;
    }
    return table;
}

/* A1 A2 cos1 cos2 / d^2 in mm^2, before efficiencies; 0 if the pair is never recorded. */
HOST_DEVICE float crystal_pair_etendue(const struct crystal_table *table, int first, int second)
{
    const struct crystal *a = &table->crystals[first];
    const struct crystal *b = &table->crystals[second];
    const float *from = a->position_mm;
    const float line[3] = {b->position_mm[0] - from[0], b->position_mm[1] - from[1],
                           b->position_mm[2] - from[2]};

    if (table->per_ring > 0) {
        const int difference = first / table->per_ring - second / table->per_ring;
        if (MAX(difference, -difference) > table->max_ring_difference)
            return 0;
    }
    if (table->max_axial_difference_mm > 0 && fabsf(line[2]) > table->max_axial_difference_mm)
        return 0;
    const float moment = from[0] * line[1] - from[1] * line[0];
    const float fov = table->fov_radius_mm;
    if (fov > 0 && moment * moment > fov * fov * (line[0] * line[0] + line[1] * line[1]))
        return 0;

    /* Crystals of one flat side see each other edge on, which rounding must not undo. */
    const float edge_on = 1e-8f;
    const float length2 = dot3f(line, line);
    const float facing = fabsf(dot3f(line, a->normal) * dot3f(line, b->normal));
    if (facing <= edge_on * length2)
        return 0;
    return a->area_mm2 * b->area_mm2 * facing / (length2 * length2);
}

#endif
