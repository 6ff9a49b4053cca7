/* The groups `replicates` and `regions`. */
#ifndef PETREL_IO_SETTINGS_ERROR_BAR_KEYS_H
#define PETREL_IO_SETTINGS_ERROR_BAR_KEYS_H

#include "core/recon/request.h"
#include "io/config/keys.h"

#include <stdint.h>

/* Zeros where they were not given. */
struct replicate_settings {
    int count;
    uint64_t seed;
    double dose;
    int keep;
    bool pool;
};

struct region_settings {
    char labels[PATH_MAX];
    char names[PATH_MAX];
};

extern const struct key replicate_keys[];
extern const struct key region_keys[];

/* With the defaults filled in. */
struct replicate_request replicate_settings_request(const struct replicate_settings *replicates);

/* `root` holds the groups that they were read from. */
bool error_bar_settings_check(const struct replicate_settings *replicates,
                              const struct region_settings *regions, const config_setting_t *root,
                              struct error *error);

#endif
