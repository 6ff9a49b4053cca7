/* SVG coordinates here are the image's own, in mm, with the upward axis negated. */
#include "io/report/slices.h"

#include "core/geometry/bounds.h"
#include "io/report/canvas.h"
#include "io/report/html.h"
#include "io/report/ticks.h"

#include <stdlib.h>

enum { COLOR_STOPS = 16 };

/* What is shown: a cube about the marks with room for the phantom, as far as the image goes. */
static struct bounds choose_frame(const struct findings *findings, const struct grid *grid)
{
    struct bounds marked = bounds_empty();
    for (int i = 0; i < findings->mark_count; i++) {
        const struct region *region = &findings->marks[i].region;
        struct bounds bounds;
        for (int axis = 0; axis < 3; axis++) {
            const double half_mm = 0.5 * (axis == 2 ? region->length_mm : region->diameter_mm);
            bounds.low_mm[axis] = region->center_mm[axis] - half_mm;
            bounds.high_mm[axis] = region->center_mm[axis] + half_mm;
        }
        bounds_include(&marked, &bounds);
    }
    double side_mm = 0;
    for (int axis = 0; axis < 3; axis++)
        side_mm = MAX(side_mm, bounds_size_mm(&marked, axis));

    struct bounds frame;
    for (int axis = 0; axis < 3; axis++) {
        frame.low_mm[axis] = grid_position_mm(grid, axis, -0.5);
        frame.high_mm[axis] = grid_position_mm(grid, axis, grid->size[axis] - 0.5);
        if (findings->mark_count == 0)
            continue;
        const double middle_mm = 0.5 * (marked.low_mm[axis] + marked.high_mm[axis]);
        frame.low_mm[axis] = MAX(frame.low_mm[axis], middle_mm - 0.7 * side_mm);
        frame.high_mm[axis] = MIN(frame.high_mm[axis], middle_mm + 0.7 * side_mm);
    }
    return frame;
}

static bool write_pixels(const struct volume *image, const struct view *view, double top,
                         FILE *stream, struct error *error)
{
    struct volume plane = {0};
    struct canvas canvas = {0};
    uint8_t *png = NULL;
    size_t size = 0;
    const struct grid *grid = &plane.grid;
    if (view_extract(image, view, &plane, error) &&
        canvas_create(&canvas, grid->size[0], grid->size[1], error)) {
        canvas_paint(&canvas, 0, 0, &plane, top);
        png = canvas_encode(&canvas, &size, error);
    }
    const bool ok = png != NULL;
    if (ok) {
        fprintf(stream,
                "<image x='%g' y='%g' width='%g' height='%g' preserveAspectRatio='none' "
                "href='data:image/png;base64,",
                grid_position_mm(grid, 0, -0.5), -grid_position_mm(grid, 1, grid->size[1] - 0.5),
                grid_extent_mm(grid, 0), grid_extent_mm(grid, 1));
        html_write_base64(png, size, stream);
        fputs("'/>\n", stream);
    }
    free(png);
    free(canvas.pixels);
    free(plane.values);
    return ok;
}

/* Draws where the slice cuts the mark's voxels, if it does. */
static void write_mark(const struct mark *mark, const struct grid *grid, const struct view *view,
                       FILE *stream)
{
    const struct region *region = &mark->region;
    const char *role = mark->is_reference ? "reference" : "target";
    const struct slice_range slices = region_slices(region, grid);
    const int shown = grid_nearest(grid, view->axis, view->position_mm);
    const double radius_mm = 0.5 * region->diameter_mm;
    if (view->axis == 2) {
        if (shown >= slices.first && shown <= slices.last)
            fprintf(stream, "<circle class='%s' cx='%.2f' cy='%.2f' r='%.2f'/>\n", role,
                    region->center_mm[0], -region->center_mm[1], radius_mm);
        return;
    }
    const double offset_mm =
        grid_position_mm(grid, view->axis, shown) - region->center_mm[view->axis];
    if (fabs(offset_mm) >= radius_mm)
        return;
    const double half_chord_mm = sqrt(radius_mm * radius_mm - offset_mm * offset_mm);
    fprintf(stream, "<rect class='%s' x='%.2f' y='%.2f' width='%.2f' height='%.2f'/>\n", role,
            region->center_mm[view_right_axis(view)] - half_chord_mm,
            -grid_position_mm(grid, 2, slices.last + 0.5), 2 * half_chord_mm,
            (slices.last - slices.first + 1) * grid->voxel_mm[2]);
}

