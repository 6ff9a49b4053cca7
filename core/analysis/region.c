#include "core/analysis/region.h"

#include "core/geometry/resample.h"

/* A pose is found to within this, so a region that just fits may seem to stick out by as much. */
static const double OVERHANG_MM = 0.5;

/* For interpolation along z. */
enum { SLICES_PER_SIDE = 3 };

bool region_check(const struct region *region, const struct grid *grid, const char *name,
                  struct error *error)
{
    for (int axis = 0; axis < 3; axis++) {
        const double half_mm = 0.5 * (axis == 2 ? region->length_mm : region->diameter_mm);
        const double middle_mm = region->center_mm[axis];
        const double image_half_mm = 0.5 * grid_extent_mm(grid, axis);
        const double image_middle_mm = grid_center_mm(grid, axis);
        if (!(fabs(middle_mm - image_middle_mm) + half_mm <= image_half_mm + OVERHANG_MM))
            return FAIL(error, ERROR_BAD_DATA,
                        "%s needs %c from %.1f to %.1f mm, but the image spans %.1f to %.1f mm; "
                        "reconstruct on a grid that holds it",
                        name, "xyz"[axis], middle_mm - half_mm, middle_mm + half_mm,
                        image_middle_mm - image_half_mm, image_middle_mm + image_half_mm);
    }
    return true;
}

struct slice_range region_slices(const struct region *region, const struct grid *grid)
{
    const double reach_mm = MAX(0.5 * (region->length_mm - grid->voxel_mm[2]), 0);
    return (struct slice_range){grid_nearest(grid, 2, region->center_mm[2] - reach_mm),
                                grid_nearest(grid, 2, region->center_mm[2] + reach_mm)};
}

/* Under the unit circle's arc, from 0 to x. */
static double area_under_arc(double x)
{
    return 0.5 * (x * sqrt(1 - x * x) + asin(x));
}

/* Of the unit disc within the rectangle from the origin to (x, y), with the sign of x y. */
static double corner_area(double x, double y)
{
    const double width = MIN(fabs(x), 1);
    const double height = MIN(fabs(y), 1);
    const double flat = sqrt(1 - height * height); /* where the arc drops below the height */
    const double area = width <= flat
                            ? width * height
                            : flat * height + area_under_arc(width) - area_under_arc(flat);
    return copysign(area, x * y);
}

static double pixel_area_inside(const struct region *region, const struct grid *grid, int x, int y)
{
    const double radius_mm = 0.5 * region->diameter_mm;
    const double left = (grid_position_mm(grid, 0, x - 0.5) - region->center_mm[0]) / radius_mm;
    const double low = (grid_position_mm(grid, 1, y - 0.5) - region->center_mm[1]) / radius_mm;
    const double right = left + grid->voxel_mm[0] / radius_mm;
    const double high = low + grid->voxel_mm[1] / radius_mm;
    return radius_mm * radius_mm *
           (corner_area(right, high) - corner_area(left, high) - corner_area(right, low) +
            corner_area(left, low));
}

struct running_sums {
    double weight, squares;
    struct region_statistics statistics;
};

/* West's weighted update, which does not cancel in an image with little noise. */
static void add_sample(struct running_sums *sums, double value, double weight, const int voxel[3])
{
    struct region_statistics *statistics = &sums->statistics;
    const double offset = value - statistics->mean;
    sums->weight += weight;
    statistics->mean += offset * (weight / sums->weight);
    sums->squares += weight * offset * (value - statistics->mean);
    statistics->min = MIN(statistics->min, value);
    if (value > statistics->max) {
        statistics->max = value;
        for (int axis = 0; axis < 3; axis++)
            statistics->hottest_voxel[axis] = voxel[axis];
    }
}

struct region_statistics region_measure(const struct region *region, const struct volume *image)
{
    const struct grid *grid = &image->grid;
    const struct slice_range slices = region_slices(region, grid);
    const double radius_mm = 0.5 * region->diameter_mm;
    const double least_area_mm2 = 1e-9 * radius_mm * radius_mm; /* less is rounding error */
    const int last_x = grid_nearest(grid, 0, region->center_mm[0] + radius_mm);
    const int last_y = grid_nearest(grid, 1, region->center_mm[1] + radius_mm);

    struct running_sums sums = {.statistics = {.min = INFINITY, .max = -INFINITY}};
    for (int y = grid_nearest(grid, 1, region->center_mm[1] - radius_mm); y <= last_y; y++)
        for (int x = grid_nearest(grid, 0, region->center_mm[0] - radius_mm); x <= last_x; x++) {
            const double area_mm2 = pixel_area_inside(region, grid, x, y);
            if (area_mm2 < least_area_mm2)
                continue;
            sums.statistics.area_mm2 += area_mm2;
            for (int z = slices.first; z <= slices.last; z++)
                add_sample(&sums, image->values[grid_index(grid, x, y, z)], area_mm2,
                           (int[]){x, y, z});
        }
    if (sums.weight == 0)
        return (struct region_statistics){.mean = NAN, .deviation = NAN, .min = NAN, .max = NAN};
    sums.statistics.deviation = sqrt(sums.squares / sums.weight);
    return sums.statistics;
}

double region_slice_mean(const struct region *region, const struct volume *image, int slice)
{
    struct region circle = *region;
    circle.center_mm[2] = grid_position_mm(&image->grid, 2, slice);
    circle.length_mm = 0;
    return region_measure(&circle, image).mean;
}

double region_plane_mean(const struct region *region, const struct volume *image)
{
    const int last_slice = image->grid.size[2] - 1;
    const double index = CLAMP(grid_index_at(&image->grid, 2, region->center_mm[2]), 0, last_slice);
    const int first = MAX((int)index + 1 - SLICES_PER_SIDE, 0);
    const int last = MIN((int)index + SLICES_PER_SIDE, last_slice);
    double mean = 0;
    for (int slice = first; slice <= last; slice++) {
        double weight = 1; /* Lagrange's */
        for (int other = first; other <= last; other++)
            weight *= other == slice ? 1 : (index - other) / (slice - other);
        mean += weight * region_slice_mean(region, image, slice);
    }
    return mean;
}

bool region_flatten(const struct region *region, const struct volume *image, struct volume *flat,
                    struct error *error)
{
    const struct grid *grid = &image->grid;
    const struct slice_range slices = region_slices(region, grid);
    flat->grid = *grid;
    flat->grid.size[2] = 1;
    flat->grid.voxel_mm[2] *= slices.last - slices.first + 1;
    flat->grid.origin_mm[2] = grid_position_mm(grid, 2, 0.5 * (slices.first + slices.last));
    return resample_mean(image, flat->grid.voxel_mm, flat, error);
}
