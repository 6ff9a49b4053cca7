#include "core/events/frame.h"

#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

bool frame_set_intervals(struct frame *frame, const struct time_interval *intervals, int count,
                         struct error *error)
{
    frame_free(frame);
    struct time_interval *asked = frame->asked =
        memory_allocate(3 * (size_t)count, sizeof *asked, error);
    frame->before_s = memory_allocate(2 * ((size_t)count + 1), sizeof(double), error);
    if (!asked || !frame->before_s)
        return false;
    memcpy(asked, intervals, count * sizeof *asked);
    count = frame->interval_count = intervals_unite(asked, count);
    frame->stamps = asked + count;
    frame->covered = frame->stamps + count;
    frame->exposure_s = frame->before_s + count + 1;
    memcpy(frame->stamps, asked, count * sizeof *asked);
    frame->asked_s[0] = asked[0].start_s;
    frame->asked_s[1] = asked[count - 1].end_s;
    frame_cover(frame, (struct time_interval){-INFINITY, INFINITY});
    return true;
}

void frame_free(struct frame *frame)
{
    free(frame->asked);
    free(frame->before_s);
    frame->asked = NULL;
    frame->before_s = NULL;
}

/* The decays of one interval up to a time in it. */
static double exposure_until_s(const struct frame *frame, int interval, double time_s)
{
    const double start_s = frame->covered[interval].start_s;
    return exp(-isotope_decay_per_s(frame->isotope) * (start_s - frame->covered_s[0])) *
           isotope_exposure_s(frame->isotope, time_s - start_s);
}

void frame_cover(struct frame *frame, struct time_interval span)
{
    const struct time_interval *asked = frame->asked;
    int first = 0;
    int last = frame->interval_count - 1;
    while (first < last && asked[first].end_s <= span.start_s)
        first++;
    while (last > first && asked[last].start_s >= span.end_s)
        last--;
    const double from_s = frame->covered_s[0] = MAX(asked[first].start_s, span.start_s);
    const double to_s = frame->covered_s[1] =
        CLAMP(span.end_s, from_s, MAX(asked[last].end_s, from_s));
    for (int i = 0; i < frame->interval_count; i++) {
        const struct time_interval part = {CLAMP(asked[i].start_s, from_s, to_s),
                                           CLAMP(asked[i].end_s, from_s, to_s)};
        frame->covered[i] = part;
        frame->before_s[i + 1] = frame->before_s[i] + (part.end_s - part.start_s);
        frame->exposure_s[i + 1] = frame->exposure_s[i] + exposure_until_s(frame, i, part.end_s);
    }
}

double frame_time_after(const struct frame *frame, double seconds)
{
    const int index = last_begun(frame->before_s, sizeof(double), frame->interval_count, seconds);
    const struct time_interval found = frame->covered[index];
    return fmin(found.start_s + (seconds - frame->before_s[index]), found.end_s);
}

double frame_asked_duration_s(const struct frame *frame)
{
    double seconds = 0;
    for (int i = 0; i < frame->interval_count; i++)
        seconds += frame->asked[i].end_s - frame->asked[i].start_s;
    return seconds;
}

double frame_decay_factor(const struct frame *frame)
{
    const double duration_s = frame_duration_s(frame);
    if (duration_s <= 0)
        return 1;
    return exp(isotope_decay_per_s(frame->isotope) * frame->covered_s[0]) * duration_s /
           frame->exposure_s[frame->interval_count];
}

double frame_share_before(const struct frame *frame, double time_s)
{
    const int index = intervals_find(frame->covered, frame->interval_count, time_s);
    const struct time_interval found = frame->covered[index];
    return (frame->exposure_s[index] +
            exposure_until_s(frame, index, CLAMP(time_s, found.start_s, found.end_s))) /
           frame->exposure_s[frame->interval_count];
}

double frame_bq_ml_per_decay(const struct frame *frame, double voxel_mm3)
{
    const double duration_s = frame_duration_s(frame);
    if (duration_s <= 0)
        return 0;
    return frame_decay_factor(frame) / isotope_positron_fraction(frame->isotope) /
           (duration_s * 1e-3 * voxel_mm3);
}
