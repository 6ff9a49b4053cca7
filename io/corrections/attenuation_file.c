#include "io/corrections/attenuation_file.h"

#include "core/phantom/phantom.h"
#include "io/images/image_file.h"

#include <string.h>

/* Water has 0.096 in 1/cm, and no patient or phantom averages half of that in 1/mm. */
static const double MOST_MEAN_PER_MM = 0.05;

/* Resampling, and noise in the air of a CT, leave values a little under 0. */
static const float MOST_UNDERSHOOT_PER_CM = 0.02f;

static void clear_undershoot(const struct volume *map, float most)
{
    for (float *value = map->values; value < map->values + grid_voxel_count(&map->grid); value++)
        *value = *value < 0 && *value >= -most ? 0 : *value;
}

static bool convert_to_per_cm(struct image *map, struct error *error)
{
    const bool per_mm = strcmp(map->units, "1/mm") == 0;
    if (!per_mm && strcmp(map->units, "1/cm") != 0)
        return FAIL(error, ERROR_BAD_DATA,
                    "its units are \"%s\"; an attenuation map's must be \"1/cm\" or \"1/mm\", "
                    "which NIfTI states as \"Units\" in its JSON file",
                    map->units);
    const float scale = per_mm ? 10 : 1;
    clear_undershoot(&map->volume, MOST_UNDERSHOOT_PER_CM / scale);
    double mean = 0;
    if (!image_check_values(&map->volume, PHANTOM_MAX_MU_PER_CM / scale, &mean, error)) {
        error_prefix(error, "it must hold mu at 511 keV, not Hounsfield units or the like");
        return false;
    }
    if (per_mm && mean > MOST_MEAN_PER_MM)
        return FAIL(error, ERROR_BAD_DATA,
                    "its mean of %.3g is like water's 0.096 in 1/cm, but its units are \"1/mm\"; "
                    "give it in 1/cm",
                    mean);
    for (size_t i = 0; per_mm && i < grid_voxel_count(&map->volume.grid); i++)
        map->volume.values[i] *= scale;
    return true;
}

bool attenuation_read(const char *path, struct image *map, struct error *error)
{
    if (!image_read(path, 0, map, error))
        return false;
    const bool read =
        (map->frame_count == 1 ||
         FAIL(error, ERROR_BAD_DATA, "it has %d frames; a map has one", map->frame_count)) &&
        convert_to_per_cm(map, error);
    if (!read)
        error_prefix(error, "%s", path);
    return read;
}
