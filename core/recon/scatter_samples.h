/* Brings a frame's samples and its sensitivity into the workspace of the scatter estimate. */
#ifndef PETREL_CORE_RECON_SCATTER_SAMPLES_H
#define PETREL_CORE_RECON_SCATTER_SAMPLES_H

#include "core/recon/frame_run.h"

/* Of the frame's rows. More would make the scatter's scale less noisy than its present 0.5%. */
enum { SCATTER_SAMPLES = 1 << 20 };

/* Those of the run's prescan, with the scatter that it has so far. The workspace is made anew if it
 * lacks the room. */
bool scatter_samples_take(const struct frame_run *run, struct error *error);

#endif
