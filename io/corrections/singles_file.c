#include "io/corrections/singles_file.h"

#include "io/tables/hdf5_rows.h"
#include "io/text/text_table.h"

#include <stdlib.h>

#define REMEDY "name the columns as in: time, crystal, rate"

enum { TIME, CRYSTAL, RING, PLACE, BLOCK, RATE };
static const double LATEST_S = 1e8, MOST_PER_S = 1e12;

static const struct text_column columns[] = {
    [TIME] = {"time t start starttime", "s"},
    [CRYSTAL] = {.names = "crystal"},
    [RING] = {.names = "ring"},
    [PLACE] = {.names = "place"},
    [BLOCK] = {.names = "block head module"},
    [RATE] = {"rate singlesrate singles cps", "1/s", true},
    {0},
};

/* A column whose values, from 0 to `count` - 1, go into a detector's number. */
struct digit {
    int column;
    int count;
};

struct reading {
    const char *path;
    struct text_table *text; /* one of these two */
    struct hdf5_rows *hdf5;
    struct digit digits[2]; /* the more significant one first */
    int digit_count;
    size_t room;
};

static const struct text_header *header_of(const struct reading *reading)
{
    return reading->text ? text_table_header(reading->text) : hdf5_rows_header(reading->hdf5);
}

static bool choose_detectors(struct reading *reading, const struct scanner *scanner,
                             struct singles_table *table, struct error *error)
{
    const int *field = header_of(reading)->field;
    const struct ring *ring = &scanner->ring;
    const int place = field[PLACE] >= 0 ? PLACE : CRYSTAL;
    struct digit *digits = reading->digits;
    if (field[RING] >= 0 || field[PLACE] >= 0) {
        if (field[RING] < 0 || field[place] < 0 || scanner->type != SCANNER_RING)
            return FAIL(error, ERROR_BAD_DATA,
                        "%s: the columns ring and place need each other, and a scanner of the type "
                        "ring",
                        reading->path);
        digits[reading->digit_count++] = (struct digit){RING, ring->rings};
        digits[reading->digit_count++] =
            (struct digit){place, ring->sides * ring->crystals_per_side};
        table->detectors = SINGLES_OF_CRYSTALS;
    } else if (field[CRYSTAL] >= 0) {
        if (!scanner->crystals)
            return FAIL(error, ERROR_BAD_DATA,
                        "%s has the singles of crystals, and the scanner has none", reading->path);
        digits[reading->digit_count++] = (struct digit){CRYSTAL, scanner->crystal_count};
        table->detectors = SINGLES_OF_CRYSTALS;
    } else if (field[BLOCK] >= 0) {
        digits[reading->digit_count++] = (struct digit){BLOCK, scanner->blocks.count};
        table->detectors = SINGLES_OF_BLOCKS;
    }
    table->detector_count = 1;
    for (int i = 0; i < reading->digit_count; i++)
        table->detector_count *= digits[i].count;
    return true;
}

static bool convert(const struct reading *reading, const double *row, struct singles_step *step,
                    struct error *error)
{
    *step = (struct singles_step){0};
    for (int i = 0; i < reading->digit_count; i++) {
        const struct digit digit = reading->digits[i];
        const double number = row[digit.column];
        if (!(number >= 0 && number < digit.count && number == floor(number)))
            return FAIL(error, ERROR_BAD_DATA,
                        "%s is %.15g, but the scanner's are numbered 0 to %d%s",
                        header_of(reading)->spelling[digit.column], number, digit.count - 1,
                        i > 0 ? " around a ring" : "");
        step->detector = step->detector * digit.count + (int)number;
    }
    if (!(fabs(row[TIME]) <= LATEST_S))
        return FAIL(error, ERROR_BAD_DATA,
                    "the time %g is not in seconds from the start of the scan", row[TIME]);
    if (!(row[RATE] >= 0 && row[RATE] <= MOST_PER_S))
        return FAIL(error, ERROR_BAD_DATA, "%g is no rate of singles per second", row[RATE]);
    step->time_s = rounded_time_s(row[TIME]);
    step->per_s = (float)row[RATE];
    return true;
}

