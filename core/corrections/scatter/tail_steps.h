/* What the tails hold, and what the simulation expects there. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_CORRECTIONS_SCATTER_TAIL_STEPS_H
#define PETREL_CORE_CORRECTIONS_SCATTER_TAIL_STEPS_H

#include "core/corrections/scatter/sample_steps.h"

/* By where a line's middle lies along the scanner's z. */
enum tail_zone { ZONE_LOW_END, ZONE_MIDDLE, ZONE_HIGH_END, ZONE_COUNT };

/* The events in the tails are counted by their randoms over their scatter, in bins that are the
 * leading bits of that float: 16 to an octave, from 2^-20 to 2^20. */
enum { RATIO_SHIFT = 19, FIRST_RATIO_BITS = (127 - 20) << 4, RATIO_BINS = 40 << 4 };
/* [zone][bin][the weights, and their squares] */
enum { TAIL_SUMS = ZONE_COUNT * RATIO_BINS * 2 };

HOST_DEVICE int ratio_bin(float ratio)
{
    uint32_t bits;
    memcpy(&bits, &ratio, sizeof bits);
    return CLAMP((int)(bits >> RATIO_SHIFT) - FIRST_RATIO_BITS, 0, RATIO_BINS - 1);
}

HOST_DEVICE float ratio_of_bin(int bin)
{
    const uint32_t bits = (uint32_t)(2 * (bin + FIRST_RATIO_BITS) + 1) << (RATIO_SHIFT - 1);
    float ratio;
    memcpy(&ratio, &bits, sizeof ratio);
    return ratio;
}

/* The detectors, and the outline that the tails pass by. */
struct tail_view {
    const struct crystal *cells;
    float core_radius_mm;
    float borders_mm[2]; /* between the zones */
    struct line_integrator outline;
};

/* ZONE_COUNT for a pair outside the core, which is in no tail. */
HOST_DEVICE int tail_zone_of(const struct tail_view *view, const int cells[2])
{
    const float *from = view->cells[cells[0]].position_mm;
    const float *to = view->cells[cells[1]].position_mm;
    if (!line_is_in_core(from, to, view->core_radius_mm))
        return ZONE_COUNT;
    const float z_mm = 0.5f * (from[2] + to[2]);
    if (z_mm < view->borders_mm[0])
        return ZONE_LOW_END;
    return z_mm > view->borders_mm[1] ? ZONE_HIGH_END : ZONE_MIDDLE;
}

/* How far into the tails a line is: 1 if it passes by the outline, falling to 0 as it enters. Most
 * lines that enter it do so soon, so the integral is taken a few planes at a time. */
HOST_DEVICE float tail_weight(const struct line_integrator *outline, const float from_mm[3],
                              const float to_mm[3])
{
    enum { PLANES = 6 };
    const float ramp_mm = outline->projector.voxel_mm[0];
    const struct loose_ray whole = loose_ray_between(&outline->projector, from_mm, to_mm, 0, 0);
    float inside_mm = 0;
    for (int done = 0; done < whole.planes && inside_mm < ramp_mm; done += PLANES) {
        struct loose_ray part = whole;
        part.u += (float)done * whole.du;
        part.v += (float)done * whole.dv;
        part.first += done;
        part.planes = MIN(whole.planes - done, PLANES);
        const struct ray ray = ray_pack(part, 0);
        inside_mm += line_integral(outline, &ray);
    }
    return MAX(1 - inside_mm / ramp_mm, 0);
}

/* Whether the middle of a pair lies in a range of the object's z. */
HOST_DEVICE bool pair_lies_within(const struct crystal *cells, const int pair[2],
                                  const struct pose *pose, struct interval range_mm)
{
    float middle_mm[3];
    for (int axis = 0; axis < 3; axis++)
        middle_mm[axis] =
            0.5f * (cells[pair[0]].position_mm[axis] + cells[pair[1]].position_mm[axis]);
    pose_move_inward(pose, middle_mm);
    return middle_mm[2] > range_mm.low && middle_mm[2] < range_mm.high;
}

/* The far tails come from photons at the edge of the energy window, so they depend most on the
 * detectors' response, and say least about the scatter in the body. A line therefore weighs as the
 * root of its scatter. */
HOST_DEVICE float tail_trust(float scatter)
{
    return sqrtf(scatter);
}

struct tail_count_work {
    struct samples samples;
    struct tail_view view;
    struct scatter_table tables[MOST_POSE_GROUPS];
    float per_trust; /* makes that 1 on average */
    struct sample_sums sums;
    int64_t *totals; /* over the copies */
};

