#include "core/corrections/scatter/table_maker.h"

#include "core/base/memory.h"
#include "core/corrections/scatter/steps.h"

#include <stdlib.h>

enum { POINTS_PER_ROUGH_POINT = 4 };
/* In bins squared: from the two roundings to bins, and from the interpolation between them. */
static const float BINNING_VARIANCE = 1.0f / 3;

static int compare_azimuths(const void *first, const void *second)
{
    const struct scatter_slot *a = first;
    const struct scatter_slot *b = second;
    const float gap =
        atan2f(a->position_mm[1], a->position_mm[0]) - atan2f(b->position_mm[1], b->position_mm[0]);
    return gap != 0 ? (gap > 0) - (gap < 0) : a->node - b->node;
}

/* Photons scatter forward, so with neighbors side by side, most runs get none from a given leg. */
static void fill_slots(struct table_maker *maker, const struct detector_cells *cells)
{
    const int count = maker->nodes->count;
    for (int node = 0; node < count; node++) {
        const struct crystal *cell = &cells->list[maker->nodes->cell_of_node[node]];
        struct scatter_slot *slot = &maker->slots[node];
        memcpy(slot->position_mm, cell->position_mm, sizeof slot->position_mm);
        memcpy(slot->normal, cell->normal, sizeof slot->normal);
        slot->node = node;
    }
    qsort(maker->slots, count, sizeof *maker->slots, compare_azimuths);
    for (int slot = count; slot < maker->problem.slot_count; slot++) {
        maker->slots[slot] = maker->slots[count - 1];
        maker->slots[slot].node = -1;
    }
}

/* One of every few points stands for them all. It is drawn by its share of their matter. */
static int thin_points(const struct scatterer *scatterer, int few, struct scatter_point *kept)
{
    int count = 0;
    for (int first = 0; first < scatterer->point_count; first += few) {
        const struct scatter_point *point = &scatterer->points[first];
        const int size = MIN(few, scatterer->point_count - first);
        float sum_mm2 = 0;
        for (int i = 0; i < size; i++)
            sum_mm2 += point[i].cross_section_mm2;
        double left_mm2 = even_fraction(count) * sum_mm2;
        for (int i = 0; i + 1 < size && left_mm2 >= point->cross_section_mm2; i++)
            left_mm2 -= point++->cross_section_mm2;
        kept[count] = *point;
        kept[count++].cross_section_mm2 = sum_mm2;
    }
    return count;
}

static bool share_points(struct table_maker *maker, int few, struct scatter_points *points,
                         struct error *error)
{
    const struct scatterer *object = maker->scatterer;
    const struct scatterer *hardware = object->hardware;
    const int most = object->point_count + (hardware ? hardware->point_count : 0);
    struct scatter_point *kept = memory_allocate(most, sizeof *kept, error);
    if (!kept)
        return false;
    const int own = thin_points(object, few, kept);
    points->hardware_count = hardware ? thin_points(hardware, few, kept + own) : 0;
    points->count = own + points->hardware_count;
    points->list = mirror_copy(&maker->mirror, kept, points->count * sizeof *kept);
    free(kept);
    return true;
}

static void share_hardware(struct table_maker *maker, const struct scatterer *hardware)
{
    const struct grid *grid = &hardware->coarse.grid;
    maker->problem.hardware = (struct scatter_hardware){
        .grid = projector_on(grid),
        .voxels = mirror_array(&maker->mirror, hardware->voxels,
                               grid_voxel_count(grid) * sizeof *hardware->voxels)};
}

static bool share_sharpenings(struct table_maker *maker, const struct detector_cells *cells,
                              struct error *error)
{
    struct sharpening *list = sharpenings_create(maker->nodes, cells, error);
    if (!list)
        return false;
    maker->sharpenings = mirror_copy(&maker->mirror, list, maker->nodes->count * sizeof *list);
    free(list);
    return true;
}

bool table_maker_create(struct table_maker *maker, struct device *device,
                        const struct scatterer *scatterer, const struct detector_cells *cells,
                        const struct nodes *nodes, struct error *error)
{
    const int slots = NODE_RUN * (int)divide_up(nodes->count, NODE_RUN);
    *maker = (struct table_maker){.mirror = {.device = device},
                                  .scatterer = scatterer,
                                  .nodes = nodes,
                                  .problem = {.grid = projector_on(&scatterer->coarse.grid),
                                              .slot_count = slots,
                                              .node_count = nodes->count}};
    maker->slots = memory_allocate((size_t)2 * slots, sizeof *maker->slots, error);
    if (!maker->slots || !share_points(maker, 1, &maker->all_points, error) ||
        !share_points(maker, POINTS_PER_ROUGH_POINT, &maker->rough_points, error) ||
        !share_sharpenings(maker, cells, error))
        return false;
    maker->moved_slots = maker->slots + slots;
    fill_slots(maker, cells);
    if (scatterer->hardware)
        share_hardware(maker, scatterer->hardware);

    struct mirror *mirror = &maker->mirror;
    struct scatter_problem *problem = &maker->problem;
    const struct scatter_angle *angles = scatterer->angles;
    while (problem->first_angle < SCATTER_ANGLES && angles[problem->first_angle].once == 0 &&
           angles[problem->first_angle].twice == 0)
        problem->first_angle++;
    const size_t legs = (size_t)slots * maker->all_points.count;
    problem->angles = mirror_array(mirror, angles, SCATTER_ANGLES * sizeof *angles);
    problem->voxels = maker->voxels =
        mirror_zeros(mirror, grid_voxel_count(&scatterer->coarse.grid) * sizeof *maker->voxels);
    problem->slots = maker->posed_slots = mirror_zeros(mirror, slots * sizeof *maker->slots);
    problem->runs = mirror_zeros(mirror, legs / NODE_RUN * sizeof *problem->runs);
    problem->profiles = mirror_zeros(mirror, legs * sizeof *problem->profiles);
    problem->spectra =
        mirror_zeros(mirror, (size_t)nodes->count * nodes->count * SPECTRUM_BINS * sizeof(float));
    return mirror_check(mirror, error);
}

