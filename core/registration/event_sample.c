#include "core/registration/event_sample.h"

#include "core/device/mirrored_scanner.h"
#include "core/events/row_feed.h"
#include "core/registration/steps.h"

/* A run may cost a compressed file a whole chunk, so they are few. */
enum { RUN_ROWS = 1 << 14, MOST_RUNS = 256, MOST_READ_ROWS = 1 << 19 };

struct share sampled_scan_rows(const struct sampled_scan *scan)
{
    struct share rows = {UINT64_MAX, 0};
    for (int i = 0; i < scan->timeline->count; i++) {
        const struct frame *frame = &scan->timeline->frames[i];
        if (frame->first_row < frame->end_row)
            rows = (struct share){MIN(rows.first, frame->first_row), MAX(rows.end, frame->end_row)};
    }
    return rows.end > 0 ? rows : (struct share){0, 0};
}

static struct line_making making_of(const struct sampled_scan *scan, const struct frame *frame)
{
    const struct event_source *events = scan->events;
    const struct motion motion = scan->motion ? *scan->motion : (struct motion){0};
    struct mirror *mirror = scan->mirror ? scan->mirror : &(struct mirror){0};
    return (struct line_making){
        .scanner = mirror_scanner(mirror, scan->scanner),
        .start_s = events->start_s,
        .span = frame ? *frame->stamps : (struct time_interval){-INFINITY, INFINITY},
        .poses = mirror_array(mirror, motion.poses, motion.count * sizeof *motion.poses),
        .pose_count = motion.count,
        .weight_unit =
            events->groups & COLUMNS_WEIGHT ? (float)scan->timeline->frames->survey.weight_unit : 1,
        .has_tof = events->has_tof &&
                   (scan->scanner->tof_fwhm_ps > 0 || events->groups & COLUMNS_TOF_FWHM),
    };
}

/* Of those that fall into the feed's rows. `total` is the count that the sample will reach. */
static bool note_poses(struct event_sample *sample, size_t total, const struct motion *motion,
                       const struct row_feed *feed, struct error *error)
{
    for (size_t i = 0; i < SAMPLE_POSES; i++) {
        const size_t at = (2 * i + 1) * total / SAMPLE_POSES / 2;
        const uint64_t row = feed->rows.first + at - sample->count;
        if (at < sample->count || row >= feed->rows.end)
            continue;
        double room[FIELD_COUNT];
        struct stored_rows stored;
        if (!row_feed_peek(feed, row, room, &stored, error))
            return false;
        const double time_s = line_time_s(&stored, 0, feed->source->start_s);
        sample->poses[i] = motion->poses[motion_pose_at(motion->poses, motion->count, time_s)].pose;
    }
    return true;
}

static bool append_rows(struct event_sample *sample, struct line_making *making,
                        struct row_feed *feed, struct error *error)
{
    for (uint64_t block = 0; block < row_feed_block_count(feed); block++) {
        if (!row_feed_get(feed, block, &making->stored, error))
            return false;
        const struct share range = row_feed_block_range(feed, block);
        making->lines = sample->lines + sample->count;
        registration_run(sample->device, STEP_line_make, making, range.end - range.first);
        sample->count += range.end - range.first;
    }
    return true;
}

bool event_sample_read(struct event_sample *sample, const struct sampled_scan *scan,
                       const struct frame *frame, size_t most_rows, struct error *error)
{
    const struct share rows =
        frame ? (struct share){frame->first_row, MAX(frame->first_row, frame->end_row)}
              : sampled_scan_rows(scan);
    const uint64_t all = rows.end - rows.first;
    const size_t runs = all <= most_rows ? 1 : CLAMP(most_rows / RUN_ROWS, 1, MOST_RUNS);
    const size_t run_rows = MIN(all, most_rows) / runs;
    struct line_making making = making_of(scan, frame);
    const bool is_timed = frame || making.pose_count > 0;
    bool done = (!scan->mirror || mirror_check(scan->mirror, error)) &&
                event_sample_reserve(sample, sampled_scan_device(scan), runs * run_rows, error);
    sample->has_tof = making.has_tof;
    for (size_t run = 0; done && run < runs; run++) {
        const uint64_t first = rows.first + run * (all / runs) + (all / runs - run_rows) / 2;
        struct row_feed feed = {
            .source = scan->events,
            .groups =
                COLUMNS_LINE | COLUMNS_WEIGHT | COLUMNS_TOF_FWHM | (is_timed ? COLUMNS_TIME : 0),
            .rows = {first, first + run_rows},
            .block_rows = MOST_READ_ROWS,
            .device = sample->device,
        };
        done = row_feed_open(&feed, error) &&
               (making.pose_count == 0 ||
                note_poses(sample, runs * run_rows, scan->motion, &feed, error)) &&
               append_rows(sample, &making, &feed, error);
        row_feed_close(&feed);
    }
    return done;
}

bool event_sample_reserve(struct event_sample *sample, struct device *device, size_t count,
                          struct error *error)
{
    if (!sample->lines || count > sample->capacity) {
        /* A sample that has grown once is likely to grow again. */
        const size_t capacity = count + (sample->lines ? count / 4 : 0) + 1;
        event_sample_free(sample);
        *sample = (struct event_sample){
            device, device_allocate(device, capacity, sizeof *sample->lines, error),
            .capacity = capacity};
    }
    sample->count = 0;
    for (int i = 0; i < SAMPLE_POSES; i++)
        sample->poses[i] = (struct pose)POSE_AT_REST;
    return sample->lines;
}

void event_sample_free(struct event_sample *sample)
{
    device_release(sample->device, sample->lines);
    *sample = (struct event_sample){0};
}
