/* petrel info: what a file or a preset holds. */
#include "app/arguments.h"
#include "app/log.h"
#include "io/events_file.h"
#include "io/hdf5/table.h"
#include "io/result_file.h"
#include "io/settings/presets.h"
#include "io/settings/scanner_keys.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LABEL "%-13s"

enum { BATCH_ROWS = 1 << 20 };

struct spread {
    double min, max, sum; /* of the finite values */
    uint64_t not_finite;
};

static const struct spread NO_VALUES = {.min = INFINITY, .max = -INFINITY};

static void spread_add(struct spread *spread, double value)
{
    if (!isfinite(value)) {
        spread->not_finite++;
        return;
    }
    spread->min = MIN(spread->min, value);
    spread->max = MAX(spread->max, value);
    spread->sum += value;
}

static void print_spread(const char *label, const struct spread *spread, const char *unit)
{
    if (spread->min <= spread->max)
        printf(LABEL "%.8g to %.8g%s", label, spread->min, spread->max, unit);
    else
        printf(LABEL "no values", label);
    if (spread->not_finite > 0)
        printf(", %" PRIu64 " not finite", spread->not_finite);
    putchar('\n');
}

/* Takes text from a file, or NULL, and frees it. */
static void print_lines(const char *label, char *text)
{
    char *rest = text;
    for (char *line; (line = strsep(&rest, "\n")) && (*line || rest); label = "") {
        log_make_printable(line);
        printf(LABEL "%s\n", label, line);
    }
    free(text);
}

static void print_scanner(const struct loaded_scanner *loaded)
{
    const struct scanner *scanner = &loaded->built;
    printf(LABEL "%s\n", "scanner", scanner_type_names[scanner->type]);
    if (scanner->crystal_count > 0) {
        printf(LABEL "%d\n", "crystals", scanner->crystal_count);
        struct spread radius_mm = NO_VALUES;
        struct spread z_mm = NO_VALUES;
        for (int i = 0; i < scanner->crystal_count; i++) {
            const float *position_mm = scanner->crystals[i].position_mm;
            spread_add(&radius_mm, hypotf(position_mm[0], position_mm[1]));
            spread_add(&z_mm, position_mm[2]);
        }
        printf(LABEL "%.1f to %.1f mm from the axis, z from %.1f to %.1f mm\n", "centers",
               radius_mm.min, radius_mm.max, z_mm.min, z_mm.max);
    }
    scanner_write(loaded, stdout);
}

static bool describe_scanner(const char *name, struct error *error)
{
    struct loaded_scanner scanner;
    const bool loaded = scanner_load_named(name, &scanner, error);
    if (loaded)
        print_scanner(&scanner);
    loaded_scanner_free(&scanner);
    return loaded;
}

static const struct {
    const char *name;
    const char *unit;
} event_columns[] = {
    {"x1", " mm"},  {"y1", " mm"},  {"z1", " mm"},    {"x2", " mm"},
    {"y2", " mm"},  {"z2", " mm"},  {"crystal1", ""}, {"crystal2", ""},
    {"tof", " ps"}, {"time", " s"}, {"delayed", ""},
};

enum { COLUMN_COUNT = COUNT_OF(event_columns), DELAYED_COLUMN = COLUMN_COUNT - 1 };

static bool survey_columns(struct table *table, const int indexes[COLUMN_COUNT],
                           struct spread spreads[COLUMN_COUNT], struct error *error)
{
    const struct observer observer = log_observer();
    const uint64_t row_count = table_row_count(table);
    for (uint64_t first = 0; first < row_count; first += BATCH_ROWS) {
        const size_t count = MIN(row_count - first, BATCH_ROWS);
        if (first > 0)
            observer_progress(&observer, "reading events", (double)first / (double)row_count);
        if (!table_read(table, first, count, ~0U, error))
            return false;
#pragma omp parallel for schedule(dynamic)
        for (int column = 0; column < COLUMN_COUNT; column++) {
            const double *values = table_values(table, indexes[column]);
            struct spread spread = spreads[column];
            for (size_t i = 0; values && i < count; i++)
                spread_add(&spread, values[i]);
            spreads[column] = spread;
        }
    }
    log_clear_progress();
    return true;
}

static bool print_columns(struct table *table, struct error *error)
{
    int indexes[COLUMN_COUNT];
    struct spread spreads[COLUMN_COUNT];
    for (int column = 0; column < COLUMN_COUNT; column++) {
        const char *name = event_columns[column].name;
        const bool present = table_has(table, name);
        indexes[column] = present ? table_select(table, name, COLUMN_DOUBLE, error) : -1;
        spreads[column] = NO_VALUES;
        if (present && indexes[column] < 0)
            return false;
    }
    printf(LABEL "%" PRIu64 "\n", "events", table_row_count(table));
    fflush(stdout); /* the rest may take a while */
    if (!survey_columns(table, indexes, spreads, error))
        return false;
    for (int column = 0; column < DELAYED_COLUMN; column++)
        if (indexes[column] >= 0)
            print_spread(event_columns[column].name, &spreads[column], event_columns[column].unit);
    if (indexes[DELAYED_COLUMN] >= 0)
        printf(LABEL "%.0f of the events\n", "delayed", spreads[DELAYED_COLUMN].sum);
    return true;
}

