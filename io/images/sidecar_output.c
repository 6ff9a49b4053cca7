#include "io/images/sidecar_output.h"

#include "core/base/version.h"
#include "io/images/sidecar.h"
#include "io/support/file_kind.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Lists the fields that petrel wrote, so that the next export can tell them from the user's. */
static const char OWN_KEY[] = "PetrelFields";

/* In a file of petrel's that has no such list. */
static const char UNLISTED_OWN_FIELDS[] =
    "units tracerradionuclide imagedecaycorrected imagedecaycorrectiontime frametimesstart "
    "frameduration decaycorrectionfactor promptrate randomrate scatterfraction";

enum { USUAL_DIGITS = 15, EXACT_DIGITS = 17 };

/* JSON has no NaN. */
static void append(json_t *fields, const char *key, double value)
{
    if (!json_object_get(fields, key))
        json_object_set_new(fields, key, json_array());
    json_array_append_new(json_object_get(fields, key),
                          isfinite(value) ? json_real(value) : json_null());
}

static double quotient(double dividend, double divisor)
{
    return divisor > 0 ? dividend / divisor : 0;
}

static void append_frame(json_t *fields, double *const values[RECORD_COUNT], int frame)
{
    for (int record = 0; record < RECORD_COUNT; record++)
        if (sidecar_record_keys[record] && values[record])
            append(fields, sidecar_record_keys[record], values[record][frame]);
    if (!values[RECORD_PROMPTS])
        return;
    const double duration_s = values[RECORD_DURATION_S][frame];
    const double prompts = values[RECORD_PROMPTS][frame];
    const double randoms = values[RECORD_RANDOMS] ? values[RECORD_RANDOMS][frame] : 0;
    append(fields, "PromptRate", quotient(prompts, duration_s));
    if (values[RECORD_RANDOMS])
        append(fields, "RandomRate", quotient(randoms, duration_s));
    if (values[RECORD_SCATTER])
        append(fields, "ScatterFraction",
               100 * quotient(values[RECORD_SCATTER][frame], prompts - randoms));
}

/* BIDS writes F18 for F-18. */
static json_t *radionuclide(const char *isotope)
{
    const int length = (int)strcspn(isotope, "-");
    return json_sprintf("%.*s%s", length, isotope, isotope + length + (isotope[length] == '-'));
}

static json_t *describe(const struct image *image, const struct frame_records *records,
                        struct frame_range frames, bool is_deviation)
{
    const int version = records->values[RECORD_GATE] ? FORMAT_WITH_GATES : FORMAT_FIRST;
    json_t *fields =
        json_pack("{ss ss ss si}", "Modality", "PT", "ConversionSoftware", "petrel",
                  "ConversionSoftwareVersion", VERSION_NUMBER, SIDECAR_VERSION_KEY, version);
    if (*image->units)
        json_object_set_new(fields, "Units", json_string(image->units));
    if (is_deviation)
        json_object_set_new(fields, "PetrelStatistic", json_string("standard deviation"));
    if (*image->caveat.text)
        json_object_set_new(fields, SIDECAR_CAVEAT_KEY, json_string(image->caveat.text));
    if (records->isotope)
        json_object_set_new(fields, "TracerRadionuclide", radionuclide(records->isotope));
    const bool timed = records->values[RECORD_DURATION_S];
    if (timed || records->decay_corrected)
        json_object_set_new(fields, "ImageDecayCorrected", json_boolean(records->decay_corrected));
    if (records->decay_corrected)
        json_object_set_new(fields, "ImageDecayCorrectionTime", json_real(records->decay_time_s));
    for (int frame = frames.first; timed && frame < frames.first + frames.count; frame++)
        append_frame(fields, records->values, frame);

    json_t *names = json_array();
    for (void *field = json_object_iter(fields); field;
         field = json_object_iter_next(fields, field))
        json_array_append_new(names, json_string(json_object_iter_key(field)));
    json_object_set_new(fields, OWN_KEY, names);
    return fields;
}

/* Without a list, a radionuclide is petrel's only if it went into the decay factors. */
static bool is_unlisted_own(const json_t *earlier, const char *key)
{
    if (!json_object_get(earlier, SIDECAR_VERSION_KEY))
        return false;
    const json_t *factors = json_object_get(earlier, sidecar_record_keys[RECORD_DECAY_FACTOR]);
    const bool had_isotope = json_is_true(json_object_get(earlier, "ImageDecayCorrected")) ||
                             (factors && json_number_value(json_array_get(factors, 0)) != 1);
    return words_include(UNLISTED_OWN_FIELDS, key, strlen(key)) &&
           (had_isotope || strcmp(key, "TracerRadionuclide") != 0);
}

static bool is_own(const json_t *earlier, const char *key)
{
    const json_t *names = json_object_get(earlier, OWN_KEY);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name && strcmp(name, key) == 0)
            return true;
    }
    return !names && is_unlisted_own(earlier, key);
}

/* So that the user's numbers keep their last digit, and 0.1 still reads 0.1 where it can. */
static bool survives_usual_digits(const json_t *value)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(USUAL_DIGITS));
    json_t *again = json_loads(text, JSON_DECODE_ANY, NULL);
    const bool survives = json_equal(value, again);
    json_decref(again);
    free(text);
    return survives;
}

static bool keep_user_fields(const char *path, json_t *fields, int *digits, struct error *error)
{
    if (file_kind_of(path) == FILE_KIND_EMPTY)
        return true;
    json_t *earlier;
    bool kept = sidecar_load(path, 0, &earlier, error) &&
                (!earlier || json_is_object(earlier) ||
                 FAIL(error, ERROR_BAD_DATA, "%s is not a JSON object", path));
    if (!kept)
        error_append(error, "; its fields would be lost, so mend it or move it");
    for (void *field = json_object_iter(earlier); kept && field;
         field = json_object_iter_next(earlier, field)) {
        const char *key = json_object_iter_key(field);
        json_t *value = json_object_iter_value(field);
        if (json_object_get(fields, key) || is_own(earlier, key))
            continue;
        if (!survives_usual_digits(value))
            *digits = EXACT_DIGITS;
        kept = json_object_set(fields, key, value) == 0 ||
               FAIL(error, ERROR_NO_MEMORY, "out of memory");
    }
    json_decref(earlier);
    return kept;
}

bool sidecar_write(const struct staged_file *file, const struct image *image,
                   const struct frame_records *records, struct frame_range frames,
                   bool is_deviation, struct error *error)
{
    json_t *fields = describe(image, records, frames, is_deviation);
    int digits = USUAL_DIGITS;
    const bool written =
        keep_user_fields(file->path, fields, &digits, error) &&
        (json_dump_file(fields, file->temporary, JSON_INDENT(2) | JSON_REAL_PRECISION(digits)) ==
             0 ||
         FAIL(error, ERROR_CANNOT_WRITE, "cannot write %s: %s", file->path, strerror(errno)));
    json_decref(fields);
    return written;
}
