#include "io/results/region_records.h"

#include "core/base/memory.h"
#include "core/recon/spread.h"
#include "io/images/image_file.h"
#include "io/outputs/file_role.h"

#include <stdlib.h>

/* One in each line. */
static char *join_names(const struct label_file *labels, struct error *error)
{
    char *text = memory_allocate(labels->map.count, sizeof *labels->names + 1, error);
    char *end = text;
    for (int region = 0; text && region < labels->map.count; region++)
        end = stpcpy(stpcpy(end, region > 0 ? "\n" : ""), labels->names[region].text);
    return text;
}

static bool write_descriptions(const struct label_file *labels, const struct grid *grid,
                               struct h5_output *output, struct error *error)
{
    const hsize_t count = labels->map.count;
    int numbers[MAX_REGIONS];
    double volumes_ml[MAX_REGIONS];
    for (hsize_t i = 0; i < count; i++) {
        numbers[i] = labels->map.regions[i].label;
        volumes_ml[i] = labels->map.regions[i].voxels * grid_voxel_mm3(grid) / 1000;
    }
    char *names = join_names(labels, error);
    if (!names)
        return false;
    h5_write_array(output, "/regions/label", H5T_NATIVE_INT, 1, &count, numbers);
    h5_write_array(output, "/regions/volume_ml", H5T_NATIVE_DOUBLE, 1, &count, volumes_ml);
    h5_write_text(output, "/regions/name", names);
    free(names);
    return true;
}

/* A kinetic model needs the time that a mean is of, which ends with the scan. `room` holds two
 * values for each frame. */
static void write_spans(const struct timeline *timeline, double *room, struct h5_output *output)
{
    for (int i = 0; i < timeline->count; i++) {
        const struct frame *frame = &timeline->frames[i];
        const double *span_s = frame_duration_s(frame) > 0 ? frame->covered_s : frame->asked_s;
        for (int end = 0; end < 2; end++)
            room[2 * i + end] = span_s[0] < span_s[1] ? span_s[end] : NAN;
    }
    h5_write_array(output, "/regions/span_s", H5T_NATIVE_DOUBLE, 2, (hsize_t[]){timeline->count, 2},
                   room);
}

static double deviation_of(const double *values, size_t stride,
                           const struct replicate_request *replicates)
{
    double mean = 0;
    double squares = 0;
    for (int i = 0; i < replicates->count; i++)
        mean += values[i * stride] / replicates->count;
    for (int i = 0; i < replicates->count; i++)
        squares += pow(values[i * stride] - mean, 2);
    return sqrt(squares * spread_variance_factor(replicates->count, replicates->resampling.dose));
}

/* `room` holds a value for each frame, replicate and region, and the scan's own. */
static void write_figures(const struct recon_request *request, const struct recon_result *result,
                          double *room, struct h5_output *output)
{
    const size_t frames = result->frame_count;
    const size_t regions = request->regions.count;
    const size_t replicates = request->replicates.count;
    const size_t by_frame = (1 + replicates) * regions;
    const hsize_t shape[2] = {frames, regions};
    for (size_t frame = 0; frame < frames; frame++)
        memcpy(room + frame * regions, result->region_means + frame * by_frame,
               regions * sizeof *room);
    h5_write_array(output, "/regions/mean", H5T_NATIVE_DOUBLE, 2, shape, room);
    if (replicates == 0)
        return;

    const double *first = result->region_means + regions;
    for (size_t i = 0; i < frames * regions; i++)
        room[i] = deviation_of(first + i / regions * by_frame + i % regions, regions,
                               &request->replicates);
    h5_write_array(output, "/regions/deviation", H5T_NATIVE_DOUBLE, 2, shape, room);
    for (size_t frame = 0; frame < frames; frame++)
        memcpy(room + frame * replicates * regions, first + frame * by_frame,
               replicates * regions * sizeof *room);
    h5_write_array(output, "/regions/replicates", H5T_NATIVE_DOUBLE, 3,
                   (hsize_t[]){frames, replicates, regions}, room);
}

bool region_records_write(const struct label_file *labels, const struct recon_request *request,
                          const struct recon_result *result, struct h5_output *output,
                          struct error *error)
{
    if (!result->region_means)
        return true;
    const size_t by_frame = (size_t)(1 + request->replicates.count) * request->regions.count;
    double *room = memory_allocate(result->frame_count, MAX(by_frame, 2) * sizeof *room, error);
    const bool written = room && write_descriptions(labels, &request->grid, output, error);
    if (written) {
        write_spans(request->timeline, room, output);
        write_figures(request, result, room, output);
    }
    free(room);
    return written;
}

struct curves {
    int frame_count, region_count;
    char *names; /* separated by tabs */
    double *values;
    double *spans_s; /* NULL in the outputs of earlier releases */
    struct frame_records records;
};

