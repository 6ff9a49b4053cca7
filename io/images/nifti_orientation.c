#include "io/images/nifti_orientation.h"

#include <string.h>

static const double ras_sign[3] = {-1, -1, 1};

/* From a stored voxel's (i, j, k, 1) to LPS in mm. */
static nifti_dmat44 lps_affine(const nifti_image *header)
{
    const double unit_mm = header->xyz_units == NIFTI_UNITS_METER    ? 1e3
                           : header->xyz_units == NIFTI_UNITS_MICRON ? 1e-3
                                                                     : 1;
    nifti_dmat44 affine = header->sform_code > 0 ? header->sto_xyz : header->qto_xyz;
    for (int axis = 0; axis < 3; axis++)
        for (int column = 0; column < 4; column++)
            affine.m[axis][column] *= ras_sign[axis] * unit_mm;
    return affine;
}

static bool refuse_placement(struct error *error)
{
    return FAIL(error, ERROR_BAD_DATA,
                "its sform or qform gives no usable voxel size and position");
}

/* Finds the axis of LPS along which each stored axis runs. */
static bool match_axes(const nifti_dmat44 *affine, int axes[3], struct error *error)
{
    for (int stored = 0; stored < 3; stored++) {
        const double step_mm[3] = {fabs(affine->m[0][stored]), fabs(affine->m[1][stored]),
                                   fabs(affine->m[2][stored])};
        int axis = step_mm[1] > step_mm[0] ? 1 : 0;
        axis = step_mm[2] > step_mm[axis] ? 2 : axis;
        const double aside_mm = hypot(step_mm[(axis + 1) % 3], step_mm[(axis + 2) % 3]);
        if (!(step_mm[axis] >= 1e-6 && step_mm[axis] + aside_mm <= 1e6 &&
              fabs(affine->m[axis][3]) <= 1e10))
            return refuse_placement(error);
        if (aside_mm > MAX_TILT_RAD * step_mm[axis])
            return FAIL(error, ERROR_BAD_DATA,
                        "it is oblique: its axis %c is %.3g degrees off the scanner's %c; resample "
                        "it onto the scanner's axes, as nibabel.processing.resample_to_output does",
                        "ijk"[stored], atan2(aside_mm, step_mm[axis]) * 180 / M_PI, "xyz"[axis]);
        axes[stored] = axis;
    }
    return (axes[0] != axes[1] && axes[0] != axes[2] && axes[1] != axes[2]) ||
           FAIL(error, ERROR_BAD_DATA, "its sform makes two of its axes parallel");
}

static uint64_t extent(const nifti_image *header, int dimension)
{
    return dimension < header->ndim ? header->dim[dimension + 1] : 1;
}

static void place_grid(const nifti_dmat44 *affine, const int axes[3], struct grid *grid)
{
    double voxel_mm[3];
    double center_mm[3] = {affine->m[0][3], affine->m[1][3], affine->m[2][3]};
    for (int stored = 0; stored < 3; stored++) {
        voxel_mm[axes[stored]] = fabs(affine->m[axes[stored]][stored]);
        for (int axis = 0; axis < 3; axis++)
            center_mm[axis] += affine->m[axis][stored] * 0.5 * (grid->size[axes[stored]] - 1);
    }
    *grid = grid_centered(grid->size, voxel_mm, center_mm);
}

static struct voxel_order find_order(const nifti_dmat44 *affine, const int axes[3],
                                     const struct grid *grid)
{
    const ptrdiff_t strides[3] = {1, grid->size[0], (ptrdiff_t)grid->size[0] * grid->size[1]};
    struct voxel_order order = {0};
    for (int stored = 0; stored < 3; stored++) {
        const int axis = axes[stored];
        const bool reversed = affine->m[axis][stored] < 0;
        order.steps[stored] = reversed ? -strides[axis] : strides[axis];
        order.first += reversed ? (grid->size[axis] - 1) * strides[axis] : 0;
    }
    return order;
}

static bool check_header(const nifti_image *header, struct error *error)
{
    if (header->sform_code <= 0 && header->qform_code <= 0)
        return FAIL(error, ERROR_BAD_DATA,
                    "it states no orientation, so left cannot be told from right: its sform_code "
                    "and qform_code are 0; save it with an affine");
    if (extent(header, 4) > 1 || extent(header, 5) > 1 || extent(header, 6) > 1)
        return FAIL(error, ERROR_BAD_DATA, "it has %d dimensions; an image has x, y, z and time",
                    (int)header->ndim);
    return true;
}

bool orientation_read(const nifti_image *header, struct image *image, struct voxel_order *order,
                      struct error *error)
{
    const nifti_dmat44 affine = lps_affine(header);
    int axes[3];
    if (!check_header(header, error) || !match_axes(&affine, axes, error))
        return false;

    uint64_t counts[4] = {[3] = extent(header, 3)};
    for (int stored = 0; stored < 3; stored++)
        counts[axes[stored]] = extent(header, stored);
    if (!image_set_shape(image, counts, error))
        return false;
    image->has_frame_axis = header->ndim > 3;
    image->axes = IMAGE_LPS;
    place_grid(&affine, axes, &image->volume.grid);
    *order = find_order(&affine, axes, &image->volume.grid);
    return true;
}

bool orientation_read_oblique(const nifti_image *header, struct image *image,
                              struct voxel_order *order, struct index_map *map, struct error *error)
{
    const uint64_t counts[4] = {extent(header, 0), extent(header, 1), extent(header, 2),
                                extent(header, 3)};
    if (!check_header(header, error) || !image_set_shape(image, counts, error))
        return false;
    const nifti_dmat44 inverse = nifti_dmat44_inverse(lps_affine(header));
    memcpy(map->rows, inverse.m, sizeof map->rows);
    for (int stored = 0; stored < 3; stored++) {
        const double *row = map->rows[stored];
        const double side_mm = 1 / sqrt(dot3(row, row));
        if (!(side_mm >= 1e-6 && side_mm <= 1e6 && isfinite(row[3])))
            return refuse_placement(error);
    }
    const int *size = image->volume.grid.size;
    *order = (struct voxel_order){.steps = {1, size[0], (ptrdiff_t)size[0] * size[1]}};
    return true;
}

void orientation_write(const struct grid *grid, nifti_1_header *header)
{
    float *const rows[3] = {header->srow_x, header->srow_y, header->srow_z};
    float *const offsets[3] = {&header->qoffset_x, &header->qoffset_y, &header->qoffset_z};
    for (int axis = 0; axis < 3; axis++) {
        header->pixdim[axis + 1] = (float)grid->voxel_mm[axis];
        rows[axis][axis] = (float)(ras_sign[axis] * grid->voxel_mm[axis]);
        rows[axis][3] = *offsets[axis] = (float)(ras_sign[axis] * grid->origin_mm[axis]);
    }
    header->quatern_d = 1; /* half a turn about z */
    header->pixdim[0] = 1; /* and no mirror */
    header->qform_code = header->sform_code = NIFTI_XFORM_SCANNER_ANAT;
    header->xyzt_units = SPACE_TIME_TO_XYZT(NIFTI_UNITS_MM, NIFTI_UNITS_SEC);
}
