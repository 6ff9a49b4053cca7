#include "io/settings/settings.h"

#include <inttypes.h>
#include <stdlib.h>

#define AT(field) .offset = offsetof(struct settings, field)
#define FWHM_RANGE .min = 0, .max = 1e3

const char *const image_units[] = {
    [UNIT_DECAYS] = "decays", [UNIT_BQ_ML] = "Bq/mL", [UNIT_SUV] = "SUV", NULL};
static const char *const projectors[] = {[LINE_JOSEPH] = "joseph", [LINE_TUBE] = "tube", NULL};

static const char *const compressions[] = {
    [COMPRESSION_NONE] = "none", [COMPRESSION_GZIP] = "gzip", NULL};

static const struct key image_keys[] = {
    {"size", KEY_INT, AT(image.size), .length = 3, .min = 1, .max = GRID_MAX_SIDE,
     .help = "voxels along x, y and z"},
    {"voxel_mm", KEY_REAL, AT(image.voxel_mm), .length = 3, .one_for_all = true, .min = 1e-3,
     .max = 1e3, .help = "the voxel's sides; one number or three"},
    {"center_mm", KEY_REAL, AT(image.center_mm), .length = 3, .min = -1e5, .max = 1e5,
     .help = "the middle of the grid (default: the origin)"},
    {"units", KEY_CHOICE, AT(image.units), .choices = image_units, .help = "what a voxel holds"},
    {"post_filter_fwhm_mm", KEY_REAL, AT(image.post_filter_fwhm_mm), .length = 3,
     .one_for_all = true, FWHM_RANGE, .help = "Gaussian filter on the result; one number or three"},
    {"compression", KEY_CHOICE, AT(image.compression), .choices = compressions,
     .help = "how the output stores its volumes"},
    {"significant_bits", KEY_INT, AT(image.significant_bits), .min = 8, .max = 23,
     .help = "round voxels to this many, so that they compress well (default: no rounding)"},
    {0},
};

static const char *const priors[] = {[PRIOR_RDP] = "rdp", NULL};

static const struct key prior_keys[] = {
    {"type", KEY_CHOICE, AT(algorithm.prior.type), .choices = priors,
     .help = "the relative difference prior"},
    {"beta", KEY_REAL, AT(algorithm.prior.beta), .max = 100, .required = true,
     .help = "its strength; 0.3 suits clinical scans, and 0 is no prior"},
    {"gamma", KEY_REAL, AT(algorithm.prior.gamma), .max = 20, .initial = 2,
     .help = "higher values keep edges sharper"},
    {"anatomy", KEY_PATH, AT(anatomy),
     .help = "a registered MR or CT image, whose edges the prior keeps"},
    {"symmetric", KEY_BOOL, AT(algorithm.prior.form.symmetric),
     .help = "with an anatomy: Bowsher's original weights, which are symmetric"},
    {"balanced", KEY_BOOL, AT(algorithm.prior.form.balanced),
     .help = "with an anatomy: neighbors from both sides of a voxel's value (default: with a PSF)"},
    {0},
};

static const struct key algorithm_keys[] = {
    {"iterations", KEY_INT, AT(algorithm.iterations), .min = 1, .max = 1e6, .initial = 10,
     .help = "passes over the events"},
    {"subsets", KEY_INT, AT(algorithm.subsets), .min = 1, .max = 1e4, .initial = 1,
     .help = "updates in each pass; 1 is MLEM"},
    {"min_subset_events", KEY_COUNT, AT(algorithm.min_subset_events), .max = 1e15,
     .initial = USUAL_MIN_SUBSET_EVENTS, .help = "take fewer subsets to keep this many in each"},
    {"tolerance", KEY_REAL, AT(algorithm.tolerance), .max = 1,
     .help = "stop once the relative change is below this"},
    {"save_every", KEY_INT, AT(save_every), .max = 1e6,
     .help = "also keep the image of every n-th iteration"},
    {"mask_threshold", KEY_REAL, AT(algorithm.mask_threshold), .max = 0.999, .initial = 1e-3,
     .help = "drop voxels under this share of top sensitivity"},
    {"start_value", KEY_REAL, AT(algorithm.start_value), .max = 1e30,
     .help = "decays per voxel to start from (default: from the event count)"},
    {"start_image", KEY_PATH, AT(start_image),
     .help = "an earlier output, or any image, to start from"},
    {"negative_voxels", KEY_BOOL, AT(algorithm.negative_voxels),
     .help = "allow them, so that sparse frames with randoms or scatter are unbiased"},
    {"prior", KEY_GROUP, .members = prior_keys},
    {0},
};

