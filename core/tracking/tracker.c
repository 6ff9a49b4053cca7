#include "core/tracking/tracker.h"

#include "core/base/memory.h"
#include "core/tracking/frame_fit.h"
#include "core/tracking/pose_filter.h"
#include "core/tracking/reference.h"

#include <stdlib.h>

enum {
    SEED_LINES = 100000,
    LEAST_SCAN_LINES = 10000,
    LEAST_BLOCK_LINES = 1000000,
    MOST_BLOCK_LINES = 8000000,
    REFERENCE_LINES = 4000000,
    END_LINES = 600000,
    MOST_ROUNDS = 4,
    MOST_REFINEMENTS = 3,
};
/* A block whose frames still move by the first of these gets another reference. If they move by the
 * second in the end, they are not to be trusted. */
static const double UNSETTLED_VOXELS = 0.25, LOST_VOXELS = 0.7;
/* A frame's last step is only about right, so it is taken again from a pose that is this much
 * better. */
static const double REFINED_VOXELS = 0.15, NOISY_VOXELS = 0.25;
static const double TORN_VOXELS = 0.3; /* the least error of a frame with a movement in it */
/* Of the pivot's radius: the noise of a frame that is too sparse, a jump, and one that is too far.
 */
static const double SPARSE_NOISE_SHARE = 0.03, JUMP_SHARE = 0.12, LOST_JUMP_SHARE = 0.6;
static const double SEED_PLACES[] = {0.5, 0.7, 0.3, 0.9}; /* as shares of the first block */
/* The reference is renewed when the time since the start has fallen to this share, and in every
 * block while it still gains this much. */
static const double STALE_TIME_SHARE = 0.6, WORTHWHILE_GAIN = 0.4;

struct tracker {
    const struct track_request *request;
    struct aperture aperture;
    int count;
    /* By frame. */
    struct pose *poses, *starts, *before; /* now; when it was measured; in the reference */
    struct measured_pose *measured;
    bool *is_torn; /* by a movement within the frame */

    int first, end; /* the block's frames */
    /* The lines of the block are held, and those of the frames up to here, if they are few. */
    int held_end;
    size_t held_lines;
    /* At the array's end, so that each block reuses the memory. */
    struct event_sample *lines;
    struct event_sample scratch, sample;
    struct event_sample anchor; /* what was held when the reference was last renewed */
    struct reference reference;
    int renewed_at; /* twice the middle frame of that block */
    struct track *track;
};

static struct event_sample *lines_of(const struct tracker *tracker, int frame)
{
    return &tracker->lines[tracker->count - tracker->held_end + frame];
}

/* On a range of scales, starting at `pose`. Returns where the next frame should start. */
static struct pose register_frame(const struct tracker *tracker, int frame, struct pose pose,
                                  int finest, int scales)
{
    const struct pattern *patterns = tracker->reference.patterns;
    const struct event_sample *lines = lines_of(tracker, frame);
    tracker->starts[frame] = pose;
    tracker->measured[frame] = frame_fit(patterns + finest, scales, lines, &pose);
    if (scales > 1)
        tracker->is_torn[frame] = frame_is_torn(patterns, REFERENCE_SCALES, lines, &pose);
    for (int i = 0; tracker->is_torn[frame] && i < RIGID_UNKNOWNS; i++)
        tracker->measured[frame].weights[i] =
            fmin(tracker->measured[frame].weights[i],
                 1 / pow(TORN_VOXELS * patterns->grid.voxel_mm[0], 2));
    return pose;
}

/* From one frame up to another, which may be earlier and is not included. */
static void follow(const struct tracker *tracker, int from, int to, struct pose pose, int finest)
{
    for (int frame = from; frame != to; frame += from < to ? 1 : -1) {
        tracker->poses[frame] = pose;
        pose = register_frame(tracker, frame, pose, finest, REFERENCE_SCALES - finest);
    }
}

static bool filter(const struct tracker *tracker, int first, int end, struct error *error)
{
    return pose_filter_apply(tracker->measured + first, end - first, &tracker->reference.pivot,
                             tracker->poses + first, error);
}