static bool describe_events(const char *path, hid_t file, struct error *error)
{
    struct event_source source;
    const bool usable = events_file_open(path, &source, error);
    events_file_close(&source);
    if (!usable)
        return false;

    struct table *table = table_open(file, "/events", error);
    const bool printed = table && print_columns(table, error);
    table_close(table);
    if (!printed) {
        error_prefix(error, "%s", path);
        return false;
    }
    double duration_s;
    if (h5_get_numbers(file, "/events", "duration_s", 1, &duration_s))
        printf(LABEL "%g s\n", "duration", duration_s);
    return !h5_exists(file, "/scanner") || describe_scanner(path, error);
}

static void print_run(hid_t file)
{
    double iterations;
    double subsets;
    print_lines("device", h5_get_text(file, "/", "device"));
    if (h5_get_numbers(file, "/", "iterations", 1, &iterations) &&
        h5_get_numbers(file, "/", "subsets", 1, &subsets))
        printf(LABEL "%.0f\n" LABEL "%.0f\n", "iterations", iterations, "subsets", subsets);
    const char *label = "events";
    for (int fate = 0; fate < FATE_COUNT; fate++) {
        double count;
        if (h5_get_numbers(file, "/event_counts", fate_names[fate].key, 1, &count) && count > 0) {
            printf(LABEL "%.0f %s\n", label, count, fate_names[fate].phrase);
            label = "";
        }
    }
    print_lines("settings", h5_read_text(file, "/settings"));
}

static bool describe_image(const char *path, hid_t file, struct error *error)
{
    struct spread spread = NO_VALUES;
    struct image image = {.frame_count = 1};
    for (int frame = 0; frame < image.frame_count; frame++) {
        const bool read = image_read(path, frame, &image, error);
        for (size_t i = 0; read && i < grid_voxel_count(&image.volume.grid); i++)
            spread_add(&spread, image.volume.values[i]);
        image_free(&image);
        if (!read)
            return false;
    }
    printf(LABEL "%s\n", "image", image_grid_text(&image.volume.grid).text);
    if (image.frame_count > 1)
        printf(LABEL "%d\n", "frames", image.frame_count);
    print_lines("units", strdup(image.units));
    print_spread("values", &spread, "");
    printf(LABEL "%.8g\n", "sum", spread.sum);
    print_run(file);
    return true;
}

static bool describe_hdf5(const char *path, struct error *error)
{
    const hid_t file = h5_open(path, error);
    if (file < 0)
        return false;
    bool described;
    if (h5_exists(file, "/events"))
        described = describe_events(path, file, error);
    else if (h5_exists(file, "/image"))
        described = describe_image(path, file, error);
    else
        described = FAIL(error, ERROR_BAD_DATA, "%s holds neither /events nor /image", path);
    if (described)
        print_lines("written by", h5_get_text(file, "/", "program_version"));
    h5_close(file);
    return described;
}

static bool print_settings(const struct settings *settings, struct error *error)
{
    struct loaded_scanner scanner = {0};
    const bool loaded =
        !settings->scanner || scanner_load(settings->scanner, settings->events, &scanner, error);
    if (loaded)
        keys_write(recon_keys, settings, 0, stdout);
    if (loaded && settings->scanner)
        scanner_write(&scanner, stdout);
    loaded_scanner_free(&scanner);
    return loaded;
}

/* A scanner's keys stand alone, or in the file's only setting. */
static bool holds_only_scanner(const config_setting_t *root)
{
    return config_setting_get_member(root, "type") || config_setting_get_member(root, "base") ||
           (config_setting_length(root) == 1 && config_setting_get_member(root, "scanner"));
}

static bool describe_text(const char *name, const char *path, struct error *error)
{
    struct document *document = document_read(path, error);
    if (!document)
        return false;
    struct settings settings = {.document = document};
    const bool described =
        holds_only_scanner(document_root(document))
            ? describe_scanner(name, error)
            : settings_read(document, &settings, error) && print_settings(&settings, error);
    settings_free(&settings);
    return described;
}

static bool is_named_hdf5(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension && (strcmp(extension, ".h5") == 0 || strcmp(extension, ".hdf5") == 0);
}

static enum outcome run(const struct arguments *arguments, struct error *error)
{
    const char *name = arguments->operands[0];
    char path[PATH_MAX];
    if (!presets_find("scanners", name, "", path, error)) {
        error->kind = ERROR_NO_INPUT; /* here the name is an operand, not a setting */
        return OUTCOME_FAILED;
    }
    return is_named_hdf5(path) || h5_is_hdf5(path) ? describe_hdf5(path, error)
                                                   : describe_text(name, path, error);
}

static const struct command_option options[] = {{OPTION_THREADS}, {OPTION_QUIET}, {0}};

const struct command info_command = {
    .name = "info",
    .summary = "describe an events, image, settings or scanner file, or a scanner preset",
    .operands = "FILE|SCANNER",
    .min_operands = 1,
    .max_operands = 1,
    .options = options,
    .example = "petrel info ge-discovery-mi",
    .run = run,
};
