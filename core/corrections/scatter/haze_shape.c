#include "core/corrections/scatter/haze_shape.h"

#include "core/base/memory.h"
#include "core/corrections/scatter/strengths.h"

#include <stdlib.h>

/* The zone that is fitted reaches so far into the well seen slices. */
static const double DEPTH_MM = 120;
static const double MOST_DEPTH_SHARE = 0.6;
static const double LEAST_HAZE = 0.1; /* in a column of the zone, over the most in any */
static const float LEAST_FILL = 0.5f;
static const double DAMPING = 0.005; /* of the curvature */

/* The radii of the balls, in voxels. The first few are spots. */
static const double RADII[] = {1.2, 1.8, 2.5, 3.2, 4, 5, 6.2, 7.7, 9.5};
enum { SPOT_RADII = 3, MOST_SPOTS = 4 };
static const double EDGE_VOXELS = 1.5; /* the image's own blur */

/* Gains are in the squared residuals, over their variance. Among all balls, noise gives one about
 * 20. */
static const double NOTABLE_GAIN = 40;
static const double NOTABLE_SHARE = 0.05; /* of the hazes' gain, which their own errors may leave */
static const double LEAST_LEAD = 10;      /* of the hazes, over a ball in their place */

/* Its values are activities in tissue. */
struct zone_voxel {
    float weight; /* goes as the inverse of the variance */
    float value, hazes[END_SOURCES];
    float fitted; /* the hazes' part of the value */
};

struct zone {
    int size[3]; /* z counts inward from the end */
    double voxel_mm[3];
    struct zone_voxel *voxels; /* [y][x][z] */
    double variance;           /* of the residuals, at unit weight */
};

static struct zone_voxel *column_at(const struct zone *zone, int column)
{
    return zone->voxels + (size_t)column * zone->size[2];
}

static int count_columns(const struct zone *zone)
{
    return zone->size[0] * zone->size[1];
}

static size_t count_voxels(const struct zone *zone)
{
    return (size_t)count_columns(zone) * zone->size[2];
}

static struct zone_voxel voxel_of(const struct sample_image *image, const float *hazes,
                                  const double *strengths, size_t index)
{
    const float fill = image->fill.values[index];
    struct zone_voxel voxel = {.weight =
                                   fill > LEAST_FILL ? fill * image->sensitivity.values[index] : 0,
                               .value = image->decays.values[index] / fill};
    for (int i = 0; i < END_SOURCES; i++) {
        voxel.hazes[i] = hazes[i * grid_voxel_count(&image->fill.grid) + index] / fill;
        voxel.value += (float)strengths[i] * voxel.hazes[i];
    }
    return voxel;
}

static double column_haze(const struct zone *zone, int column)
{
    double sum = 0;
    for (const struct zone_voxel *voxel = column_at(zone, column);
         voxel < column_at(zone, column + 1); voxel++)
        for (int i = 0; voxel->weight > 0 && i < END_SOURCES; i++)
            sum += voxel->hazes[i];
    return sum;
}

static void drop_clear_columns(const struct zone *zone)
{
    double most = 0;
    for (int column = 0; column < count_columns(zone); column++)
        most = fmax(most, column_haze(zone, column));
    for (int column = 0; column < count_columns(zone); column++)
        if (column_haze(zone, column) < LEAST_HAZE * most)
            memset(column_at(zone, column), 0, zone->size[2] * sizeof *zone->voxels);
}

static bool zone_create(struct zone *zone, const struct sample_image *image, const float *hazes,
                        int end, const double *strengths, struct error *error)
{
    const struct grid *grid = &image->decays.grid;
    const double *seen_mm = image->view.well_seen_mm;
    const int inward = end == 0 ? 1 : -1;
    const double depth_mm = fmin(DEPTH_MM, MOST_DEPTH_SHARE * (seen_mm[1] - seen_mm[0]));
    const int first = grid_nearest(grid, 2, seen_mm[end] + inward * grid->voxel_mm[2] / 2);
    const int last = grid_nearest(grid, 2, seen_mm[end] + inward * depth_mm);
    *zone = (struct zone){.size = {grid->size[0], grid->size[1], abs(last - first) + 1}};
    memcpy(zone->voxel_mm, grid->voxel_mm, sizeof zone->voxel_mm);
    zone->voxels = memory_allocate(count_voxels(zone), sizeof *zone->voxels, error);
    if (!zone->voxels)
        return false;
    for (int column = 0; column < count_columns(zone); column++)
        for (int z = 0; z < zone->size[2]; z++)
            column_at(zone, column)[z] = voxel_of(
                image, hazes, strengths, grid_index(grid, 0, 0, first + inward * z) + column);
    drop_clear_columns(zone);
    return true;
}

