#include "io/images/nifti_output.h"

#include "core/base/memory.h"
#include "core/base/version.h"
#include "io/images/nifti_input.h"
#include "io/images/nifti_orientation.h"
#include "io/images/sidecar.h"
#include "io/images/sidecar_output.h"

#include <errno.h>
#include <zlib.h>

struct job {
    struct image_file *source;
    struct image image; /* the frame being written */
    struct frame_records records;
    struct frame_range frames;
    bool has_time_axis;
    struct staged_file voxels, sidecar;
};

/* The header can state only frames that are evenly spaced; 0 says that they are not. */
static double time_step_s(const double *start_s, int frame_count)
{
    const double step_s = frame_count > 1 ? start_s[1] - start_s[0] : 0;
    for (int frame = 2; frame < frame_count; frame++)
        if (fabs(start_s[frame] - start_s[frame - 1] - step_s) > 1e-6 * step_s)
            return 0;
    return step_s;
}

static nifti_1_header make_header(const struct job *job)
{
    const struct grid *grid = &job->image.volume.grid;
    nifti_1_header header = {
        .sizeof_hdr = sizeof header,
        .dim = {job->has_time_axis ? 4 : 3, (short)grid->size[0], (short)grid->size[1],
                (short)grid->size[2], (short)job->frames.count, 1, 1, 1},
        .datatype = DT_FLOAT32,
        .bitpix = 32,
        .vox_offset = sizeof header + sizeof(nifti1_extender),
        .scl_slope = 1,
        .magic = "n+1",
    };
    orientation_write(grid, &header);
    const double *start_s = job->records.values[RECORD_START_S];
    if (start_s && !job->records.values[RECORD_GATE]) {
        header.toffset = (float)start_s[job->frames.first];
        header.pixdim[4] = (float)time_step_s(start_s, job->frames.count);
    }
    const char *units = job->image.units;
    snprintf(header.intent_name, sizeof header.intent_name, "%.15s", units);
    snprintf(header.descrip, sizeof header.descrip, NIFTI_EXPORT_MARK "%s%s%.48s", VERSION_NUMBER,
             *units ? "; units=" : "", units);
    return header;
}

static bool check_written(bool written, const struct job *job, struct error *error)
{
    return written || FAIL(error, ERROR_CANNOT_WRITE, "cannot write %s: %s", job->voxels.path,
                           strerror(errno));
}

static bool read_frame(struct job *job, int frame, struct error *error)
{
    return image_file_read(job->source, frame, &job->image, error) &&
           image_turn(&job->image, IMAGE_LPS, error);
}

/* The first frame is already read. */
static bool write_frames(struct job *job, gzFile stream, struct error *error)
{
    for (int i = 0; i < job->frames.count; i++) {
        if (i > 0 && !read_frame(job, i, error))
            return false;
        const struct volume *volume = &job->image.volume;
        const size_t count = grid_voxel_count(&volume->grid);
        if (!check_written(gzfwrite(volume->values, sizeof(float), count, stream) == count, job,
                           error))
            return false;
        image_free(&job->image);
    }
    return true;
}

/* Noisy floats hardly shrink further at gzip's slower levels. */
static bool write_voxels(struct job *job, bool compressed, struct error *error)
{
    gzFile stream = gzopen(job->voxels.temporary, compressed ? "wb1" : "wbT");
    const nifti_1_header header = make_header(job);
    const nifti1_extender none = {0};
    const bool begun = stream && gzfwrite(&header, sizeof header, 1, stream) == 1 &&
                       gzfwrite(&none, sizeof none, 1, stream) == 1;
    const bool written = check_written(begun, job, error) && write_frames(job, stream, error);
    const bool closed = gzclose(stream) == Z_OK;
    return written && check_written(closed, job, error);
}

static bool load_source(struct job *job, int frame, struct error *error)
{
    const struct image *image = &job->image;
    if (!read_frame(job, MAX(frame, 0), error))
        return false;
    const bool all = frame == NIFTI_ALL_FRAMES;
    job->frames =
        all ? (struct frame_range){0, image->frame_count} : (struct frame_range){frame, 1};
    job->has_time_axis = all && image->has_frame_axis;
    return image_file_read_records(job->source, image->frame_count, &job->records, error);
}

bool nifti_output_write(const char *path, struct image_file *source, int frame, struct error *error)
{
    struct job *job = memory_allocate(1, sizeof *job, error);
    if (!job)
        return false;
    job->source = source;
    char sidecar[PATH_MAX] = "";
    sidecar_path(path, sidecar);
    const bool written =
        load_source(job, frame, error) && staged_file_begin(&job->voxels, path, error) &&
        staged_file_begin(&job->sidecar, sidecar, error) &&
        write_voxels(job, path_has_extension(path, ".gz"), error) &&
        sidecar_write(&job->sidecar, &job->image, &job->records, job->frames,
                      source->gives_deviation, error) &&
        staged_file_commit(&job->voxels, error) && staged_file_commit(&job->sidecar, error);
    staged_file_discard(&job->sidecar);
    staged_file_discard(&job->voxels);
    frame_records_free(&job->records);
    image_free(&job->image);
    free(job);
    return written;
}
