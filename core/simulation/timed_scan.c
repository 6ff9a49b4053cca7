#include "core/simulation/timed_scan.h"

#include "core/phantom/changes.h"
#include "core/simulation/decay_feed.h"
#include "core/simulation/relay.h"
#include "core/simulation/sorter.h"

enum {
    PILOT_FIRST_TRIALS = 1 << 16,
    PILOT_MOST_ROWS = 1 << 18,
    /* Steps count as work even if they are empty, so that progress shows. */
    ROWS_PER_STEP = 256,
    /* Detectors that give no prompt for so many singles will not give the rest. */
    PARALYZED_SINGLES = 1 << 18,
};

struct scan {
    const struct simulation_settings *settings;
    struct decay_feed feed;
    struct sorter sorter; /* only with singles */
};

static bool is_coincidence(const struct history_rows *drawn, size_t row)
{
    return (int)drawn->element[0][row] != NO_ELEMENT;
}

static void append_coincidences(const struct decay_feed *feed, struct event_rows *rows)
{
    const struct history_rows *drawn = &feed->rows;
    for (size_t i = 0; i < drawn->count; i++) {
        if (!is_coincidence(drawn, i))
            continue;
        const size_t row = rows->count++;
        for (int end = 0; end < 2; end++) {
            if (rows->crystal[end])
                rows->crystal[end][row] = drawn->element[end][i];
            for (int axis = 0; axis < 3 && rows->point_mm[end][axis]; axis++)
                rows->point_mm[end][axis][row] = drawn->point_mm[end][axis][i];
        }
        if (rows->tof_ps)
            rows->tof_ps[row] = drawn->tof_ps[i];
        rows->time_s[row] = feed->columns.time_s[i];
        rows->delayed[row] = false;
        rows->kind[row] = drawn->scattered[i] ? KIND_SCATTERED : KIND_TRUE;
    }
}

/* Of the scan, which is not over. */
static double fraction_done(const struct scan *scan)
{
    const double fraction =
        scan->settings->duration_s > 0
            ? scan->feed.time_s / scan->settings->duration_s
            : 1 - (double)scan->sorter.prompts_left / (double)scan->settings->events;
    return fmin(fraction, nextafter(1, 0));
}

static bool make_coincidences(void *context, struct event_rows *rows, double *fraction,
                              struct error *error)
{
    struct scan *scan = context;
    struct decay_feed *feed = &scan->feed;
    rows->count = 0;
    for (size_t work = 0; !feed->ended && work < feed->capacity;
         work += feed->rows.count + ROWS_PER_STEP) {
        if (!decay_feed_advance(feed, error))
            return false;
        append_coincidences(feed, rows);
    }
    *fraction = feed->ended ? 1 : fraction_done(scan);
    return true;
}

/* For a scan that lasts until it has its prompts. */
static bool check_prompts_come(const struct scan *scan, bool is_over, struct error *error)
{
    const struct sorter *sorter = &scan->sorter;
    const uint64_t prompts = scan->settings->events - sorter->prompts_left;
    if (is_over)
        return sorter->prompts_left == 0 || fail_decayed(scan->settings, error);
    return sorter->lost / PARALYZED_SINGLES <= prompts ||
           FAIL(error, ERROR_BAD_SETTINGS,
                "the detectors are paralyzed: dead time took %.0f of %.0f singles; lower the "
                "phantom's activity, or check scanner.dead_time",
                (double)sorter->lost, (double)sorter->detected);
}

static bool make_sorted(void *context, struct event_rows *rows, double *fraction,
                        struct error *error)
{
    struct scan *scan = context;
    struct decay_feed *feed = &scan->feed;
    struct sorter *sorter = &scan->sorter;
    bool is_over = false;
    rows->count = 0;
    for (size_t work = 0;; work += feed->rows.count + ROWS_PER_STEP) {
        if (!sorter_pair(sorter, rows, feed->capacity, error))
            return false;
        const bool is_full = rows->count >= feed->capacity;
        is_over = sorter->prompts_left == 0 || (feed->ended && !is_full);
        if (is_over || is_full || work >= feed->capacity)
            break;
        if (!decay_feed_advance(feed, error) ||
            !sorter_add(sorter, &feed->rows, feed->columns.time_s,
                        feed->ended ? INFINITY : feed->time_s, error))
            return false;
    }
    *fraction = is_over ? 1 : fraction_done(scan);
    return scan->settings->duration_s > 0 || check_prompts_come(scan, is_over, error);
}

