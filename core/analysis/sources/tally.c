#include "core/analysis/sources/tally.h"

#include "core/analysis/profile.h"
#include "core/analysis/sources/source_line.h"
#include "core/base/memory.h"
#include "core/events/screening.h"
#include "core/geometry/bore.h"

#include <stdlib.h>

enum { BLOCK_ROWS = 1 << 17, SAMPLE_LINES = 1 << 15, SLICES_WITHOUT_CRYSTALS = 64 };
enum { TIME_BINS = 8192, BINS_PER_FWHM = 8, LEAST_TRUES_FOR_TIMING = 1000 };
static const double TIME_BIN_PS = 2;
/* The level at each edge of the strip is the mean over this share of the strip's width. */
static const double EDGE_SHARE = 0.1;
/* A thin source stands this far above that level: in standard deviations, and in its share. */
static const double LEAST_SIGMAS = 4, LEAST_TRUE_SHARE = 0.1;

struct counter {
    const struct tally_rule *rule;
    struct source_tally *tally;
    struct bore bore;
    struct source_line source;
    uint64_t stride;
    size_t sample_count;
    struct lor sample[SAMPLE_LINES];
    double timing[2][TIME_BINS]; /* errors of `tof` as it is, and negated */
};

static bool take_sample(void *context, const struct screened_rows *rows, struct error *error)
{
    (void)error;
    struct counter *counter = context;
    for (size_t i = 0; i < rows->count && counter->sample_count < SAMPLE_LINES; i++)
        if ((rows->first_row + i) % counter->stride == 0 && is_prompt(&rows->lines[i]))
            counter->sample[counter->sample_count++] = rows->lines[i];
    return true;
}

static void lay_out_slices(const struct bore *bore, struct source_tally *tally)
{
    const double usual_mm =
        bore->pitch_mm[1] > 0 ? bore->pitch_mm[1] / 2 : bore->length_mm / SLICES_WITHOUT_CRYSTALS;
    tally->slice_mm = usual_mm * ceil(bore->length_mm / usual_mm / (SERIES_MAX_POINTS - 4));
    const int half = (int)ceil(bore->length_mm / 2 / tally->slice_mm);
    for (int slice = -half; slice <= half; slice++)
        series_add(&tally->profile, bore->middle_mm + slice * tally->slice_mm, 0);
}

/* Two slices share a line, so that gaps between rings do not beat against the slices. */
static void add_to_profile(struct source_tally *tally, double z_mm, double weight)
{
    struct series *profile = &tally->profile;
    const double place =
        CLAMP((z_mm - profile->points[0][0]) / tally->slice_mm, 0, profile->count - 1);
    const int slice = MIN((int)place, profile->count - 2);
    profile->points[slice][1] += weight * (slice + 1 - place);
    profile->points[slice + 1][1] += weight * (place - slice);
}

static void add_to_timing(struct counter *counter, const struct lor *line, double along_mm,
                          double weight)
{
    for (int negated = 0; negated < 2; negated++) {
        const double error_ps = ((negated ? -1 : 1) * line->tof_mm - along_mm) / TOF_MM_PER_PS;
        const double bin = error_ps / TIME_BIN_PS + 0.5 * TIME_BINS;
        if (bin >= 0 && bin < TIME_BINS)
            counter->timing[negated][(int)bin] += weight;
    }
}

static void count_line(struct counter *counter, const struct lor *line)
{
    const struct tally_rule *rule = counter->rule;
    struct source_tally *tally = counter->tally;
    const double z_mm = 0.5 * (line->end_mm[0][2] + line->end_mm[1][2]);
    struct passage pass;
    if (!source_line_passage(&counter->source, line, &pass) ||
        fabs(pass.axis_mm) > rule->field_radius_mm ||
        fabs(z_mm - counter->bore.middle_mm) > rule->field_length_mm / 2)
        return;
    const double miss = fabs(pass.miss_mm) / rule->strip_mm;
    const double in_strip = miss <= 1 ? line->weight : 0;
    if (line->fate == FATE_DELAYED) {
        tally->field.delayed += line->weight;
        tally->strip.delayed += in_strip;
        add_to_profile(tally, z_mm, -line->weight);
        return;
    }
    tally->field.prompts += line->weight;
    tally->strip.prompts += in_strip;
    add_to_profile(tally, z_mm, line->weight);
    const double trues =
        in_strip - (fabs(miss - 1) < EDGE_SHARE ? line->weight / (2 * EDGE_SHARE) : 0);
    tally->trues += trues;
    add_to_timing(counter, line, pass.along_mm, trues);
}

static bool count_rows(void *context, const struct screened_rows *rows, struct error *error)
{
    (void)error;
    for (size_t i = 0; i < rows->count; i++)
        if (is_prompt(&rows->lines[i]) || rows->lines[i].fate == FATE_DELAYED)
            count_line(context, &rows->lines[i]);
    return true;
}

/* Narrows the bins in steps, so that the result does not rest on a stated resolution. */
static double timing_fwhm_ps(const double fine[TIME_BINS])
{
    double fwhm = 0.125 * TIME_BINS;
    for (int step = 0; step < 4; step++) {
        const int width = MAX((int)(fwhm / BINS_PER_FWHM), 1);
        double coarse[TIME_BINS] = {0};
        for (int bin = 0; bin < TIME_BINS; bin++)
            coarse[bin / width] += fine[bin];
        struct peak peak;
        if (!profile_measure_peak(coarse, TIME_BINS / width, &peak))
            return NAN;
        fwhm = peak.fwhm * width;
    }
    return fwhm * TIME_BIN_PS;
}

