#include "io/result_file.h"

#include "core/memory.h"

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
};

static void write_settings(struct h5_output *output, const struct settings *settings,
                           const struct loaded_scanner *scanner)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (stream) {
        keys_write(recon_keys, settings, 0, stream);
        scanner_write(scanner, stream);
        fclose(stream);
    }
    h5_write_text(output, "/settings", text);
    free(text);
}

bool result_file_begin(struct result_file *file, const struct settings *settings,
                       const struct loaded_scanner *scanner,
                       const struct sensitivity_purpose *purpose, struct error *error)
{
    file->purpose = *purpose;
    file->units = image_units[settings->image.units];
    if (!h5_output_begin(&file->output, settings->output, error))
        return false;
    write_settings(&file->output, settings, scanner);
    return h5_output_check(&file->output, error);
}

bool result_file_add_iteration(struct result_file *file, int iteration, const float *image,
                               struct error *error)
{
    char dataset[32];
    snprintf(dataset, sizeof dataset, "/iterations/%04d", iteration);
    image_write_dataset(&file->output, dataset, &file->purpose.grid, image, file->units);
    return h5_output_check(&file->output, error);
}

#define RECORD(field) "/history/" #field, offsetof(struct em_record, field)

static bool write_history(struct h5_output *output, const struct reconstruction_result *result,
                          struct error *error)
{
    const struct {
        const char *dataset;
        size_t offset;
        hid_t type;
        hsize_t width;
    } fields[] = {
        {RECORD(log_likelihood), H5T_NATIVE_DOUBLE, 1},
        {RECORD(relative_change), H5T_NATIVE_DOUBLE, 1},
        {RECORD(hottest_value), H5T_NATIVE_DOUBLE, 1},
        {RECORD(hottest_voxel), H5T_NATIVE_INT, 3},
    };
    char *column = memory_allocate(result->iterations, sizeof(struct em_record), error);
    if (!column)
        return false;
    for (size_t f = 0; f < COUNT_OF(fields); f++) {
        const size_t size = fields[f].width * H5Tget_size(fields[f].type);
        for (int i = 0; i < result->iterations; i++)
            memcpy(column + i * size, (const char *)&result->history[i] + fields[f].offset, size);
        const hsize_t shape[2] = {result->iterations, fields[f].width};
        h5_write_array(output, fields[f].dataset, fields[f].type, shape[1] > 1 ? 2 : 1, shape,
                       column);
    }
    free(column);
    h5_set_text(output, "/history/hottest_voxel", "axis_order", "x, y, z");
    return true;
}

static void write_run(struct h5_output *output, const struct reconstruction_result *result)
{
    h5_set_text(output, "/", "device", result->device);
    h5_set_numbers(output, "/", "iterations", H5T_NATIVE_INT, 1, &result->iterations);
    h5_set_numbers(output, "/", "subsets", H5T_NATIVE_INT, 1, &result->subsets);
    h5_set_numbers(output, "/", "tof", H5T_NATIVE_INT, 1, &(int){result->used_tof});
    h5_close(h5_track(
        output, H5Gcreate2(output->file, "/event_counts", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
    for (int fate = 0; fate < FATE_COUNT; fate++)
        h5_set_numbers(output, "/event_counts", fate_names[fate].key, H5T_NATIVE_UINT64, 1,
                       &result->fates[fate]);
}

bool result_file_finish(struct result_file *file, const struct reconstruction_result *result,
                        struct error *error)
{
    struct h5_output *output = &file->output;
    image_write_dataset(output, "/image", &file->purpose.grid, result->image, file->units);
    sensitivity_write(output, &file->purpose, result->sensitivity);
    write_run(output, result);
    return write_history(output, result, error) && h5_output_commit(output, error);
}
