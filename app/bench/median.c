#include "app/bench/median.h"

#include "core/base/clock.h"

bool bench_median_ms(bool (*work)(void *context, struct error *error), void *context, int repeats,
                     double *milliseconds, struct error *error)
{
    double sorted[BENCH_MOST_REPEATS];
    if (!work(context, error))
        return false;
    for (int run = 0; run < repeats; run++) {
        const double start = clock_seconds();
        if (!work(context, error))
            return false;
        const double taken = 1e3 * (clock_seconds() - start);
        int place = run;
        for (; place > 0 && sorted[place - 1] > taken; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = taken;
    }
    *milliseconds = sorted[repeats / 2];
    return true;
}
