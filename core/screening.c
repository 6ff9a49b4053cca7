#include "core/screening.h"

#include "core/cpu/kernels.h"

#include <inttypes.h>
#include <string.h>

struct detection {
    float point_mm[3];
    int element; /* -1: off the scanner */
};

static bool is_crystal(const struct scanner *scanner, double number)
{
    return number >= 0 && number < scanner->crystal_count && number == (int)number;
}

/* False if the point is not finite. Crystal numbers must be valid. */
static inline bool detect(const struct scanner *scanner, const struct event_columns *columns,
                          size_t row, int end, struct detection *detection)
{
    float *point_mm = detection->point_mm;
    if (columns->crystal[end]) {
        detection->element = (int)columns->crystal[end][row];
        memcpy(point_mm, scanner->crystals[detection->element].position_mm,
               sizeof detection->point_mm);
        return true;
    }
    for (int axis = 0; axis < 3; axis++)
        point_mm[axis] = columns->point_mm[end][axis][row];
    if (!isfinite(point_mm[0]) || !isfinite(point_mm[1]) || !isfinite(point_mm[2]))
        return false;
    detection->element = scanner_locate(scanner, point_mm);
    return true;
}

/* Puts the row's line at `place` in the block. Whether it misses the image is not yet known. */
static enum event_fate screen_row(const struct screening *screening,
                                  const struct event_columns *columns, size_t row,
                                  struct line_block *lines, size_t place)
{
    const float tof_ps = screening->projector->tof_sigma_mm > 0 ? columns->tof_ps[row] : 0;
    const float delayed = columns->delayed ? columns->delayed[row] : 0;
    struct detection a;
    struct detection b;
    if (!detect(screening->scanner, columns, row, 0, &a) ||
        !detect(screening->scanner, columns, row, 1, &b) || !isfinite(tof_ps) || !isfinite(delayed))
        return FATE_NOT_FINITE;
    line_block_set(lines, place, a.point_mm, b.point_mm, tof_ps * (float)TOF_MM_PER_PS);

    const float line[3] = {b.point_mm[0] - a.point_mm[0], b.point_mm[1] - a.point_mm[1],
                           b.point_mm[2] - a.point_mm[2]};
    if (dot3f(line, line) < 1e-12f)
        return FATE_NO_LENGTH;
    if (a.element < 0 || b.element < 0)
        return FATE_OFF_SCANNER;
    if (!scanner_records_pair(screening->scanner, a.element, b.element))
        return FATE_UNDETECTABLE;
    return delayed != 0 ? FATE_DELAYED : FATE_PROJECTED;
}

/* Returns a row that lies off the scanner, or SIZE_MAX. */
static size_t screen_block(const struct screening *screening, const struct cpu_kernels *kernels,
                           const struct event_columns *columns, size_t first, size_t count,
                           struct ray *rays, uint64_t counts[FATE_COUNT])
{
    struct line_block lines = {0};
    uint8_t fates[LINE_BLOCK];
    for (size_t i = 0; i < count; i++)
        fates[i] = screen_row(screening, columns, first + i, &lines, i);
    kernels->make_rays(screening->projector, &lines, count, rays);

    size_t stray_row = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        if (fates[i] != FATE_PROJECTED)
            rays[i].planes = 0;
        else if (rays[i].planes == 0)
            fates[i] = FATE_MISSES_IMAGE;
        if (fates[i] == FATE_OFF_SCANNER)
            stray_row = MIN(stray_row, first + i);
        counts[fates[i]]++;
    }
    return stray_row;
}

static bool check_crystals(const struct screening *screening, const struct event_columns *columns,
                           uint64_t first_row, size_t count, struct error *error)
{
    const struct scanner *scanner = screening->scanner;
    size_t invalid = count;
#pragma omp parallel for reduction(min : invalid)
    for (size_t row = 0; row < count; row++)
        if (!is_crystal(scanner, columns->crystal[0][row]) ||
            !is_crystal(scanner, columns->crystal[1][row]))
            invalid = MIN(invalid, row);
    if (invalid == count)
        return true;
    const int end = is_crystal(scanner, columns->crystal[0][invalid]);
    return FAIL(error, ERROR_BAD_DATA,
                "%s: row %" PRIu64 " has crystal%d = %.15g, but the scanner's crystals are "
                "numbered 0 to %d",
                screening->source->name, first_row + invalid, end + 1,
                columns->crystal[end][invalid], scanner->crystal_count - 1);
}

