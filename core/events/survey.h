/* What must be known of the columns weight and tof_fwhm before any row is used: the scale of the
 * integer sums over weights, and the range of the timing resolutions. */
#ifndef PETREL_CORE_EVENTS_SURVEY_H
#define PETREL_CORE_EVENTS_SURVEY_H

#include "core/base/comm.h"
#include "core/base/maths.h"
#include "core/events/event_source.h"

#define LEAST_TOF_FWHM_PS 1.0f
#define MOST_TOF_FWHM_PS 1e6f
#define TOF_FWHM_RULE "a timing resolution is in ps, from 1 to 1e6"
#define NEGATIVE_WEIGHT_REMEDY                                                                     \
    "do not subtract the randoms from the prompts, but give them as delayed rows or as rates"

struct column_survey {
    /* A power of two near the usual weight, and 1 without weights. All rows together weigh less
     * than 2^32 of it. */
    double weight_unit;
    double dispersion; /* the variance of a count over its mean: 1, but more in a replicate */
    bool has_weights;
    bool weights_differ; /* 0 included */
    /* Zeros without the column. */
    double narrowest_fwhm_ps, usual_fwhm_ps, widest_fwhm_ps;
};

#define NEITHER_COLUMN ((const struct column_survey){.weight_unit = 1, .dispersion = 1})

/* Reads those of the two columns that the source has, and refuses weights that are no counts. */
bool survey_columns(struct column_survey *survey, const struct event_source *events,
                    struct share rows, size_t block_rows, const struct comm *comm,
                    struct error *error);

/* Weights are summed as integers, so that threads and ranks agree. */
HOST_DEVICE double survey_quanta_per_event(const struct column_survey *survey)
{
    return 0x1p20 / survey->weight_unit;
}

/* Of a weight above 0. */
HOST_DEVICE int64_t survey_quanta(const struct column_survey *survey, float weight)
{
    return (int64_t)MAX(weight * survey_quanta_per_event(survey) + 0.5, 1);
}

static inline double survey_events(const struct column_survey *survey, int64_t quanta)
{
    return (double)quanta / survey_quanta_per_event(survey);
}

/* Rounded, but never down to none. */
static inline uint64_t survey_whole_events(const struct column_survey *survey, int64_t quanta)
{
    return quanta > 0 ? (uint64_t)fmax(round(survey_events(survey, quanta)), 1) : 0;
}

#endif