void table_maker_free(struct table_maker *maker)
{
    mirror_free(&maker->mirror);
    free(maker->slots);
    *maker = (struct table_maker){0};
}

void table_maker_set_voxels(struct table_maker *maker, const struct scatter_voxel *voxels)
{
    struct device *device = maker->mirror.device;
    device->ops->write(device, maker->voxels, voxels,
                       grid_voxel_count(&maker->scatterer->coarse.grid) * sizeof *voxels);
}

static void move_slots(const struct table_maker *maker, const struct pose *pose)
{
    struct device *device = maker->mirror.device;
    struct pose turn = *pose;
    memset(turn.shift_mm, 0, sizeof turn.shift_mm);
    for (int i = 0; i < maker->problem.slot_count; i++) {
        struct scatter_slot *slot = &maker->moved_slots[i];
        *slot = maker->slots[i];
        pose_move_inward(pose, slot->position_mm);
        pose_move_inward(&turn, slot->normal);
    }
    device->ops->write(device, maker->posed_slots, maker->moved_slots,
                       maker->problem.slot_count * sizeof *maker->slots);
}

/* From the scanner's axis. */
static double reach_mm(const struct scatterer *scatterer, const struct pose *pose)
{
    double reach_mm2 = 0;
    for (int i = 0; i < scatterer->point_count; i++) {
        const float *own = scatterer->points[i].position_mm;
        double at_mm[3];
        pose_point_outward(pose, (double[3]){own[0], own[1], own[2]}, at_mm);
        reach_mm2 = MAX(reach_mm2, at_mm[0] * at_mm[0] + at_mm[1] * at_mm[1]);
    }
    return sqrt(reach_mm2) + scatterer->coarse.grid.voxel_mm[0];
}

/* The bins must reach across the object, and from the scanner's axis to well beyond it. */
static float choose_bin_mm(const struct scatterer *scatterer, const struct pose *pose,
                           float tof_sigma_mm)
{
    const double hardware_mm =
        scatterer->hardware ? reach_mm(scatterer->hardware, &(struct pose)POSE_AT_REST) : 0;
    return (float)fmax(tof_sigma_mm, 2 * fmax(reach_mm(scatterer, pose), hardware_mm) / LEG_BINS);
}

static void add_sources(struct device *device, const struct scatter_problem *problem,
                        const struct scatter_origin *origin)
{
    struct source_work work = {.problem = *problem};
    for (int i = 0; i < origin->source_count; i++)
        if (origin->sources[i].decays > 0)
            work.sources[work.count++] = origin->sources[i];
    if (work.count > 0)
        SCATTER_RUN(device, source_add_spectra, &work,
                    (size_t)problem->node_count * problem->node_count);
}

void table_maker_find_spectra(struct table_maker *maker, const struct pose *pose, float bin_mm,
                              const struct scatter_origin *origin)
{
    struct device *device = maker->mirror.device;
    struct scatter_problem problem = maker->problem;
    problem.bin_mm = bin_mm;
    const struct scatter_points *points =
        origin->points == POINTS_ROUGH ? &maker->rough_points : &maker->all_points;
    problem.points = points->list;
    problem.point_count = origin->points == POINTS_NONE ? 0 : points->count;
    problem.hardware.point_count = points->hardware_count;
    problem.hardware.object_pose = *pose;
    move_slots(maker, pose);
    const size_t slots = problem.slot_count;
    if (problem.point_count > 0)
        SCATTER_RUN(device, scatter_trace_leg, &problem, slots * problem.point_count);
    SCATTER_RUN(device, scatter_sum_spectra, &problem,
                slots * slots / (device->is_host ? PAIRS_PER_ITEM : 1));
    add_sources(device, &problem, origin);
}

void table_maker_simulate(struct table_maker *maker, const struct pose *pose,
                          const struct scatter_origin *origin, struct scatter_table *table)
{
    struct device *device = maker->mirror.device;
    table->bin_mm = choose_bin_mm(maker->scatterer, pose, table->sigma_mm);
    table_maker_find_spectra(maker, pose, table->bin_mm, origin);
    const float sigma = table->sigma_mm / table->bin_mm;
    const struct table_work work = {
        .node_count = maker->problem.node_count,
        .spectra = maker->problem.spectra,
        .totals = table->totals,
        .densities = table->densities,
        .sharpenings = maker->sharpenings,
        .bin_mm = table->bin_mm,
        .blur_variance = MAX(sigma * sigma - BINNING_VARIANCE, 0),
    };
    const size_t pairs = (size_t)work.node_count * work.node_count;
    SCATTER_RUN(device, table_join_spectra, &work, pairs);
    SCATTER_RUN(device, table_sharpen_first_end, &work, pairs);
    SCATTER_RUN(device, table_sharpen_second_end, &work, pairs);
}
