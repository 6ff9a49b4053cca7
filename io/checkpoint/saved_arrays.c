#include "io/checkpoint/saved_arrays.h"

#include "io/hdf5/watch.h"

#include <stdio.h>
#include <xxhash.h>

/* HDF5's own checksum is too slow for the seconds after a signal. */
static const char HASH[] = "xxh3";

struct dataset {
    char name[128];
    hid_t type;
    size_t bytes;
};

static struct dataset dataset_of(const char *group, const struct saved_array *array)
{
    const hid_t types[] = {
        [SAVED_INT] = H5T_NATIVE_INT,       [SAVED_INT64] = H5T_NATIVE_INT64,
        [SAVED_UINT64] = H5T_NATIVE_UINT64, [SAVED_FLOAT] = H5T_NATIVE_FLOAT,
        [SAVED_DOUBLE] = H5T_NATIVE_DOUBLE,
    };
    struct dataset dataset = {.type = types[array->type]};
    snprintf(dataset.name, sizeof dataset.name, "/%s/%s", group, array->name);
    dataset.bytes = array->count * H5Tget_size(dataset.type);
    return dataset;
}

/* Its lower half, which an attribute that is read as a double holds exactly. */
static uint32_t hash_of(const struct saved_array *array, const struct dataset *dataset)
{
    return (uint32_t)XXH3_64bits(array->values, dataset->bytes);
}

uint64_t saved_arrays_write(struct h5_output *output, const char *group,
                            const struct saved_array *arrays)
{
    uint64_t bytes = 0;
    for (const struct saved_array *array = arrays; array->name; array++) {
        if (array->count == 0)
            continue;
        const struct dataset dataset = dataset_of(group, array);
        h5_write_array(output, dataset.name, dataset.type, 1, &(hsize_t){array->count},
                       array->values);
        h5_set_numbers(output, dataset.name, HASH, H5T_NATIVE_UINT32, 1,
                       &(uint32_t){hash_of(array, &dataset)});
        bytes += dataset.bytes;
    }
    return bytes;
}

bool saved_array_is_there(hid_t file, const char *group, const struct saved_array *array)
{
    watch_begin(file, array->count);
    const hid_t id = H5Dopen2(file, dataset_of(group, array).name, H5P_DEFAULT);
    const hid_t space = H5Dget_space(id);
    const bool is_there = H5Sget_simple_extent_npoints(space) == (hssize_t)array->count;
    h5_close(space);
    h5_close(id);
    watch_end();
    return is_there;
}

static bool read_array(hid_t file, const char *group, const struct saved_array *array)
{
    const struct dataset dataset = dataset_of(group, array);
    watch_begin(file, array->count);
    const hid_t id = H5Dopen2(file, dataset.name, H5P_DEFAULT);
    double hash;
    const bool read =
        H5Dread(id, dataset.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, array->values) >= 0 &&
        h5_get_numbers(file, dataset.name, HASH, 1, &hash) == 1 && hash == hash_of(array, &dataset);
    h5_close(id);
    watch_end();
    return read;
}

bool saved_arrays_read(hid_t file, const char *group, const struct saved_array *arrays)
{
    for (const struct saved_array *array = arrays; array->name; array++)
        if (array->count > 0 &&
            !(saved_array_is_there(file, group, array) && read_array(file, group, array)))
            return false;
    return true;
}
