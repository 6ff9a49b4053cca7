/* A label image and the names of its regions. */
#ifndef PETREL_IO_IMAGES_LABEL_FILE_H
#define PETREL_IO_IMAGES_LABEL_FILE_H

#include "io/images/image.h"
#include "io/images/region_names.h"

struct label_file {
    struct label_map map;
    struct region_name *names; /* by region */
};

/* `names_path` may be empty. `axes` are the events'. Free the file either way. */
bool label_file_read(const char *path, const char *names_path, const struct grid *grid,
                     struct patient_axes axes, const struct observer *observer,
                     struct label_file *file, struct error *error);
void label_file_free(struct label_file *file);

#endif