/* A column's own level is free, so only what differs from its mean counts. */
static void center_column(struct zone_voxel *voxels, int count)
{
    struct zone_voxel sum = {0};
    for (int z = 0; z < count; z++) {
        sum.weight += voxels[z].weight;
        sum.value += voxels[z].weight * voxels[z].value;
        for (int i = 0; i < END_SOURCES; i++)
            sum.hazes[i] += voxels[z].weight * voxels[z].hazes[i];
    }
    for (int z = 0; sum.weight > 0 && z < count; z++) {
        voxels[z].value -= sum.value / sum.weight;
        for (int i = 0; i < END_SOURCES; i++)
            voxels[z].hazes[i] -= sum.hazes[i] / sum.weight;
    }
}

static struct strength_model least_squares_of(const struct zone *zone)
{
    struct strength_model model = {0};
    for (const struct zone_voxel *voxel = zone->voxels; voxel < zone->voxels + count_voxels(zone);
         voxel++)
        for (int i = 0; voxel->weight > 0 && i < END_SOURCES; i++) {
            const double weighted = (double)voxel->weight * voxel->hazes[i];
            model.slopes[i] += weighted * voxel->value;
            for (int j = 0; j < END_SOURCES; j++)
                model.curvature[i][j] += weighted * voxel->hazes[j] * (i == j ? 1 + DAMPING : 1);
        }
    return model;
}

/* Returns the gain. */
static double fit_hazes(struct zone *zone, double strengths[END_SOURCES])
{
    for (int column = 0; column < count_columns(zone); column++)
        center_column(column_at(zone, column), zone->size[2]);
    const struct strength_model model = least_squares_of(zone);
    memset(strengths, 0, END_SOURCES * sizeof *strengths);
    const double gain = strengths_step(&model, (double[END_SOURCES]){0}, strengths);
    double squares = 0;
    size_t count = 0;
    for (struct zone_voxel *voxel = zone->voxels; voxel < zone->voxels + count_voxels(zone);
         voxel++) {
        voxel->fitted = 0;
        for (int i = 0; i < END_SOURCES; i++)
            voxel->fitted += (float)strengths[i] * voxel->hazes[i];
        squares += voxel->weight * pow(voxel->value - voxel->fitted, 2);
        count += voxel->weight > 0;
    }
    zone->variance = squares / (double)MAX(count, 1);
    return squares > 0 ? gain / zone->variance : 0;
}

struct ball {
    int center[3];
    int radius; /* of RADII */
    double gain;
};

/* How much of a voxel's activity the ball sets, with `margin` voxels more of radius. */
static double ball_share(const struct zone *zone, const struct ball *ball, const int at[3],
                         double margin)
{
    double distance2 = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double gap = (at[axis] - ball->center[axis]) * zone->voxel_mm[axis];
        distance2 += gap * gap;
    }
    const double radius = RADII[ball->radius] + margin;
    return CLAMP(0.5 + (radius - sqrt(distance2) / zone->voxel_mm[0]) / EDGE_VOXELS, 0, 1);
}

/* A ball's weighted products with the zone's values, with their fitted part, and with itself. */
struct ball_products {
    double value, fitted, own;
};

static void add_column(struct ball_products *products, const struct zone *zone,
                       const struct ball *ball, int x, int y)
{
    const struct zone_voxel *voxels = column_at(zone, y * zone->size[0] + x);
    double weights = 0;
    double inside = 0;
    for (int z = 0; z < zone->size[2]; z++) {
        if (voxels[z].weight == 0)
            continue;
        const double share = ball_share(zone, ball, (int[3]){x, y, z}, 0);
        const double weighted = share * voxels[z].weight;
        products->value += weighted * voxels[z].value;
        products->fitted += weighted * voxels[z].fitted;
        products->own += weighted * share;
        weights += voxels[z].weight;
        inside += weighted;
    }
    /* The column's level takes this part. A little is left, or rounding would rule where the ball
     * fills whole columns. */
    if (weights > 0)
        products->own -= 0.999 * inside * inside / weights;
}