/* Items: the workers. */
HOST_DEVICE void tail_count_samples(const struct tail_count_work *work, size_t worker)
{
    const float most_squared = 1024; /* keeps the sum of the squares in range */
    int64_t *sums = sample_sums_of(&work->sums, worker);
    const int first = (int)worker * work->sums.per_worker;
    for (int i = first; i < MIN(first + work->sums.per_worker, work->samples.count); i++) {
        const struct lor *line = &work->samples.lines[i];
        if (!is_prompt(line) || !(work->samples.scatter[i] > 0))
            continue;
        const int zone = tail_zone_of(&work->view, line->cells);
        if (zone == ZONE_COUNT)
            continue;
        const float outside = tail_weight(&work->view.outline, line->end_mm[0], line->end_mm[1]);
        if (outside == 0)
            continue;
        const float trust =
            tail_trust(scatter_table_total(&work->tables[line->pose_group], line->cells));
        const float weight =
            outside * (trust * work->per_trust) * (line->weight / work->samples.weight_unit);
        const int bin = ratio_bin(work->samples.randoms[i] / work->samples.scatter[i]);
        int64_t *sum = sums + (size_t)2 * (zone * RATIO_BINS + bin);
        sample_sums_add(sum, QUANTA_PER_SAMPLE * weight);
        sample_sums_add(sum + 1, QUANTA_PER_SAMPLE * weight * MIN(weight, most_squared));
    }
}

/* Items: TAIL_SUMS. */
HOST_DEVICE void tail_total_counts(const struct tail_count_work *work, size_t index)
{
    work->totals[index] = sample_sums_take(&work->sums, index);
}

/* One of an even sequence of pairs of cells, which stand for all. */
struct tail_probe {
    int cells[2];
    int elements[2]; /* for the live fraction */
    float exposure;  /* of both cells, times their response; 0 if they are not recorded */
};

enum { PROBES_PER_ITEM = 16 };

struct probe_sums {
    float all, tails;
    float trusted[ZONE_COUNT]; /* the tails times their trust */
};

struct tail_probe_work {
    const struct tail_probe *probes;
    int stride; /* between the probes that are used */
    struct tail_view view;
    struct scatter_table table;
    struct live_fractions live;
    struct pose pose;
    struct interval well_seen_mm;
    struct probe_sums *sums; /* by item */
};

HOST_DEVICE float tail_probe_weight(const struct tail_probe_work *work,
                                    const struct tail_probe *probe)
{
    return probe->exposure *
           (work->live.values ? live_fraction(&work->live, probe->elements[0], probe->elements[1])
                              : 1);
}

/* Only `all`, over the well seen pairs, and from densities as events get them: never negative. */
HOST_DEVICE void tail_sum_densities(const struct tail_probe_work *work, size_t item)
{
    struct probe_sums sums = {0, 0, {0, 0, 0}};
    for (size_t i = item * PROBES_PER_ITEM; i < (item + 1) * PROBES_PER_ITEM; i++) {
        const struct tail_probe probe = work->probes[i * work->stride];
        if (probe.exposure == 0 ||
            !pair_lies_within(work->view.cells, probe.cells, &work->pose, work->well_seen_mm) ||
            scatter_table_total(&work->table, probe.cells) == 0)
            continue;
        float bins[TABLE_BINS];
        blend_bins(&work->table, probe.cells, bins);
        float sum = 0;
        for (int bin = 0; bin < TABLE_BINS; bin++)
            sum += MAX(bins[bin], 0);
        sums.all += tail_probe_weight(work, &probe) * sum * work->table.bin_mm;
    }
    work->sums[item] = sums;
}

HOST_DEVICE void tail_sum_probes(const struct tail_probe_work *work, size_t item)
{
    struct probe_sums sums = {0, 0, {0, 0, 0}};
    for (size_t i = item * PROBES_PER_ITEM; i < (item + 1) * PROBES_PER_ITEM; i++) {
        const struct tail_probe probe = work->probes[i * work->stride];
        if (probe.exposure == 0)
            continue;
        const float scatter = scatter_table_total(&work->table, probe.cells);
        const float counts = tail_probe_weight(work, &probe) * scatter;
        sums.all += counts;
        const int zone = tail_zone_of(&work->view, probe.cells);
        if (zone == ZONE_COUNT || counts == 0)
            continue;
        struct crystal ends[2] = {work->view.cells[probe.cells[0]],
                                  work->view.cells[probe.cells[1]]};
        for (int end = 0; end < 2; end++)
            pose_move_inward(&work->pose, ends[end].position_mm);
        const float outside =
            counts * tail_weight(&work->view.outline, ends[0].position_mm, ends[1].position_mm);
        sums.tails += outside;
        sums.trusted[zone] += outside * tail_trust(scatter);
    }
    work->sums[item] = sums;
}

#endif
