#include "cpu/voxels.h"

enum {
    PARTS = 256,
    /* On a busy host, waking the threads takes longer than a short loop. */
    LEAST_THREADED_VOXELS = 100000,
};

static size_t count_voxels(const int size[3])
{
    return (size_t)size[0] * size[1] * size[2];
}

void cpu_convolve(struct device *device, const struct stencil *stencil, const int size[3],
                  const float *from, float *to)
{
    (void)device;
    const struct cpu_kernels *kernels = SIMD_CHOOSE(cpu_kernels);
#pragma omp parallel for collapse(2)
    for (int z = 0; z < size[2]; z++)
        for (int y = 0; y < size[1]; y++)
            kernels->convolve_row(stencil, size, from, y, z,
                                  to + ((size_t)z * size[1] + y) * size[0]);
}

void cpu_spread(struct device *device, const struct stencil_field *field, const float *from,
                float *to)
{
    (void)device;
    const struct cpu_kernels *kernels = SIMD_CHOOSE(cpu_kernels);
#pragma omp parallel for schedule(dynamic)
    for (int y = 0; y < field->size[1]; y++)
        kernels->spread_sheet(field, from, y, to);
}

void cpu_blend(struct device *device, const struct volume_blend *blend, const float *source,
               float *to)
{
    (void)device;
#pragma omp parallel for
    for (int z = 0; z < blend->size[2]; z++) {
        const struct volume_blend own = *blend;
        float *value = to + (size_t)z * own.size[1] * own.size[0];
        for (int y = 0; y < own.size[1]; y++)
            for (int x = 0; x < own.size[0]; x++, value++)
                *value = blend_voxel(&own, source, x, y, z, *value);
    }
}

bool cpu_mask(struct device *device, const struct masking *shared_masking, const int size[3],
              struct mask_figures *figures, struct error *error)
{
    (void)device;
    (void)error;
    const size_t count = count_voxels(size);
    float largest = 0;
#pragma omp parallel for reduction(max : largest) if (count >= LEAST_THREADED_VOXELS)
    for (size_t j = 0; j < count; j++)
        largest = MAX(largest, shared_masking->sensitivity[j]);
    int64_t quanta = 0;
#pragma omp parallel for collapse(2) reduction(+ : quanta) if (count >= LEAST_THREADED_VOXELS)
    for (int z = 0; z < size[2]; z++)
        for (int y = 0; y < size[1]; y++) {
            const struct masking masking = *shared_masking;
            const float top = largest;
            for (int x = 0; x < size[0]; x++)
                quanta += mask_voxel(&masking, top, size, x, y, z);
        }
    *figures = (struct mask_figures){largest, quanta};
    return true;
}

void cpu_scale(struct device *device, const struct scaling *shared_scaling, size_t count)
{
    (void)device;
    const struct scaling scaling = *shared_scaling;
#pragma omp parallel for firstprivate(scaling) if (count >= LEAST_THREADED_VOXELS)
    for (size_t j = 0; j < count; j++)
        scale_voxel(&scaling, j);
}

void cpu_digest(struct device *device, const struct digest_job *job)
{
    (void)device;
    const int count = digest_first_line(&job->layout, 3);
#pragma omp parallel for schedule(dynamic, 256) if (count_voxels(job->layout.size) >=              \
                                                    LEAST_THREADED_VOXELS)
    for (int number = 0; number < count; number++)
        digest_make_sum(job, number);
}

void cpu_average_blocks(struct device *device, const struct block_averaging *averaging)
{
    (void)device;
    const struct voxel_blocks *blocks = &averaging->blocks;
#pragma omp parallel for if (count_voxels(blocks->size) >= LEAST_THREADED_VOXELS)
    for (int block = 0; block < blocks_total(blocks); block++) {
        const struct block_span spans[3] = {block_span_of(blocks, 0, block),
                                            block_span_of(blocks, 1, block),
                                            block_span_of(blocks, 2, block)};
        double terms = 0;
        for (int z = spans[2].first; z < spans[2].first + spans[2].length; z++)
            for (int y = spans[1].first; y < spans[1].first + spans[1].length; y++)
                for (int x = spans[0].first; x < spans[0].first + spans[0].length; x++)
                    terms += block_term(averaging, spans, x, y, z);
        averaging->means[block] = block_mean(blocks, terms);
    }
}

