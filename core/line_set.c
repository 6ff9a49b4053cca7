#include "core/line_set.h"

#include "core/bundles.h"
#include "core/memory.h"
#include "core/symmetry.h"

#include <stdlib.h>

/* Up to here every pair is listed. Past it, enough are sampled to send SAMPLED_PER_VOXEL lines
 * through a central voxel, which leaves about 0.5% of noise. */
static const double MOST_LISTED_PAIRS = 1e9;
static const double SAMPLED_PER_VOXEL = 2e4;
/* As many as a GPU's fast path takes with room to spare. */
static const double TYPICAL_QUANTA = 1 << 19;
enum { PILOT_LINES = 1 << 14 };

static void add_orbit(struct line_set *lines, const struct scanner *scanner, int crystal,
                      float efficiency)
{
    struct orbit orbit = {0};
    int listed = 0;
    int fixed = 0;
    for (unsigned mirrors = 0; mirrors < 8; mirrors++) {
        if (mirrors & ~lines->mirrors)
            continue;
        const int image = mirrors ? symmetry_image(scanner, crystal, mirrors) : crystal;
        if (image < crystal)
            return; /* the lowest number has listed it */
        fixed += image == crystal;
        orbit.crystals[listed++] = image;
    }
    orbit.weight = efficiency / fixed;
    lines->orbits[lines->orbit_count++] = orbit;
}

/* The share of all lines that cross a voxel in the middle of the scanner. */
static double central_share(const struct scanner *scanner, const struct grid *grid)
{
    /* Seen from any crystal, the voxel's face covers four times its area on the far side. */
    double area_mm2 = 0;
    for (int i = 0; i < scanner->crystal_count; i++)
        area_mm2 += scanner->crystals[i].area_mm2;
    const double *side_mm = grid->voxel_mm;
    return 4 * MIN(side_mm[0], side_mm[1]) * side_mm[2] / area_mm2;
}

static bool list_pairs(struct line_set *lines, const struct scanner *scanner,
                       const struct grid *grid, struct error *error)
{
    lines->table = scanner_crystal_table(scanner);
    lines->crystal_count = scanner->crystal_count;
    lines->orbits = memory_allocate(scanner->crystal_count, sizeof *lines->orbits, error);
    if (!lines->orbits)
        return false;

    /* Relative efficiencies keep the products within a float, however small the true ones. */
    float best = 0;
    for (int i = 0; i < scanner->crystal_count; i++)
        best = MAX(best, scanner->crystals[i].efficiency);
    for (int i = 0; i < scanner->crystal_count; i++)
        if (scanner->crystals[i].efficiency > 0)
            add_orbit(lines, scanner, i, scanner->crystals[i].efficiency / best);

    const double pairs = 0.5 * scanner->crystal_count * scanner->crystal_count;
    const double stride = pairs * central_share(scanner, grid) / SAMPLED_PER_VOXEL;
    lines->stride = pairs > MOST_LISTED_PAIRS ? (uint32_t)CLAMP(stride, 1, pairs / 1e7) : 1;
    const uint64_t rows = (uint64_t)lines->orbit_count * lines->images;
    lines->count = divide_up(rows * (lines->orbit_count / 2 + 1), lines->stride);

    const double voxel_mm3 = grid->voxel_mm[0] * grid->voxel_mm[1] * grid->voxel_mm[2];
    lines->probability_per_weight = (double)best * best * lines->stride / (2 * M_PI * voxel_mm3);
    return true;
}

/* Gives a typical line TYPICAL_QUANTA, judged by a sample that is the same on every device. */
static void choose_quanta(struct line_set *lines)
{
    lines->quanta_per_weight = 1;
    double log_sum = 0;
    int recorded = 0;
    for (int i = 0; i < PILOT_LINES && lines->count > 0; i++) {
        const double place = fmod(i * M_SQRT2, 1);
        const struct ray ray = line_set_ray(lines, (uint64_t)(place * (double)lines->count));
        if (ray.value > 0) {
            log_sum += log2f(ray.value);
            recorded++;
        }
    }
    const double typical_log = recorded > 0 ? round(log_sum / recorded) : 0;
    lines->quanta_per_weight = (float)(TYPICAL_QUANTA / exp2(typical_log));
}

bool line_set_create(struct line_set *lines, const struct scanner *scanner, const struct grid *grid,
                     const struct projector *projector, struct error *error)
{
    *lines = (struct line_set){.projector = *projector, .mirrors = symmetry_mirrors(scanner, grid)};
    lines->projector.tof_sigma_mm = 0;
    lines->images = 1 << __builtin_popcount(lines->mirrors);
    if (!(scanner->crystals ? list_pairs(lines, scanner, grid, error)
                            : bundles_create(lines, scanner, grid, error)))
        return false;
    lines->probability_per_weight *= scanner->efficiency * scanner->efficiency;
    choose_quanta(lines);
    return true;
}

void line_set_free(struct line_set *lines)
{
    free(lines->orbits);
    free(lines->bundles);
    *lines = (struct line_set){0};
}
