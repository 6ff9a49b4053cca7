#include "core/corrections/dead_time/traffic.h"

#include "core/base/memory.h"
#include "core/device/mirrored_scanner.h"

#include <omp.h>
#include <stdlib.h>

enum { MOST_COPIED_COUNTS = 1 << 21 };
/* A bin begins a slice if its count is this many deviations and events off the rate so far, and
 * also this share of it. */
static const double TELLING_DEVIATIONS = 3;
static const double NOTABLE_CHANGE = 0.08;

bool traffic_create(struct traffic *traffic, const struct screening *screening,
                    const struct nodes *nodes, struct error *error)
{
    *traffic =
        (struct traffic){.screening = screening, .nodes = nodes, .layout.node_count = nodes->count};
    traffic->layout.group_size =
        traffic_net_index(traffic->layout, 0, screening->scanner->blocks.count, 0);
    traffic->copy_size = screening->motion->pose_group_count * traffic->layout.group_size;
    const uint64_t rows = screening->frame->end_row - screening->frame->first_row;
    const uint64_t worthwhile = MIN(rows, MOST_COPIED_COUNTS) / traffic->copy_size;
    traffic->copies = device_is_host(screening_device(screening))
                          ? CLAMP((int)worthwhile, 1, omp_get_max_threads())
                          : 1;
    traffic->counts = memory_allocate(traffic->copies * traffic->copy_size, sizeof(int64_t), error);
    return traffic->counts;
}

void traffic_free(struct traffic *traffic)
{
    free(traffic->counts);
    traffic->counts = NULL;
}

struct traffic_counts traffic_mirror(struct traffic *traffic, struct mirror *mirror)
{
    const struct screening *screening = traffic->screening;
    const struct frame *frame = screening->frame;
    const size_t intervals = frame->interval_count;
    return (struct traffic_counts){
        .counts = mirror_results(mirror, traffic->counts, traffic->copy_size * sizeof(int64_t)),
        .lead_ns = mirror_results(mirror, traffic->lead_ns, sizeof traffic->lead_ns),
        .layout = traffic->layout,
        .nodes =
            mirror_nodes(screening_mirror_or(screening, mirror), traffic->nodes, screening->cells),
        .start_s = screening->source->start_s,
        .covered = mirror_array(mirror, frame->covered, intervals * sizeof *frame->covered),
        .before_s = mirror_array(mirror, frame->before_s, (intervals + 1) * sizeof(double)),
        .interval_count = frame->interval_count,
    };
}

bool traffic_join(struct traffic *traffic, struct error *error)
{
    const struct comm *comm = traffic->screening->comm;
    for (int copy = 1; copy < traffic->copies; copy++)
        for (size_t i = 0; i < traffic->copy_size; i++)
            traffic->counts[i] += traffic->counts[copy * traffic->copy_size + i];
    return comm_sum(comm, traffic->counts, traffic->copy_size, error) &&
           comm_maximum(comm, traffic->lead_ns, MOST_SLICES, error);
}

static double events_at(const struct traffic *traffic, size_t index)
{
    return survey_events(&traffic->screening->frame->survey, traffic->counts[index]);
}

double traffic_trues(const struct traffic *traffic, int pose_group, int block1, int block2)
{
    return events_at(traffic, traffic_net_index(traffic->layout, pose_group, block1, block2));
}

/* A bin begins with its first event, so that coarse time stamps, which give one bin more ticks than
 * the next, do not pass for changes of rate. One that has no time of its own is left with none. */
static void place_bins(const struct traffic *traffic, double starts_s[MOST_SLICES + 1])
{
    const struct frame *frame = traffic->screening->frame;
    starts_s[0] = frame->covered_s[0];
    starts_s[MOST_SLICES] = frame->covered_s[1];
    for (int bin = MOST_SLICES - 1; bin > 0; bin--) {
        const double lead_s = 1e-9 * (double)traffic->lead_ns[bin];
        starts_s[bin] = lead_s > 0.5 * frame_duration_s(frame) / MOST_SLICES
                            ? frame_time_after(frame, frame_duration_s(frame) - lead_s)
                            : starts_s[bin + 1];
    }
}

