/* The part of the screening that looks at one row at a time. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_EVENTS_ROW_SCREENING_H
#define PETREL_CORE_EVENTS_ROW_SCREENING_H

#include "core/events/lor.h"
#include "core/events/motion.h"
#include "core/events/resampling.h"
#include "core/events/stored_rows.h"
#include "core/geometry/cells.h"
#include "core/geometry/locator.h"
#include "core/model/pair_line.h"

/* A point within 0.15 pitches of a crystal's axis. */
#define CENTRAL_SHARE_OF_AREA (0.15f * 0.15f)

/* Beside the fates: what makes the whole file be refused. */
enum { FAULT_CRYSTAL = FATE_COUNT, FAULT_RESOLUTION };

struct screening_rules {
    const struct scanner *scanner;
    const struct detector_cells *cells; /* NULL: lines get only their ends and their timing */
    struct pair_model pairs;
    struct line_spread spread;
    struct projector_geometry projector;
    double start_s;
    const struct time_interval *intervals; /* NULL: rows of any time are taken */
    int interval_count;
    uint64_t first_row, end_row; /* of those that are taken; zeros: any */
    const struct timed_pose *poses;
    const uint8_t *group_of_pose;
    int pose_count;
    struct resampling resampling;
};

struct detection {
    float point_mm[3];
    int element; /* -1: off the scanner */
};

/* A row on its way to becoming a ray. */
struct row_event {
    struct detection ends[2];
    float tof_mm, tof_sigma_mm;
    float weight;
    double time_s;
    float randoms_per_s, scatter_per_s;
};

HOST_DEVICE float row_weight(const struct screening_rules *rules, const struct stored_rows *stored,
                             size_t row)
{
    return resampled_weight(&rules->resampling, stored->first_row + row,
                            stored_float_or(stored, FIELD_WEIGHT, row, 1));
}

HOST_DEVICE bool names_a_crystal(const struct scanner *scanner, const struct stored_rows *stored,
                                 size_t row, int end)
{
    const double number = stored_value(stored, FIELD_CRYSTAL1 + end, row);
    return number >= 0 && number < scanner->crystal_count && number == (int)number;
}

/* A delayed event needs no resolution, and one that is not finite is skipped like other values. */
HOST_DEVICE bool lacks_resolution(const struct stored_rows *stored, size_t row)
{
    const float fwhm_ps = stored_float_or(stored, FIELD_TOF_FWHM, row, LEAST_TOF_FWHM_PS);
    return (fwhm_ps < LEAST_TOF_FWHM_PS || fwhm_ps > MOST_TOF_FWHM_PS) && isfinite(fwhm_ps) &&
           stored_float_or(stored, FIELD_DELAYED, row, 0) == 0 &&
           stored_float_or(stored, FIELD_WEIGHT, row, 1) != 0;
}

/* False if the point is not finite. Crystal numbers must be valid. */
HOST_DEVICE bool detect_end(const struct scanner *scanner, const struct stored_rows *stored,
                            size_t row, int end, struct detection *detection)
{
    float *point_mm = detection->point_mm;
    if (stored->values[FIELD_CRYSTAL1]) {
        detection->element = (int)stored_value(stored, FIELD_CRYSTAL1 + end, row);
        for (int axis = 0; axis < 3; axis++)
            point_mm[axis] = scanner->crystals[detection->element].position_mm[axis];
        return true;
    }
    for (int axis = 0; axis < 3; axis++)
        point_mm[axis] = (float)stored_value(stored, FIELD_X1 + 3 * end + axis, row);
    if (!isfinite(point_mm[0]) || !isfinite(point_mm[1]) || !isfinite(point_mm[2]))
        return false;
    detection->element = locate_element(scanner, point_mm);
    return true;
}

/* Whether it misses the image is not yet known. */
HOST_DEVICE enum event_fate read_row_event(const struct screening_rules *rules,
                                           const struct stored_rows *stored, size_t row,
                                           struct row_event *event)
{
    event->weight = row_weight(rules, stored, row);
    const uint64_t number = stored->first_row + row;
    if (event->weight == 0 || number < rules->first_row ||
        (rules->end_row > 0 && number >= rules->end_row))
        return FATE_OUTSIDE_FRAMES;
    event->time_s = stored->values[FIELD_TIME]
                        ? rounded_time_s(stored_value(stored, FIELD_TIME, row) - rules->start_s)
                        : 0;
    if (rules->intervals && !intervals_hold(rules->intervals, rules->interval_count, event->time_s))
        return FATE_OUTSIDE_FRAMES;
    const bool with_tof = rules->projector.tof_sigma_mm > 0;
    const float tof_ps = with_tof ? stored_float_or(stored, FIELD_TOF, row, 0) : 0;
    const float delayed = stored_float_or(stored, FIELD_DELAYED, row, 0);
    event->tof_mm = tof_ps * (float)TOF_MM_PER_PS;
    event->tof_sigma_mm = stored->values[FIELD_TOF_FWHM] && delayed == 0
                              ? tof_sigma_mm_of((float)stored_value(stored, FIELD_TOF_FWHM, row))
                              : rules->projector.tof_sigma_mm;
    event->randoms_per_s = stored_float_or(stored, FIELD_RANDOMS, row, 0);
    event->scatter_per_s = stored_float_or(stored, FIELD_SCATTER, row, 0);
    struct detection *a = &event->ends[0];
    struct detection *b = &event->ends[1];
    if (!detect_end(rules->scanner, stored, row, 0, a) ||
        !detect_end(rules->scanner, stored, row, 1, b) || !isfinite(tof_ps) || !isfinite(delayed) ||
        !isfinite(event->weight + event->tof_sigma_mm) ||
        !isfinite(event->time_s + event->randoms_per_s + event->scatter_per_s))
        return FATE_NOT_FINITE;