static bool sort_singles(struct scan *scan, const struct simulation *request,
                         struct experiment *experiment, struct simulation_truth *truth,
                         struct error *error)
{
    const struct simulation_settings *settings = scan->settings;
    const bool is_counted = settings->duration_s == 0;
    const double end_s = is_counted ? INFINITY : settings->duration_s;
    experiment_count_singles(experiment);
    if ((is_counted &&
         !trial_run(experiment, request->phantom, settings->seed, GOAL_COINCIDENCE, NULL, error)) ||
        !sorter_init(&scan->sorter, request->scanner, experiment, end_s,
                     is_counted ? settings->events : UINT64_MAX, error) ||
        !decay_feed_open(&scan->feed, request, experiment, GOAL_SINGLES, error))
        return false;
    decay_feed_start(&scan->feed, settings->activity_scale, end_s);
    const struct row_maker maker = {make_sorted, scan,
                                    scan->feed.capacity + (size_t)2 * SORTER_CROWD};
    if (!relay_rows(&maker, request, truth->counts, error))
        return false;
    truth->duration_s = scan->sorter.end_s;
    truth->singles = scan->sorter.detected;
    truth->singles_lost = scan->sorter.lost;
    return true;
}

/* The trials that the whole scan takes at the phantom's stated activity. */
static bool count_stated_trials(const struct decay_feed *feed, double *trials, struct error *error)
{
    const struct simulation_settings *settings = feed->request->settings;
    const struct snapshot whole = {.end_s = settings->duration_s, .isotope = settings->isotope};
    struct phantom still;
    struct emitter emitter = {0};
    const bool made = phantom_freeze(feed->request->phantom, &whole, &still, error) &&
                      emitter_init(&emitter, &still, error);
    *trials = emitter.gross_bq * isotope_positron_fraction(settings->isotope) *
              isotope_exposure_s(settings->isotope, settings->duration_s) / feed->decays_per_trial;
    emitter_free(&emitter);
    phantom_free(&still);
    return made && (isnormal(*trials) ||
                    FAIL(error, ERROR_BAD_SETTINGS,
                         "the phantom's curves are 0 all through simulation.duration_s = %g",
                         settings->duration_s));
}

static bool run_pilot(struct decay_feed *feed, double scale, double *coincidences,
                      struct error *error)
{
    *coincidences = 0;
    decay_feed_start(feed, scale, feed->request->settings->duration_s);
    while (!feed->ended) {
        if (!decay_feed_advance(feed, error))
            return false;
        for (size_t i = 0; i < feed->rows.count; i++)
            *coincidences += is_coincidence(&feed->rows, i);
    }
    return true;
}

/* Runs the scan with ever more activity, until it is known how much will give the prompts. */
static bool fit_activity(struct decay_feed *feed, double *scale, struct error *error)
{
    const double events = (double)feed->request->settings->events;
    const double wanted = CLAMP(events / 4, 2 * TRIAL_RUN_MIN_ROWS, PILOT_MOST_ROWS);
    double stated_trials = 0;
    if (!count_stated_trials(feed, &stated_trials, error))
        return false;
    double trials = PILOT_FIRST_TRIALS;
    double seen = 0;
    while (run_pilot(feed, trials / stated_trials, &seen, error)) {
        if (seen >= wanted / 2) {
            *scale = events / seen * trials / stated_trials;
            return true;
        }
        if (trials >= TRIAL_RUN_DECAYS && seen < TRIAL_RUN_MIN_ROWS)
            return fail_unseen(feed->request->phantom, (double)feed->decays, (int)seen, error);
        trials = seen < TRIAL_RUN_MIN_ROWS ? TRIAL_RUN_DECAYS : trials * wanted / seen;
    }
    return false;
}

static bool follow_changes(struct scan *scan, const struct simulation *request,
                           struct experiment *experiment, struct simulation_truth *truth,
                           struct error *error)
{
    struct decay_feed *feed = &scan->feed;
    double scale = 1;
    if (!decay_feed_open(feed, request, experiment, GOAL_COINCIDENCE, error) ||
        !fit_activity(feed, &scale, error))
        return false;
    truth->duration_s = scan->settings->duration_s;
    decay_feed_start(feed, scale, truth->duration_s);
    const struct row_maker maker = {make_coincidences, scan, 2 * feed->capacity};
    return relay_rows(&maker, request, truth->counts, error);
}

static bool conclude(const struct decay_feed *feed, struct simulation_truth *truth,
                     struct error *error)
{
    const struct isotope isotope = feed->request->settings->isotope;
    truth->decays = round(decay_feed_decays(feed, truth->duration_s));
    truth->decays_per_bq =
        isotope_exposure_s(isotope, truth->duration_s) * isotope_positron_fraction(isotope);
    truth->activity_bq = truth->decays / truth->decays_per_bq;
    truth->activity_scale = feed->activity_scale;
    truth->transport_s = feed->tracker.seconds;
    return simulation_prompts(truth) > 0 ||
           FAIL(error, ERROR_BAD_SETTINGS,
                "the scanner recorded no prompt from %.0f decays in %g s; check the phantom's "
                "place and activity, and the scanner's windows and dead time",
                truth->decays, truth->duration_s);
}

bool timed_scan_run(const struct simulation *request, struct experiment *experiment,
                    struct simulation_truth *truth, struct error *error)
{
    struct scan scan = {.settings = request->settings};
    const bool made = (request->settings->singles ? sort_singles : follow_changes)(
                          &scan, request, experiment, truth, error) &&
                      conclude(&scan.feed, truth, error);
    sorter_free(&scan.sorter);
    decay_feed_close(&scan.feed);
    return made;
}
