#include "io/hdf5/h5_output.h"

#include "core/base/maths.h"
#include "core/base/version.h"
#include "io/hdf5/deflate_queue.h"
#include "io/hdf5/fletcher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A reader must take a whole chunk for any value in it, and HDF5 sums about 400 MB a second. */
enum { MAX_SUMMED_BYTES = 4 << 20, VOLUME_RANK = 3 };
/* Small enough for a reader's cache, and for all threads to share one large volume. */
enum { DEFLATED_CHUNK_BYTES = 1 << 20 };
enum { SLAB_BYTES = 16 << 20 };

/* The library leaves the errno of a failed system call in place. */
hid_t h5_track(struct h5_output *output, hid_t result)
{
    if (result < 0 && !output->failure)
        output->failure =
            errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == ENOMEM ? errno : EIO;
    return result;
}

/* So that equal data make equal files. */
static hid_t creation_without_times(hid_t class)
{
    const hid_t creation = H5Pcreate(class);
    H5Pset_obj_track_times(creation, false);
    return creation;
}

void h5_output_need_version(struct h5_output *output, enum format_version version)
{
    if (version <= output->version)
        return;
    if (output->version >= FORMAT_FIRST)
        h5_track(output, H5Adelete(output->file, "format_version"));
    output->version = version;
    h5_set_numbers(output, "/", "format_version", H5T_NATIVE_INT, 1, &(int){version});
}

bool h5_output_begin(struct h5_output *output, const char *path, struct error *error)
{
    *output = (struct h5_output){0};
    if (!staged_file_begin(&output->staged, path, error))
        return false;
    const hid_t access = h5_file_access();
    /* From this version of the format on, the file's records carry checksums. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    const hid_t creation = creation_without_times(H5P_FILE_CREATE);
    output->file =
        h5_track(output, H5Fcreate(output->staged.temporary, H5F_ACC_TRUNC, creation, access));
    h5_close(creation);
    h5_close(access);
    h5_output_need_version(output, FORMAT_FIRST);
    h5_set_text(output, "/", "program_version", PROGRAM_AND_VERSION);
    if (h5_output_check(output, error))
        return true;
    h5_output_discard(output);
    return false;
}

bool h5_output_check(const struct h5_output *output, struct error *error)
{
    return !output->failure || FAIL(error, ERROR_CANNOT_WRITE, "cannot write %s: %s",
                                    output->staged.path, strerror(output->failure));
}

static void drop_queue(struct h5_output *output)
{
    deflate_queue_free(output->deflated);
    output->deflated = NULL;
}

bool h5_output_commit(struct h5_output *output, struct error *error)
{
    if (output->deflated && !deflate_queue_flush(output->deflated))
        h5_track(output, -1);
    drop_queue(output);
    /* A close alone would be put off, and hide failures, if an object were still open. */
    h5_track(output, H5Fflush(output->file, H5F_SCOPE_LOCAL));
    h5_track(output, H5Fclose(output->file));
    output->file = H5I_INVALID_HID;
    const bool committed =
        h5_output_check(output, error) && staged_file_commit(&output->staged, error);
    h5_output_discard(output);
    return committed;
}

void h5_output_discard(struct h5_output *output)
{
    drop_queue(output);
    h5_close(output->file);
    output->file = H5I_INVALID_HID;
    staged_file_discard(&output->staged);
}

static void make_parents(struct h5_output *output, const char *object)
{
    char parent[PATH_MAX];
    path_folder(object, parent);
    const size_t length = strlen(parent);
    if (length > 1) {
        parent[length - 1] = '\0';
        h5_make_group(output, parent);
    }
}

void h5_make_group(struct h5_output *output, const char *group)
{
    make_parents(output, group);
    if (h5_exists(output->file, group))
        return;
    const hid_t creation = creation_without_times(H5P_GROUP_CREATE);
    h5_close(h5_track(output, H5Gcreate2(output->file, group, H5P_DEFAULT, creation, H5P_DEFAULT)));
    h5_close(creation);
}

