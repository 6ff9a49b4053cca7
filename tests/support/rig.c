#include "tests/support/rig.h"

#include "core/algorithms/em.h"
#include "core/device/budget.h"
#include "core/device/mirror.h"
#include "cpu/device.h"
#include "cuda/device.h"

#include <stdio.h>
#include <string.h>

static const char *device = "cpu";

bool rig_uses_cpu(void)
{
    return strcmp(device, "cpu") == 0;
}

bool rig_choose_device(int argc, char **argv)
{
    device = argc > 1 ? argv[1] : "cpu";
    if (rig_uses_cpu() || cuda_device_count() > 0)
        return true;
    puts("skipped: no GPU can be used");
    return false;
}

void expect(bool done, const struct error *error)
{
    if (!done)
        fail_msg("%s", error->message);
}

void rig_open(struct rig *rig, const struct reference_model *model)
{
    struct error error;
    struct memory_budget budget;
    rig->system.projector = model->tube_fwhm_mm > 0 ? LINE_TUBE : LINE_JOSEPH;
    rig->system.tube_fwhm_mm = model->tube_fwhm_mm;
    rig->system.tof_cut_sigmas = model->tof_cut_sigmas;
    const char *kibibytes = strchr(device, '-');
    struct backend_setup setup = {
        .device = {.shared_memory_bytes =
                       kibibytes ? 1024 * (int)strtol(kibibytes + 1, NULL, 10) : 0,
                   .iterates = true},
        .matrix = &rig->matrix,
        .attenuation = rig->attenuation,
        .volume_count = BACKEND_MOST_VOLUMES,
    };
    expect(system_matrix_create(&rig->matrix, &model->grid, &rig->system, model->tof_fwhm_ps,
                                &error) &&
               budget_share_out(&setup.device, 0, 1 << 28, &budget, &error),
           &error);
    rig->backend = backend_open(rig_uses_cpu() ? cpu_device_open(&setup.device, &error)
                                               : cuda_device_open(0, &setup.device, &error),
                                &setup, &error);
    expect(rig->backend, &error);
    rig->voxels = grid_voxel_count(&model->grid);
    rig->image = calloc(rig->voxels, sizeof(float));
    rig->result = calloc(rig->voxels, sizeof(float));
}

void rig_close(struct rig *rig)
{
    backend_close(rig->backend);
    system_matrix_free(&rig->matrix);
    free(rig->image);
    free(rig->result);
    *rig = (struct rig){0};
}

void rig_project(struct rig *rig, struct rig_pass pass)
{
    struct backend *backend = rig->backend;
    struct projector *projector = backend->projector;
    struct ray *rays = calloc(pass.count, sizeof *rays);
    float *counts = calloc(pass.count, sizeof *counts);
    size_t count = 0;
    for (const struct line *line = pass.lines; line < pass.lines + pass.count; line++) {
        rays[count] = ray_between(&rig->matrix.geometry, line->end1, line->end2,
                                  line->tof_ps * (float)TOF_MM_PER_PS);
        rays[count].value = line->additive;
        counts[count] = pass.counts ? pass.counts[line - pass.lines] : 1;
        count += rays[count].planes > 0;
    }

    struct error error;
    const int repeats = MAX(pass.repeats, 1);
    const size_t batch_size = MIN(pass.batch > 0 ? pass.batch : count, projector->batch_capacity);
    const struct ratio_scale scale =
        em_ratio_scale(&rig->matrix.geometry, (double)pass.count * repeats, pass.denominator);
    struct mirror mirror = {.device = backend->device};
    const struct ray *shared_rays = mirror_array(&mirror, rays, count * sizeof *rays);
    const float *shared_counts =
        mirror_array(&mirror, pass.counts ? counts : NULL, count * sizeof *counts);
    expect(mirror_check(&mirror, &error), &error);
    backend_write(backend, backend->volumes[0], rig->image);
    backend_set_image(backend, backend->volumes[0]);
    for (size_t first = 0; first < count; first += batch_size) {
        bool kept;
        const struct ray_batch *batch = projector->ops->plan(
            projector, shared_rays + first, shared_counts ? shared_counts + first : NULL,
            MIN(batch_size, count - first), &kept, &error);
        expect(batch, &error);
        for (int i = 0; i < repeats; i++)
            projector->ops->em_pass(projector, batch, scale, backend->tally);
    }
    const float *sums = backend_collect(backend, scale.quanta_per_unit);
    expect(backend_take_tally(backend, &rig->tally, &error) &&
               backend_read(backend, rig->result, sums, &error),
           &error);
    mirror_free(&mirror);
    free(rays);
    free(counts);
}

struct lor_operator rig_operator(struct rig *rig, const struct line *lines, size_t count,
                                 const float *tof_fwhm_ps)
{
    float *columns = calloc(7 * count + 1, sizeof *columns);
    for (size_t i = 0; i < count; i++) {
        memcpy(columns + 3 * i, lines[i].end1, sizeof lines[i].end1);
        memcpy(columns + 3 * (count + i), lines[i].end2, sizeof lines[i].end2);
        columns[6 * count + i] = lines[i].tof_ps;
    }
    const struct lor_arrays lors = {columns, columns + 3 * count, columns + 6 * count, tof_fwhm_ps};
    struct lor_operator matrix;
    struct error error;
    expect(lor_operator_from_arrays(&matrix, rig->backend, &lors, count, &error), &error);
    free(columns);
    return matrix;
}

double rig_forward(struct rig *rig, struct line line)
{
    struct lor_operator matrix = rig_operator(rig, &line, 1, NULL);
    struct error error;
    float value = NAN;
    expect(lor_operator_forward(&matrix, rig->image, &value, &error), &error);
    lor_operator_free(&matrix);
    return value;
}

void rig_write_volume(const struct rig *rig, int volume, const float *values)
{
    backend_write(rig->backend, rig->backend->volumes[volume], values);
}

float *rig_read_volume(const struct rig *rig, const float *volume, float *values)
{
    struct error error;
    expect(backend_read(rig->backend, values, volume, &error), &error);
    return values;
}