static double seconds_in_group(const struct screening *screening, int pose_group,
                               const double span_s[2])
{
    const struct frame *frame = screening->frame;
    const struct frame_motion *motion = screening->motion;
    if (motion->pose_count == 0)
        return frame_seconds_before(frame, span_s[1]) - frame_seconds_before(frame, span_s[0]);
    double seconds = 0;
    double start_s = span_s[0];
    for (int pose = motion_pose_at(motion->poses, motion->pose_count, start_s); start_s < span_s[1];
         pose++) {
        const double end_s = pose + 1 < motion->pose_count
                                 ? fmin(motion->poses[pose + 1].time_s, span_s[1])
                                 : span_s[1];
        if (motion->group_of_pose[pose] == pose_group)
            seconds += frame_seconds_before(frame, end_s) - frame_seconds_before(frame, start_s);
        start_s = end_s;
    }
    return seconds;
}

double traffic_seconds(const struct traffic *traffic, int pose_group)
{
    const struct screening *screening = traffic->screening;
    return seconds_in_group(screening, pose_group, screening->frame->covered_s);
}

struct count {
    double seconds, events;
};

static bool rates_differ(struct count a, struct count b, double dispersion)
{
    const double events = (a.events + b.events) / dispersion;
    const double chance = b.seconds / (a.seconds + b.seconds);
    return a.seconds > 0 && b.seconds > 0 &&
           fabs(b.events / dispersion - chance * events) >
               fmax(TELLING_DEVIATIONS * (1 + sqrt(events * chance * (1 - chance))),
                    NOTABLE_CHANGE * events * chance * (1 - chance));
}

/* Without times, the isotope tells how the activity falls. */
static void slice_by_decay(const struct frame *frame, struct loads *loads)
{
    loads->knows_activity = true;
    loads->slice_count = MOST_SLICES;
    const double step_s = frame_duration_s(frame) / MOST_SLICES;
    for (int i = 0; i < MOST_SLICES; i++) {
        const double start_s = frame_time_after(frame, i * step_s);
        const double end_s = frame_time_after(frame, (i + 1) * step_s);
        const double activity =
            MOST_SLICES * (frame_share_before(frame, end_s) - frame_share_before(frame, start_s));
        loads->slices[i] = (struct slice){1.0 / MOST_SLICES, activity, activity};
    }
}

void traffic_slice(const struct traffic *traffic, int pose_group, struct loads *loads, double *fans)
{
    const struct screening *screening = traffic->screening;
    const int nodes = traffic->nodes->count;
    double starts_s[MOST_SLICES + 1];
    place_bins(traffic, starts_s);
    memset(fans, 0, (size_t)MOST_SLICES * nodes * sizeof *fans);
    struct count counts[MOST_SLICES] = {0};
    struct count all = {0};
    int last = 0;
    for (int i = 0; i < MOST_SLICES; i++) {
        struct count bin = {.seconds = seconds_in_group(screening, pose_group, starts_s + i)};
        for (int node = 0; node < nodes; node++)
            bin.events +=
                0.5 * events_at(traffic, traffic_fan_index(traffic->layout, pose_group, i, node));
        last += rates_differ(counts[last], bin, screening->frame->survey.dispersion);
        for (int node = 0; node < nodes; node++)
            fans[last * nodes + node] +=
                events_at(traffic, traffic_fan_index(traffic->layout, pose_group, i, node));
        counts[last].seconds += bin.seconds;
        counts[last].events += bin.events;
        all.seconds += bin.seconds;
        all.events += bin.events;
    }
    loads->knows_activity = false;
    loads->slice_count = last + 1;
    for (int i = 0; i <= last; i++) {
        const double share = last > 0 ? counts[i].seconds / all.seconds : 1;
        const double level = last > 0 ? sqrt(counts[i].events / all.events / share) : 1;
        loads->slices[i] = (struct slice){share, level, level};
    }
    if (!screening->reads_times && isotope_decays(screening->frame->isotope))
        slice_by_decay(screening->frame, loads);
}
