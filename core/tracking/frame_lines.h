/* The prompts of one short frame, with no gaps between them. Even and odd lines make two halves
 * whose noise is independent. */
#ifndef PETREL_CORE_TRACKING_FRAME_LINES_H
#define PETREL_CORE_TRACKING_FRAME_LINES_H

#include "core/registration/event_sample.h"
#include "core/tracking/aperture.h"

enum { MOST_FRAME_LINES = 1 << 18 };

/* A fuller frame is thinned. */
bool frame_lines_read(struct event_sample *lines, struct event_sample *scratch,
                      const struct sampled_scan *scan, const struct aperture *aperture,
                      const struct frame *frame, struct error *error);

/* About `most_lines` of the frames' lines, each moved back by its frame's pose and still in its own
 * half. Torn frames are left out, unless they have most of the lines. */
bool frame_lines_gather(struct event_sample *sample, const struct event_sample *frames,
                        const struct pose *poses, const bool *is_torn, int count, size_t most_lines,
                        struct error *error);

#endif
