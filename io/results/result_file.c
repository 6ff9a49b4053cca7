#include "io/results/result_file.h"

#include "core/base/memory.h"
#include "io/results/region_records.h"
#include "io/results/time_records.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

const struct fate_name fate_names[FATE_COUNT] = {
    [FATE_PROJECTED] = {"projected", "projected"},
    [FATE_DELAYED] = {"delayed", "delayed"},
    [FATE_MISSES_IMAGE] = {"misses_image", "miss the image"},
    [FATE_NOT_FINITE] = {"not_finite", "not finite"},
    [FATE_NO_LENGTH] = {"no_length", "of no length"},
    [FATE_UNDETECTABLE] = {"undetectable", "on undetectable pairs"},
    [FATE_OFF_SCANNER] = {"off_scanner", "off the scanner"},
    [FATE_OUTSIDE_FRAMES] = {"outside_frames", "unused, in no frame"},
};

/* To the nearest, and from a tie to the even one, so that sums keep their level. */
static void round_values(const float *from, size_t count, int significant_bits, float *to)
{
    const int dropped = FLT_MANT_DIG - significant_bits;
    const uint32_t below_half = (1u << (dropped - 1)) - 1;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &from[i], sizeof bits);
        bits = (bits + below_half + (bits >> dropped & 1)) >> dropped << dropped;
        memcpy(&to[i], &bits, sizeof bits);
    }
}

static bool write_image(struct result_file *file, const char *dataset, int frame,
                        const float *image, struct error *error)
{
    const struct recon_request *request = file->request;
    float *rounded = NULL;
    if (file->settings->significant_bits > 0) {
        const size_t voxels = grid_voxel_count(&request->grid);
        rounded = memory_allocate(voxels, sizeof *rounded, error);
        if (!rounded)
            return false;
        round_values(image, voxels, file->settings->significant_bits, rounded);
    }
    file->output.compresses_volumes = file->settings->compression == COMPRESSION_GZIP;
    const int frame_count = request->timeline->cut ? request->timeline->count : 0;
    image_write_frame(&file->output,
                      &(struct image_slot){dataset, &request->grid, request->events->axes,
                                           image_units[request->unit], frame, frame_count},
                      rounded ? rounded : image);
    free(rounded);
    return true;
}

bool result_file_add_iteration(struct result_file *file, int frame, int iteration,
                               const float *image, struct error *error)
{
    char dataset[32];
    snprintf(dataset, sizeof dataset, "/iterations/%04d", iteration);
    return write_image(file, dataset, frame, image, error) && h5_output_check(&file->output, error);
}

bool result_file_offer_sensitivity(struct result_file *file, const float *sensitivity,
                                   struct error *error)
{
    file->output.compresses_volumes = file->settings->compression == COMPRESSION_GZIP;
    if (grid_voxel_count(&file->request->grid) * sizeof *sensitivity >= LEAST_SENT_BYTES)
        sensitivity_write(&file->output, file->purpose, 0, sensitivity);
    return h5_output_check(&file->output, error);
}

bool result_file_add_frame(struct result_file *file, int frame, const float *image,
                           const float *sensitivity, struct error *error)
{
    if (!write_image(file, "/image", frame, image, error))
        return false;
    sensitivity_write(&file->output, file->purpose, frame, sensitivity);
    return h5_output_check(&file->output, error);
}

bool result_file_add_replicate(struct result_file *file, int frame, int replicate,
                               const float *image, struct error *error)
{
    char dataset[32];
    snprintf(dataset, sizeof dataset, "/replicates/%04d", replicate);
    return write_image(file, dataset, frame, image, error) && h5_output_check(&file->output, error);
}

bool result_file_add_spread(struct result_file *file, int frame, const float *mean,
                            const float *deviation, struct error *error)
{
    return write_image(file, "/replicates/mean", frame, mean, error) &&
           write_image(file, "/replicates/deviation", frame, deviation, error) &&
           h5_output_check(&file->output, error);
}

bool result_file_recall_frame(struct result_file *file, int frame, float *image,
                              struct error *error)
{
    h5_recall_frame(&file->output, "/image", frame, image);
    return h5_output_check(&file->output, error);
}

/* One member of em_record. */
struct history_field {
    const char *dataset;
    size_t offset;
    hid_t type;
    hsize_t width;
};

#define RECORD(field) "/history/" #field, offsetof(struct em_record, field)

static bool write_history_field(struct result_file *file, const struct recon_result *result,
                                const struct history_field *field, struct error *error)
{
    static const struct em_record not_run = {NAN, NAN, NAN, {-1, -1, -1}};
    int longest = 1;
    for (int frame = 0; frame < result->frame_count; frame++)
        longest = MAX(longest, result->frames[frame].iterations);
    const size_t size = field->width * H5Tget_size(field->type);
    char *values = memory_allocate((size_t)result->frame_count * longest, size, error);
    if (!values)
        return false;
    char *next = values;
    for (const struct frame_outcome *frame = result->frames;
         frame < result->frames + result->frame_count; frame++)
        for (int i = 0; i < longest; i++, next += size)
            memcpy(next,
                   (const char *)(i < frame->iterations ? &frame->history[i] : &not_run) +
                       field->offset,
                   size);

    const hsize_t shape[3] = {result->frame_count, longest, field->width};
    const int skipped = !file->request->timeline->cut;
    h5_write_array(&file->output, field->dataset, field->type, (field->width > 1 ? 3 : 2) - skipped,
                   shape + skipped, values);
    free(values);
    return true;
}

