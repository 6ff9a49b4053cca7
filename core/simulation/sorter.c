#include "core/simulation/sorter.h"

#include "core/base/memory.h"

#include <stdlib.h>

/* No blur of a time is larger. */
static const double TIME_SIGMAS = 6;
/* More than a difference of times is rounded by. */
static const double SLACK_PS = 1;
/* As many rows or singles as a core's cache holds with ease. */
enum { RUN_LENGTH = 2048 };

bool sorter_init(struct sorter *sorter, const struct scanner *scanner,
                 const struct experiment *experiment, double end_s, uint64_t prompts,
                 struct error *error)
{
    *sorter = (struct sorter){
        .scanner = scanner,
        .experiment = experiment,
        /* By then, neither a photon's twin nor the dead time that they caused is left. */
        .delay_ps = 1e5 + 2 * scanner->window_ps + 4e3 * scanner->dead_time.ns,
        .dead_until_s = memory_allocate(scanner->blocks.count, sizeof(double), error),
        .end_s = end_s,
        .prompts_left = prompts,
    };
    return sorter->dead_until_s;
}

void sorter_free(struct sorter *sorter)
{
    free(sorter->dead_until_s);
    free(sorter->singles);
    *sorter = (struct sorter){0};
}

static double ps_between(const struct single *from, const struct single *to)
{
    return (to->decay_s - from->decay_s) * 1e12 + ((double)to->arrival_ps - from->arrival_ps);
}

static double time_of_s(const struct single *single)
{
    return single->decay_s + 1e-12 * single->arrival_ps;
}

static bool fail_crowded(struct error *error)
{
    return FAIL(error, ERROR_BAD_SETTINGS,
                "over %d photons reach the detectors at once; lower the phantom's activity, or "
                "check scanner.window_ps",
                SORTER_CROWD);
}

/* Forgets the singles that are done with. */
static bool make_room(struct sorter *sorter, size_t more, struct error *error)
{
    const size_t live = sorter->live_end - sorter->oldest;
    const size_t waiting = sorter->count - sorter->next;
    struct single *old = sorter->singles;
    if (live + waiting + more >= sorter->capacity) {
        const size_t capacity = 2 * (live + waiting) + more + SORTER_CROWD;
        struct single *grown = memory_allocate(capacity, sizeof *grown, error);
        if (!grown)
            return false;
        sorter->singles = grown;
        sorter->capacity = capacity;
    }
    if (old) {
        memmove(sorter->singles, old + sorter->oldest, live * sizeof *old);
        memmove(sorter->singles + live, old + sorter->next, waiting * sizeof *old);
    }
    if (old != sorter->singles)
        free(old);
    sorter->oldest = 0;
    sorter->live_end = sorter->next = live;
    sorter->count = live + waiting;
    return true;
}

/* Writes each end, and keeps it if it was detected. A branch would often be mispredicted. */
static void append_singles(struct sorter *sorter, const struct history_rows *decays,
                           const double *times_s, size_t first_row, size_t end_row)
{
    struct single *single = sorter->singles + sorter->count;
    for (size_t row = first_row; row < end_row; row++)
        for (int end = 0; end < 2; end++) {
            single->decay_s = times_s[row];
            single->arrival_ps = decays->arrival_ps[row] - (float)end * decays->tof_ps[row];
            single->decay = (uint32_t)(decays->first_number + row);
            single->reading.element = (int)decays->element[end][row];
            single->scattered = decays->scattered[row];
            for (int axis = 0; axis < 3 && decays->point_mm[end][axis]; axis++)
                single->reading.point_mm[axis] = decays->point_mm[end][axis][row];
            single += single->reading.element != NO_ELEMENT;
        }
    sorter->count = single - sorter->singles;
}

/* Only the time of flight puts singles out of order, so few have to make way. */
static bool order_singles(struct sorter *sorter, size_t first)
{
    struct single *singles = sorter->singles;
    for (size_t i = first; i < sorter->count; i++)
        for (size_t place = i;
             place > sorter->next && ps_between(&singles[place - 1], &singles[place]) < 0;
             place--) {
            if (i - place + 1 == SORTER_CROWD)
                return false;
            const struct single later = singles[place - 1];
            singles[place - 1] = singles[place];
            singles[place] = later;
        }
    return true;
}

/* Those whose windows reach back before `waiting` are not taken to be alone. */
static void mark_run(const struct sorter *sorter, struct single *waiting, size_t first, size_t end)
{
    const double reach_ps = 0.5 * sorter->scanner->window_ps + SLACK_PS;
    const double farthest_ps = sorter->delay_ps + reach_ps;
    size_t oldest = first;
    while (oldest > 0 && ps_between(&waiting[oldest - 1], &waiting[first]) <= farthest_ps)
        oldest--;
    for (size_t i = first; i < end; i++) {
        struct single *single = &waiting[i];
        while (ps_between(&waiting[oldest], single) > farthest_ps)
            oldest++;
        single->is_alone = oldest > 0 && ps_between(single - 1, single) > reach_ps &&
                           ps_between(&waiting[oldest], single) < sorter->delay_ps - SLACK_PS;
    }
}