/* To free(); or NULL, if the dataset has another number of values. */
static double *read_numbers(hid_t file, const char *name, hssize_t count, struct error *error)
{
    const hid_t dataset = h5_open_dataset(file, name, error);
    const hid_t space = dataset >= 0 ? H5Dget_space(dataset) : H5I_INVALID_HID;
    const bool fits = space >= 0 && H5Sget_simple_extent_npoints(space) == count;
    double *values = fits ? memory_allocate(count, sizeof *values, error) : NULL;
    const bool read = values && h5_check_dataset(dataset, NULL, error) &&
                      h5_read_block(dataset, H5T_NATIVE_DOUBLE, NULL, NULL, values);
    h5_close(space);
    h5_close(dataset);
    if (!read)
        free(values);
    return read ? values : NULL;
}

static bool read_values(hid_t file, const char *name, struct curves *curves, struct error *error)
{
    if (curves->region_count > MAX_REGIONS)
        return false;
    const hssize_t frames = curves->frame_count;
    curves->values = read_numbers(file, name, frames * curves->region_count, error);
    if (!curves->values || !h5_exists(file, "/regions/span_s"))
        return curves->values;
    curves->spans_s = read_numbers(file, "/regions/span_s", frames * 2, error);
    return curves->spans_s;
}

static bool read_curves(const struct image_file *file, const char *dataset, struct curves *curves,
                        struct error *error)
{
    if (file->nifti || !h5_exists(file->hdf5, "/regions/mean"))
        return FAIL(error, ERROR_BAD_DATA,
                    "%s holds no regions; reconstruct it with regions.labels", file->path);
    if (!h5_exists(file->hdf5, dataset))
        return FAIL(error, ERROR_BAD_DATA,
                    "%s holds no deviations; reconstruct it with replicates.count", file->path);
    curves->frame_count = file->dataset.description.frame_count;
    curves->names = h5_read_text(file->hdf5, "/regions/name");
    curves->region_count = 1;
    for (char *end = curves->names; end && (end = strchr(end, '\n')); curves->region_count++)
        *end = '\t';
    if (!image_file_read_records(file, curves->frame_count, &curves->records, error))
        return false;
    return (curves->names && read_values(file->hdf5, dataset, curves, error)) ||
           FAIL(error, ERROR_BAD_DATA, "%s: its /regions do not fit its frames", file->path);
}

/* BIDS has its own word for what is not known. */
static void write_number(FILE *stream, const char *before, double value)
{
    if (isnan(value))
        fprintf(stream, "%sn/a", before);
    else
        fprintf(stream, "%s%.9g", before, value);
}

/* A frame beyond the scan, or a gate that misses its frame, has measured nothing: not 0. */
static bool is_unmeasured(double *const *records, int frame)
{
    return records[RECORD_DURATION_S] && records[RECORD_DURATION_S][frame] == 0 &&
           records[RECORD_PROJECTED] && records[RECORD_PROJECTED][frame] == 0;
}

/* Its start or its end. */
static double frame_time_s(const struct curves *curves, int frame, int end)
{
    const double *asked_s = curves->records.values[end ? RECORD_END_S : RECORD_START_S];
    if (curves->spans_s)
        return curves->spans_s[2 * frame + end];
    return asked_s ? asked_s[frame] : NAN;
}

static void write_curves(const struct curves *curves, FILE *stream)
{
    double *const *records = curves->records.values;
    fprintf(stream, CURVES_START "%s%s\n", records[RECORD_GATE] ? "gate\t" : "", curves->names);
    for (int frame = 0; frame < curves->frame_count; frame++) {
        write_number(stream, "", frame_time_s(curves, frame, 0));
        write_number(stream, "\t", frame_time_s(curves, frame, 1));
        if (records[RECORD_GATE])
            write_number(stream, "\t", records[RECORD_GATE][frame]);
        const double *values = curves->values + (size_t)frame * curves->region_count;
        for (int region = 0; region < curves->region_count; region++)
            write_number(stream, "\t", is_unmeasured(records, frame) ? NAN : values[region]);
        fputc('\n', stream);
    }
}

bool region_records_export(const char *image_path, bool deviations, const char *path,
                           struct error *error)
{
    struct image_file file;
    struct curves curves = {0};
    char *text = NULL;
    size_t length = 0;
    bool done =
        image_file_open(image_path, &file, error) &&
        read_curves(&file, deviations ? "/regions/deviation" : "/regions/mean", &curves, error);
    FILE *stream = done ? open_memstream(&text, &length) : NULL;
    if (stream)
        write_curves(&curves, stream);
    done = done &&
           ((stream && fclose(stream) == 0) || FAIL(error, ERROR_NO_MEMORY, "out of memory")) &&
           staged_file_write(path, text, length, error);
    free(text);
    free(curves.names);
    free(curves.values);
    free(curves.spans_s);
    frame_records_free(&curves.records);
    image_file_close(&file);
    return done;
}
