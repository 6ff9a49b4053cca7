#include "io/sensitivity_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static const char DATASET[] = "/sensitivity";
#define REMEDY "; drop the key sensitivity to compute a new one"

static uint64_t kernel_hash(const struct volume *kernel)
{
    return XXH3_64bits_withSeed(kernel->values, grid_voxel_count(&kernel->grid) * sizeof(float),
                                XXH3_64bits(kernel->grid.size, sizeof kernel->grid.size));
}

struct sensitivity_purpose sensitivity_purpose_of(const struct loaded_scanner *scanner,
                                                  const struct grid *grid,
                                                  const struct system_model *model)
{
    char projector[48] = "joseph";
    if (model->projector == LINE_TUBE && model->tube_fwhm_mm > 0)
        snprintf(projector, sizeof projector, "tube of %.9g mm", model->tube_fwhm_mm);
    else if (model->projector == LINE_TUBE)
        snprintf(projector, sizeof projector, "tube of the default width");

    char psf[96] = "no PSF";
    const double *fwhm_mm = model->psf_fwhm_mm;
    if (model->psf_kernel)
        snprintf(psf, sizeof psf, "PSF kernel %016" PRIx64, kernel_hash(model->psf_kernel));
    else if (fwhm_mm[0] + fwhm_mm[1] + fwhm_mm[2] > 0)
        snprintf(psf, sizeof psf, "PSF of %.9g x %.9g x %.9g mm", fwhm_mm[0], fwhm_mm[1],
                 fwhm_mm[2]);

    struct sensitivity_purpose purpose = {.grid = *grid};
    snprintf(purpose.scanner, sizeof purpose.scanner, "geometry %016" PRIx64,
             scanner_geometry_hash(scanner));
    snprintf(purpose.model, sizeof purpose.model, "%s, %s", projector, psf);
    return purpose;
}

void sensitivity_write(struct h5_output *output, const struct sensitivity_purpose *purpose,
                       const float *values)
{
    image_write_dataset(output, DATASET, &purpose->grid, values, "probability");
    h5_set_text(output, DATASET, "scanner", purpose->scanner);
    h5_set_text(output, DATASET, "model", purpose->model);
}

static bool check_made_for(hid_t file, const char *attribute, const char *wanted,
                           struct error *error)
{
    char *stated = h5_get_text(file, DATASET, attribute);
    const bool same = stated && strcmp(stated, wanted) == 0;
    if (!same)
        error_set(error, ERROR_BAD_SETTINGS,
                  "the sensitivity was made for another %s: %.200s, and not %s" REMEDY, attribute,
                  stated ? stated : "an unstated one", wanted);
    free(stated);
    return same;
}

static bool check_volume(const struct volume *volume, const struct grid *wanted,
                         struct error *error)
{
    if (!image_grids_match(&volume->grid, wanted))
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "the sensitivity was made for another grid: %s, and not %s" REMEDY,
                    image_grid_text(&volume->grid).text, image_grid_text(wanted).text);
    for (size_t i = 0; i < grid_voxel_count(wanted); i++)
        if (!(volume->values[i] >= 0 && isfinite(volume->values[i])))
            return FAIL(error, ERROR_BAD_DATA, "the sensitivity holds the value %g" REMEDY,
                        volume->values[i]);
    return true;
}

bool sensitivity_read(const char *path, const struct sensitivity_purpose *purpose,
                      struct image *sensitivity, struct error *error)
{
    *sensitivity = (struct image){0};
    const hid_t file = h5_open(path, error);
    if (file < 0)
        return false;
    const bool read = image_read_dataset(file, DATASET, 0, sensitivity, error) &&
                      check_made_for(file, "scanner", purpose->scanner, error) &&
                      check_made_for(file, "model", purpose->model, error) &&
                      check_volume(&sensitivity->volume, &purpose->grid, error);
    if (!read)
        error_prefix(error, "%s", path);
    h5_close(file);
    return read;
}