static bool write_slice(const struct findings *findings, const struct volume *image,
                        const struct view *view, double top, FILE *stream, struct error *error)
{
    const struct bounds frame = choose_frame(findings, &image->grid);
    const int right = view_right_axis(view);
    const int up = view_up_axis(view);
    const double width_mm = frame.high_mm[right] - frame.low_mm[right];
    const double scale_mm = ticks_round_step(width_mm / 4);
    const struct view_caption caption = view_caption(&image->grid, view);
    fprintf(stream,
            "<figure><figcaption>%s <span>%c right, %c up</span></figcaption>\n"
            "<svg viewBox='%g %g %g %g' role='img' aria-label='%s'>\n",
            caption.text, "xyz"[right], "xyz"[up], frame.low_mm[right], -frame.high_mm[up],
            width_mm, frame.high_mm[up] - frame.low_mm[up], caption.text);
    if (!write_pixels(image, view, top, stream, error))
        return false;
    /* Twice, so that a dark edge sets them off against any color. */
    for (int layer = 0; layer < 2; layer++) {
        fputs(layer == 0 ? "<g class='edge'>\n" : "<g>\n", stream);
        for (int i = 0; i < findings->mark_count; i++)
            write_mark(&findings->marks[i], &image->grid, view, stream);
        fputs("</g>\n", stream);
    }
    fprintf(stream, "</svg><div class='scale' style='width:%.2f%%'>%g mm</div></figure>\n",
            100 * scale_mm / width_mm, scale_mm);
    return true;
}

static void write_key(const struct findings *findings, double top, const char *units, FILE *stream)
{
    fputs("<div class='key'><span>0 <i class='bar' style='background:linear-gradient(90deg",
          stream);
    for (int stop = 0; stop <= COLOR_STOPS; stop++) {
        const struct color color = color_map((double)stop / COLOR_STOPS);
        fprintf(stream, ",#%02x%02x%02x", color.red, color.green, color.blue);
    }
    fprintf(stream, ")'></i> %.4g ", top);
    html_write_text(units, stream);
    fputs("</span>", stream);

    bool has_reference = false;
    for (int i = 0; i < findings->mark_count; i++)
        has_reference |= findings->marks[i].is_reference;
    if (findings->mark_count > 0)
        fputs("<span><i class='target'></i> Measured region</span>", stream);
    if (has_reference)
        fputs("<span><i class='reference'></i> Reference region</span>", stream);
    fputs("</div>\n", stream);
}

bool report_write_slices(const struct findings *findings, const struct image *image, FILE *stream,
                         struct error *error)
{
    double top = 0;
    for (int i = 0; i < findings->view_count; i++) {
        const struct view *view = &findings->views[i];
        double slice_top = 0;
        if (view->axis == 2 && !view_find_top(&image->volume, view->position_mm, &slice_top, error))
            return false;
        top = MAX(top, slice_top);
    }
    const double step = ticks_round_step(top / 10);
    top = step * ceil(top / step);

    fputs("<div class='slices'>\n", stream);
    for (int i = 0; i < findings->view_count; i++)
        if (!write_slice(findings, &image->volume, &findings->views[i], top, stream, error))
            return false;
    write_key(findings, top, image->units, stream);
    fputs("</div>\n", stream);
    return true;
}