/* A dataset as it is written: a volume at a time, or a smaller array as a whole. */
struct layout {
    hid_t type;
    int rank;
    const hsize_t *shape;
    enum { STORED_PLAIN, STORED_SUMMED, STORED_DEFLATED } storage;
    hsize_t part[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    size_t part_bytes;
};

static struct layout lay_out(hid_t type, int rank, const hsize_t *shape, bool may_be_summed)
{
    struct layout layout = {type, rank, shape, .part_bytes = H5Tget_size(type)};
    for (int axis = 0; axis < rank; axis++) {
        layout.part[axis] = layout.chunk[axis] = axis < rank - VOLUME_RANK ? 1 : shape[axis];
        layout.part_bytes *= layout.part[axis] * (shape[axis] > 0);
    }
    if (may_be_summed && rank > 0 && layout.part_bytes > 0 &&
        layout.part_bytes <= MAX_SUMMED_BYTES && H5Tis_variable_str(type) == 0)
        layout.storage = STORED_SUMMED;
    return layout;
}

/* Its chunks are slabs of about equal thickness. Gzip has a checksum of its own. */
static void lay_out_deflated(struct layout *layout)
{
    hsize_t *planes = &layout->chunk[layout->rank - VOLUME_RANK];
    *planes = divide_up(*planes, MAX(divide_up(layout->part_bytes, DEFLATED_CHUNK_BYTES), 1));
    layout->storage = STORED_DEFLATED;
}

static hid_t create_dataset(struct h5_output *output, const char *name, const struct layout *layout)
{
    make_parents(output, name);
    const hid_t creation = creation_without_times(H5P_DATASET_CREATE);
    if (layout->storage != STORED_PLAIN)
        H5Pset_chunk(creation, layout->rank, layout->chunk);
    if (layout->storage == STORED_SUMMED)
        H5Pset_fletcher32(creation);
    if (layout->storage == STORED_DEFLATED) {
        h5_track(output, H5Pset_shuffle(creation));
        h5_track(output, H5Pset_deflate(creation, DEFLATE_LEVEL));
    }
    const hid_t space = layout->rank > 0 ? H5Screate_simple(layout->rank, layout->shape, NULL)
                                         : H5Screate(H5S_SCALAR);
    const hid_t dataset =
        H5Dcreate2(output->file, name, layout->type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    h5_track(output, dataset);
    h5_close(space);
    h5_close(creation);
    return dataset;
}

/* In slabs, so that the first travel to the disk while the later ones are copied. */
static void write_plain(struct h5_output *output, hid_t dataset, const struct layout *layout,
                        hsize_t frame, const float *values)
{
    const int z = layout->rank - VOLUME_RANK;
    const size_t plane = layout->shape[z + 1] * layout->shape[z + 2];
    const hsize_t planes = divide_up(SLAB_BYTES, plane * sizeof *values);
    const hid_t space = H5Dget_space(dataset);
    hsize_t start[VOLUME_RANK + 1] = {frame};
    hsize_t slab[VOLUME_RANK + 1];
    memcpy(slab, layout->part, sizeof slab);
    for (; !output->failure && start[z] < layout->shape[z]; start[z] += planes) {
        slab[z] = MIN(planes, layout->shape[z] - start[z]);
        const hid_t memory = H5Screate_simple(layout->rank, slab, NULL);
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, slab, NULL);
        h5_track(output, H5Dwrite(dataset, layout->type, memory, space, H5P_DEFAULT,
                                  values + start[z] * plane));
        h5_close(memory);
        staged_file_note_written(&output->staged, slab[z] * plane * sizeof *values);
    }
    h5_close(space);
}

static void write_summed(struct h5_output *output, hid_t dataset, size_t bytes,
                         const hsize_t *start, const void *values)
{
    unsigned char *chunk = malloc(bytes + FLETCHER_BYTES);
    if (chunk)
        fletcher_append(memcpy(chunk, values, bytes), bytes);
    h5_track(output,
             chunk ? H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, start, bytes + FLETCHER_BYTES, chunk)
                   : -1);
    free(chunk);
}