static bool gather(const struct tracker *tracker, struct event_sample *sample, int first, int end,
                   struct error *error)
{
    return frame_lines_gather(sample, lines_of(tracker, first), tracker->poses + first,
                              tracker->is_torn + first, end - first, REFERENCE_LINES, error);
}

/* From there to the frame's pose. A noisy coordinate counts less, since it would never settle. */
static double voxels_from(const struct tracker *tracker, const struct pose *there, int frame)
{
    const struct reference *reference = &tracker->reference;
    const double voxel_mm = reference->trust.grid.voxel_mm[0];
    const struct pose back = pose_inverse(there);
    const struct pose change = pose_compose(&back, &tracker->poses[frame]);
    double mm[RIGID_UNKNOWNS];
    pivot_coordinates(&reference->pivot, &change, mm);
    double square_mm2 = 0;
    for (int i = 0; i < RIGID_UNKNOWNS; i++) {
        const double weight = tracker->measured[frame].weights[i];
        const double emphasis = weight > 0 ? fmin(weight * pow(NOISY_VOXELS * voxel_mm, 2), 1) : 1;
        square_mm2 += emphasis * mm[i] * mm[i];
    }
    return sqrt(square_mm2) / voxel_mm;
}

/* Filters the block's poses, and measures them again from there, until the two agree. */
static bool refine(const struct tracker *tracker, struct error *error)
{
    for (int round = 0, changes = 1; changes > 0; round++) {
        if (!filter(tracker, tracker->first, tracker->end, error))
            return false;
        changes = 0;
        for (int frame = tracker->first; round < MOST_REFINEMENTS && frame < tracker->end; frame++)
            if (voxels_from(tracker, &tracker->starts[frame], frame) > REFINED_VOXELS) {
                register_frame(tracker, frame, tracker->poses[frame], 0, 1);
                changes++;
            }
    }
    return true;
}

/* Up to a third of the block, at one of its ends. */
static bool see_end(struct tracker *tracker, enum scan_end end, struct error *error)
{
    size_t all = 0;
    for (int frame = tracker->first; frame < tracker->end; frame++)
        all += lines_of(tracker, frame)->count;
    int frames = 0;
    for (size_t lines = 0; lines < MIN(END_LINES, all / 3); frames++)
        lines += lines_of(tracker,
                          end == END_EARLY ? tracker->first + frames : tracker->end - 1 - frames)
                     ->count;
    const int first = end == END_EARLY ? tracker->first : tracker->end - frames;
    return gather(tracker, &tracker->sample, first, first + frames, error) &&
           reference_see_end(&tracker->reference, end, &tracker->sample, error);
}

/* A reference that the block has just made lies wherever the block does. So it is the anchor's
 * lines that say where the object is. */
static bool register_again(struct tracker *tracker, const struct event_sample *anchor,
                           struct error *error)
{
    if (!gather(tracker, &tracker->sample, tracker->first, tracker->end, error) ||
        !reference_renew(&tracker->reference, &tracker->sample, anchor, error))
        return false;
    for (int frame = tracker->first; frame < tracker->end; frame++) {
        tracker->before[frame] = tracker->poses[frame];
        register_frame(tracker, frame, tracker->poses[frame], 0,
                       tracker->is_torn[frame] ? 1 : REFERENCE_SCALES);
    }
    return refine(tracker, error);
}

/* As an RMS over the block's lines. */
static double voxels_moved(const struct tracker *tracker)
{
    double squares = 0;
    double lines = 1e-30;
    for (int frame = tracker->first; frame < tracker->end; frame++) {
        const double count = tracker->is_torn[frame] ? 0 : (double)lines_of(tracker, frame)->count;
        squares += count * pow(voxels_from(tracker, &tracker->before[frame], frame), 2);
        lines += count;
    }
    return sqrt(squares / lines);
}

