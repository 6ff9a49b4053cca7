#include "io/nifti/sidecar.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>

bool sidecar_path(const char *image_path, char path[PATH_MAX])
{
    const char *extension = path_has_extension(image_path, ".nii") ? ".nii" : ".nii.gz";
    return path_has_extension(image_path, extension) &&
           snprintf(path, PATH_MAX, "%.*s.json", (int)(strlen(image_path) - strlen(extension)),
                    image_path) < PATH_MAX;
}

/* `*fields` is NULL if there is no such file. */
static bool load(const char *image_path, json_t **fields, struct error *error)
{
    char path[PATH_MAX];
    *fields = NULL;
    if (!sidecar_path(image_path, path))
        return true;
    FILE *stream = fopen(path, "r");
    if (!stream)
        return errno == ENOENT ||
               FAIL(error, ERROR_NO_INPUT, "cannot read %s: %s", path, strerror(errno));
    char mark[3];
    if (fread(mark, sizeof mark, 1, stream) != 1 || memcmp(mark, "\xEF\xBB\xBF", sizeof mark) != 0)
        fseek(stream, 0, SEEK_SET);
    json_error_t fault;
    *fields = json_loadf(stream, JSON_DECODE_INT_AS_REAL, &fault);
    fclose(stream);
    return *fields || FAIL(error, ERROR_BAD_DATA, "%s:%d: not valid JSON: %s", path,
                           MAX(fault.line, 1), fault.text);
}

bool sidecar_read_units(const char *image_path, char units[IMAGE_UNITS_SIZE], struct error *error)
{
    json_t *fields;
    if (!load(image_path, &fields, error))
        return false;
    const char *stated = json_string_value(json_object_get(fields, "Units"));
    if (stated)
        snprintf(units, IMAGE_UNITS_SIZE, "%s", stated);
    json_decref(fields);
    return true;
}
