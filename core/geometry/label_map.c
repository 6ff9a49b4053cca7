#include "core/geometry/label_map.h"

#include "core/base/memory.h"

#include <stdlib.h>

/* Of a label's voxel. Positions that were stored as float32 leave such slivers. */
static const double LEAST_OVERLAP = 1e-3;

/* An oblique label's voxel is split into points, so many to the side of a voxel of the grid. */
static const double POINTS_PER_SIDE = 2.5;
enum { MOST_POINTS_ALONG = 16 };

struct region_share {
    size_t voxel;
    int region;
    float share;
};

/* Where the label is, or where it belongs. */
static int place_of(const struct label_map *map, int label)
{
    int low = 0;
    for (int high = map->count; low < high;) {
        const int middle = (low + high) / 2;
        if (map->regions[middle].label < label)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int label_map_find(const struct label_map *map, int label)
{
    const int place = place_of(map, label);
    return place < map->count && map->regions[place].label == label ? place : -1;
}

static bool list_regions(struct label_map *map, const struct volume *labels, double voxels_each,
                         struct error *error)
{
    for (size_t j = 0; j < grid_voxel_count(&labels->grid); j++) {
        const float value = labels->values[j];
        if (value == 0)
            continue;
        if (!(value > 0 && value < MAX_LABEL && value == rintf(value)))
            return FAIL(error, ERROR_BAD_DATA,
                        "it holds %.9g, but labels are whole numbers from 0 to %d; if it was "
                        "resampled, do that by the nearest neighbor",
                        value, MAX_LABEL - 1);
        const int place = place_of(map, (int)value);
        struct labeled_region *region = &map->regions[place];
        if (place == map->count || region->label != (int)value) {
            if (map->count == MAX_REGIONS)
                return FAIL(error, ERROR_BAD_DATA, "it has over %d different labels", MAX_REGIONS);
            memmove(region + 1, region, (map->count++ - place) * sizeof *region);
            *region = (struct labeled_region){.label = (int)value};
        }
        region->whole_voxels += voxels_each;
    }
    return map->count > 0 || FAIL(error, ERROR_BAD_DATA, "it is 0 everywhere, so it has no region");
}

/* Along one axis, a voxel of the grid in units of the labels' voxels, the first from 0 to 1. */
struct span {
    double low, high;
    int first, end;
};

/* `row` gives the labels' index along their own axis that matches the grid's, of `size` voxels. */
static struct span span_of(const double row[4], int size, const struct grid *grid, int axis,
                           int index)
{
    double point_mm[3] = {grid_center_mm(grid, 0), grid_center_mm(grid, 1),
                          grid_center_mm(grid, 2)};
    point_mm[axis] = grid_position_mm(grid, axis, index);
    const double width = grid->voxel_mm[axis] * fabs(row[axis]);
    const double low = dot3(row, point_mm) + row[3] + 0.5 - 0.5 * width;
    const double sliver = LEAST_OVERLAP * fmin(width, 1);
    return (struct span){low, low + width, (int)CLAMP(floor(low + sliver), 0, size),
                         (int)CLAMP(ceil(low + width - sliver), 0, size)};
}

static double share_in(const struct span *span, int index)
{
    return (MIN(span->high, index + 1) - MAX(span->low, index)) / (span->high - span->low);
}

static bool append_share(struct label_map *map, size_t voxel, int label, double share,
                         struct error *error)
{
    if (map->share_count == map->share_room) {
        map->share_room = 2 * map->share_room + 1024;
        struct region_share *shares = reallocarray(map->shares, map->share_room, sizeof *shares);
        if (!shares)
            return FAIL(error, ERROR_NO_MEMORY, "out of memory");
        map->shares = shares;
    }
    map->shares[map->share_count++] =
        (struct region_share){voxel, place_of(map, label), (float)share};
    return true;
}

/* False if that share is of another region. */
static bool add_to_share(struct label_map *map, size_t index, int label, double share)
{
    const bool fits = map->regions[map->shares[index].region].label == label;
    map->shares[index].share += fits ? (float)share : 0;
    return fits;
}

/* For voxels that come in their order. */
static bool add_share(struct label_map *map, size_t voxel, int label, double share,
                      struct error *error)
{
    for (size_t i = map->share_count; i > 0 && map->shares[i - 1].voxel == voxel; i--)
        if (add_to_share(map, i - 1, label, share))
            return true;
    return append_share(map, voxel, label, share, error);
}

static bool share_out_voxel(struct label_map *map, const struct volume *labels, size_t voxel,
                            const struct span spans[3], struct error *error)
{
    for (int z = spans[2].first; z < spans[2].end; z++)
        for (int y = spans[1].first; y < spans[1].end; y++)
            for (int x = spans[0].first; x < spans[0].end; x++) {
                const int label = (int)labels->values[grid_index(&labels->grid, x, y, z)];
                if (label > 0 && !add_share(map, voxel, label,
                                            share_in(&spans[0], x) * share_in(&spans[1], y) *
                                                share_in(&spans[2], z),
                                            error))
                    return false;
            }
    return true;
}

/* `axes` has the labels' axis for each of the grid's. */
static bool share_out_boxes(struct label_map *map, const struct volume *labels,
                            const struct index_map *placement, const int axes[3],
                            const struct grid *grid, struct error *error)
{
    const int *size = labels->grid.size;
    struct span spans[3];
    for (int z = 0; z < grid->size[2]; z++) {
        spans[axes[2]] = span_of(placement->rows[axes[2]], size[axes[2]], grid, 2, z);
        for (int y = 0; y < grid->size[1]; y++) {
            spans[axes[1]] = span_of(placement->rows[axes[1]], size[axes[1]], grid, 1, y);
            for (int x = 0; x < grid->size[0]; x++) {
                spans[axes[0]] = span_of(placement->rows[axes[0]], size[axes[0]], grid, 0, x);
                if (!share_out_voxel(map, labels, grid_index(grid, x, y, z), spans, error))
                    return false;
            }
        }
    }
    return true;
}

struct point_dealer {
    struct label_map *map;
    const struct grid *grid;
    struct position_map positions;
    int counts[3];  /* of points, along the axes of a label's voxel */
    double share;   /* of a voxel of the grid, that a point stands for */
    size_t *latest; /* for each voxel of the grid: 1 + the index of its latest share, or 0 */
};

static bool deal_point(const struct point_dealer *dealer, const double index[3], int label,
                       struct error *error)
{
    int at[3];
    for (int axis = 0; axis < 3; axis++) {
        const double *row = dealer->positions.rows[axis];
        const double nearest = round(grid_index_at(dealer->grid, axis, dot3(row, index) + row[3]));
        if (!(nearest >= 0 && nearest < dealer->grid->size[axis]))
            return true;
        at[axis] = (int)nearest;
    }
    const size_t voxel = grid_index(dealer->grid, at[0], at[1], at[2]);
    size_t *latest = &dealer->latest[voxel];
    if (*latest > 0 && add_to_share(dealer->map, *latest - 1, label, dealer->share))
        return true;
    *latest = dealer->map->share_count + 1;
    return append_share(dealer->map, voxel, label, dealer->share, error);
}

static bool deal_voxel(const struct point_dealer *dealer, const struct volume *labels, size_t voxel,
                       struct error *error)
{
    const int *counts = dealer->counts;
    const int *size = labels->grid.size;
    const size_t center[3] = {voxel % size[0], voxel / size[0] % size[1],
                              voxel / size[0] / size[1]};
    for (int point = 0; point < counts[0] * counts[1] * counts[2]; point++) {
        const int at[3] = {point % counts[0], point / counts[0] % counts[1],
                           point / counts[0] / counts[1]};
        double index[3];
        for (int own = 0; own < 3; own++)
            index[own] = (double)center[own] + (at[own] + 0.5) / counts[own] - 0.5;
        if (!deal_point(dealer, index, (int)labels->values[voxel], error))
            return false;
    }
    return true;
}

static bool share_out_points(struct label_map *map, const struct volume *labels,
                             const struct index_map *placement, const struct grid *grid,
                             struct error *error)
{
    struct point_dealer dealer = {
        .map = map,
        .grid = grid,
        .positions = index_map_invert(placement),
        .share = index_map_voxel_mm3(placement) / grid_voxel_mm3(grid),
        .latest = memory_allocate(grid_voxel_count(grid), sizeof *dealer.latest, error)};
    for (int own = 0; own < 3; own++) {
        double step[3];
        for (int axis = 0; axis < 3; axis++)
            step[axis] = dealer.positions.rows[axis][own] / grid->voxel_mm[axis];
        dealer.counts[own] =
            (int)CLAMP(ceil(POINTS_PER_SIDE * sqrt(dot3(step, step))), 1, MOST_POINTS_ALONG);
        dealer.share /= dealer.counts[own];
    }
    bool done = dealer.latest;
    for (size_t j = 0; done && j < grid_voxel_count(&labels->grid); j++)
        done = labels->values[j] == 0 || deal_voxel(&dealer, labels, j, error);
    free(dealer.latest);
    return done;
}

bool label_map_create(struct label_map *map, const struct volume *labels,
                      const struct index_map *placement, const struct grid *grid,
                      struct error *error)
{
    *map = (struct label_map){.regions = memory_allocate(MAX_REGIONS, sizeof *map->regions, error)};
    int axes[3];
    if (!map->regions ||
        !list_regions(map, labels, index_map_voxel_mm3(placement) / grid_voxel_mm3(grid), error) ||
        !(index_map_match_axes(placement, axes)
              ? share_out_boxes(map, labels, placement, axes, grid, error)
              : share_out_points(map, labels, placement, grid, error)))
        return false;
    for (size_t i = 0; i < map->share_count; i++)
        map->regions[map->shares[i].region].voxels += map->shares[i].share;
    return map->share_count > 0 ||
           FAIL(error, ERROR_BAD_DATA, "none of its regions lies in the image's grid");
}

void label_map_free(struct label_map *map)
{
    free(map->regions);
    free(map->shares);
    *map = (struct label_map){0};
}

void label_map_average(const struct label_map *map, const float *image, double *means)
{
    for (int region = 0; region < map->count; region++)
        means[region] = map->regions[region].voxels > 0 ? 0 : NAN;
    for (size_t i = 0; i < map->share_count; i++) {
        const struct region_share *part = &map->shares[i];
        means[part->region] += (double)part->share * image[part->voxel];
    }
    for (int region = 0; region < map->count; region++)
        if (map->regions[region].voxels > 0)
            means[region] /= map->regions[region].voxels;
}

void label_map_share_under(const struct label_map *map, const float *image, double level,
                           double *shares)
{
    memset(shares, 0, map->count * sizeof *shares);
    for (size_t i = 0; i < map->share_count; i++) {
        const struct region_share *part = &map->shares[i];
        if (image[part->voxel] < level)
            shares[part->region] += part->share / map->regions[part->region].voxels;
    }
}
