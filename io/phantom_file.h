/* Phantoms from presets, files, groups of settings and images. */
#ifndef PETREL_IO_PHANTOM_FILE_H
#define PETREL_IO_PHANTOM_FILE_H

#include "core/simulation/phantom.h"
#include "io/settings/document.h"

/* `setting` is a name, a group, or a list of shapes. The phantom comes back built; free it either
 * way. */
bool phantom_load(const config_setting_t *setting, struct phantom *phantom, struct error *error);

/* From a preset, a phantom file or an activity image, as seen from the working directory. */
bool phantom_load_named(const char *name, struct phantom *phantom, struct error *error);

#endif
