#include "io/settings/error_bar_keys.h"

#define REPLICATE(name) #name, .offset = offsetof(struct replicate_settings, name)
#define REGION(name) #name, .offset = offsetof(struct region_settings, name)

enum { MAX_REPLICATES = 9999 };

const struct key replicate_keys[] = {
    {REPLICATE(count), .type = KEY_INT, .min = 2, .max = MAX_REPLICATES,
     .help = "images from resampled events, whose spread gives error bars"},
    {REPLICATE(seed), .type = KEY_COUNT, .max = 9e18, .help = "picks the draws (default: 0)"},
    {REPLICATE(dose), .type = KEY_REAL, .min = 1e-4, .max = 1,
     .help = "the share of the events that each keeps (default: 1, the bootstrap)"},
    {REPLICATE(keep), .type = KEY_INT, .max = MAX_REPLICATES,
     .help = "how many of their images the output holds (default: none)"},
    {REPLICATE(pool), .type = KEY_BOOL,
     .help = "neighbors pool their deviations, for sparse voxels (default: false)"},
    {0},
};

const struct key region_keys[] = {
    {REGION(labels), .type = KEY_PATH,
     .help = "a label image on any grid, for the mean of each region"},
    {REGION(names), .type = KEY_PATH, .help = "a table of the labels' index and name"},
    {0},
};

struct replicate_request replicate_settings_request(const struct replicate_settings *replicates)
{
    return (struct replicate_request){
        .count = replicates->count,
        .kept = replicates->keep,
        .resampling = {.seed = replicates->seed,
                       .dose = replicates->dose > 0 ? (float)replicates->dose : 1},
        .pools = replicates->pool,
    };
}

bool error_bar_settings_check(const struct replicate_settings *replicates,
                              const struct region_settings *regions, const config_setting_t *root,
                              struct error *error)
{
    const config_setting_t *group = config_setting_get_member(root, "replicates");
    /* The record of a job without replicates still has `pool = false`. */
    const int idle = group && !replicates->pool && config_setting_get_member(group, "pool");
    if (group && config_setting_length(group) > idle && replicates->count == 0)
        return SETTING_FAIL(group, error, "count is missing; give the number of replicates");
    if (replicates->keep > replicates->count)
        return SETTING_FAIL(group, error, "keep is %d, but there are only %d replicates",
                            replicates->keep, replicates->count);
    return *regions->labels || !*regions->names ||
           SETTING_FAIL(config_setting_get_member(root, "regions"), error,
                        "labels is missing; give the image that the names belong to");
}