    const float line[3] = {b->point_mm[0] - a->point_mm[0], b->point_mm[1] - a->point_mm[1],
                           b->point_mm[2] - a->point_mm[2]};
    if (dot3f(line, line) < 1e-12f)
        return FATE_NO_LENGTH;
    if (a->element < 0 || b->element < 0)
        return FATE_OFF_SCANNER;
    if (!pair_is_recorded(&rules->pairs, rules->scanner->type, a->element, b->element))
        return FATE_UNDETECTABLE;
    const float *offsets_ps = rules->scanner->time_offsets_ps;
    /* Delayed events keep theirs, since they show the window that the scanner applied. */
    if (offsets_ps && delayed == 0 && with_tof)
        event->tof_mm -= (offsets_ps[a->element] - offsets_ps[b->element]) * (float)TOF_MM_PER_PS;
    return delayed != 0 ? FATE_DELAYED : FATE_PROJECTED;
}

/* Importers give a crystal's events as one point on its axis, at a depth of their choice. */
HOST_DEVICE bool stands_for_crystal(const struct scanner *scanner,
                                    const struct detection *detection)
{
    const struct crystal *crystal = &scanner->crystals[detection->element];
    float offset[3];
    for (int axis = 0; axis < 3; axis++)
        offset[axis] = detection->point_mm[axis] - crystal->position_mm[axis];
    const float depth_mm = dot3f(offset, crystal->normal);
    return dot3f(offset, offset) - depth_mm * depth_mm < CENTRAL_SHARE_OF_AREA * crystal->area_mm2;
}

/* Gives the event the line that the sensitivity has for its pair. */
HOST_DEVICE void put_on_pair_line(const struct screening_rules *rules, struct row_event *event)
{
    struct detection *hits = event->ends;
    const int crystals[2] = {hits[0].element, hits[1].element};
    const bool has_depth = rules->pairs.stopping.layer_mm > 0;
    struct line_ends ends;
    if (has_depth)
        ends = pair_line(&rules->pairs, crystals);
    else if (stands_for_crystal(rules->scanner, &hits[0]) &&
             stands_for_crystal(rules->scanner, &hits[1]))
        for (int end = 0; end < 2; end++)
            memcpy(ends.mm[end], hits[end].point_mm, sizeof ends.mm[end]);
    else
        return;
    if (!line_spread_is_none(rules->spread))
        line_ends_spread_sideways(&ends, &rules->pairs, crystals, rules->spread);
    for (int end = 0; end < 2; end++)
        memcpy(hits[end].point_mm, ends.mm[end], sizeof ends.mm[end]);
}

/* All that depends on where the detectors are, so before the points move. */
HOST_DEVICE void describe_for_corrections(const struct detector_cells *cells,
                                          const struct row_event *event, struct lor *line)
{
    line->weight = event->weight;
    line->randoms_per_s = MAX(event->randoms_per_s, 0);
    line->scatter_per_s = MAX(event->scatter_per_s, 0);
    line->geometry = 1;
    const struct detection *ends = event->ends;
    float span[3];
    for (int axis = 0; axis < 3; axis++)
        span[axis] = ends[1].point_mm[axis] - ends[0].point_mm[axis];
    for (int end = 0; end < 2; end++) {
        line->cells[end] = cells_locate(cells, ends[end].element, ends[end].point_mm);
        line->geometry *=
            fabsf(dot3f(span, cells->list[line->cells[end]].normal)) / dot3f(span, span);
    }
}

/* Moves the line into the object's frame. */
HOST_DEVICE void follow_motion(const struct screening_rules *rules, double time_s, struct lor *line)
{
    const int pose = motion_pose_at(rules->poses, rules->pose_count, time_s);
    for (int end = 0; end < 2; end++)
        pose_move_inward(&rules->poses[pose].pose, line->end_mm[end]);
    line->pose = (unsigned)pose;
    line->pose_group = rules->group_of_pose[pose];
}

/* Fills in a line that starts zeroed. Its fate may be a fault, and is not yet FATE_MISSES_IMAGE. */
HOST_DEVICE void screen_row(const struct screening_rules *rules, const struct stored_rows *stored,
                            size_t row, struct lor *line)
{
    struct row_event event;
    if (stored->values[FIELD_CRYSTAL1] && !(names_a_crystal(rules->scanner, stored, row, 0) &&
                                            names_a_crystal(rules->scanner, stored, row, 1)))
        line->fate = FAULT_CRYSTAL;
    else if (lacks_resolution(stored, row))
        line->fate = FAULT_RESOLUTION;
    else
        line->fate = (uint8_t)read_row_event(rules, stored, row, &event);
    if (line->fate != FATE_PROJECTED && line->fate != FATE_DELAYED)
        return;

    if (rules->pairs.crystals &&
        (rules->pairs.stopping.layer_mm > 0 || !line_spread_is_none(rules->spread)))
        put_on_pair_line(rules, &event);
    if (rules->cells)
        describe_for_corrections(rules->cells, &event, line);
    line->tof_mm = event.tof_mm;
    line->tof_sigma_mm = event.tof_sigma_mm;
    for (int end = 0; end < 2; end++)
        for (int axis = 0; axis < 3; axis++)
            line->end_mm[end][axis] = event.ends[end].point_mm[axis];
    if (rules->pose_count > 0)
        follow_motion(rules, event.time_s, line);
}

#endif
