/* The prescan of one block of rows; prescan.h has the meaning. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_CORRECTIONS_PRESCAN_JOB_H
#define PETREL_CORE_CORRECTIONS_PRESCAN_JOB_H

#include "core/corrections/dead_time/traffic_counts.h"
#include "core/events/census_marks.h"
#include "core/events/survey.h"

#define SPREAD_QUANTA_PER_MM 0x1p10
/* Far beyond any window, and near enough for the sum over 1e11 events to fit. */
#define FARTHEST_DELAYED_MM 5e4f
/* Added to a reach, so that zero stands for no event. */
#define REACH_OFFSET INT32_MAX

struct delayed_sums {
    int64_t reach[2];
    int64_t distance; /* the sum of |tof| times the weight, in the survey's unit */
};

struct prescan_job {
    struct screened_rows rows;
    uint64_t first_row; /* of the frame */
    struct column_survey survey;
    const struct detector_cells *cells;
    int64_t *fan_quanta;
    struct delayed_sums *delayed;
    struct lor *samples;
    size_t sample_count;
    uint32_t stride;
    struct traffic_counts traffic;
};

HOST_DEVICE void prescan_count_delayed(const struct prescan_job *job, size_t first, size_t end)
{
    const struct detector_cells *cells = job->cells;
    struct delayed_sums sums = {{0, 0}, 0};
    for (const struct lor *line = job->rows.lines + first; line < job->rows.lines + end; line++) {
        if (line->fate != FATE_DELAYED)
            continue;
        const int64_t tof =
            (int64_t)(CLAMP(line->tof_mm, -FARTHEST_DELAYED_MM, FARTHEST_DELAYED_MM) *
                      SPREAD_QUANTA_PER_MM);
        sums.reach[0] = MAX(sums.reach[0], REACH_OFFSET - tof);
        sums.reach[1] = MAX(sums.reach[1], REACH_OFFSET + tof);
        sums.distance += llrint((double)MAX(tof, -tof) * line->weight / job->survey.weight_unit);
        if (!cells_pair_is_central(cells, line->cells[0], line->cells[1]))
            continue;
        int64_t *fans = job->fan_quanta + (size_t)line->pose_group * cells->count;
        for (int side = 0; side < 2; side++)
            shared_add(&fans[line->cells[side]], survey_quanta(&job->survey, line->weight));
    }
    for (int side = 0; side < 2; side++)
        shared_raise(&job->delayed->reach[side], sums.reach[side]);
    shared_add_with_neighbors(&job->delayed->distance, sums.distance);
}

HOST_DEVICE void prescan_take_samples(const struct prescan_job *job, size_t first, size_t end)
{
    const uint64_t done = job->rows.first_row - job->first_row;
    for (uint64_t i = (done + first) / job->stride;
         i < job->sample_count && i * job->stride < done + end; i++) {
        const uint64_t row = sampled_row(job->stride, i);
        if (row >= done + first && row < done + end)
            job->samples[i] = job->rows.lines[row - done];
    }
}

HOST_DEVICE void prescan_rows(const struct prescan_job *job, size_t first, size_t end)
{
    prescan_count_delayed(job, first, end);
    prescan_take_samples(job, first, end);
    for (size_t i = first; job->traffic.counts && i < end; i++) {
        const struct lor *line = &job->rows.lines[i];
        if (line->fate != FATE_DELAYED && !is_prompt(line))
            continue;
        const int bin =
            traffic_note_time(&job->traffic, job->rows.time_s ? &job->rows.time_s[i] : NULL);
        traffic_count_line(&job->traffic, job->cells, line, bin,
                           survey_quanta(&job->survey, line->weight));
    }
}

#endif
