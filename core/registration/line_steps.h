/* From rows to lines, and from the lines of frames to those of an image. Valid as both C11 and
 * CUDA. */
#ifndef PETREL_CORE_REGISTRATION_LINE_STEPS_H
#define PETREL_CORE_REGISTRATION_LINE_STEPS_H

#include "core/events/row_screening.h"
#include "core/registration/aperture_view.h"

struct line_making {
    struct stored_rows stored;
    const struct scanner *scanner;
    double start_s;
    struct time_interval span; /* rows of other times give no line */
    const struct timed_pose *poses;
    int pose_count; /* 0: lines stay in the scanner's frame */
    float weight_unit;
    bool has_tof;
    struct sampled_line *lines;
};

HOST_DEVICE double line_time_s(const struct stored_rows *stored, size_t row, double start_s)
{
    return stored->values[FIELD_TIME]
               ? rounded_time_s(stored_value(stored, FIELD_TIME, row) - start_s)
               : 0;
}

/* A point need not lie on the scanner. Also gives how late the detector's clock reads. */
HOST_DEVICE bool line_find_end(const struct line_making *work, size_t row, int end,
                               float point_mm[3], float *late_ps)
{
    const float farthest_mm = 1e5f;
    const struct scanner *scanner = work->scanner;
    int element = -1;
    if (work->stored.values[FIELD_CRYSTAL1]) {
        const double number = stored_value(&work->stored, FIELD_CRYSTAL1 + end, row);
        if (!(number >= 0 && number < scanner->crystal_count))
            return false;
        element = (int)number;
        for (int axis = 0; axis < 3; axis++)
            point_mm[axis] = scanner->crystals[element].position_mm[axis];
    } else {
        for (int axis = 0; axis < 3; axis++)
            point_mm[axis] = (float)stored_value(&work->stored, FIELD_X1 + 3 * end + axis, row);
        if (!(dot3f(point_mm, point_mm) < farthest_mm * farthest_mm))
            return false;
        if (scanner->time_offsets_ps)
            element = locate_element(scanner, point_mm);
    }
    *late_ps = scanner->time_offsets_ps && element >= 0 ? scanner->time_offsets_ps[element] : 0;
    return true;
}

HOST_DEVICE bool line_of_row(const struct line_making *work, size_t row, struct sampled_line *line)
{
    const float heaviest = 1e4f;
    const float longest_mm = 1e5f;
    const struct stored_rows *stored = &work->stored;
    const double time_s = line_time_s(stored, row, work->start_s);
    float ends_mm[2][3];
    float late_ps[2];
    if (stored_float_or(stored, FIELD_DELAYED, row, 0) != 0 ||
        !intervals_hold(&work->span, 1, time_s) ||
        !line_find_end(work, row, 0, ends_mm[0], &late_ps[0]) ||
        !line_find_end(work, row, 1, ends_mm[1], &late_ps[1]))
        return false;
    for (int end = 0; work->pose_count > 0 && end < 2; end++)
        pose_move_inward(&work->poses[motion_pose_at(work->poses, work->pose_count, time_s)].pose,
                         ends_mm[end]);

    const float weight =
        stored_float_or(stored, FIELD_WEIGHT, row, work->weight_unit) / work->weight_unit;
    line->weight = MIN(weight, heaviest);
    line->tof_sigma_mm = 0;
    float tof_mm = 0;
    if (work->has_tof) {
        tof_mm = (stored_float_or(stored, FIELD_TOF, row, 0) - late_ps[0] + late_ps[1]) *
                 (float)TOF_MM_PER_PS;
        line->tof_sigma_mm = tof_sigma_mm_of(
            stored_float_or(stored, FIELD_TOF_FWHM, row, (float)work->scanner->tof_fwhm_ps));
    }
    for (int axis = 0; axis < 3; axis++)
        line->direction[axis] = ends_mm[1][axis] - ends_mm[0][axis];
    const float length_mm = sqrtf(dot3f(line->direction, line->direction));
    const float per_mm = 1 / length_mm;
    for (int axis = 0; axis < 3; axis++) {
        line->direction[axis] *= per_mm;
        line->center_mm[axis] =
            0.5f * (ends_mm[0][axis] + ends_mm[1][axis]) + tof_mm * line->direction[axis];
    }
    return length_mm > 1e-3f && length_mm < longest_mm && fabsf(tof_mm) < longest_mm &&
           weight > 0 && line->tof_sigma_mm >= 0 && line->tof_sigma_mm < longest_mm;
}

/* Items: the rows. */
HOST_DEVICE void line_make(const struct line_making *work, size_t row)
{
    const struct sampled_line none = {{0, 0, 0}, {0, 0, 0}, 0, 0, false};
    struct sampled_line line = none;
    work->lines[row] = line_of_row(work, row, &line) ? line : none;
}

enum { PACKING_RUN = 128 };

/* Closes the gaps of rows that gave no line. Items: the runs of rows. */
struct line_packing {
    const struct sampled_line *rows;
    size_t row_count;
    int *marks;                /* by run: first how many lines it has, and then where they go */
    struct aperture_view view; /* at rest */
    struct sampled_line *lines;
};

HOST_DEVICE void lines_count(const struct line_packing *work, size_t run)
{
    int count = 0;
    for (size_t row = run * PACKING_RUN; row < MIN((run + 1) * PACKING_RUN, work->row_count); row++)
        count += work->rows[row].weight > 0;
    work->marks[run] = count;
}

/* The next mark may leave room for only the first of a run's lines. */
HOST_DEVICE void lines_pack(const struct line_packing *work, size_t run)
{
    const int end = work->marks[run + 1];
    size_t row = run * PACKING_RUN;
    for (int to = work->marks[run]; to < end; row++) {
        struct sampled_line line = work->rows[row];
        line.is_stray =
            aperture_view_share(&work->view, line.center_mm, line.direction, false) == 0;
        work->lines[to] = line;
        to += line.weight > 0;
    }
}

/* Takes pairs of neighbors evenly from a frame, so that each line stays in its half. */
struct line_gathering {
    const struct sampled_line *from;
    size_t all_pairs, pairs;
    struct line_mover mover;
    struct sampled_line *to;
};

/* Items: the lines that are taken. */
HOST_DEVICE void line_gather(const struct line_gathering *work, size_t line)
{
    const size_t pair = line / 2 * work->all_pairs / work->pairs;
    work->to[line] = line_moved_inward(&work->mover, &work->from[2 * pair + line % 2]);
}

#endif
