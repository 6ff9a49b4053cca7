#include "core/events/time_kernels.h"

#include "core/events/intervals.h"
#include "core/simd/vector.h"

static int64_t bits_of(double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static struct time_steps take_steps(const double *stamps_s, size_t count, double start_s,
                                    double *restrict times_s)
{
    int64_t doubles = 0;
    for (size_t i = 0; i < count; i++) {
        times_s[i] = rounded_time_s(stamps_s[i] - start_s);
        doubles += (float)stamps_s[i] != stamps_s[i];
    }
    size_t rises = 0;
    size_t pauses = 0;
    /* Positive doubles are in the order of their bits, whose minimum a compiler finds in vectors.
     */
    int64_t least_bits = bits_of(INFINITY);
    for (size_t i = 1; i < count; i++) {
        const double step_s = times_s[i] - times_s[i - 1];
        const int64_t rise_bits = bits_of(step_s > 0 ? step_s : INFINITY);
        rises += step_s > 0;
        pauses += step_s == 0;
        least_bits = MIN(least_bits, rise_bits);
    }
    double least_s;
    memcpy(&least_s, &least_bits, sizeof least_s);
    const bool is_ordered =
        rises + pauses + 1 == count && isfinite(times_s[0]) && isfinite(times_s[count - 1]);
    return (struct time_steps){is_ordered, pauses > 0, doubles > 0, least_s};
}

const struct time_kernels SIMD_VERSION(time_kernels) = {take_steps};