static bool make_room(struct reading *reading, struct singles_table *table, struct error *error)
{
    if (table->count < reading->room)
        return true;
    reading->room = 2 * reading->room + table->detector_count;
    struct singles_step *steps = reallocarray(table->steps, reading->room, sizeof *steps);
    if (steps)
        table->steps = steps;
    return steps || FAIL(error, ERROR_NO_MEMORY, "out of memory");
}

static bool read_steps(struct reading *reading, struct singles_table *table, struct error *error)
{
    for (const double *row = NULL;; table->count++) {
        if (!(reading->text ? text_table_next(reading->text, &row, error)
                            : hdf5_rows_next(reading->hdf5, &row, error)))
            return false;
        if (!row)
            return true;
        if (!make_room(reading, table, error))
            return false;
        if (!convert(reading, row, &table->steps[table->count], error))
            return reading->text ? text_table_blame(reading->text, error)
                                 : hdf5_rows_blame(reading->hdf5, error);
    }
}

static int compare_steps(const void *first, const void *second)
{
    const struct singles_step *a = first;
    const struct singles_step *b = second;
    if (a->detector != b->detector)
        return a->detector - b->detector;
    return (a->time_s > b->time_s) - (a->time_s < b->time_s);
}

static bool sort_steps(const char *path, int crystals_per_layer, struct singles_table *table,
                       struct error *error)
{
    static const char *const nouns[] = {[SINGLES_OF_SCANNER] = "scanner",
                                        [SINGLES_OF_BLOCKS] = "block",
                                        [SINGLES_OF_CRYSTALS] = "crystal"};
    const char *noun = nouns[table->detectors];
    if (table->count > 1)
        qsort(table->steps, table->count, sizeof *table->steps, compare_steps);
    int met = 0;
    size_t taken = 0;
    for (; taken < table->count && table->steps[taken].detector <= met; taken++) {
        const struct singles_step *step = &table->steps[taken];
        if (taken > 0 && compare_steps(step - 1, step) == 0)
            return FAIL(error, ERROR_BAD_DATA,
                        "%s has two rates for %s %d at %.9g s; the columns time, and crystal or "
                        "block, must tell the rows apart",
                        path, noun, step->detector, step->time_s);
        met = step->detector + 1;
    }
    if (table->detectors == SINGLES_OF_CRYSTALS && taken == table->count &&
        met == crystals_per_layer)
        table->detector_count = met;
    return met == table->detector_count ||
           FAIL(error, ERROR_BAD_DATA, "%s has no rate for %s %d of the scanner's 0 to %d", path,
                noun, met, table->detector_count - 1);
}

bool singles_file_read(const char *path, const struct scanner *scanner,
                       const struct observer *observer, struct singles_table *table,
                       struct error *error)
{
    const struct text_layout of_text = {
        .columns = columns, .remedy = REMEDY, .is_narrow = true, .observer = observer};
    const struct hdf5_layout of_hdf5 = {
        .columns = columns,
        .table = "/singles",
        .table_remedy = "; name a table of singles rates in corrections.singles",
        .names_remedy = "store them apart, and " REMEDY,
    };
    *table = (struct singles_table){0};
    struct reading reading = {.path = path};
    if (h5_is_hdf5(path))
        reading.hdf5 = hdf5_rows_open(path, &of_hdf5, error);
    else
        reading.text = text_table_open(path, &of_text, error);
    if (!reading.text && !reading.hdf5)
        return false;
    if (*header_of(&reading)->ignored.text)
        observer_remark(observer, REMARK_NOTE, "%s: ignoring the columns %s", path,
                        header_of(&reading)->ignored.text);
    const bool read =
        choose_detectors(&reading, scanner, table, error) && read_steps(&reading, table, error) &&
        sort_steps(path, scanner->crystal_count / MAX(scanner->doi_layers, 1), table, error);
    text_table_close(reading.text);
    hdf5_rows_close(reading.hdf5);
    return read;
}
