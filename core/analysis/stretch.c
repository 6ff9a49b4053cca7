#include "core/analysis/stretch.h"

/* The highest level such that the slices that reach it hold half of the activity. Neither many
 * empty slices nor a few hot ones move it. */
static double usual_level(const double *means, struct slice_range slices)
{
    double level = 0;
    for (int candidate = slices.first; candidate <= slices.last; candidate++) {
        double surplus = 0;
        for (int slice = slices.first; slice <= slices.last; slice++)
            surplus += means[slice] >= means[candidate] ? means[slice] : -means[slice];
        if (surplus >= 0)
            level = MAX(level, means[candidate]);
    }
    return level;
}

/* Walks from `slice` until the mean falls below `least`; false if the image ends first. */
static bool find_end(const struct region *region, const struct volume *image, double least,
                     int slice, int step, double *end_mm)
{
    const struct grid *grid = &image->grid;
    double before = region_slice_mean(region, image, slice);
    for (; slice + step >= 0 && slice + step < grid->size[2]; slice += step) {
        const double mean = region_slice_mean(region, image, slice + step);
        if (mean < least && least <= before) {
            *end_mm = grid_position_mm(grid, 2, slice + step * (before - least) / (before - mean));
            return true;
        }
        before = mean;
    }
    *end_mm = grid_position_mm(grid, 2, slice + 0.5 * step);
    return false;
}

/* `means` are known for the slices of `warm`. */
static struct stretch stretch_above(const struct region *region, const struct volume *image,
                                    const double *means, struct slice_range warm, double least)
{
    while (warm.first < warm.last && means[warm.first] < least)
        warm.first++;
    while (warm.first < warm.last && means[warm.last] < least)
        warm.last--;

    struct stretch stretch;
    stretch.low_is_seen = find_end(region, image, least, warm.first, -1, &stretch.low_mm);
    stretch.high_is_seen = find_end(region, image, least, warm.last, 1, &stretch.high_mm);
    return stretch;
}

struct stretches stretch_find(const struct region *region, const struct volume *image)
{
    const struct slice_range slices = region_slices(region, &image->grid);
    double means[GRID_MAX_SIDE] = {0};
    for (int slice = slices.first; slice <= slices.last; slice++)
        means[slice] = region_slice_mean(region, image, slice);
    const double level = usual_level(means, slices);
    return (struct stretches){
        .warm = stretch_above(region, image, means, slices, STRETCH_END_SHARE * level),
        .faint = stretch_above(region, image, means, slices, STRETCH_FAINT_SHARE * level),
    };
}

bool stretch_check_filled(const struct region *region, const struct volume *image, double expected,
                          const char *name, struct error *error)
{
    const struct slice_range slices = region_slices(region, &image->grid);
    for (int slice = slices.first; slice <= slices.last; slice++)
        if (region_slice_mean(region, image, slice) < STRETCH_FAINT_SHARE * expected)
            return FAIL(
                error, ERROR_BAD_DATA,
                "the slice at z = %.1f mm is empty, but the analysis needs it for %s; check "
                "the pose, or scan with that part nearer the center",
                grid_position_mm(&image->grid, 2, slice), name);
    return true;
}