static bool measure_timing(const struct source_scan *scan, const struct counter *counter,
                           const struct observer *observer, struct error *error)
{
    struct source_tally *tally = counter->tally;
    const bool can_tell = scan->events->has_tof && tally->trues >= LEAST_TRUES_FOR_TIMING;
    tally->tof_fwhm_ps = can_tell ? timing_fwhm_ps(counter->timing[0]) : NAN;
    const double negated_ps = can_tell ? timing_fwhm_ps(counter->timing[1]) : NAN;
    if (negated_ps < 0.75 * tally->tof_fwhm_ps)
        return FAIL(error, ERROR_BAD_DATA,
                    "%s: the timing resolution is %.0f ps, and %.0f ps with tof negated; check "
                    "events_layout.tof_sign",
                    scan->events->name, tally->tof_fwhm_ps, negated_ps);
    const double stated_ps = scan->scanner->tof_fwhm_ps;
    if (stated_ps > 0 && fabs(log(tally->tof_fwhm_ps / stated_ps)) > log(1.5))
        observer_remark(
            observer, REMARK_WARNING,
            "%s: the timing resolution is %.0f ps, and the scanner states %g; check the "
            "unit of tof",
            scan->events->name, tally->tof_fwhm_ps, stated_ps);
    return true;
}

static bool check_source(const char *name, const struct tally_rule *rule,
                         const struct source_tally *tally, struct error *error)
{
    const double offset_mm = tally_offset_mm(tally);
    if (offset_mm + (1 + EDGE_SHARE) * rule->strip_mm > rule->field_radius_mm)
        return FAIL(error, ERROR_BAD_DATA,
                    "%s: the source lies %.0f mm from the axis, too far out for a field of radius "
                    "%g mm; check the standard and the phantom's place",
                    name, offset_mm, rule->field_radius_mm);
    const double prompts = tally->strip.prompts;
    const double variance = prompts + (prompts - tally->trues) / (2 * EDGE_SHARE);
    return (tally->trues > LEAST_SIGMAS * sqrt(variance) &&
            tally->trues > LEAST_TRUE_SHARE * prompts) ||
           FAIL(error, ERROR_BAD_DATA,
                "%s: its %.0f prompts show no thin source along the axis; check the file, or count "
                "for longer",
                name, tally->field.prompts);
}

static void warn_of_strays(const struct screening *screening, const struct observer *observer)
{
    const uint64_t *fates = screening->fates;
    const double used = (double)(fates_prompts(fates) + fates[FATE_DELAYED]);
    const double lost = (double)(fates[FATE_NOT_FINITE] + fates[FATE_NO_LENGTH] +
                                 fates[FATE_UNDETECTABLE] + fates[FATE_OFF_SCANNER]);
    if (lost > 0.005 * used)
        observer_remark(observer, REMARK_WARNING,
                        "%s: %.1f%% of the events are no lines that the scanner records, and are "
                        "not counted; check the scanner",
                        screening->source->name, 100 * lost / (lost + used));
}

static bool count_scan(const struct source_scan *scan, const struct detector_cells *cells,
                       struct counter *counter, const struct observer *observer,
                       struct error *error)
{
    /* No ray is used, and voxels this large leave the lines where they are. */
    struct projector_geometry projector =
        projector_on(&(struct grid){.size = {2, 2, 2}, .voxel_mm = {1e3, 1e3, 1e3}});
    projector.tof_sigma_mm = scan->events->has_tof ? 1 : 0;
    struct screening screening = {
        .source = scan->events,
        .scanner = scan->scanner,
        .projector = &projector,
        .frame = scan->frame,
        .cut = scan->cut,
        .motion = &(struct frame_motion){0},
        .cells = cells,
        .block_rows = BLOCK_ROWS,
        .observer = &(struct observer){0},
    };
    counter->bore = bore_of(cells);
    counter->stride = (scan->frame->end_row - scan->frame->first_row) / SAMPLE_LINES + 1;
    if (!screening_run(&screening, "source", take_sample, counter, error))
        return false;
    warn_of_strays(&screening, observer);
    counter->source = source_line_find(counter->sample, counter->sample_count,
                                       counter->bore.radius_mm, counter->rule->strip_mm);
    for (int axis = 0; axis < 3; axis++)
        counter->tally->source_mm[axis] = counter->source.center_mm[axis];
    lay_out_slices(&counter->bore, counter->tally);
    return screening_run(&screening, "counts", count_rows, counter, error);
}

bool tally_scan(const struct source_scan *scan, const struct tally_rule *rule,
                const struct observer *observer, struct source_tally *tally, struct error *error)
{
    *tally =
        (struct source_tally){.activity_bq = scan->activity_bq / frame_decay_factor(scan->frame),
                              .duration_s = frame_duration_s(scan->frame),
                              .positron_fraction = isotope_positron_fraction(scan->frame->isotope),
                              .has_delayed = scan->events->has_delayed};
    struct counter *counter = memory_allocate(1, sizeof *counter, error);
    if (!counter)
        return false;
    counter->rule = rule;
    counter->tally = tally;
    struct detector_cells cells = {0};
    const bool done = cells_create(&cells, scan->scanner, error) &&
                      count_scan(scan, &cells, counter, observer, error) &&
                      check_source(scan->events->name, rule, tally, error) &&
                      measure_timing(scan, counter, observer, error);
    cells_free(&cells);
    free(counter);
    return done;
}