static struct ball_products products_of(const struct zone *zone, const struct ball *ball)
{
    int low[2];
    int high[2];
    for (int axis = 0; axis < 2; axis++) {
        const int reach = (int)((RADII[ball->radius] + EDGE_VOXELS / 2) * zone->voxel_mm[0] /
                                zone->voxel_mm[axis]);
        low[axis] = MAX(ball->center[axis] - reach, 0);
        high[axis] = MIN(ball->center[axis] + reach, zone->size[axis] - 1);
    }
    struct ball_products products = {0};
    for (int y = low[1]; y <= high[1]; y++)
        for (int x = low[0]; x <= high[0]; x++)
            add_column(&products, zone, ball, x, y);
    return products;
}

struct rivals {
    struct ball beside;  /* gains most when it is added to the fitted hazes */
    struct ball instead; /* gains most alone */
};

static void keep_better(struct ball *best, struct ball ball, double product, double square)
{
    ball.gain = square > 0 ? product * product / square : 0;
    if (ball.gain > best->gain)
        *best = ball;
}

/* Of all balls of one radius whose centers lie in or behind the zone's columns. */
static struct rivals rivals_of_radius(const struct zone *zone, int radius, double fitted_square)
{
    const int behind = (int)(0.7 * RADII[radius] * zone->voxel_mm[0] / zone->voxel_mm[2]);
    const int step = 1 + (int)(RADII[radius] / 6);
    struct rivals rivals = {0};
    for (int y = 0; y < zone->size[1]; y += step)
        for (int x = 0; x < zone->size[0]; x += step) {
            if (column_at(zone, y * zone->size[0] + x)->weight == 0)
                continue;
            for (int z = -behind; z < zone->size[2]; z++) {
                const struct ball ball = {{x, y, z}, radius, 0};
                const struct ball_products with = products_of(zone, &ball);
                keep_better(&rivals.instead, ball, fmax(with.value, 0), with.own * zone->variance);
                keep_better(&rivals.beside, ball, with.value - with.fitted,
                            (with.own - with.fitted * with.fitted / fitted_square) *
                                zone->variance);
            }
        }
    return rivals;
}

static struct rivals find_rivals(const struct zone *zone)
{
    double fitted_square = 0;
    for (size_t i = 0; i < count_voxels(zone); i++)
        fitted_square += zone->voxels[i].weight * pow(zone->voxels[i].fitted, 2);
    struct rivals each[COUNT_OF(RADII)];
#pragma omp parallel for schedule(dynamic)
    for (int radius = 0; radius < (int)COUNT_OF(RADII); radius++)
        each[radius] = rivals_of_radius(zone, radius, fitted_square);
    struct rivals best = each[0];
    for (size_t i = 1; i < COUNT_OF(RADII); i++) {
        if (each[i].beside.gain > best.beside.gain)
            best.beside = each[i].beside;
        if (each[i].instead.gain > best.instead.gain)
            best.instead = each[i].instead;
    }
    return best;
}

static void leave_out(const struct zone *zone, const struct ball *spot)
{
    for (int column = 0; column < count_columns(zone); column++)
        for (int z = 0; z < zone->size[2]; z++)
            if (ball_share(zone, spot, (int[3]){column % zone->size[0], column / zone->size[0], z},
                           0.5) > 0)
                column_at(zone, column)[z].weight = 0;
}

static bool hazes_explain(struct zone *zone, double strengths[END_SOURCES])
{
    for (int spots = 0; spots <= MOST_SPOTS; spots++) {
        const double gain = fit_hazes(zone, strengths);
        if (gain < NOTABLE_GAIN)
            return false;
        const struct rivals rivals = find_rivals(zone);
        if (rivals.beside.gain < fmax(NOTABLE_GAIN, NOTABLE_SHARE * gain))
            return gain > rivals.instead.gain + LEAST_LEAD;
        if (rivals.beside.radius >= SPOT_RADII)
            return false;
        leave_out(zone, &rivals.beside);
    }
    return false;
}

bool haze_shape_fit(const struct sample_image *image, const float *hazes, int end,
                    double strengths[END_SOURCES], bool *explained, struct error *error)
{
    struct zone zone;
    if (!zone_create(&zone, image, hazes, end, strengths, error))
        return false;
    *explained = hazes_explain(&zone, strengths);
    free(zone.voxels);
    return true;
}
