/* Simulates tables of scatter on a device, which keeps what does not depend on the activity. */
#ifndef PETREL_CORE_CORRECTIONS_SCATTER_TABLE_MAKER_H
#define PETREL_CORE_CORRECTIONS_SCATTER_TABLE_MAKER_H

#include "core/corrections/scatter/scatter_table.h"
#include "core/corrections/scatter/scatterer.h"
#include "core/device/mirror.h"
#include "core/geometry/pose.h"
#include "core/geometry/sharpening.h"

/* On the device. Those of the hardware come last. */
struct scatter_points {
    const struct scatter_point *list;
    int count, hardware_count;
};

struct table_maker {
    struct mirror mirror;
    const struct scatterer *scatterer;
    const struct nodes *nodes;
    struct scatter_slot *slots, *moved_slots; /* on the host */

    struct scatter_problem problem;
    struct scatter_voxel *voxels;
    struct scatter_slot *posed_slots;
    struct scatter_points all_points, rough_points;
    const struct sharpening *sharpenings;
};

/* What it is given must outlive it. Free the maker either way. */
bool table_maker_create(struct table_maker *maker, struct device *device,
                        const struct scatterer *scatterer, const struct detector_cells *cells,
                        const struct nodes *nodes, struct error *error);
void table_maker_free(struct table_maker *maker);

/* The scatterer's voxels, or those of a copy with other activity. */
void table_maker_set_voxels(struct table_maker *maker, const struct scatter_voxel *voxels);

/* What a table is simulated from. */
struct scatter_origin {
    enum { POINTS_ALL, POINTS_ROUGH, POINTS_NONE } points; /* for the voxels' activity */
    const struct point_source *sources;
    int source_count; /* at most those of both ends */
};

/* Fills the problem's spectra, for the object in a pose. */
void table_maker_find_spectra(struct table_maker *maker, const struct pose *pose, float bin_mm,
                              const struct scatter_origin *origin);

/* For a table that has room on the device. */
void table_maker_simulate(struct table_maker *maker, const struct pose *pose,
                          const struct scatter_origin *origin, struct scatter_table *table);

#endif
