#include "core/simulation/schedule.h"

static void draw_next(struct arrivals *arrivals)
{
    if (arrivals->left == 0) {
        arrivals->next = INFINITY;
        return;
    }
    /* The least of n uniform numbers leaves above it a share whose logarithm is exponential. */
    arrivals->log_rest -= random_exponential(&arrivals->random) / (double)arrivals->left;
    const double uniform = -expm1(arrivals->log_rest);

    /* Invert the distribution whose density is in proportion to 1 - fading x progress. */
    const double area = uniform * (1 - 0.5 * arrivals->fading);
    arrivals->next = 2 * area / (1 + sqrt(1 - 2 * arrivals->fading * area));
}

struct schedule schedule_begin(uint64_t seed, uint64_t coincidences, uint64_t randoms,
                               double fading)
{
    struct schedule schedule = {{
        {.kind = KIND_TRUE, .left = coincidences},
        {.kind = KIND_RANDOM, .left = randoms, .fading = fading},
        {.kind = KIND_DELAYED, .left = randoms, .fading = fading},
    }};
    for (size_t i = 0; i < COUNT_OF(schedule.streams); i++) {
        schedule.streams[i].random = random_stream(seed, RANDOM_TIME, i);
        draw_next(&schedule.streams[i]);
    }
    return schedule;
}

static size_t earliest(const struct schedule *schedule)
{
    size_t first = 0;
    for (size_t i = 1; i < COUNT_OF(schedule->streams); i++)
        if (schedule->streams[i].next < schedule->streams[first].next)
            first = i;
    return first;
}

double schedule_peek(const struct schedule *schedule)
{
    return fmin(schedule->streams[earliest(schedule)].next, 1);
}

enum event_kind schedule_take(struct schedule *schedule, double *progress)
{
    struct arrivals *arrivals = &schedule->streams[earliest(schedule)];
    *progress = arrivals->next;
    arrivals->left--;
    draw_next(arrivals);
    return arrivals->kind;
}
