#include "core/simulation/panels.h"

#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { PANELS_PER_LEAF = 4 };

static struct panel head_panel(const struct head *head)
{
    struct panel panel = {.size_mm = {head->size_mm[0], head->size_mm[1]}};
    memcpy(panel.pose.axes[0], head->across, sizeof head->across);
    memcpy(panel.pose.axes[1], head->up, sizeof head->up);
    memcpy(panel.pose.axes[2], head->normal, sizeof head->normal);
    memcpy(panel.pose.shift_mm, head->center_mm, sizeof head->center_mm);
    return panel;
}

static struct panel crystal_panel(const struct crystal *crystal)
{
    const double side_mm = sqrtf(crystal->area_mm2);
    struct panel panel = {.size_mm = {side_mm, side_mm}};
    double(*axes)[3] = panel.pose.axes;
    for (int axis = 0; axis < 3; axis++) {
        axes[2][axis] = crystal->normal[axis];
        panel.pose.shift_mm[axis] = crystal->position_mm[axis];
    }
    cross3(axes[2], (double[]){0, 0, 1}, axes[0]);
    if (!normalize3(axes[0]))
        axes[0][0] = 1;
    cross3(axes[0], axes[2], axes[1]);
    return panel;
}

struct bounds panel_bounds(const struct panel *panel)
{
    /* With no thickness, bounds would leave a beam no span to be found in. */
    const double thickness_mm = 1e-3;
    return shape_bounds(
        &(struct shape){.type = SHAPE_BOX,
                        .pose = panel->pose,
                        .size_mm = {panel->size_mm[0], panel->size_mm[1], thickness_mm}});
}

void panel_point(const struct panel *panel, const double place[2], double point_mm[3])
{
    const double own_mm[3] = {(place[0] - 0.5) * panel->size_mm[0],
                              (place[1] - 0.5) * panel->size_mm[1], 0};
    pose_point_outward(&panel->pose, own_mm, point_mm);
}

static int compare_along(const void *first, const void *second, void *axis)
{
    const struct panel *a = first;
    const struct panel *b = second;
    const double difference_mm = a->pose.shift_mm[*(int *)axis] - b->pose.shift_mm[*(int *)axis];
    if (difference_mm == 0)
        return a->element - b->element;
    return difference_mm < 0 ? -1 : 1;
}

/* Each node halves its panels across the longest side of their bounds. */
static void build_node(struct bounds *tree, int node, struct panel *list, int count)
{
    struct bounds all = bounds_empty();
    for (int i = 0; i < count; i++) {
        const struct bounds bounds = panel_bounds(&list[i]);
        bounds_include(&all, &bounds);
    }
    tree[node] = all;
    if (count <= PANELS_PER_LEAF)
        return;

    int longest = bounds_longest_axis(&all);
    qsort_r(list, count, sizeof *list, compare_along, &longest);
    build_node(tree, 2 * node, list, count / 2);
    build_node(tree, 2 * node + 1, list + count / 2, count - count / 2);
}

bool panels_init(struct panels *panels, const struct scanner *scanner, struct error *error)
{
    const bool heads = scanner->type == SCANNER_HEADS;
    const int count = heads ? scanner->head_count : scanner->crystal_count;
    size_t leaves = 1;
    while (leaves * PANELS_PER_LEAF < (size_t)count)
        leaves *= 2;
    *panels = (struct panels){
        .list = memory_allocate(count, sizeof *panels->list, error),
        .count = count,
        .tree = memory_allocate(2 * leaves, sizeof *panels->tree, error),
    };
    if (!panels->list || !panels->tree)
        return false;

    for (int i = 0; i < count; i++) {
        panels->list[i] =
            heads ? head_panel(&scanner->heads[i]) : crystal_panel(&scanner->crystals[i]);
        panels->list[i].element = i;
    }
    build_node(panels->tree, 1, panels->list, count);
    return true;
}

void panels_free(struct panels *panels)
{
    free(panels->list);
    free(panels->tree);
    *panels = (struct panels){0};
}

static bool cross_panel(const struct panel *panel, const struct beam *beam,
                        struct panel_crossing *crossing)
{
    double origin_mm[3];
    pose_point_inward(&panel->pose, beam->origin_mm, origin_mm);
    const double approach = dot3(panel->pose.axes[2], beam->direction);
    if (origin_mm[2] * approach >= 0)
        return false;

    crossing->panel = panel;
    crossing->distance_mm = -origin_mm[2] / approach;
    for (int axis = 0; axis < 2; axis++) {
        const double slope = dot3(panel->pose.axes[axis], beam->direction);
        const double place =
            (origin_mm[axis] + crossing->distance_mm * slope) / panel->size_mm[axis] + 0.5;
        if (!(place >= 0 && place < 1))
            return false;
        crossing->place[axis] = place;
    }
    return true;
}

struct trace {
    const struct bounds *tree;
    const struct beam *beam;
    bool (*visit)(void *context, const struct panel_crossing *crossing);
    void *context;
};

static bool trace_node(const struct trace *trace, int node, const struct panel *list, int count);

static bool trace_child(const struct trace *trace, int node, const struct panel *list, int count)
{
    const struct span span =
        bounds_clip(&trace->tree[node], trace->beam, (struct span){0, INFINITY});
    return span.from_mm < span.to_mm && trace_node(trace, node, list, count);
}

static bool trace_node(const struct trace *trace, int node, const struct panel *list, int count)
{
    if (count > PANELS_PER_LEAF)
        return trace_child(trace, 2 * node, list, count / 2) ||
               trace_child(trace, 2 * node + 1, list + count / 2, count - count / 2);
    for (int i = 0; i < count; i++) {
        struct panel_crossing crossing;
        if (cross_panel(&list[i], trace->beam, &crossing) &&
            trace->visit(trace->context, &crossing))
            return true;
    }
    return false;
}

bool panels_trace(const struct panels *panels, const struct beam *beam,
                  bool (*visit)(void *context, const struct panel_crossing *crossing),
                  void *context)
{
    const struct trace trace = {panels->tree, beam, visit, context};
    return trace_node(&trace, 1, panels->list, panels->count);
}
