#include "core/simulation/tracker.h"

#include "core/base/clock.h"
#include "core/device/device.h"

/* Replaces the first so many of the host's arrays with the device's. */
static bool share_arrays(struct tracker *tracker, int count, struct error *error)
{
    struct experiment_array arrays[EXPERIMENT_ARRAYS];
    experiment_list_arrays(&tracker->experiment, arrays);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        void *values;
        memcpy(&values, arrays[i].pointer, sizeof values);
        if (!values)
            continue;
        values = ok ? device_share(tracker->device, values, arrays[i].bytes, error) : NULL;
        ok = values;
        memcpy(arrays[i].pointer, &values, sizeof values);
    }
    return ok;
}

static void unshare_arrays(struct tracker *tracker, int count)
{
    struct experiment_array arrays[EXPERIMENT_ARRAYS];
    experiment_list_arrays(&tracker->experiment, arrays);
    for (int i = 0; i < count; i++) {
        void *values;
        memcpy(&values, arrays[i].pointer, sizeof values);
        device_unshare(tracker->device, values);
    }
}

bool tracker_open(struct tracker *tracker, struct device *device,
                  const struct experiment *experiment, struct error *error)
{
    *tracker = (struct tracker){.device = device, .experiment = *experiment};
    return share_arrays(tracker, EXPERIMENT_ARRAYS, error);
}

bool tracker_renew_phantom(struct tracker *tracker, const struct experiment *experiment,
                           struct error *error)
{
    unshare_arrays(tracker, PHANTOM_ARRAYS);
    tracker->experiment.emitter = experiment->emitter;
    tracker->experiment.matter = experiment->matter;
    return share_arrays(tracker, PHANTOM_ARRAYS, error);
}

void tracker_close(struct tracker *tracker)
{
    if (tracker->device)
        unshare_arrays(tracker, EXPERIMENT_ARRAYS);
    *tracker = (struct tracker){0};
}

size_t tracker_batch_rows(const struct tracker *tracker, double trials_per_row)
{
    const bool is_host = tracker->device->is_host;
    const double most_trials = is_host ? 0x1p23 : 0x1p31;
    const double most_rows = is_host ? 0x1p16 : 0x1p21;
    return (size_t)CLAMP(most_trials / trials_per_row, 1, most_rows);
}

bool tracker_draw(struct tracker *tracker, const struct history_rows *rows, struct error *error)
{
    const double start = clock_seconds();
    const bool drawn =
        tracker->device->ops->follow_photons(tracker->device, &tracker->experiment, rows, error);
    tracker->seconds += clock_seconds() - start;
    return drawn;
}

bool fail_unseen(const struct phantom *phantom, double decays, int events, struct error *error)
{
    if (decays < TRIAL_RUN_MIN_ROWS)
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "the phantom has no activity left: later shapes replace the active ones; list "
                    "the outer shapes first");
    const struct bounds active = phantom_bounds(phantom, PHANTOM_ACTIVITY);
    return FAIL(
        error, ERROR_BAD_SETTINGS,
        "the scanner cannot see the phantom: it recorded %d of %.0f trial decays. The activity "
        "lies within x = %g to %g, y = %g to %g, z = %g to %g mm; check its place, the "
        "units and the scanner's windows, or move it with simulation.shift_mm",
        events, decays, active.low_mm[0], active.high_mm[0], active.low_mm[1], active.high_mm[1],
        active.low_mm[2], active.high_mm[2]);
}

bool trial_run(const struct experiment *experiment, const struct phantom *phantom, uint64_t seed,
               enum goal goal, double *trials_per_row, struct error *error)
{
    const int wanted = trials_per_row ? TRIAL_RUN_ROWS : TRIAL_RUN_MIN_ROWS;
    struct history history = history_begin(stream_named(seed, RANDOM_TRIAL_RUN, goal), goal);
    struct detection second;
    int rows = 0;
    while (rows < wanted && history.trials < TRIAL_RUN_DECAYS)
        rows += history_advance(&history, experiment, &second);
    if (rows < TRIAL_RUN_MIN_ROWS)
        return fail_unseen(phantom, history.decays, rows, error);
    if (trials_per_row)
        *trials_per_row = (double)history.trials / rows;
    return true;
}