void cpu_scale_blocks(struct device *device, const struct voxel_blocks *blocks,
                      const float *factors, float *image)
{
    (void)device;
    const int *size = blocks->size;
#pragma omp parallel for collapse(2) if (count_voxels(size) >= LEAST_THREADED_VOXELS)
    for (int z = 0; z < size[2]; z++)
        for (int y = 0; y < size[1]; y++) {
            const struct block_place along_y = block_place_of(blocks, 1, y);
            const struct block_place along_z = block_place_of(blocks, 2, z);
            float *row = image + ((size_t)z * size[1] + y) * size[0];
            for (int x = 0; x < size[0]; x++)
                row[x] *= blocks_interpolate(blocks, factors, block_place_of(blocks, 0, x), along_y,
                                             along_z);
        }
}

static inline void add_voxel(struct image_moments *moments, float sensitivity, float value)
{
    const double counts = (double)sensitivity * value;
    moments->first += counts;
    moments->second += counts * value;
}

static void book_parts(const struct image_moments parts[PARTS], const struct ledger_entry *entry)
{
    struct image_moments sum = {0};
    for (size_t part = 0; part < PARTS; part++) {
        sum.first += parts[part].first;
        sum.second += parts[part].second;
    }
    ledger_book(entry, sum);
}

void cpu_em_step(struct device *device, const struct em_step *shared_step, size_t count,
                 const struct ledger_entry *entry)
{
    (void)device;
    struct image_moments parts[PARTS];
#pragma omp parallel for
    for (size_t part = 0; part < PARTS; part++) {
        const struct em_step step = *shared_step;
        const float units_per_quantum = ledger_units_per_quantum(entry);
        const float share = (float)entry->share;
        struct image_moments moments = {0};
        for (size_t j = count * part / PARTS; j < count * (part + 1) / PARTS; j++) {
            const float sensitivity = step.sensitivity[j];
            add_voxel(&moments, sensitivity,
                      em_step_voxel(&step, j, sensitivity, units_per_quantum, share));
        }
        parts[part] = moments;
    }
    book_parts(parts, entry);
}

void cpu_prior_step(struct device *device, const struct prior_step *step,
                    struct prior_volumes volumes, const int size[3],
                    const struct ledger_entry *entry)
{
    (void)device;
    struct prior_step in_quanta = *step;
    in_quanta.share /= ledger_units_per_quantum(entry);
    const struct cpu_kernels *kernels = SIMD_CHOOSE(cpu_kernels);
    const size_t rows = (size_t)size[1] * size[2];
    struct image_moments parts[PARTS];
#pragma omp parallel for
    for (size_t part = 0; part < PARTS; part++) {
        struct image_moments moments = {0};
        for (size_t row = rows * part / PARTS; row < rows * (part + 1) / PARTS; row++) {
            kernels->prior_row(&in_quanta, size, volumes, (int)(row % size[1]),
                               (int)(row / size[1]));
            for (size_t j = row * size[0]; j < (row + 1) * size[0]; j++)
                add_voxel(&moments, volumes.sensitivity[j], volumes.next[j]);
        }
        parts[part] = moments;
    }
    book_parts(parts, entry);
}

void cpu_summarize(struct device *device, const float *image, float *previous, size_t count,
                   struct image_summary *result)
{
    (void)device;
    struct image_summary squares[PARTS];
#pragma omp parallel for
    for (size_t part = 0; part < PARTS; part++) {
        struct image_summary sum = {0};
        for (size_t j = count * part / PARTS; j < count * (part + 1) / PARTS; j++) {
            const double change = (double)image[j] - previous[j];
            sum.norm += (double)image[j] * image[j];
            sum.change_norm += change * change;
            if (fabsf(image[j]) > fabsf(sum.hottest_value)) {
                sum.hottest_value = image[j];
                sum.hottest_index = j;
            }
            previous[j] = image[j];
        }
        squares[part] = sum;
    }

    struct image_summary summary = {0};
    for (size_t part = 0; part < PARTS; part++) {
        summary.norm += squares[part].norm;
        summary.change_norm += squares[part].change_norm;
        if (fabsf(squares[part].hottest_value) > fabsf(summary.hottest_value)) {
            summary.hottest_value = squares[part].hottest_value;
            summary.hottest_index = squares[part].hottest_index;
        }
    }
    summary.norm = sqrt(summary.norm);
    summary.change_norm = sqrt(summary.change_norm);
    *result = summary;
}
