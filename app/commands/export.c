/* petrel export: an image in a format for other programs, or for the eye. */
#include "app/cli/image_options.h"
#include "app/cli/log.h"
#include "app/process/python.h"
#include "core/analysis/view.h"
#include "io/images/nifti_output.h"
#include "io/images/sidecar.h"
#include "io/outputs/replacement.h"
#include "io/report/picture.h"
#include "io/results/region_records.h"

static void blank_non_finite(struct volume *volume)
{
    size_t count = 0;
    for (size_t i = 0; i < grid_voxel_count(&volume->grid); i++)
        if (!isfinite(volume->values[i])) {
            volume->values[i] = 0;
            count++;
        }
    if (count > 0)
        log_warning("%zu voxels are NaN or infinite, and are drawn as 0", count);
}

static void note_caveat(const struct image *image)
{
    if (*image->caveat.text)
        log_note("the image is %s", image->caveat.text);
}

static bool export_picture(const struct arguments *arguments, struct image *image,
                           struct error *error)
{
    double focus_mm[3];
    double top = 0;
    note_caveat(image);
    blank_non_finite(&image->volume);
    if (!view_find_focus(&image->volume, focus_mm, error) ||
        !view_find_top(&image->volume, focus_mm[2], &top, error) ||
        !image_options_point(arguments, "at", focus_mm, error) ||
        !arguments_real(arguments, "max", 1e-30, 1e30, &top, error))
        return false;
    if (arguments_text(arguments, "at") && !grid_holds_point(&image->volume.grid, focus_mm))
        return FAIL(error, ERROR_USAGE, "--at %s is outside the image, which has %s",
                    arguments_text(arguments, "at"), image_grid_text(&image->volume.grid).text);
    return replacement_check(arguments->operands[1], ROLE_PICTURE, error) &&
           picture_write(arguments->operands[1], image, NULL, focus_mm, top, error);
}

/* What the two files may replace depends on whether the image is a map. */
static bool check_nifti_output(struct image_file *source, const char *output, const char *sidecar,
                               struct error *error)
{
    struct image image;
    const bool read = image_file_read(source, 0, &image, error);
    image_free(&image);
    if (!read)
        return false;
    image_options_remark(source->path, &image);
    note_caveat(&image);
    const bool is_map = image_units_are_matter(image.units);
    return replacement_check(output, is_map ? ROLE_EXPORTED_MAP : ROLE_NIFTI_IMAGE, error) &&
           replacement_check(sidecar, is_map ? ROLE_MAP_SIDECAR : ROLE_SIDECAR, error);
}

static bool export_nifti(const struct arguments *arguments, const char *sidecar,
                         struct error *error)
{
    if (arguments_text(arguments, "at") || arguments_text(arguments, "max"))
        return FAIL(error, ERROR_USAGE, "--at and --max are for pictures; leave them out");
    int frame = NIFTI_ALL_FRAMES;
    struct image_file source = {0};
    const bool ok =
        arguments_int(arguments, "frame", 0, INT_MAX, &frame, error) &&
        replacement_check_input(sidecar, arguments->operands[0], ERROR_USAGE, error) &&
        image_file_open(arguments->operands[0], &source, error) &&
        (!arguments_text(arguments, "deviation") || image_file_choose_deviation(&source, error)) &&
        check_nifti_output(&source, arguments->operands[1], sidecar, error) &&
        nifti_output_write(arguments->operands[1], &source, frame, error);
    image_file_close(&source);
    return ok;
}

static bool export_curves(const struct arguments *arguments, struct error *error)
{
    if (arguments_text(arguments, "at") || arguments_text(arguments, "max") ||
        arguments_text(arguments, "frame"))
        return FAIL(error, ERROR_USAGE,
                    "--at, --max and --frame are not for a table; leave them out");
    struct image image;
    const bool read = image_read(arguments->operands[0], 0, &image, error);
    image_free(&image);
    if (!read || !replacement_check(arguments->operands[1], ROLE_CURVES, error) ||
        !region_records_export(arguments->operands[0], arguments_text(arguments, "deviation"),
                               arguments->operands[1], error))
        return false;
    note_caveat(&image);
    if (strcmp(image.units, "decays") == 0)
        log_warning("the curves are in decays per voxel, which grow with a frame's length; for "
                    "kinetic modeling, reconstruct with image.units = \"Bq/mL\"");
    return true;
}

static enum outcome run(const struct arguments *arguments, struct error *error)
{
    if (arguments_text(arguments, "deviation") &&
        (arguments_text(arguments, "format") || path_has_extension(arguments->operands[1], ".png")))
        return FAIL(error, ERROR_USAGE, "--deviation goes with .nii, .nii.gz and .tsv");
    if (arguments_text(arguments, "format"))
        return python_hand_over("petrel.exporters.command", arguments, error);
    if (arguments_text(arguments, "map") || arguments_text(arguments, "subject") ||
        arguments_text(arguments, "session"))
        return FAIL(error, ERROR_USAGE, "--map, --subject and --session go with --format");
    const char *output = arguments->operands[1];
    char sidecar[PATH_MAX];
    if (!replacement_check_input(output, arguments->operands[0], ERROR_USAGE, error))
        return OUTCOME_FAILED;
    if (sidecar_path(output, sidecar))
        return export_nifti(arguments, sidecar, error);
    if (path_has_extension(output, ".tsv"))
        return export_curves(arguments, error);
    if (!path_has_extension(output, ".png"))
        return FAIL(
            error, ERROR_USAGE,
            "%s: the extension picks the format, and must be .nii, .nii.gz, .png or .tsv; for a "
            "folder, give --format dicom or bids",
            output);
    struct image image = {0};
    const bool ok =
        image_options_read(arguments, &image, error) && export_picture(arguments, &image, error);
    image_free(&image);
    return ok;
}

static const struct command_option options[] = {
    {"at", "X,Y,Z", .help = "where a PNG's slices cross, in mm (default: the hottest region)"},
    {"max", "VALUE", .help = "the top of its color scale (default: that region's level)"},
    {"frame", "N", .help = "the frame, from 0 (default: all for NIfTI, the first for PNG)"},
    {"deviation", .help = "write the replicates' deviations in place of the values"},
    {"format", "NAME", .help = "dicom or bids; OUTPUT is then a folder"},
    {"map", "FILE", .help = "dicom: where the map from the CT is, if it has moved"},
    {"subject", "LABEL", .help = "bids: the subject (default: 01)"},
    {"session", "LABEL", .help = "bids: the session (default: none)"},
    {OPTION_QUIET},
    {0},
};

const struct command export_command = {
    .name = "export",
    .summary = "convert an image to NIfTI, DICOM or BIDS, a PNG, or a table of its regions",
    .operands = "IMAGE OUTPUT.nii|.nii.gz|.png|.tsv|FOLDER",
    .min_operands = 2,
    .max_operands = 2,
    .options = options,
    .example = "petrel export image.h5 image.nii.gz",
    .run = run,
};
