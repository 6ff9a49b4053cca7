/* The names of a label image's regions, from a text table. */
#ifndef PETREL_IO_IMAGES_REGION_NAMES_H
#define PETREL_IO_IMAGES_REGION_NAMES_H

#include "core/base/observer.h"
#include "core/geometry/label_map.h"

struct region_name {
    char text[128]; /* without control characters and double quotes, so that it can head a column */
};

/* One for each region, all different. Those that the table lacks are made from their labels, and
 * `path` may be empty. To free(); or NULL and an error. */
struct region_name *region_names_read(const char *path, const struct label_map *map,
                                      const struct observer *observer, struct error *error);

#endif