static bool write_history(struct result_file *file, const struct recon_result *result,
                          struct error *error)
{
    const struct history_field fields[] = {
        {RECORD(log_likelihood), H5T_NATIVE_DOUBLE, 1},
        {RECORD(relative_change), H5T_NATIVE_DOUBLE, 1},
        {RECORD(hottest_value), H5T_NATIVE_DOUBLE, 1},
        {RECORD(hottest_voxel), H5T_NATIVE_INT, 3},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!write_history_field(file, result, &fields[i], error))
            return false;
    h5_set_text(&file->output, "/history/hottest_voxel", "axis_order", "x, y, z");
    return true;
}

/* NaN stands for what the run does not know. */
static void describe_frame(const struct recon_request *request, const struct frame *frame,
                           const struct frame_outcome *outcome, double values[RECORD_COUNT])
{
    const struct correction_request *corrections = &request->corrections;
    const int gates = request->timeline->gates.count;
    const bool timed = request->timeline->cut || frame->asked_s[1] > frame->asked_s[0];
    values[RECORD_GATE] = (double)((frame - request->timeline->frames) % MAX(gates, 1));
    values[RECORD_START_S] = frame->asked_s[0];
    values[RECORD_END_S] = timed ? frame->asked_s[1] : NAN;
    values[RECORD_DURATION_S] = timed ? frame_duration_s(frame) : NAN;
    values[RECORD_DECAY_FACTOR] = frame_decay_factor(frame);
    values[RECORD_PROMPTS] = (double)fates_prompts(outcome->fates);
    values[RECORD_PROJECTED] = (double)outcome->fates[FATE_PROJECTED];
    values[RECORD_DELAYED] = (double)outcome->fates[FATE_DELAYED];
    values[RECORD_RANDOMS] = corrections_frame_randoms(
        corrections, (int)(frame - request->timeline->frames), outcome->fates[FATE_DELAYED]);
    values[RECORD_SCATTER] =
        corrections->scatter == SCATTER_SIMULATE ? outcome->scatter_counts : NAN;
    values[RECORD_SCATTER_SCALE] = outcome->scatter_scale > 0 ? outcome->scatter_scale : NAN;
    values[RECORD_LIVE_FRACTION] = outcome->singles_live > 0 ? outcome->singles_live : NAN;
    values[RECORD_ITERATIONS] = outcome->iterations;
    values[RECORD_SUBSETS] = outcome->subsets;
}

static void write_isotope(struct h5_output *output, struct isotope isotope)
{
    h5_set_text(output, "/frames", "isotope", isotope_name(isotope));
    h5_set_numbers(output, "/frames", "half_life_s", H5T_NATIVE_DOUBLE, 1,
                   &(double){isotope_half_life_s(isotope)});
    h5_set_numbers(output, "/frames", "positron_fraction", H5T_NATIVE_DOUBLE, 1,
                   &(double){isotope_positron_fraction(isotope)});
}

static bool write_frames(struct result_file *file, const struct recon_result *result,
                         struct error *error)
{
    const struct timeline *timeline = file->request->timeline;
    double *column = memory_allocate(timeline->count, sizeof *column, error);
    for (int record = 0; column && record < RECORD_COUNT; record++) {
        if (record == RECORD_GATE && timeline->gates.count == 0)
            continue;
        for (int frame = 0; frame < timeline->count; frame++) {
            double values[RECORD_COUNT];
            describe_frame(file->request, &timeline->frames[frame], &result->frames[frame], values);
            column[frame] = values[record];
        }
        char dataset[32];
        snprintf(dataset, sizeof dataset, "/frames/%s", frame_record_names[record]);
        h5_write_array(&file->output, dataset, H5T_NATIVE_DOUBLE, 1, &(hsize_t){timeline->count},
                       column);
    }
    if (column && isotope_decays(timeline->frames->isotope))
        write_isotope(&file->output, timeline->frames->isotope);
    const bool written = column;
    free(column);
    return written;
}

static void write_run(struct h5_output *output, const struct recon_result *result)
{
    const struct frame_outcome *fullest = recon_fullest_frame(result);
    h5_set_text(output, "/", "device", result->device);
    h5_set_numbers(output, "/", "iterations", H5T_NATIVE_INT, 1, &fullest->iterations);
    h5_set_numbers(output, "/", "subsets", H5T_NATIVE_INT, 1, &fullest->subsets);
    h5_set_numbers(output, "/", "tof", H5T_NATIVE_INT, 1, &(int){result->used_tof});
    h5_make_group(output, "/event_counts");
    for (int fate = 0; fate < FATE_COUNT; fate++)
        h5_set_numbers(output, "/event_counts", fate_names[fate].key, H5T_NATIVE_UINT64, 1,
                       &result->fates[fate]);
}

bool result_file_finish(struct result_file *file, const struct recon_result *result,
                        struct error *error)
{
    identity_write(file->identity, &file->output);
    write_run(&file->output, result);
    study_record_write(file->study, &file->output);
    if (*file->caveat->text)
        h5_set_text(&file->output, "/", "caveat", file->caveat->text);
    return write_history(file, result, error) && write_frames(file, result, error) &&
           time_records_write(file->request->timeline, &file->output, error) &&
           region_records_write(file->labels, file->request, result, &file->output, error) &&
           h5_output_commit(&file->output, error);
}