static const char *const resolutions[] = {
    [RESOLUTION_NONE] = "none", [RESOLUTION_SCANNER] = "scanner", NULL};

static const struct key model_keys[] = {
    {"projector", KEY_CHOICE, AT(model.projector), .choices = projectors, .help = "the line model"},
    {"tube_fwhm_mm", KEY_REAL, AT(model.tube_fwhm_mm), FWHM_RANGE,
     .help = "the tube's width (default: 1.5 times the longest voxel side)"},
    {"tof_cut_sigmas", KEY_REAL, AT(model.tof_cut_sigmas), .min = LEAST_TOF_CUT_SIGMAS,
     .max = MOST_TOF_CUT_SIGMAS,
     .help = "where the TOF kernel ends, in standard deviations (default: 3)"},
    {"resolution", KEY_CHOICE, AT(model.resolution), .choices = resolutions,
     .help = "the blur that follows from the crystals, varying with position"},
    {"psf_fwhm_mm", KEY_REAL, AT(model.psf_fwhm_mm), .length = 3, .one_for_all = true, FWHM_RANGE,
     .help = "Gaussian resolution model; one number or three"},
    {"psf", KEY_PATH, AT(psf),
     .help = "an image file with a resolution kernel, or a table of them"},
    {0},
};

const struct key recon_keys[] = {
    {"events", KEY_PATH, AT(events), .help = "the events file"},
    {"output", KEY_PATH, AT(output), .help = "the image file to write"},
    {"scanner", KEY_RAW, AT(scanner),
     .help = "a preset, a file or a group (default: the events file's)"},
    {"sensitivity", KEY_PATH, AT(sensitivity),
     .help = "an earlier output whose sensitivity to reuse"},
    {"rows", KEY_COUNT, AT(rows), .length = 2, .max = 9e18,
     .help = "[first, end]: use only these rows, the end not included"},
    {"scratch", KEY_PATH, AT(scratch),
     .help = "folder for events beyond --memory (default: TMPDIR or /var/tmp)"},
    {"events_layout", KEY_GROUP, AT(events_layout), .members = events_layout_keys},
    {"image", KEY_GROUP, .members = image_keys},
    {"algorithm", KEY_GROUP, .members = algorithm_keys},
    {"model", KEY_GROUP, .members = model_keys},
    {"corrections", KEY_GROUP, AT(corrections), .members = correction_keys},
    {"beds", KEY_LIST, AT(beds), .codec = &bed_list_codec,
     .help = "in place of events, ({ events = \"a.h5\"; position_mm = 0; start_s = 0; }, ...)"},
    {"frames", KEY_LIST, AT(frames), .codec = &frame_list_codec,
     .help = "([0, 10], [10, 30]) in seconds, \"12x10, 6x30\", or { count = 12; } of equal counts"},
    {"gates", KEY_GROUP, AT(gates), .members = gate_keys},
    {"replicates", KEY_GROUP, AT(replicates), .members = replicate_keys},
    {"regions", KEY_GROUP, AT(regions), .members = region_keys},
    {"study", KEY_GROUP, AT(study), .members = study_keys},
    {0},
};

static const struct key file_keys[] = {
    {.type = KEY_INLINE, .members = recon_keys},
    {"phantom", KEY_RAW, AT(phantom)},
    {"simulation", KEY_GROUP, AT(simulation), .members = simulation_keys},
    {0},
};

static bool has_gaussian_psf(const struct settings *settings)
{
    const double *fwhm_mm = settings->model.psf_fwhm_mm;
    return fwhm_mm[0] + fwhm_mm[1] + fwhm_mm[2] > 0;
}

static bool check_combinations(const struct settings *settings, const config_setting_t *root,
                               struct error *error)
{
    const config_setting_t *rows = config_setting_get_member(root, "rows");
    if (rows && settings->rows[0] >= settings->rows[1])
        return SETTING_FAIL(rows, error,
                            "[%" PRIu64 ", %" PRIu64 "] holds no row; the end is not included",
                            settings->rows[0], settings->rows[1]);

    if (rows && settings->beds.count > 0)
        return SETTING_FAIL(rows, error, "beds have no common rows; pick a part of them by frames");