/* Most singles pair with none. Finding those on all threads spares the one that pairs the rest. */
static void mark_those_alone(struct sorter *sorter)
{
    const size_t count = sorter->count - sorter->next;
#pragma omp parallel for if (count > RUN_LENGTH)
    for (size_t first = 0; first < count; first += RUN_LENGTH)
        mark_run(sorter, sorter->singles + sorter->next, first, MIN(first + RUN_LENGTH, count));
}

bool sorter_add(struct sorter *sorter, const struct history_rows *decays, const double *times_s,
                double horizon_s, struct error *error)
{
    if (!make_room(sorter, 2 * decays->count, error))
        return false;
    for (size_t row = 0; row < decays->count; row += RUN_LENGTH) {
        const size_t first = sorter->count;
        append_singles(sorter, decays, times_s, row, MIN(row + RUN_LENGTH, decays->count));
        if (!order_singles(sorter, first))
            return fail_crowded(error);
    }
    mark_those_alone(sorter);
    sorter->horizon_s = horizon_s;
    return true;
}

static bool passes_dead_time(struct sorter *sorter, const struct single *single)
{
    const struct dead_time *dead_time = &sorter->scanner->dead_time;
    if (dead_time->ns == 0)
        return true;
    double *until_s =
        &sorter->dead_until_s[block_of(&sorter->scanner->blocks, single->reading.element)];
    const double time_s = time_of_s(single);
    const bool is_live = time_s >= *until_s;
    if (is_live || dead_time->model == DEAD_TIME_PARALYZABLE)
        *until_s = time_s + 1e-9 * dead_time->ns;
    return is_live;
}

static void append_pair(struct sorter *sorter, const struct single *earlier,
                        const struct single *later, bool delayed, struct event_rows *rows)
{
    if (sorter->prompts_left == 0 ||
        !detector_records_pair(&sorter->experiment->detector, earlier->reading.element,
                               later->reading.element))
        return;
    const size_t row = rows->count++;
    const bool turned = pick_below(2, sorter->pairs++);
    for (int end = 0; end < 2; end++) {
        const struct reading *reading = end == turned ? &earlier->reading : &later->reading;
        if (rows->crystal[end])
            rows->crystal[end][row] = (uint32_t)reading->element;
        for (int axis = 0; axis < 3 && rows->point_mm[end][axis]; axis++)
            rows->point_mm[end][axis][row] = reading->point_mm[axis];
    }
    const double lag_ps = ps_between(earlier, later) - (delayed ? sorter->delay_ps : 0);
    if (rows->tof_ps)
        rows->tof_ps[row] = (float)(turned ? lag_ps : -lag_ps);
    rows->time_s[row] = sorter->latest_s = fmax(sorter->latest_s, time_of_s(later));
    rows->delayed[row] = delayed;
    if (delayed || earlier->decay != later->decay)
        rows->kind[row] = delayed ? KIND_DELAYED : KIND_RANDOM;
    else
        rows->kind[row] = later->scattered ? KIND_SCATTERED : KIND_TRUE;
    if (!delayed && --sorter->prompts_left == 0)
        sorter->end_s = nextafter(sorter->latest_s, INFINITY);
}

/* With the live singles before it. Either of two may come first, so each takes half the window. */
static bool pair_single(struct sorter *sorter, const struct single *single, struct event_rows *rows)
{
    const struct single *singles = sorter->singles;
    const double reach_ps = 0.5 * sorter->scanner->window_ps;
    const size_t end = sorter->live_end;
    while (sorter->oldest < end &&
           ps_between(&singles[sorter->oldest], single) > sorter->delay_ps + reach_ps)
        sorter->oldest++;
    for (size_t i = sorter->oldest; i < end && ps_between(&singles[i], single) >= sorter->delay_ps;
         i++) {
        if (i - sorter->oldest == SORTER_CROWD)
            return false;
        append_pair(sorter, &singles[i], single, true, rows);
    }
    for (size_t i = end; i > sorter->oldest && ps_between(&singles[i - 1], single) <= reach_ps;
         i--) {
        if (end - i == SORTER_CROWD)
            return false;
        append_pair(sorter, &singles[i - 1], single, false, rows);
    }
    return true;
}

bool sorter_pair(struct sorter *sorter, struct event_rows *rows, size_t enough, struct error *error)
{
    /* A decay that is yet to come may seem to arrive this early. */
    const double settled_s =
        sorter->horizon_s - 1e-12 * TIME_SIGMAS * sorter->experiment->time_sigma_ps;
    while (sorter->next < sorter->count && rows->count < enough && sorter->prompts_left > 0) {
        const struct single single = sorter->singles[sorter->next];
        if (time_of_s(&single) >= settled_s || time_of_s(&single) >= sorter->end_s)
            break;
        sorter->next++;
        sorter->detected++;
        if (!passes_dead_time(sorter, &single))
            sorter->lost++;
        else if (single.is_alone || pair_single(sorter, &single, rows))
            sorter->singles[sorter->live_end++] = single;
        else
            return fail_crowded(error);
    }
    return true;
}
