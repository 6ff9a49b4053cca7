#include "io/image_file.h"

#include "core/memory.h"

#include <stdio.h>
#include <stdlib.h>

static bool read_shape(hid_t space, struct image *image, struct error *error)
{
    const int rank = H5Sget_simple_extent_ndims(space);
    if (rank != 3 && rank != 4)
        return FAIL(error, ERROR_BAD_DATA,
                    "it has %d dimensions; an image is [z][y][x] or [frame][z][y][x]", rank);
    hsize_t shape[4] = {1};
    H5Sget_simple_extent_dims(space, shape + 4 - rank, NULL);
    for (int axis = 0; axis < 3; axis++) {
        const unsigned long long side = shape[3 - axis];
        if (side < 1 || side > GRID_MAX_SIDE)
            return FAIL(error, ERROR_BAD_DATA, "it has %llu voxels along %c; 1 to %d are possible",
                        side, "xyz"[axis], GRID_MAX_SIDE);
        image->volume.grid.size[axis] = (int)side;
    }
    image->frame_count = (int)MIN(shape[0], INT_MAX);
    return true;
}

static bool read_placement(hid_t dataset, struct grid *grid, struct error *error)
{
    double voxel_mm[3] = {0};
    if (h5_get_numbers(dataset, ".", "voxel_mm", 3, voxel_mm) == 1)
        voxel_mm[1] = voxel_mm[2] = voxel_mm[0];
    *grid = grid_centered(grid->size, voxel_mm, (double[3]){0});
    const bool has_origin = H5Aexists(dataset, "origin_mm") <= 0 ||
                            h5_get_numbers(dataset, ".", "origin_mm", 3, grid->origin_mm) == 3;
    for (int axis = 0; axis < 3; axis++) {
        if (!(voxel_mm[axis] >= 1e-6 && voxel_mm[axis] <= 1e6))
            return FAIL(error, ERROR_BAD_DATA,
                        "it needs the attribute voxel_mm: three positive numbers, for x, y and z");
        if (!has_origin || !(fabs(grid->origin_mm[axis]) <= 1e10))
            return FAIL(error, ERROR_BAD_DATA,
                        "its attribute origin_mm must be the x, y and z of the first voxel");
    }
    return true;
}

static bool read_frame(hid_t dataset, hid_t space, int frame, struct image *image,
                       struct error *error)
{
    if (frame < 0 || frame >= image->frame_count)
        return FAIL(error, ERROR_BAD_DATA, "it has no frame %d: there are %d, counted from 0",
                    frame, image->frame_count);
    struct volume *volume = &image->volume;
    volume->values = memory_allocate(grid_voxel_count(&volume->grid), sizeof(float), error);
    if (!volume->values)
        return false;

    const int *size = volume->grid.size;
    const hsize_t start[4] = {frame};
    const hsize_t shape[4] = {1, size[2], size[1], size[0]};
    if (H5Sget_simple_extent_ndims(space) == 4)
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, shape, NULL);
    const hid_t memory = H5Screate_simple(3, shape + 1, NULL);
    const herr_t status =
        H5Dread(dataset, H5T_NATIVE_FLOAT, memory, space, H5P_DEFAULT, volume->values);
    h5_close(memory);
    return status >= 0 || FAIL(error, ERROR_BAD_DATA, "it is damaged, or does not hold numbers");
}

bool image_read_dataset(hid_t file, const char *dataset, int frame, struct image *image,
                        struct error *error)
{
    *image = (struct image){0};
    const hid_t id = H5Dopen2(file, dataset, H5P_DEFAULT);
    if (id < 0)
        return FAIL(error, ERROR_BAD_DATA, "there is no dataset %s%s", dataset,
                    h5_exists(file, "/events") ? "; this is an events file" : "");

    char *units = h5_get_text(id, ".", "units");
    snprintf(image->units, sizeof image->units, "%s", units ? units : "");
    free(units);

    const hid_t space = H5Dget_space(id);
    const bool read = read_shape(space, image, error) &&
                      read_placement(id, &image->volume.grid, error) &&
                      h5_check_filters(id, error) && read_frame(id, space, frame, image, error);
    if (!read)
        error_prefix(error, "%s", dataset);
    h5_close(space);
    h5_close(id);
    return read;
}

bool image_read(const char *path, int frame, struct image *image, struct error *error)
{
    *image = (struct image){0};
    const hid_t file = h5_open(path, error);
    if (file < 0)
        return false;
    const bool read = image_read_dataset(file, "/image", frame, image, error);
    if (!read)
        error_prefix(error, "%s", path);
    h5_close(file);
    return read;
}

void image_free(struct image *image)
{
    free(image->volume.values);
    image->volume.values = NULL;
}

void image_write_dataset(struct h5_output *output, const char *dataset, const struct grid *grid,
                         const float *values, const char *units)
{
    const hsize_t shape[3] = {grid->size[2], grid->size[1], grid->size[0]};
    h5_write_array(output, dataset, H5T_NATIVE_FLOAT, 3, shape, values);
    h5_set_numbers(output, dataset, "voxel_mm", H5T_NATIVE_DOUBLE, 3, grid->voxel_mm);
    h5_set_numbers(output, dataset, "origin_mm", H5T_NATIVE_DOUBLE, 3, grid->origin_mm);
    h5_set_text(output, dataset, "units", units);
    h5_set_text(output, dataset, "axis_order", "[z][y][x]; voxel_mm and origin_mm are x, y, z");
}

bool image_grids_match(const struct grid *a, const struct grid *b)
{
    for (int axis = 0; axis < 3; axis++) {
        const double slack_mm = 1e-3 * a->voxel_mm[axis];
        if (a->size[axis] != b->size[axis] ||
            fabs(a->origin_mm[axis] - b->origin_mm[axis]) > slack_mm ||
            fabs(a->voxel_mm[axis] - b->voxel_mm[axis]) * a->size[axis] > slack_mm)
            return false;
    }
    return true;
}

struct grid_text image_grid_text(const struct grid *grid)
{
    double center_mm[3];
    for (int axis = 0; axis < 3; axis++) /* without rounding dust, and without a negative zero */
        center_mm[axis] = round(grid_center_mm(grid, axis) * 1e4) / 1e4 + 0.0;
    struct grid_text words;
    snprintf(words.text, sizeof words.text,
             "%d x %d x %d voxels of %g x %g x %g mm centered at (%g, %g, %g)", grid->size[0],
             grid->size[1], grid->size[2], grid->voxel_mm[0], grid->voxel_mm[1], grid->voxel_mm[2],
             center_mm[0], center_mm[1], center_mm[2]);
    return words;
}
