/* petrel align: how far the attenuation map lies from the activity. */
#include "app/cli/arguments.h"
#include "app/cli/log.h"
#include "app/registration/opened_scan.h"
#include "core/analysis/view.h"
#include "core/registration/alignment.h"
#include "core/registration/map_outline.h"
#include "io/report/picture.h"

#include <stdlib.h>

static bool draw(const char *path, const struct alignment *alignment,
                 const struct attenuation_maps *maps, struct error *error)
{
    struct image image = {.volume = alignment->image.volume, .units = "over the usual activity"};
    image_set_caveat(&image, "The outline of the attenuation map, over an uncorrected image");
    const struct grid *grid = &image.volume.grid;
    const float level = (float)fmax(rough_image_level(&alignment->image), 1e-30);
    double focus_mm[3] = {0};
    double counts = 1e-30;
    for (size_t voxel = 0; voxel < grid_voxel_count(grid); voxel++) {
        double position_mm[3];
        grid_voxel_position(grid, voxel, position_mm);
        const double weight = image.volume.values[voxel] * alignment->image.sensitivity[voxel];
        for (int axis = 0; axis < 3; axis++)
            focus_mm[axis] += weight * position_mm[axis];
        counts += weight;
        image.volume.values[voxel] /= level;
    }
    for (int axis = 0; axis < 3; axis++)
        focus_mm[axis] /= counts;
    struct volume filling;
    const bool drawn = map_filling_create(&filling, maps, grid, error) &&
                       picture_write(path, &image, &filling, focus_mm, 3, error);
    free(filling.values);
    return drawn;
}

static void print_fit(const struct outline_fit *fit, const struct attenuation_maps *maps)
{
    if (!fit->is_found) {
        puts("verdict      not measured: too few events, or too little of the map's outline "
             "borders on activity");
        return;
    }
    fputs("to activity ", stdout);
    for (int axis = 0; axis < 3; axis++)
        if (fit->is_measured[axis])
            printf(" %c %+.1f mm%s", "xyz"[axis], fit -> pose.shift_mm[axis],
                   axis < 2 ? "," : "\n");
        else
            printf(" %c not measured%s", "xyz"[axis], axis < 2 ? "," : "\n");
    printf("distance     %.1f mm\n", fit->distance_mm);
    const char *verdict = alignment_is_off(fit) ? "misaligned" : "aligned";
    if (!fit->protrudes && fit->distance_mm > ALIGNMENT_NOTABLE_MM)
        verdict = "in doubt: the map holds all the activity, so the body may be cold on one side";
    printf("verdict      %s\n", verdict);
    printf("to apply it  corrections.attenuation_shift_mm = %s\n",
           alignment_shift_text(maps, fit).text);
}

static enum outcome align(const struct opened_scan *scan, const char *picture, struct error *error)
{
    const struct recon_request *request = &scan->inputs.request;
    const struct attenuation_maps *maps = &request->corrections.maps;
    if (maps->count == 0)
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "corrections.attenuation is missing; name the map that is to be aligned");
    if (picture && !opened_scan_check_output(scan, picture, ROLE_PICTURE, error))
        return OUTCOME_FAILED;
    const struct sampled_scan events = request_sampled_scan(request);
    struct alignment alignment;
    const bool done = alignment_measure(&alignment, &events, maps, false, error) &&
                      (alignment.image.volume.values ||
                       FAIL(error, ERROR_BAD_DATA,
                            "corrections.attenuation has no matter in the scanner; check the "
                            "values, and origin_mm")) &&
                      (!picture || draw(picture, &alignment, maps, error));
    rough_image_free(&alignment.image);
    if (!done)
        return OUTCOME_FAILED;
    print_fit(&alignment.fit, maps);
    return alignment_is_off(&alignment.fit) ? OUTCOME_MISS : OUTCOME_DONE;
}

static enum outcome run(const struct arguments *arguments, struct error *error)
{
    const char *picture = arguments_text(arguments, "picture");
    if (picture && !path_has_extension(picture, ".png"))
        return FAIL(error, ERROR_USAGE, "--picture %s must end in .png", picture);
    struct opened_scan scan = {0};
    const bool opened = arguments_settings(arguments, &scan.settings, error) &&
                        opened_scan_open(&scan, arguments->operands[0], error);
    const enum outcome outcome = opened ? align(&scan, picture, error) : OUTCOME_FAILED;
    opened_scan_free(&scan);
    return outcome;
}

static const struct command_option options[] = {
    {"events", "FILE", .help = "the events file", .key = "events"},
    {"picture", "FILE", .help = "draw the map's outline over the activity, as a PNG"},
    {OPTION_SET},
    {OPTION_THREADS},
    {OPTION_QUIET},
    {0},
};

const struct command align_command = {
    .name = "align",
    .summary = "measure how far the attenuation map lies from the activity",
    .operands = "[CONFIG]",
    .max_operands = 1,
    .options = options,
    .example = "petrel align scan.cfg --picture outline.png",
    .run = run,
};
