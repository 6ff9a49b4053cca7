/* Blocks of lines, for work that the host does whatever the back end. */
#ifndef PETREL_CORE_CPU_LINES_H
#define PETREL_CORE_CPU_LINES_H

#include "core/events/event_line.h"
#include "core/projection/field.h"

/* Lines by columns, on their way to becoming rays. */
enum { LINE_BLOCK = 256 };
struct line_block {
    float end_mm[2][3][LINE_BLOCK];
    float tof_mm[LINE_BLOCK];
};

static inline void line_block_set(struct line_block *lines, size_t place, const float end1[3],
                                  const float end2[3], float tof_mm)
{
    for (int axis = 0; axis < 3; axis++) {
        lines->end_mm[0][axis][place] = end1[axis];
        lines->end_mm[1][axis][place] = end2[axis];
    }
    lines->tof_mm[place] = tof_mm;
}

static inline void line_block_fill(struct line_block *block, const struct event_line *lines,
                                   size_t count)
{
    for (size_t i = 0; i < count; i++)
        line_block_set(block, i, lines[i].end_mm[0], lines[i].end_mm[1], lines[i].tof_mm);
}

/* On all threads. Lines whose fate is not to be projected get rays of no planes. */
void cpu_make_event_rays(const struct projector *projector, const struct event_line *lines,
                         size_t count, struct ray *rays);

/* The field's integrals along the first `count` lines, on the calling thread. */
void cpu_integrate_lines(const struct field *field, const struct line_block *lines, size_t count,
                         float *sums);

#endif
