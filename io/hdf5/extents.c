#include "io/hdf5/extents.h"

#include "core/base/maths.h"
#include "io/hdf5/h5_input.h"
#include "io/hdf5/watch.h"
#include "io/support/read_at.h"

#include <stdlib.h>

/* The library finds a chunk's address by passing all before it. Among more chunks than this, that
 * could take longer than to let it read the chunk. */
enum { MOST_SMALL_CHUNKS = 1024, BYTES_PER_FURTHER_CHUNK = 32 };

/* So many bytes are still in a core's cache when they have been read. */
enum { HASHED_AT_ONCE = 256 << 10 };

struct extent {
    _Atomic uint64_t address; /* 0 until it is known */
    uint64_t size;
};

struct extents {
    hid_t dataset;
    struct extents_shape shape;
    int descriptor;
    struct passing_hash *hash; /* or NULL */
    uint64_t rows_each;
    struct extent list[];
};

/* Most versions give a chunk's address without the user block before it, and some with. */
static bool has_user_block(hid_t file)
{
    const hid_t creation = H5Fget_create_plist(file);
    hsize_t size = 0;
    H5Pget_userblock(creation, &size);
    h5_close(creation);
    return size > 0;
}

/* Some versions mistake one chunk for another in a matrix that can grow only by columns. */
static bool grows_by_columns(hid_t dataset)
{
    const hid_t space = H5Dget_space(dataset);
    hsize_t most[H5S_MAX_RANK] = {0};
    H5Sget_simple_extent_dims(space, NULL, most);
    h5_close(space);
    return most[0] > 1 && most[0] != H5S_UNLIMITED && most[1] == H5S_UNLIMITED;
}

static bool locate_whole(struct extents *extents)
{
    const struct extents_shape *shape = &extents->shape;
    const haddr_t address = H5Dget_offset(extents->dataset);
    extents->list->size = shape->row_count * shape->row_bytes;
    extents->list->address = address + shape->lane * extents->list->size;
    return address != HADDR_UNDEF &&
           H5Dget_storage_size(extents->dataset) / shape->row_bytes / (shape->lane + 1) >=
               shape->row_count;
}

struct extents *extents_open(hid_t dataset, struct extents_shape shape)
{
    const uint64_t rows_each = MAX(shape.chunk_rows ? shape.chunk_rows : shape.row_count, 1);
    const uint64_t count = MAX(divide_up(shape.row_count, rows_each), 1);
    if (shape.row_bytes == 0 ||
        count > MOST_SMALL_CHUNKS +
                    MIN(rows_each * shape.row_bytes, UINT32_MAX) / BYTES_PER_FURTHER_CHUNK)
        return NULL;
    struct extents *extents = calloc(1, sizeof *extents + count * sizeof *extents->list);
    if (!extents)
        return NULL;
    *extents = (struct extents){dataset, shape, .rows_each = rows_each};
    const hid_t file = H5Iget_file_id(dataset); /* a link may lead to another file */
    void *handle = NULL;
    const bool is_open = H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) >= 0 &&
                         (shape.chunk_rows ? !has_user_block(file) && !grows_by_columns(dataset)
                                           : locate_whole(extents));
    h5_close(file);
    if (!is_open) {
        free(extents);
        return NULL;
    }
    extents->descriptor = *(int *)handle;
    return extents;
}

void extents_close(struct extents *extents)
{
    free(extents);
}

static bool locate_chunk(struct extents *extents, uint64_t chunk)
{
    const struct extents_shape *shape = &extents->shape;
    hsize_t place[2] = {shape->lane, shape->lane};
    place[shape->axis] = chunk * shape->chunk_rows;
    unsigned skipped_filters = 0;
    haddr_t address = HADDR_UNDEF;
    hsize_t size = 0;
    const bool is_sound =
        H5Dget_chunk_info_by_coord(extents->dataset, place, &skipped_filters, &address, &size) >=
            0 &&
        address > 0 && address <= INT64_MAX && skipped_filters == 0 &&
        (shape->is_packed ? size > 0 : size == shape->chunk_rows * shape->row_bytes);
    if (is_sound) {
        extents->list[chunk].size = size;
        extents->list[chunk].address = address;
    }
    return is_sound;
}

bool extents_locate(struct extents *extents, struct share rows)
{
    if (!extents || !extents->shape.chunk_rows)
        return extents;
    const uint64_t end = divide_up(MIN(rows.end, extents->shape.row_count), extents->rows_each);
    bool located = true;
    watch_begin(extents->dataset, rows.end - rows.first);
    for (uint64_t chunk = rows.first / extents->rows_each; located && chunk < end; chunk++)
        located = extents->list[chunk].address || locate_chunk(extents, chunk);
    watch_end();
    return located;
}

/* The bytes of as many of the rows as lie in the first one's extent; of packed ones, all of that.
 * Moves the start of `rows` past them. The range is empty if it is not known. */
static struct share take_bytes(const struct extents *extents, struct share *rows)
{
    const struct extent *extent = &extents->list[rows->first / extents->rows_each];
    const uint64_t skipped = rows->first % extents->rows_each;
    const uint64_t count = MIN(rows->end - rows->first, extents->rows_each - skipped);
    rows->first += count;
    const uint64_t address = extent->address;
    if (address == 0)
        return (struct share){0, 0};
    if (extents->shape.is_packed)
        return (struct share){address, address + extent->size};
    const uint64_t first = address + skipped * extents->shape.row_bytes;
    return (struct share){first, first + count * extents->shape.row_bytes};
}

static bool read_bytes(const struct extents *extents, struct share bytes, unsigned char *target)
{
    for (uint64_t first = bytes.first, end; first < bytes.end; first = end) {
        end = extents->hash ? MIN((first / HASHED_AT_ONCE + 1) * HASHED_AT_ONCE, bytes.end)
                            : bytes.end;
        unsigned char *place = target + (first - bytes.first);
        if (read_at(extents->descriptor, first, place, end - first) != 0)
            return false;
        if (extents->hash)
            passing_hash_add(extents->hash, first, place, end - first);
    }
    return bytes.first < bytes.end;
}

bool extents_read_rows(const struct extents *extents, struct share rows, unsigned char *target)
{
    if (!extents || extents->shape.is_packed || rows.end > extents->shape.row_count)
        return false;
    while (rows.first < rows.end) {
        const struct share bytes = take_bytes(extents, &rows);
        if (!read_bytes(extents, bytes, target))
            return false;
        target += bytes.end - bytes.first;
    }
    return true;
}

size_t extents_chunk_bytes(const struct extents *extents, uint64_t row)
{
    return extents->list[row / extents->rows_each].size;
}

bool extents_read_chunk(const struct extents *extents, uint64_t row, unsigned char *target)
{
    return read_bytes(extents, take_bytes(extents, &(struct share){row, row + 1}), target);
}

void extents_pass_to(struct extents *extents, struct passing_hash *hash)
{
    if (extents && passing_hash_is_of(hash, extents->descriptor))
        extents->hash = hash;
}

void extents_expect(struct extents *extents, struct share rows)
{
    if (!extents_locate(extents, rows))
        return;
    while (extents->hash && rows.first < rows.end) {
        const struct share bytes = take_bytes(extents, &rows);
        passing_hash_expect(extents->hash, bytes.first, bytes.end - bytes.first);
    }
}