static void write_deflated(struct h5_output *output, hid_t dataset, const struct layout *layout,
                           hsize_t frame, const float *values)
{
    if (!output->deflated)
        output->deflated = deflate_queue_create();
    const int z = layout->rank - VOLUME_RANK;
    const size_t plane = layout->shape[z + 1] * layout->shape[z + 2];
    struct float_chunk chunk = {dataset, {frame}, .whole_count = layout->chunk[z] * plane};
    for (; !output->failure && chunk.start[z] < layout->shape[z];
         chunk.start[z] += layout->chunk[z]) {
        chunk.values = values + chunk.start[z] * plane;
        chunk.count = MIN(chunk.whole_count, (layout->shape[z] - chunk.start[z]) * plane);
        if (!output->deflated || !deflate_queue_add(output->deflated, &chunk))
            h5_track(output, -1);
    }
}

void h5_write_array(struct h5_output *output, const char *dataset, hid_t type, int rank,
                    const hsize_t *shape, const void *values)
{
    const struct layout layout = lay_out(type, rank, shape, values);
    const hid_t id = create_dataset(output, dataset, &layout);
    if (id < 0)
        return;
    if (layout.storage == STORED_SUMMED && rank <= VOLUME_RANK)
        write_summed(output, id, layout.part_bytes, (hsize_t[VOLUME_RANK]){0}, values);
    else if (values)
        h5_track(output, H5Dwrite(id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    h5_track(output, H5Dclose(id));
}

void h5_write_volume(struct h5_output *output, const char *dataset, int rank, const hsize_t *shape,
                     hsize_t frame, const float *values)
{
    struct layout layout = lay_out(H5T_NATIVE_FLOAT, rank, shape, true);
    if (output->compresses_volumes)
        lay_out_deflated(&layout);
    const hid_t id = rank > VOLUME_RANK && h5_exists(output->file, dataset)
                         ? h5_track(output, H5Dopen2(output->file, dataset, H5P_DEFAULT))
                         : create_dataset(output, dataset, &layout);
    if (id < 0)
        return;
    const hsize_t start[VOLUME_RANK + 1] = {rank > VOLUME_RANK ? frame : 0};
    if (layout.storage == STORED_DEFLATED)
        write_deflated(output, id, &layout, start[0], values);
    else if (layout.storage == STORED_SUMMED)
        write_summed(output, id, layout.part_bytes, start, values);
    else
        write_plain(output, id, &layout, start[0], values);
    h5_track(output, H5Dclose(id));
    if (layout.storage != STORED_PLAIN)
        staged_file_note_written(&output->staged, layout.part_bytes);
}

void h5_recall_frame(struct h5_output *output, const char *dataset, hsize_t frame, float *values)
{
    if (output->deflated && !deflate_queue_flush(output->deflated))
        h5_track(output, -1);
    const hid_t id = h5_track(output, H5Dopen2(output->file, dataset, H5P_DEFAULT));
    const hid_t space = H5Dget_space(id);
    hsize_t shape[H5S_MAX_RANK] = {0};
    H5Sget_simple_extent_dims(space, shape, NULL);
    h5_close(space);
    shape[0] = 1;
    if (id < 0 ||
        !h5_read_block(id, H5T_NATIVE_FLOAT, (hsize_t[VOLUME_RANK + 1]){frame}, shape, values))
        h5_track(output, -1);
    h5_close(id);
}

/* Variable-length UTF-8, which h5py reads as str. */
static hid_t text_type(void)
{
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

void h5_write_text(struct h5_output *output, const char *dataset, const char *text)
{
    if (!text && !output->failure)
        output->failure = ENOMEM;
    const hid_t type = text_type();
    h5_write_array(output, dataset, type, 0, NULL, &text);
    h5_close(type);
}

void h5_set_numbers(struct h5_output *output, const char *object, const char *name, hid_t type,
                    int count, const void *values)
{
    const hid_t space =
        count > 1 ? H5Screate_simple(1, &(hsize_t){count}, NULL) : H5Screate(H5S_SCALAR);
    const hid_t id = H5Acreate_by_name(output->file, object, name, type, space, H5P_DEFAULT,
                                       H5P_DEFAULT, H5P_DEFAULT);
    if (h5_track(output, id) >= 0) {
        h5_track(output, H5Awrite(id, type, values));
        h5_track(output, H5Aclose(id));
    }
    h5_close(space);
}

void h5_set_text(struct h5_output *output, const char *object, const char *name, const char *text)
{
    const hid_t type = text_type();
    h5_set_numbers(output, object, name, type, 1, &text);
    h5_close(type);
}
