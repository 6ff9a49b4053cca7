/* The corrections of a reconstruction, and what they work out once for all its frames. */
#ifndef PETREL_CORE_CORRECTIONS_CORRECTIONS_H
#define PETREL_CORE_CORRECTIONS_CORRECTIONS_H

#include "core/corrections/attenuation/attenuation.h"
#include "core/corrections/dead_time/live_table.h"
#include "core/corrections/randoms.h"
#include "core/corrections/scatter/sample_grid.h"
#include "core/corrections/scatter/tails.h"
#include "core/corrections/singles_table.h"
#include "core/geometry/nodes.h"

enum randoms_method { RANDOMS_NONE, RANDOMS_DELAYED, RANDOMS_COLUMN, RANDOMS_SINGLES };
enum scatter_method { SCATTER_NONE, SCATTER_SIMULATE, SCATTER_COLUMN };
enum dead_time_method { DEAD_TIME_NONE, DEAD_TIME_DELAYED, DEAD_TIME_TABLE };

/* Normalization and calibration are not here: they are the scanner's efficiencies. */
struct correction_request {
    struct attenuation_maps maps;     /* in the object's frame */
    struct attenuation_maps hardware; /* in the scanner's */
    enum randoms_method randoms;
    struct singles_table singles;
    enum scatter_method scatter;
    int scatter_rounds;
    struct volume outside_activity; /* in Bq/mL; without values if none is given */
    struct motion motion;
    enum dead_time_method dead_time;
    struct live_table live_table;
    bool table_has_dead_time; /* it is by block, and the scanner says how long they stay dead */
};

/* Parts that the request does not need stay zeroed. */
struct corrections {
    const struct correction_request *request;
    struct detector_cells cells;
    struct nodes nodes;
    struct line_integrator attenuation, hardware; /* mu in 1/mm */
    struct randoms_model randoms;
    bool cells_face_each_other;
    struct scatterer scatterer, hardware_scatterer; /* with no activity */
    struct volume outside_activity;                 /* on the scatterer's columns */
    struct volume body;                             /* see tails_find_body */
    struct sample_grid sample_grid;
};

/* Fails if the events or the scanner lack what a correction needs. */
bool corrections_check_events(const struct correction_request *request,
                              const struct event_source *events, const struct scanner *scanner,
                              struct error *error);

/* The corrections must not move afterwards. Free them either way. */
bool corrections_create(struct corrections *corrections, const struct correction_request *request,
                        const struct scanner *scanner, const struct grid *grid,
                        struct error *error);
void corrections_free(struct corrections *corrections);

/* Whether events have an additive term. */
static inline bool corrections_are_additive(const struct correction_request *request)
{
    return request->randoms != RANDOMS_NONE || request->scatter != SCATTER_NONE;
}

/* Whether a pair's randoms are the product of its cells' factors. */
static inline bool corrections_factor_randoms(const struct correction_request *request)
{
    return request->randoms == RANDOMS_DELAYED || request->randoms == RANDOMS_SINGLES;
}

/* How many randoms a frame with that many delayed events has; NaN if the method does not tell. */
static inline double corrections_frame_randoms(const struct correction_request *request, int frame,
                                               uint64_t delayed)
{
    if (request->randoms == RANDOMS_SINGLES)
        return request->singles.frame_randoms[frame];
    return request->randoms == RANDOMS_DELAYED ? (double)delayed : NAN;
}

static inline bool corrections_fit_delayed(const struct correction_request *request)
{
    return request->randoms == RANDOMS_DELAYED || request->dead_time == DEAD_TIME_DELAYED;
}

/* Whether the dead time depends on the frame's events; see traffic.h. */
static inline bool corrections_need_traffic(const struct correction_request *request)
{
    return request->dead_time == DEAD_TIME_DELAYED || request->table_has_dead_time;
}

/* The groups of the events' columns that hold rates for them. */
static inline unsigned corrections_rate_groups(const struct correction_request *request)
{
    return (request->randoms == RANDOMS_COLUMN ? COLUMNS_RANDOMS : 0) |
           (request->scatter == SCATTER_COLUMN ? COLUMNS_SCATTER : 0);
}

/* Whether that term or the dead time takes a prescan of the frame's rows. */
static inline bool corrections_need_prescan(const struct correction_request *request)
{
    return corrections_fit_delayed(request) || corrections_need_traffic(request) ||
           request->scatter == SCATTER_SIMULATE;
}

#endif