static bool improve(struct tracker *tracker, struct error *error)
{
    if (!filter(tracker, tracker->first, tracker->end, error))
        return false;
    double moved = INFINITY;
    for (int round = 0; round < MOST_ROUNDS && moved > UNSETTLED_VOXELS; round++) {
        if ((tracker->end == tracker->count && !see_end(tracker, END_LATE, error)) ||
            !see_end(tracker, END_EARLY, error))
            return false;
        /* Only once, or an error of the model would add up in a turn that is hard to see. */
        const bool is_anchored = round == 0 && tracker->anchor.count > 0;
        if (!register_again(tracker, is_anchored ? &tracker->anchor : &tracker->sample, error))
            return false;
        moved = voxels_moved(tracker);
    }
    for (int frame = tracker->first; moved > LOST_VOXELS && frame < tracker->end; frame++)
        tracker->track->grades[frame] = GRADE_UNSETTLED;
    reference_keep(&tracker->reference);
    tracker->renewed_at = tracker->first + tracker->end;
    return gather(tracker, &tracker->anchor, tracker->first, tracker->held_end, error);
}

static void follow_outward(const struct tracker *tracker, int seed, int finest)
{
    const struct pose pose = tracker->poses[seed];
    follow(tracker, seed, tracker->end, pose, finest);
    follow(tracker, seed - 1, tracker->first - 1, pose, finest);
}

static bool has_jumped(const struct tracker *tracker, int frame, double radius_share)
{
    const struct pivot *pivot = &tracker->reference.pivot;
    return frame > 0 &&
           pivot_distance_between_mm(pivot, &tracker->poses[frame - 1], &tracker->poses[frame]) >
               radius_share * pivot->radius_mm;
}

/* The seed is too noisy for the finest scale, and may be wrong about a jump, which would leave a
 * ghost in the reference. So jumps are followed again, with a reference of the frames between them.
 */
static bool grow(struct tracker *tracker, int seed, struct error *error)
{
    follow_outward(tracker, seed, 1);
    if (!filter(tracker, tracker->first, tracker->end, error))
        return false;
    int first = seed;
    int end = seed + 1;
    while (first > tracker->first && !has_jumped(tracker, first, JUMP_SHARE))
        first--;
    while (end < tracker->end && !has_jumped(tracker, end, JUMP_SHARE))
        end++;
    if (end - first == tracker->end - tracker->first)
        return true;
    if (!gather(tracker, &tracker->sample, first, end, error) ||
        !reference_renew(&tracker->reference, &tracker->sample, &tracker->sample, error))
        return false;
    follow_outward(tracker, seed, 0);
    return true;
}

struct seed {
    int first, end;
};

/* As few frames as will do for a first reference, from where so many lines have passed. */
static struct seed find_seed(const struct tracker *tracker, size_t passed_lines)
{
    const int frames = tracker->end - tracker->first;
    int first = tracker->first;
    for (size_t before = 0; before + lines_of(tracker, first)->count < passed_lines;)
        before += lines_of(tracker, first++)->count;
    int end = first + 1;
    size_t lines = lines_of(tracker, first)->count;
    while (lines < SEED_LINES && end - first < frames &&
           (lines < SEED_LINES / 4 || 8 * (end - first) < frames))
        lines += lines_of(tracker, end < tracker->end ? end++ : --first)->count;
    return (struct seed){first, end};
}

/* The seed has to show only one pose. It is the block's middle, unless the object moves there. */
static bool sow(struct tracker *tracker, size_t block_lines, struct error *error)
{
    const struct track_request *request = tracker->request;
    if (block_lines < LEAST_SCAN_LINES)
        return FAIL(error, ERROR_BAD_DATA,
                    "%s has too few events to show motion: %zu usable prompts, where it takes %d",
                    request->scan.events->name, block_lines, LEAST_SCAN_LINES);
    struct reference *reference = &tracker->reference;
    const struct event_sample *sample = &tracker->sample;
    struct seed seed;
    for (size_t trial = 0; trial < COUNT_OF(SEED_PLACES); trial++) {
        seed = find_seed(tracker, (size_t)(SEED_PLACES[trial] * (double)block_lines));
        if (!gather(tracker, &tracker->sample, seed.first, seed.end, error) ||
            (trial == 0 && !reference_create(reference, &request->scan, &tracker->aperture,
                                             &request->image, sample, error)) ||
            !reference_renew(reference, sample, sample, error))
            return false;
        if (!frame_is_torn(reference->patterns, REFERENCE_SCALES, sample,
                           &(struct pose)POSE_AT_REST))
            break;
    }
    return grow(tracker, seed.first, error);
}