    if (!gate_settings_check(&settings->gates, config_setting_get_member(root, "gates"), error) ||
        !error_bar_settings_check(&settings->replicates, &settings->regions, root, error))
        return false;

    if (!study_record_check(&settings->study, error)) {
        setting_blame(config_setting_get_member(root, "study"), error);
        return false;
    }

    if (settings->image.significant_bits > 0 && settings->image.compression == COMPRESSION_NONE)
        return SETTING_FAIL(config_setting_get_member(root, "image"), error,
                            "significant_bits saves no room without compression = \"gzip\"");

    const config_setting_t *model = config_setting_get_member(root, "model");
    const bool has_gaussian = has_gaussian_psf(settings);
    if (settings->model.resolution == RESOLUTION_SCANNER && (*settings->psf || has_gaussian))
        return SETTING_FAIL(model, error,
                            "resolution = \"scanner\" is a whole PSF, so %s would count the blur "
                            "twice; give one of them",
                            has_gaussian ? "psf_fwhm_mm" : "psf");
    if (*settings->psf && has_gaussian)
        return SETTING_FAIL(model, error, "give either psf or psf_fwhm_mm, not both");
    if (settings->model.tube_fwhm_mm > 0 && settings->model.projector != LINE_TUBE)
        return SETTING_FAIL(model, error, "tube_fwhm_mm needs projector = \"tube\"");

    if (settings->algorithm.negative_voxels && settings->algorithm.prior.beta > 0)
        return SETTING_FAIL(config_setting_get_member(root, "algorithm"), error,
                            "the prior is not defined for negative_voxels; smooth with "
                            "image.post_filter_fwhm_mm instead");

    if (*settings->start_image && settings->algorithm.start_value > 0)
        return SETTING_FAIL(config_setting_get_member(root, "algorithm"), error,
                            "give either start_image or start_value, not both");

    const struct correction_settings *corrections = &settings->corrections;
    if (corrections->scatter == SCATTER_SIMULATE && corrections->attenuation.count == 0)
        return SETTING_FAIL(config_setting_get_member(root, "corrections"), error,
                            "scatter = \"simulate\" needs an attenuation map");
    return true;
}

static bool states_prior_form(const config_setting_t *root)
{
    const config_setting_t *algorithm = config_setting_get_member(root, "algorithm");
    const config_setting_t *prior =
        algorithm ? config_setting_get_member(algorithm, "prior") : NULL;
    return prior && (config_setting_get_member(prior, "symmetric") ||
                     config_setting_get_member(prior, "balanced"));
}

/* Unbalanced pairs sharpen edges. That makes up for a missing PSF, and overshoots with one. */
static void choose_prior_form(struct settings *settings, const config_setting_t *root)
{
    if (*settings->anatomy && !states_prior_form(root))
        settings->algorithm.prior.form.balanced =
            settings->model.resolution == RESOLUTION_SCANNER || *settings->psf ||
            has_gaussian_psf(settings);
}

bool settings_borrow(const struct document *document, struct settings *settings,
                     struct error *error)
{
    *settings = (struct settings){0};
    keys_set_defaults(file_keys, settings);
    const config_setting_t *root = document_root(document);
    if (!keys_read(file_keys, root, settings, error) || !check_combinations(settings, root, error))
        return false;
    choose_prior_form(settings, root);
    return true;
}

bool settings_read(struct document *document, struct settings *settings, struct error *error)
{
    const bool read = settings_borrow(document, settings, error);
    settings->document = document;
    return read;
}

void settings_free(struct settings *settings)
{
    document_free(settings->document);
    frame_list_free(&settings->frames);
    free(settings->beds.beds);
    settings->beds = (struct bed_list){0};
    settings->document = NULL;
}

const char *settings_first_events(const struct settings *settings)
{
    return settings->beds.count > 0 ? settings->beds.beds->events : settings->events;
}

bool settings_grid(const struct settings *settings, struct grid *grid, struct error *error)
{
    const struct image_settings *image = &settings->image;
    if (image->size[0] == 0 || image->voxel_mm[0] == 0)
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "image.%s is missing; give the grid, as in "
                    "image = { size = [128, 128, 64]; voxel_mm = 2.5; };",
                    image->size[0] == 0 ? "size" : "voxel_mm");
    *grid = grid_centered(image->size, image->voxel_mm, image->center_mm);
    return true;
}

bool settings_state_prior_form(const struct settings *settings)
{
    return states_prior_form(document_root(settings->document));
}
