#include "io/images/label_file.h"

#include "io/images/image_file.h"

#include <stdlib.h>

static const double LEAST_SHARE_INSIDE = 0.99;

static void warn_of_cut_regions(const char *path, const struct label_file *file,
                                const struct observer *observer)
{
    int count = 0;
    int first = 0;
    for (int i = file->map.count - 1; i >= 0; i--)
        if (file->map.regions[i].voxels < LEAST_SHARE_INSIDE * file->map.regions[i].whole_voxels) {
            count++;
            first = i;
        }
    if (count > 0)
        observer_remark(observer, REMARK_WARNING,
                        "%d of the %d regions in %s reach beyond the grid, such as %s; a mean is "
                        "of the part inside",
                        count, file->map.count, path, file->names[first].text);
}

static bool read_map(const char *path, const struct grid *grid, struct patient_axes axes,
                     const struct observer *observer, struct label_map *map, struct error *error)
{
    struct image image;
    struct index_map placement;
    bool read = image_read_oblique(path, axes, &image, &placement, error);
    if (read &&
        !((image.frame_count == 1 ||
           FAIL(error, ERROR_BAD_DATA, "it has %d volumes, and must have one that holds all labels",
                image.frame_count)) &&
          label_map_create(map, &image.volume, &placement, grid, error))) {
        error_prefix(error, "regions.labels, %s", path);
        read = false;
    }
    if (read)
        image_remark_on_file(path, &image, observer);
    image_free(&image);
    return read;
}

bool label_file_read(const char *path, const char *names_path, const struct grid *grid,
                     struct patient_axes axes, const struct observer *observer,
                     struct label_file *file, struct error *error)
{
    *file = (struct label_file){0};
    if (read_map(path, grid, axes, observer, &file->map, error))
        file->names = region_names_read(names_path, &file->map, observer, error);
    if (file->names)
        warn_of_cut_regions(path, file, observer);
    return file->names;
}

void label_file_free(struct label_file *file)
{
    label_map_free(&file->map);
    free(file->names);
    file->names = NULL;
}