/* Toward the start, where the tracer changes faster, blocks get shorter. */
static bool read_block(struct tracker *tracker, size_t *lines, struct error *error)
{
    const struct track_request *request = tracker->request;
    tracker->end = tracker->first;
    if (tracker->held_lines >= REFERENCE_LINES) {
        tracker->held_end = tracker->end;
        tracker->held_lines = 0;
    }
    *lines = 0;
    while (tracker->first > 0 && *lines < MOST_BLOCK_LINES &&
           (*lines < LEAST_BLOCK_LINES || 2 * tracker->first > tracker->end)) {
        const int frame = --tracker->first;
        observer_progress(&request->observer, "motion", 1 - (frame + 1.0) / tracker->count);
        if (!frame_lines_read(lines_of(tracker, frame), &tracker->scratch, &request->scan,
                              &tracker->aperture, &request->scan.timeline->frames[frame], error))
            return false;
        *lines += lines_of(tracker, frame)->count;
    }
    tracker->held_lines += *lines;
    return true;
}

/* Each block has had a reference of its own, whose noise would pass for a step between them. But
 * that one knew better how little a frame shows where the contrast is low, so no weight grows. */
static bool join_blocks(struct tracker *tracker, struct error *error)
{
    const int end = tracker->end = tracker->held_end;
    struct measured_pose *apart = memory_allocate(end, sizeof *apart, error);
    bool done = apart && filter(tracker, 0, end, error) &&
                gather(tracker, &tracker->sample, 0, end, error) &&
                reference_renew(&tracker->reference, &tracker->sample, &tracker->sample, error);
    for (int frame = 0; done && frame < end; frame++) {
        apart[frame] = tracker->measured[frame];
        register_frame(tracker, frame, tracker->poses[frame], 0, 1);
    }
    done = done && refine(tracker, error);
    for (int frame = 0; done && frame < end; frame++)
        for (int i = 0; i < RIGID_UNKNOWNS; i++)
            tracker->measured[frame].weights[i] =
                fmin(tracker->measured[frame].weights[i], apart[frame].weights[i]);
    free(apart);
    return done;
}

static bool run(struct tracker *tracker, struct error *error)
{
    size_t lines;
    if (!aperture_find(&tracker->aperture, tracker->request->scan.scanner, error) ||
        !read_block(tracker, &lines, error) || !sow(tracker, lines, error) ||
        !improve(tracker, error))
        return false;
    for (int i = 0; i < RIGID_UNKNOWNS; i++)
        tracker->track->is_measured[i] = pattern_fixes(tracker->reference.patterns, i);
    while (tracker->first > 0) {
        if (!read_block(tracker, &lines, error))
            return false;
        follow(tracker, tracker->end - 1, tracker->first - 1, tracker->poses[tracker->end], 0);
        const bool is_stale =
            tracker->first + tracker->end < STALE_TIME_SHARE * tracker->renewed_at;
        const bool renews =
            lines >= SEED_LINES && (is_stale || tracker->reference.gain > WORTHWHILE_GAIN);
        if (!(renews ? improve(tracker, error) : refine(tracker, error)))
            return false;
    }
    if (tracker->end < tracker->held_end && !join_blocks(tracker, error))
        return false;
    observer_progress(&tracker->request->observer, "motion", 1);
    struct device *device = tracker->sample.device;
    return (!device || device->ops->check(device, error)) &&
           filter(tracker, 0, tracker->count, error);
}

void track_move_zero(struct track *track, const struct pose *zero)
{
    for (int frame = 0; frame < track->motion.count; frame++)
        track->motion.poses[frame].pose = pose_compose(&track->motion.poses[frame].pose, zero);
    const struct pivot before = track->pivot;
    pose_point_inward(zero, before.center_mm, track->pivot.center_mm);
}

