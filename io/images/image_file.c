#include "io/images/image_file.h"

#include "io/images/nifti_input.h"
#include "io/images/sidecar.h"
#include "io/support/file_kind.h"

static bool is_nifti(const char *path)
{
    return sidecar_path(path, (char[PATH_MAX]){0});
}

static bool is_known(enum file_kind kind)
{
    return kind != FILE_KIND_UNREADABLE && kind != FILE_KIND_EMPTY && kind != FILE_KIND_BINARY &&
           kind != FILE_KIND_TEXT && kind != FILE_KIND_FOLDER;
}

bool image_file_recognize(const char *path)
{
    return is_nifti(path) || is_known(file_kind_of(path));
}

/* What is wrong with a gzip file, the NIfTI reader can say better. */
static bool check_nifti_kind(const char *path, struct error *error)
{
    const enum file_kind kind = file_kind_of(path);
    return path_check_input(path, error) &&
           (!is_known(kind) || kind == FILE_KIND_NIFTI || kind == FILE_KIND_GZIP ||
            file_kind_refuse(path, kind, "a NIfTI file", error));
}

bool image_file_open(const char *path, struct image_file *file, struct error *error)
{
    *file = (struct image_file){.path = path};
    if (is_nifti(path) ? !check_nifti_kind(path, error) : (file->hdf5 = h5_open(path, error)) < 0)
        return false;
    const bool opened = is_nifti(path)
                            ? (file->nifti = nifti_input_open(path, error)) != NULL
                            : image_dataset_open(file->hdf5, "/image", &file->dataset, error);
    if (!opened)
        error_prefix(error, "%s", path);
    return opened;
}

bool image_file_choose_deviation(struct image_file *file, struct error *error)
{
    if (file->nifti || !h5_exists(file->hdf5, "/replicates/deviation"))
        return FAIL(error, ERROR_BAD_DATA,
                    "%s holds no deviations; reconstruct it with replicates.count", file->path);
    image_dataset_close(&file->dataset);
    file->gives_deviation = true;
    return image_dataset_open(file->hdf5, "/replicates/deviation", &file->dataset, error);
}

bool image_file_read(struct image_file *file, int frame, struct image *image, struct error *error)
{
    *image = (struct image){0};
    const bool read = file->nifti ? nifti_input_read(file->nifti, frame, image, error)
                                  : image_dataset_read(&file->dataset, frame, image, error);
    if (!read)
        error_prefix(error, "%s", file->path);
    return read;
}

bool image_file_read_records(const struct image_file *file, int frame_count,
                             struct frame_records *records, struct error *error)
{
    const bool read = file->nifti ? sidecar_read_records(file->path, frame_count, records, error)
                                  : frame_records_read(file->hdf5, frame_count, records, error);
    if (!read)
        error_prefix(error, "%s", file->path);
    return read;
}

void image_file_close(struct image_file *file)
{
    nifti_input_close(file->nifti);
    image_dataset_close(&file->dataset);
    h5_close(file->hdf5);
    *file = (struct image_file){0};
}

bool image_read(const char *path, int frame, struct image *image, struct error *error)
{
    *image = (struct image){0};
    struct image_file file;
    const bool read =
        image_file_open(path, &file, error) && image_file_read(&file, frame, image, error);
    image_file_close(&file);
    return read;
}

bool image_read_in_axes(const char *path, int frame, struct patient_axes axes, struct image *image,
                        struct error *error)
{
    return image_read(path, frame, image, error) && image_turn(image, axes, error);
}

bool image_read_oblique(const char *path, struct patient_axes axes, struct image *image,
                        struct index_map *map, struct error *error)
{
    if (!is_nifti(path)) {
        if (!image_read_in_axes(path, 0, axes, image, error))
            return false;
        *map = index_map_of_grid(&image->volume.grid);
        return true;
    }
    *image = (struct image){0};
    if (!check_nifti_kind(path, error))
        return false;
    struct index_map from_lps;
    struct nifti_input *input = nifti_input_open_oblique(path, &from_lps, error);
    const bool read = input && nifti_input_read(input, 0, image, error);
    nifti_input_close(input);
    if (!read) {
        error_prefix(error, "%s", path);
        return false;
    }
    *map = from_lps;
    for (int axis = 0; axis < 3; axis++) {
        const struct lps_axis lps = patient_axes_to_lps(axes, axis);
        for (int row = 0; row < 3; row++)
            map->rows[row][axis] = lps.sign * from_lps.rows[row][lps.axis];
    }
    return true;
}
