#include "core/events/screening.h"

#include "core/device/mirrored_scanner.h"
#include "core/events/screening_job.h"

#include <inttypes.h>

/* A file whose first rows nearly all lie off the scanner is refused without reading the rest. */
enum { ROWS_TO_JUDGE_BY = 1 << 20 };

/* One run over the rows. */
struct pass {
    struct screening *screening;
    struct mirror mirror; /* of what belongs to the frame */
    struct screening_job job;
    struct row_tally tally; /* as it was last read */
};

static bool fits_when_scaled(const struct screening *screening, float factor)
{
    const float *stray = screening->stray_point_mm;
    const float scaled[3] = {stray[0] * factor, stray[1] * factor, stray[2] * factor};
    return isfinite(dot3f(scaled, scaled)) && scanner_locate(screening->scanner, scaled) >= 0;
}

bool screening_check_fit(const struct screening *screening, double share, struct error *error)
{
    const uint64_t *fates = screening->fates;
    const uint64_t lines = fates_lines(fates);
    if ((double)fates[FATE_OFF_SCANNER] <= share * (double)lines)
        return true;

    const char *cause =
        "check that the scanner is the right one, and that positions are in mm, not cm";
    if (fits_when_scaled(screening, 10))
        cause = "the positions look like centimeters (cm), and must be in mm";
    else if (fits_when_scaled(screening, 1000))
        cause = "the positions look like meters, and must be in mm";
    const float *stray = screening->stray_point_mm;
    return FAIL(error, ERROR_BAD_DATA,
                "%s: %.0f%% of the events have a point far from the scanner's detectors, such as "
                "(%g, %g, %g); %s",
                screening->source->name, 100.0 * (double)fates[FATE_OFF_SCANNER] / (double)lines,
                stray[0], stray[1], stray[2], cause);
}

static bool picks_by_time(const struct screening *screening)
{
    return screening->cut && !frame_knows_own_rows(screening->frame);
}

bool screening_open_feed(struct screening *screening, struct error *error)
{
    if (screening->feed.memory)
        return true;
    if (screening->handover && screening->handover->memory) {
        screening->feed = *screening->handover;
        *screening->handover = (struct row_feed){0};
        return true;
    }
    const bool timed =
        screening->reads_times || picks_by_time(screening) || screening->motion->pose_count > 0;
    screening->feed = (struct row_feed){
        .source = screening->source,
        .groups = COLUMNS_LINE | COLUMNS_WEIGHT | screening->rate_groups |
                  (timed ? COLUMNS_TIME : 0) |
                  (screening->projector->tof_sigma_mm > 0 ? COLUMNS_TOF_FWHM : 0),
        .rows = comm_share(screening->comm, screening->frame->first_row, screening->frame->end_row),
        .block_rows = screening->block_rows,
        .device = screening_device(screening),
        .room = screening->room,
    };
    return row_feed_open(&screening->feed, error);
}

void screening_forget_rows(struct screening *screening)
{
    if (screening->handover && screening->feed.kept_bytes > 0) {
        *screening->handover = screening->feed;
        screening->feed = (struct row_feed){0};
    }
    row_feed_close(&screening->feed);
}

static bool mirror_rules(struct pass *pass, struct error *error)
{
    const struct screening *screening = pass->screening;
    const struct frame *frame = screening->frame;
    const struct frame_motion *motion = screening->motion;
    struct mirror *lasting = screening_mirror_or(screening, &pass->mirror);
    pass->job.rules = (struct screening_rules){
        .scanner = mirror_scanner(lasting, screening->scanner),
        .cells = mirror_cells(lasting, screening->cells),
        .pairs = mirror_pair_model(lasting, screening->scanner),
        .spread = line_spread_for(screening->scanner, screening->projector->voxel_mm),
        .projector = *screening->projector,
        .start_s = screening->source->start_s,
        .intervals = mirror_array(&pass->mirror, picks_by_time(screening) ? frame->stamps : NULL,
                                  frame->interval_count * sizeof *frame->stamps),
        .interval_count = frame->interval_count,
        .first_row = frame->own_rows.first,
        .end_row = frame->own_rows.end,
        .poses =
            mirror_array(&pass->mirror, motion->poses, motion->pose_count * sizeof *motion->poses),
        .group_of_pose = mirror_array(&pass->mirror, motion->group_of_pose, motion->pose_count),
        .pose_count = motion->pose_count,
        .resampling = screening->resampling,
    };
    if (screening->census)
        pass->job.census = census_mirror(screening->census, &pass->mirror);
    return mirror_check(lasting, error) && mirror_check(&pass->mirror, error);
}