static void fill_track(const struct tracker *tracker)
{
    struct track *track = tracker->track;
    track->motion.count = tracker->count;
    track->pivot = tracker->reference.pivot;
    memcpy(track->first_weights, tracker->measured->weights, sizeof track->first_weights);
    for (int frame = 0; frame < tracker->count; frame++) {
        track->motion.poses[frame] = (struct timed_pose){
            tracker->request->scan.timeline->frames[frame].asked_s[0], tracker->poses[frame]};
        const double *weights = tracker->measured[frame].weights;
        double variance_mm2 = 0;
        for (int i = 0; i < RIGID_UNKNOWNS; i++)
            variance_mm2 += track->is_measured[i] ? pivot_share(i) / weights[i] : 0;
        track->noise_mm[frame] = variance_mm2 > 0 ? sqrt(variance_mm2) : INFINITY;
        if (has_jumped(tracker, frame, LOST_JUMP_SHARE))
            track->grades[frame] = GRADE_UNSETTLED;
        if (track->noise_mm[frame] > SPARSE_NOISE_SHARE * track->pivot.radius_mm)
            track->grades[frame] = tracker->is_torn[frame] ? GRADE_TORN : GRADE_SPARSE;
    }
    const struct pose zero = pose_inverse(&tracker->poses[0]);
    track_move_zero(track, &zero);
}

static bool find_uncertainty(const struct tracker *tracker, struct error *error)
{
    struct track *track = tracker->track;
    double(*variances_mm2)[RIGID_UNKNOWNS] =
        memory_allocate(tracker->count, sizeof *variances_mm2, error);
    const bool found =
        variances_mm2 &&
        pose_pieces_find_variances(tracker->measured, tracker->count, variances_mm2, error);
    for (int frame = 0; found && frame < tracker->count; frame++) {
        double *parts_mm2 = variances_mm2[frame];
        double sum_mm2 = 0;
        int faintest = 0;
        for (int i = 0; i < RIGID_UNKNOWNS; i++) {
            parts_mm2[i] *= track->is_measured[i] * pivot_share(i);
            sum_mm2 += parts_mm2[i];
            faintest = parts_mm2[i] > parts_mm2[faintest] ? i : faintest;
        }
        if (track->grades[frame] == GRADE_GOOD && sqrt(sum_mm2) > track->uncertainty_mm) {
            track->uncertainty_mm = sqrt(sum_mm2);
            track->faintest = faintest;
        }
    }
    free(variances_mm2);
    return found;
}

bool track_find(struct track *track, const struct track_request *request, struct error *error)
{
    const int count = request->scan.timeline->count;
    struct tracker tracker = {
        .request = request,
        .track = track,
        .count = count,
        .first = count,
        .held_end = count,
        .poses = memory_allocate(count, sizeof *tracker.poses, error),
        .measured = memory_allocate(count, sizeof *tracker.measured, error),
        .starts = memory_allocate(count, sizeof *tracker.starts, error),
        .before = memory_allocate(count, sizeof *tracker.before, error),
        .is_torn = memory_allocate(count, sizeof *tracker.is_torn, error),
        .lines = memory_allocate(count, sizeof *tracker.lines, error),
    };
    track->motion.poses = memory_allocate(count, sizeof *track->motion.poses, error);
    track->noise_mm = memory_allocate(count, sizeof *track->noise_mm, error);
    track->grades = memory_allocate(count, sizeof *track->grades, error);
    for (int frame = 0; tracker.poses && frame < count; frame++)
        tracker.poses[frame] = (struct pose)POSE_AT_REST;
    bool done = tracker.poses && tracker.measured && tracker.starts && tracker.before &&
                tracker.is_torn && tracker.lines && track->motion.poses && track->noise_mm &&
                track->grades && run(&tracker, error);
    if (done)
        fill_track(&tracker);
    done = done && find_uncertainty(&tracker, error);
    for (int frame = 0; tracker.lines && frame < count; frame++)
        event_sample_free(&tracker.lines[frame]);
    reference_free(&tracker.reference);
    event_sample_free(&tracker.scratch);
    event_sample_free(&tracker.sample);
    event_sample_free(&tracker.anchor);
    free(tracker.lines);
    free(tracker.starts);
    free(tracker.before);
    free(tracker.is_torn);
    free(tracker.measured);
    free(tracker.poses);
    return done;
}

void track_free(struct track *track)
{
    free(track->motion.poses);
    free(track->noise_mm);
    free(track->grades);
    *track = (struct track){0};
}
