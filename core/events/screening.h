/* Turns a frame's rows into rays, and decides the fate of each. */
#ifndef PETREL_CORE_EVENTS_SCREENING_H
#define PETREL_CORE_EVENTS_SCREENING_H

#include "core/base/comm.h"
#include "core/events/census.h"
#include "core/events/motion.h"
#include "core/events/resampling.h"
#include "core/events/row_feed.h"
#include "core/geometry/cells.h"

/* A frame with fewer lines may be all strays or misses by chance. */
enum { TELLING_LINES = 1000 };

struct screening {
    const struct event_source *source;
    const struct scanner *scanner;
    const struct projector_geometry *projector;
    const struct frame *frame;
    bool cut; /* rows whose time is outside the frame are left out */
    const struct frame_motion *motion;
    const struct detector_cells *cells; /* NULL: rows get no lines */
    unsigned rate_groups;               /* of the columns to copy to the lines */
    bool reads_times;                   /* and hands them on with the rows */
    struct census *census;              /* for the next run to take, or NULL */
    struct resampling resampling;       /* for a replicate, whose frame must have weights */
    size_t block_rows;
    const struct comm *comm;
    const struct observer *observer;
    /* On the device that is to screen the rows. It must not outlast the scanner or the cells. NULL:
     * the host does. */
    struct mirror *mirror;
    uint64_t *room; /* if set, rows stay on the device if they fit, until screening_forget_rows */
    /* If set, such rows outlast the screening there, for the next one of the same rows. */
    struct row_feed *handover;

    /* A run sets the rest. */
    struct row_feed feed;
    uint64_t fates[FATE_COUNT]; /* of the last run, without the rows outside the frame */
    uint64_t rows[FATE_COUNT];  /* the same, with each row as one whatever its weight */
    int64_t quanta[FATE_COUNT]; /* of the weights, if there are any */
    float stray_point_mm[3];    /* one that lies off the scanner, for the message */
};

/* Hands this rank's rows of the frame to `visit`, block by block. The fates count the first block
 * during its visit, lag behind after that, and at the end are those of all ranks. */
bool screening_run(struct screening *screening, const char *stage,
                   bool (*visit)(void *context, const struct screened_rows *rows,
                                 struct error *error),
                   void *context, struct error *error);

/* A run does this by itself. */
bool screening_open_feed(struct screening *screening, struct error *error);
void screening_forget_rows(struct screening *screening);

static inline struct device *screening_device(const struct screening *screening)
{
    return screening->mirror ? screening->mirror->device : NULL;
}

/* For the scanner and its parts. `on_host` stands in if there is none. */
static inline struct mirror *screening_mirror_or(const struct screening *screening,
                                                 struct mirror *on_host)
{
    return screening->mirror ? screening->mirror : on_host;
}

/* Fails if more than `share` of the lines so far lie off the scanner. */
bool screening_check_fit(const struct screening *screening, double share, struct error *error);

#endif
