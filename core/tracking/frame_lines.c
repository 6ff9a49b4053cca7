#include "core/tracking/frame_lines.h"

#include "core/base/memory.h"
#include "core/registration/steps.h"

#include <stdlib.h>

/* A frame's rows may be mixed with those of others, so more are read than are kept. */
enum { MOST_ROWS = 1 << 22 };

/* From each run's count to its place, with one more for the end. */
static void place_runs(int *marks, size_t runs)
{
    size_t all = 0;
    for (size_t run = 0; run < runs; run++)
        all += marks[run];
    size_t before = 0;
    for (size_t run = 0; run <= runs; run++) {
        const int count = marks[run];
        marks[run] = (int)(before * MOST_FRAME_LINES / MAX(all, MOST_FRAME_LINES));
        before += count;
    }
}

static bool pack(struct event_sample *lines, const struct event_sample *rows,
                 const struct aperture *aperture, struct error *error)
{
    struct device *device = rows->device;
    const size_t runs = divide_up(rows->count, PACKING_RUN);
    const size_t bytes = (runs + 1) * sizeof(int);
    int *marks = memory_allocate(bytes, 1, error);
    struct line_packing packing = {
        rows->lines, rows->count, .marks = device_allocate(device, bytes, 1, error),
        .view = aperture_view_of(aperture, rows->poses, &(struct pose)POSE_AT_REST)};
    bool done = marks && packing.marks;
    if (done) {
        registration_run(device, STEP_lines_count, &packing, runs);
        done = device_read(device, marks, packing.marks, bytes, error);
    }
    if (done) {
        place_runs(marks, runs);
        done = event_sample_reserve(lines, device, marks[runs], error);
    }
    if (done) {
        device_write(device, packing.marks, marks, bytes);
        packing.lines = lines->lines;
        registration_run(device, STEP_lines_pack, &packing, runs);
        lines->count = marks[runs];
        lines->has_tof = rows->has_tof;
    }
    device_release(device, packing.marks);
    free(marks);
    return done;
}

bool frame_lines_read(struct event_sample *lines, struct event_sample *scratch,
                      const struct sampled_scan *scan, const struct aperture *aperture,
                      const struct frame *frame, struct error *error)
{
    return event_sample_read(scratch, scan, frame, MOST_ROWS, error) &&
           pack(lines, scratch, aperture, error);
}

bool frame_lines_gather(struct event_sample *sample, const struct event_sample *frames,
                        const struct pose *poses, const bool *is_torn, int count, size_t most_lines,
                        struct error *error)
{
    size_t whole = 0;
    size_t torn = 0;
    for (int i = 0; i < count; i++)
        *(is_torn[i] ? &torn : &whole) += frames[i].count;
    const bool takes_torn = torn > whole;
    const size_t all = whole + (takes_torn ? torn : 0);
    if (!event_sample_reserve(sample, frames->device, MIN(all, most_lines), error))
        return false;
    sample->has_tof = frames->has_tof;
    size_t passed = 0;
    for (int i = 0, pose = 0; i < count; i++) {
        if (is_torn[i] && !takes_torn)
            continue;
        const size_t all_pairs = frames[i].count / 2;
        const size_t pairs = all_pairs * most_lines / MAX(all, most_lines);
        const struct line_gathering gathering = {frames[i].lines, all_pairs, pairs,
                                                 line_mover_of(&poses[i]),
                                                 sample->lines + sample->count};
        registration_run(sample->device, STEP_line_gather, &gathering, 2 * pairs);
        sample->count += 2 * pairs;
        passed += frames[i].count;
        for (; pose < SAMPLE_POSES && (2 * pose + 1) * all / SAMPLE_POSES / 2 <= passed; pose++)
            sample->poses[pose] = poses[i];
    }
    return true;
}