static void *take_array(unsigned char *memory, size_t *bytes, size_t count, size_t size)
{
    void *array = memory && count > 0 ? memory + *bytes : NULL;
    *bytes += count * size;
    return array;
}

/* The job's arrays in one piece of memory, by falling alignment. Returns its size. */
static size_t lay_out_job(struct pass *pass, unsigned char *memory)
{
    const struct screening *screening = pass->screening;
    const struct row_feed *feed = &screening->feed;
    const size_t count = feed->block_rows;
    const bool with_times = screening->reads_times && feed->formats[FIELD_TIME].size > 0;
    struct screening_job *job = &pass->job;
    size_t bytes = 0;
    job->rows.rays = take_array(memory, &bytes, count, sizeof *job->rows.rays);
    job->tally = take_array(memory, &bytes, 1, sizeof *job->tally);
    job->rows.time_s = take_array(memory, &bytes, with_times ? count : 0, sizeof(double));
    job->rows.lines = take_array(memory, &bytes, screening->cells ? count : 0, sizeof(struct lor));
    job->rows.weights =
        take_array(memory, &bytes, screening->frame->survey.has_weights ? count : 0, sizeof(float));
    job->fates = take_array(memory, &bytes, count, sizeof *job->fates);
    return bytes;
}

static bool begin_pass(struct pass *pass, struct error *error)
{
    struct screening *screening = pass->screening;
    struct device *device = pass->mirror.device = pass->job.rows.device =
        screening_device(screening);
    pass->job.survey = screening->frame->survey;
    if (!screening_open_feed(screening, error))
        return false;
    unsigned char *memory = device_allocate(device, lay_out_job(pass, NULL), 1, error);
    lay_out_job(pass, memory);
    return memory && mirror_rules(pass, error);
}

static void end_pass(struct pass *pass)
{
    device_release(pass->job.rows.device, pass->job.rows.rays);
    mirror_free(&pass->mirror);
    if (pass->screening->feed.kept_bytes == 0)
        screening_forget_rows(pass->screening);
}

static bool refuse_row(const struct screening *screening, uint64_t row, struct error *error)
{
    double room[FIELD_COUNT];
    struct stored_rows stored;
    if (!row_feed_peek(&screening->feed, row, room, &stored, error))
        return false;
    const char *name = screening->source->name;
    for (int end = 0; end < 2 && stored.values[FIELD_CRYSTAL1]; end++)
        if (!names_a_crystal(screening->scanner, &stored, 0, end))
            return FAIL(error, ERROR_BAD_DATA,
                        "%s: row %" PRIu64 " has crystal%d = %.15g, but the scanner's crystals are "
                        "numbered 0 to %d",
                        name, row, end + 1, stored_value(&stored, FIELD_CRYSTAL1 + end, 0),
                        screening->scanner->crystal_count - 1);
    return FAIL(error, ERROR_BAD_DATA, "%s: row %" PRIu64 " has tof_fwhm = %g; " TOF_FWHM_RULE,
                name, row, stored_float_or(&stored, FIELD_TOF_FWHM, 0, 0));
}

static bool find_stray_point(struct screening *screening, uint64_t row, struct error *error)
{
    double room[FIELD_COUNT];
    struct stored_rows stored;
    if (!row_feed_peek(&screening->feed, row, room, &stored, error))
        return false;
    for (int end = 0; end < 2; end++) {
        struct detection detection;
        if (detect_end(screening->scanner, &stored, 0, end, &detection) && detection.element < 0)
            memcpy(screening->stray_point_mm, detection.point_mm, sizeof detection.point_mm);
    }
    return true;
}

