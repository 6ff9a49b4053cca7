/* The screening of one block of rows. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_EVENTS_SCREENING_JOB_H
#define PETREL_CORE_EVENTS_SCREENING_JOB_H

#include "core/events/census_marks.h"
#include "core/events/row_screening.h"

/* Of all blocks so far. */
struct row_tally {
    int64_t rows[FATE_COUNT];   /* without those outside the frame */
    int64_t quanta[FATE_COUNT]; /* of the weights, if there are any */
    /* INT64_MAX less the number of the first such row; 0: there is none. */
    int64_t stray_lead, fault_lead;
};

struct screening_job {
    struct screening_rules rules;
    struct stored_rows stored;
    struct screened_rows rows;
    uint8_t *fates;
    struct column_survey survey;
    struct row_tally *tally;
    struct census_marks census;
};

void screening_job_run(const struct screening_job *job);

/* Once a row has its line, and a ray that has no planes unless the line is to be projected. */
HOST_DEVICE void screening_finish_row(const struct screening_job *job, size_t i, struct lor *line,
                                      const struct ray *ray)
{
    const struct screened_rows *rows = &job->rows;
    if (line->fate == FATE_PROJECTED && ray->planes == 0)
        line->fate = FATE_MISSES_IMAGE;
    job->fates[i] = line->fate;
    if (rows->weights)
        rows->weights[i] = row_weight(&job->rules, &job->stored, i);
    if (rows->time_s)
        rows->time_s[i] = stored_value(&job->stored, FIELD_TIME, i);
}

/* Of finished rows. */
HOST_DEVICE void screening_count_rows(const struct screening_job *job, size_t first, size_t end)
{
    const struct screened_rows *rows = &job->rows;
    int64_t counts[FATE_COUNT] = {0};
    int64_t quanta[FATE_COUNT] = {0};
    for (size_t i = first; i < end; i++) {
        const int fate = job->fates[i];
        if (fate >= FATE_COUNT || fate == FATE_OFF_SCANNER)
            shared_raise(fate >= FATE_COUNT ? &job->tally->fault_lead : &job->tally->stray_lead,
                         INT64_MAX - (int64_t)(rows->first_row + i));
        if (fate >= FATE_COUNT || fate == FATE_OUTSIDE_FRAMES)
            continue;
        counts[fate]++;
        if (rows->weights && fate_is_line(fate))
            quanta[fate] += survey_quanta(&job->survey, rows->weights[i]);
    }
    for (int fate = 0; fate < FATE_COUNT; fate++) {
        shared_add_with_neighbors(&job->tally->rows[fate], counts[fate]);
        if (rows->weights)
            shared_add_with_neighbors(&job->tally->quanta[fate], quanta[fate]);
    }
    if (job->census.projected)
        census_mark(&job->census, rows, first, end);
}

#endif
