/* Deals a block of rays out to their subsets. Valid as both C11 and CUDA.
 *
 * A subset's rays end up in any order, which the integer sums over them do not show. */
#ifndef PETREL_CORE_EVENTS_DEALING_JOB_H
#define PETREL_CORE_EVENTS_DEALING_JOB_H

#include "core/base/shared_sums.h"
#include "core/events/deal.h"
#include "core/events/screened_rows.h"

/* Rays of one subset, on a device. */
struct pile {
    struct ray *rays;
    float *weights; /* in the survey's unit; or NULL */
    int64_t count;
    int64_t quanta; /* the sum of the weights, if there are any */
};

static inline size_t stored_ray_bytes(const struct column_survey *survey)
{
    return sizeof(struct ray) + (survey->has_weights ? sizeof(float) : 0);
}

struct dealing_job {
    struct screened_rows rows;
    struct column_survey survey;
    struct deal deal;
    struct pile *piles; /* by subset */
};

/* Of rounds that have one of the rows. */
HOST_DEVICE uint64_t dealing_round_count(const struct dealing_job *job)
{
    const int subsets = job->deal.subsets;
    return divide_up(job->rows.first_row % subsets + job->rows.count, subsets);
}

/* One subset's share of a range of those rounds. */
HOST_DEVICE void deal_rounds(const struct dealing_job *job, int subset, uint64_t first,
                             uint64_t end)
{
    const struct screened_rows *rows = &job->rows;
    const uint64_t earlier = rows->first_row / job->deal.subsets;
    int64_t count = 0;
    for (uint64_t round = earlier + first; round < earlier + end; round++) {
        const uint64_t i = deal_row(job->deal, round, subset) - rows->first_row;
        count += i < rows->count && rows->rays[i].planes > 0;
    }
    if (count == 0)
        return;

    struct pile *pile = &job->piles[subset];
    struct ray *rays = pile->rays;
    float *weights = pile->weights;
    int64_t place = shared_add(&pile->count, count);
    int64_t quanta = 0;
    for (uint64_t round = earlier + first; round < earlier + end; round++) {
        const uint64_t i = deal_row(job->deal, round, subset) - rows->first_row;
        if (i >= rows->count || rows->rays[i].planes == 0)
            continue;
        if (weights) {
            weights[place] = (float)(rows->weights[i] / job->survey.weight_unit);
            quanta += survey_quanta(&job->survey, rows->weights[i]);
        }
        ray_put_whole(&rays[place++], ray_get_whole(&rows->rays[i]));
    }
    if (weights)
        shared_add(&pile->quanta, quanta);
}

#endif
