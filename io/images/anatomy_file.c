#include "io/images/anatomy_file.h"

#include "core/base/memory.h"
#include "io/images/image_file.h"

#include <stdlib.h>

static const double NOTABLE_SHARE = 0.01;

static bool put_on_grid(const char *path, struct patient_axes axes, const struct volume *anatomy,
                        const struct observer *observer, struct error *error)
{
    struct image image;
    struct index_map map;
    const bool read = image_read_oblique(path, axes, &image, &map, error) &&
                      (image.frame_count == 1 ||
                       FAIL(error, ERROR_BAD_DATA, "%s has %d frames, and an anatomy is one volume",
                            path, image.frame_count));
    if (read) {
        image_remark_on_file(path, &image, observer);
        oblique_resample(&image.volume, &map, anatomy);
    }
    image_free(&image);
    return read;
}

static bool review(const char *path, const struct volume *anatomy, const struct observer *observer,
                   struct error *error)
{
    const size_t voxels = grid_voxel_count(&anatomy->grid);
    size_t missing = 0;
    float lowest = INFINITY;
    float highest = -INFINITY;
    for (size_t j = 0; j < voxels; j++) {
        const float value = anatomy->values[j];
        missing += isnan(value) != 0;
        lowest = value < lowest ? value : lowest;
        highest = value > highest ? value : highest;
    }
    if (missing == voxels)
        return FAIL(
            error, ERROR_BAD_DATA,
            "the anatomy %s has no value within the grid of %s; register it to the PET image", path,
            image_grid_text(&anatomy->grid).text);
    const double missing_share = (double)missing / (double)voxels;
    if (lowest == highest)
        observer_remark(observer, REMARK_WARNING,
                        "the anatomy %s is %g wherever it meets the grid, so the prior finds no "
                        "tissues in it; check that it is registered to the PET image",
                        path, lowest);
    else if (missing_share > NOTABLE_SHARE)
        observer_remark(observer, REMARK_NOTE,
                        "the anatomy %s leaves out %.0f%% of the grid, which gets the plain prior",
                        path, 100 * missing_share);
    return true;
}

uint32_t *anatomy_file_read(const char *path, const struct grid *grid, struct patient_axes axes,
                            struct prior_form form, const struct observer *observer,
                            struct error *error)
{
    const size_t voxels = grid_voxel_count(grid);
    const struct volume anatomy = {*grid, memory_allocate(voxels, sizeof(float), error)};
    uint32_t *partners = NULL;
    if (anatomy.values && put_on_grid(path, axes, &anatomy, observer, error) &&
        review(path, &anatomy, observer, error))
        partners = memory_allocate(voxels, sizeof *partners, error);
    if (partners)
        bowsher_choose(&anatomy, form, partners);
    free(anatomy.values);
    return partners;
}
