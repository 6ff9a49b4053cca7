#include "core/corrections/survey.h"

#include "core/base/memory.h"

#include <stdlib.h>

/* Far beyond any window, and near enough for the sum over 1e11 events to fit. */
static const float FARTHEST_MM = 5e4f;

struct surveying {
    struct survey *survey;
    const struct screening *screening;
};

static void count_delayed(struct survey *survey, const struct detector_cells *cells,
                          const struct screened_rows *rows)
{
    int64_t *reach = survey->delayed.reach;
    int64_t distance = 0;
#pragma omp parallel for reduction(max : reach[:2]) reduction(+ : distance)
    for (size_t i = 0; i < rows->count; i++) {
        const struct event_line *line = &rows->lines[i];
        if (line->fate != FATE_DELAYED)
            continue;
        const int64_t tof =
            (int64_t)(CLAMP(line->tof_mm, -FARTHEST_MM, FARTHEST_MM) * SPREAD_QUANTA_PER_MM);
        reach[0] = MAX(reach[0], -tof);
        reach[1] = MAX(reach[1], tof);
        distance += llabs(tof);
        if (!cells_core_pair(cells, line->cells[0], line->cells[1]))
            continue;
        for (int end = 0; end < 2; end++) {
#pragma omp atomic
            survey->fans[(size_t)line->station * cells->count + line->cells[end]]++;
        }
    }
    survey->delayed.distance += distance;
}

static uint64_t sampled_row(const struct survey *survey, uint64_t sample)
{
    return sample * survey->stride + pick_below(survey->stride, sample);
}

/* `done` of the frame's rows came before these. */
static void take_samples(struct survey *survey, uint64_t done, const struct screened_rows *rows)
{
    const uint64_t end = MIN(divide_up(done + rows->count, survey->stride), survey->sample_count);
#pragma omp parallel for
    for (uint64_t i = done / survey->stride; i < end; i++) {
        const uint64_t row = sampled_row(survey, i);
        if (row >= done && row < done + rows->count)
            survey->samples[i] = rows->lines[row - done];
    }
}

static bool survey_rows(void *context, const struct screened_rows *rows, struct error *error)
{
    (void)error;
    const struct surveying *work = context;
    count_delayed(work->survey, work->screening->cells, rows);
    take_samples(work->survey, rows->first_row - work->screening->frame->first_row, rows);
    return true;
}

static bool join_ranks(struct survey *survey, const struct team *team, size_t fan_count,
                       struct error *error)
{
    return team_sum(team, survey->fans, fan_count, error) &&
           team_maximum(team, survey->delayed.reach, 2, error) &&
           team_sum(team, &survey->delayed.distance, 1, error) &&
           team_merge(team, survey->samples, survey->sample_count * sizeof *survey->samples, error);
}

bool survey_run(struct survey *survey, struct screening *screening, size_t most_samples,
                struct error *error)
{
    const uint64_t rows = screening->frame->end_row - screening->frame->first_row;
    *survey = (struct survey){
        .stride = (uint32_t)CLAMP(divide_up(rows, MAX(most_samples, 1)), 1, UINT32_MAX),
        .delayed.reach = {-INT32_MAX, -INT32_MAX}};
    survey->sample_count = MIN(divide_up(rows, survey->stride), most_samples);
    survey->samples = memory_allocate(survey->sample_count, sizeof *survey->samples, error);
    const size_t fan_count = (size_t)screening->itinerary->station_count * screening->cells->count;
    survey->fans = memory_allocate(fan_count, sizeof *survey->fans, error);
    if (!survey->samples || !survey->fans ||
        !screening_run(screening, "surveying", survey_rows, &(struct surveying){survey, screening},
                       error) ||
        !join_ranks(survey, screening->team, fan_count, error))
        return false;
    if (survey->sample_count > 0 && sampled_row(survey, survey->sample_count - 1) >= rows)
        survey->samples[survey->sample_count - 1].fate = FATE_OUTSIDE_FRAMES;
    return true;
}

void survey_free(struct survey *survey)
{
    free(survey->fans);
    free(survey->samples);
    *survey = (struct survey){0};
}