static void keep_stray_point(struct screening *screening, const struct event_columns *columns,
                             size_t row)
{
    for (int end = 0; end < 2; end++) {
        struct detection detection;
        if (detect(screening->scanner, columns, row, end, &detection) && detection.element < 0)
            memcpy(screening->stray_point_mm, detection.point_mm, sizeof detection.point_mm);
    }
}

bool screening_read(struct screening *screening, uint64_t first_row, size_t count, struct ray *rays,
                    struct error *error)
{
    struct event_columns columns = {0};
    if (!screening->source->read(screening->source->context, first_row, count, COLUMNS_LINE,
                                 &columns, error) ||
        (columns.crystal[0] && !check_crystals(screening, &columns, first_row, count, error)))
        return false;

    const struct cpu_kernels *kernels = cpu_kernels_choose();
    uint64_t *fates = screening->fates;
    size_t stray_row = SIZE_MAX;
#pragma omp parallel for schedule(dynamic, 16) reduction(+ : fates[:FATE_COUNT]) reduction(min : stray_row)
    for (size_t first = 0; first < count; first += LINE_BLOCK) {
        const size_t stray = screen_block(screening, kernels, &columns, first,
                                          MIN(LINE_BLOCK, count - first), rays + first, fates);
        stray_row = MIN(stray_row, stray);
    }
    if (stray_row < count)
        keep_stray_point(screening, &columns, stray_row);
    return true;
}

static bool fits_when_scaled(const struct screening *screening, float factor)
{
    const float *stray = screening->stray_point_mm;
    const float scaled[3] = {stray[0] * factor, stray[1] * factor, stray[2] * factor};
    return isfinite(dot3f(scaled, scaled)) && scanner_locate(screening->scanner, scaled) >= 0;
}

bool screening_check_fit(const struct screening *screening, double share, struct error *error)
{
    const uint64_t *fates = screening->fates;
    const uint64_t lines = fates[FATE_PROJECTED] + fates[FATE_DELAYED] + fates[FATE_MISSES_IMAGE] +
                           fates[FATE_UNDETECTABLE] + fates[FATE_OFF_SCANNER];
    if ((double)fates[FATE_OFF_SCANNER] <= share * (double)lines)
        return true;

    const char *cause =
        "check that the scanner is the right one, and that positions are in mm, not cm";
    if (fits_when_scaled(screening, 10))
        cause = "the positions look like centimeters (cm), and must be in mm";
    else if (fits_when_scaled(screening, 1000))
        cause = "the positions look like meters, and must be in mm";
    const float *stray = screening->stray_point_mm;
    return FAIL(error, ERROR_BAD_DATA,
                "%s: %.0f%% of the events have a point far from the scanner's detectors, such as "
                "(%g, %g, %g); %s",
                screening->source->name, 100.0 * (double)fates[FATE_OFF_SCANNER] / (double)lines,
                stray[0], stray[1], stray[2], cause);
}

bool screening_conclude(const struct screening *screening, const struct observer *observer,
                        struct error *error)
{
    static const char *const faults[FATE_COUNT] = {
        [FATE_NOT_FINITE] = "values that are not finite",
        [FATE_NO_LENGTH] = "lines of no length",
        [FATE_UNDETECTABLE] = "pairs that the scanner cannot detect",
        [FATE_OFF_SCANNER] = "points far from the scanner's detectors",
    };
    const uint64_t *fates = screening->fates;
    uint64_t skipped = 0;
    for (int fate = 0; fate < FATE_COUNT; fate++)
        skipped += faults[fate] ? fates[fate] : 0;
    if (fates[FATE_PROJECTED] == 0)
        return FAIL(error, ERROR_BAD_DATA,
                    "%s: no prompt crosses the image (%" PRIu64 " miss it, %" PRIu64
                    " are delayed, %" PRIu64 " are unusable); %s",
                    screening->source->name, fates[FATE_MISSES_IMAGE], fates[FATE_DELAYED], skipped,
                    fates[FATE_MISSES_IMAGE] > 0 ? "check image.size and image.center_mm"
                                                 : "check the events and the scanner");

    for (int fate = 0; fate < FATE_COUNT; fate++)
        if (faults[fate] && fates[fate] > 0)
            observer_remark(observer, REMARK_WARNING, "skipped %" PRIu64 " row%s with %s",
                            fates[fate], fates[fate] == 1 ? "" : "s", faults[fate]);
    return true;
}
