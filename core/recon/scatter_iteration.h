/* Scatter depends on the image, and the image on the scatter. So both are improved in rounds, on a
 * sample of the frame's events, before all of them are loaded. Every rank does all of it alike. */
#ifndef PETREL_CORE_RECON_SCATTER_ITERATION_H
#define PETREL_CORE_RECON_SCATTER_ITERATION_H

#include "core/recon/frame_run.h"

/* Before the frame's rounds, of which a checkpoint may have given some. The frame's sensitivity
 * must have been found. */
bool scatter_iteration_begin(struct frame_run *run, struct error *error);

/* The run's next round. It is not interrupted, and leaves its tables on the device. */
bool scatter_iteration_run(struct frame_run *run, struct scatter_round *round, struct error *error);

/* After the last round. */
void scatter_iteration_end(struct frame_run *run);

#endif