static void count_events(struct screening *screening, const struct row_tally *tally)
{
    const struct column_survey *survey = &screening->frame->survey;
    for (int fate = 0; fate < FATE_COUNT; fate++) {
        screening->rows[fate] = tally->rows[fate];
        screening->quanta[fate] = tally->quanta[fate];
        screening->fates[fate] = survey->has_weights && fate_is_line(fate)
                                     ? survey_whole_events(survey, tally->quanta[fate])
                                     : screening->rows[fate];
    }
}

/* Waits for the device. */
static bool judge_so_far(struct pass *pass, struct error *error)
{
    struct screening *screening = pass->screening;
    struct row_tally *tally = &pass->tally;
    const int64_t known_lead = tally->stray_lead;
    if (!device_read(pass->job.rows.device, tally, pass->job.tally, sizeof *tally, error))
        return false;
    count_events(screening, tally);
    if (tally->fault_lead > 0)
        return refuse_row(screening, INT64_MAX - tally->fault_lead, error);
    return (tally->stray_lead == known_lead ||
            find_stray_point(screening, INT64_MAX - tally->stray_lead, error)) &&
           (fates_lines(screening->rows) < ROWS_TO_JUDGE_BY ||
            screening_check_fit(screening, 0.9, error));
}

/* Ever more seldom, since the host cannot read while it waits. */
static bool is_judged(uint64_t block, uint64_t block_count)
{
    return (block & (block + 1)) == 0 || block + 1 == block_count;
}

static bool screen_block(struct pass *pass, uint64_t block, struct error *error)
{
    struct row_feed *feed = &pass->screening->feed;
    struct screening_job *job = &pass->job;
    if (!comm_poll(pass->screening->comm, error) || !row_feed_get(feed, block, &job->stored, error))
        return false;
    const struct share range = row_feed_block_range(feed, block);
    job->rows.first_row = range.first;
    job->rows.count = range.end - range.first;
    screening_job_run(job);
    return !is_judged(block, row_feed_block_count(feed)) || judge_so_far(pass, error);
}

/* Keeps the stray point of the first rank that has one, as a single process would. */
static bool join_ranks(struct pass *pass, struct error *error)
{
    struct screening *screening = pass->screening;
    const struct comm *comm = screening->comm;
    struct row_tally *tally = &pass->tally;
    int64_t lead = tally->stray_lead;
    if (!comm_maximum(comm, &lead, 1, error))
        return false;
    if (lead == 0 || lead != tally->stray_lead)
        memset(screening->stray_point_mm, 0, sizeof screening->stray_point_mm);
    const bool joined =
        comm_merge(comm, screening->stray_point_mm, sizeof screening->stray_point_mm, error) &&
        comm_sum(comm, tally->rows, FATE_COUNT, error) &&
        comm_sum(comm, tally->quanta, FATE_COUNT, error) &&
        (!screening->census || census_join(screening->census, error));
    count_events(screening, tally);
    return joined;
}

bool screening_run(struct screening *screening, const char *stage,
                   bool (*visit)(void *context, const struct screened_rows *rows,
                                 struct error *error),
                   void *context, struct error *error)
{
    struct pass pass = {.screening = screening};
    bool done = begin_pass(&pass, error);
    const uint64_t blocks = done ? row_feed_block_count(&screening->feed) : 0;
    for (uint64_t block = 0; done && block < blocks; block++) {
        observer_progress(screening->observer, stage, (double)block / (double)blocks);
        done = screen_block(&pass, block, error) && visit(context, &pass.job.rows, error);
    }
    done = done && mirror_fetch(&pass.mirror, error);
    end_pass(&pass);
    if (!done || !join_ranks(&pass, error))
        return false;
    screening->census = NULL;
    observer_progress(screening->observer, stage, 1);
    return (screening->cut && fates_lines(screening->fates) < TELLING_LINES) ||
           screening_check_fit(screening, 0.5, error);
}
