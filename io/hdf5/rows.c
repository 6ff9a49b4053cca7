#include "io/hdf5/rows.h"

#include "core/base/maths.h"
#include "core/base/memory.h"
#include "io/hdf5/inflate.h"
#include "io/hdf5/watch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DIRECT_PIECE_BYTES = 256 << 10, GZIP_OVERHEAD_BYTES = 1024 };

struct buffer {
    unsigned char *bytes;
    size_t capacity;
};

/* Rows that any thread can fetch without the library. */
struct piece {
    uint64_t first;
    size_t count;
    unsigned char *target;
    size_t packed_offset, packed_size; /* of a gzip chunk */
};

struct rows {
    hid_t dataset, type;
    int rank, axis;
    uint64_t count;
    uint64_t unwritten;  /* values of the whole dataset */
    hsize_t lane, width; /* the first element of a row along the other axis, and their number */
    hsize_t lanes;       /* the dataset's side along that axis */
    size_t element_bytes, row_bytes;

    struct extents *extents; /* or NULL */
    bool is_located;         /* the range that is being read, by the extents */
    uint64_t granule; /* rows come in multiples of this, so that no chunk is unpacked twice */
    bool inflates, shuffled;

    struct buffer window; /* the rows from window_first to window_end */
    uint64_t window_first, window_end;
    struct buffer packed;
    size_t packed_size;
    struct buffer pieces;
    size_t piece_count;
};

/* Keeps the first `kept` bytes. */
static bool reserve(struct buffer *buffer, size_t size, size_t kept, struct error *error)
{
    if (size <= buffer->capacity)
        return true;
    const size_t capacity = MAX(size, 2 * kept);
    unsigned char *bytes = memory_allocate(capacity, 1, error);
    if (!bytes)
        return false;
    if (kept > 0)
        memcpy(bytes, buffer->bytes, kept);
    free(buffer->bytes);
    *buffer = (struct buffer){bytes, capacity};
    return true;
}

static bool read_shape(struct rows *rows, const struct rows_part *part, struct error *error)
{
    const hid_t space = H5Dget_space(rows->dataset);
    hsize_t shape[H5S_MAX_RANK] = {0};
    rows->rank = H5Sget_simple_extent_dims(space, shape, NULL);
    h5_close(space);
    if (rows->rank < 1 || rows->rank > 2)
        return FAIL(error, ERROR_BAD_DATA, "it has %d dimensions; write it as a vector",
                    rows->rank);
    if (!part && rows->rank == 2 && shape[0] != 1 && shape[1] != 1)
        return FAIL(error, ERROR_BAD_DATA,
                    "it is a %llu x %llu matrix; write each column as a vector with its own name",
                    (unsigned long long)shape[0], (unsigned long long)shape[1]);
    rows->axis = part ? part->layout.row_axis : rows->rank == 2 && shape[0] == 1;
    rows->lane = part && rows->axis == 1 ? part->column : 0;
    rows->width = part && rows->axis == 0 ? shape[1] : 1;
    rows->lanes = rows->rank == 2 ? shape[1 - rows->axis] : 1;
    rows->row_bytes = rows->width * rows->element_bytes;
    rows->count = shape[rows->axis];
    return true;
}

static H5Z_filter_t filter_at(hid_t creation, unsigned index)
{
    return H5Pget_filter2(creation, index, NULL, NULL, NULL, 0, NULL, NULL);
}

/* Whether the chunks hold whole rows, plain or in gzip. */
static bool examine_chunks(struct rows *rows, hid_t creation, struct extents_shape *shape)
{
    hsize_t chunk[2] = {1, 1};
    H5Pget_chunk(creation, rows->rank, chunk);
    unsigned options = 0;
    H5Pget_chunk_opts(creation, &options);
    const int filters = H5Pget_nfilters(creation);
    shape->chunk_rows = MAX(chunk[rows->axis], 1);
    shape->is_packed = filters > 0;
    rows->granule = shape->is_packed ? shape->chunk_rows : 1;
    rows->shuffled = shape->is_packed && filter_at(creation, 0) == H5Z_FILTER_SHUFFLE;
    return options == 0 && chunk[1 - rows->axis] == rows->width &&
           (filters == 0 || (filters == 1 + rows->shuffled &&
                             filter_at(creation, filters - 1) == H5Z_FILTER_DEFLATE));
}

static void choose_method(struct rows *rows, bool as_stored)
{
    const hid_t creation = H5Dget_create_plist(rows->dataset);
    const H5D_layout_t layout = H5Pget_layout(creation);
    struct extents_shape shape = {rows->axis, rows->lane, rows->count,
                                  .row_bytes = rows->row_bytes};
    const bool is_known = layout == H5D_CHUNKED
                              ? examine_chunks(rows, creation, &shape)
                              : layout == H5D_CONTIGUOUS && H5Dget_storage_size(rows->dataset) > 0;
    h5_close(creation);
    if (!is_known || !as_stored)
        return;
    rows->inflates = shape.is_packed;
    rows->extents = extents_open(rows->dataset, shape);
}

struct rows *rows_open(hid_t dataset, hid_t type, bool as_stored, const struct rows_part *part,
                       struct error *error)
{
    struct rows *rows = memory_allocate(1, sizeof *rows, error);
    if (!rows)
        return NULL;
    H5Iinc_ref(dataset);
    *rows = (struct rows){.dataset = dataset,
                          .type = H5Tcopy(type),
                          .element_bytes = H5Tget_size(type),
                          .granule = 1};
    if (!read_shape(rows, part, error) || !h5_check_dataset(dataset, &rows->unwritten, error)) {
        rows_close(rows);
        return NULL;
    }
    choose_method(rows, as_stored);
    return rows;
}

void rows_close(struct rows *rows)
{
    if (!rows)
        return;
    extents_close(rows->extents);
    h5_close(rows->type);
    h5_close(rows->dataset);
    free(rows->window.bytes);
    free(rows->packed.bytes);
    free(rows->pieces.bytes);
    free(rows);
}

uint64_t rows_count(const struct rows *rows)
{
    return rows->count;
}

uint64_t rows_unwritten(const struct rows *rows)
{
    return divide_up(rows->unwritten, MAX(rows->lanes, 1));
}

size_t rows_stride(const struct rows *rows)
{
    return rows->row_bytes;
}

struct extents *rows_extents(const struct rows *rows)
{
    return rows->extents;
}

static unsigned char *window_at(const struct rows *rows, uint64_t row)
{
    return rows->window.bytes + (row - rows->window_first) * rows->row_bytes;
}

const unsigned char *rows_at(const struct rows *rows, uint64_t row)
{
    return window_at(rows, row);
}

static bool refuse_damage(struct rows *rows, uint64_t row, struct error *error)
{
    char name[256] = "";
    H5Iget_name(rows->dataset, name, sizeof name);
    rows->window_end = rows->window_first;
    return FAIL(error, ERROR_BAD_DATA,
                "%s is damaged or cut off after row %" PRIu64 "; copy or write the file again",
                name, row);
}

static bool read_by_library(struct rows *rows, uint64_t first, uint64_t end, struct error *error)
{
    hsize_t start[2] = {rows->lane, rows->lane};
    hsize_t shape[2] = {rows->width, rows->width};
    start[rows->axis] = first;
    shape[rows->axis] = MIN(end, rows->count) - first;
    return h5_read_block(rows->dataset, rows->type, start, shape, window_at(rows, first)) ||
           refuse_damage(rows, first, error);
}

static bool add_piece(struct rows *rows, struct piece piece, struct error *error)
{
    const size_t used = rows->piece_count * sizeof piece;
    if (!reserve(&rows->pieces, used + sizeof piece, used, error))
        return false;
    ((struct piece *)rows->pieces.bytes)[rows->piece_count++] = piece;
    return true;
}

/* Lists a gzip chunk as a piece, with room for its packed bytes. */
static bool add_chunk(struct rows *rows, uint64_t first, size_t size, struct error *error)
{
    if (size > 2 * rows->granule * rows->row_bytes + GZIP_OVERHEAD_BYTES)
        return refuse_damage(rows, first, error);
    const size_t offset = rows->packed_size;
    rows->packed_size += size;
    return reserve(&rows->packed, offset + size, offset, error) &&
           add_piece(rows,
                     (struct piece){first, rows->granule, window_at(rows, first), offset, size},
                     error);
}

/* A chunk that was never written, or that skipped a filter, is left to the library. */
static bool fetch_chunk(struct rows *rows, uint64_t first, struct error *error)
{
    hsize_t place[2] = {rows->lane, rows->lane};
    place[rows->axis] = first;
    hsize_t size = 0;
    if (H5Dget_chunk_storage_size(rows->dataset, place, &size) < 0 || size == 0)
        return read_by_library(rows, first, first + rows->granule, error);
    if (!add_chunk(rows, first, size, error))
        return false;
    uint32_t skipped_filters = 0;
    unsigned char *target = rows->packed.bytes + rows->packed_size - size;
#if H5_VERSION_GE(2, 0, 0)
    const herr_t status = H5Dread_chunk2(rows->dataset, H5P_DEFAULT, place, &skipped_filters,
                                         target, &(size_t){size});
#else
    const herr_t status =
        H5Dread_chunk(rows->dataset, H5P_DEFAULT, place, &skipped_filters, target);
#endif
    const bool skipped_gzip = skipped_filters & (rows->shuffled ? 2 : 1);
    if (status < 0 || (skipped_gzip && size != rows->granule * rows->row_bytes))
        return refuse_damage(rows, first, error);
    if (skipped_filters == 0)
        return true;
    rows->piece_count--;
    return read_by_library(rows, first, first + rows->granule, error);
}

static bool plan_direct_pieces(struct rows *rows, uint64_t first, uint64_t end,
                               unsigned char *target, struct error *error)
{
    const uint64_t step = divide_up(DIRECT_PIECE_BYTES, rows->row_bytes);
    for (uint64_t row = first; row < end; row += step) {
        unsigned char *place = target + (row - first) * rows->row_bytes;
        if (!add_piece(rows, (struct piece){row, MIN(step, end - row), place, 0, 0}, error))
            return false;
    }
    return true;
}

/* Does the library's part of filling the window from `first` on, and lists the rest as pieces. */
static bool plan_pieces(struct rows *rows, uint64_t first, struct error *error)
{
    const uint64_t end = rows->window_end;
    if (!rows->inflates)
        return rows->is_located
                   ? plan_direct_pieces(rows, first, end, window_at(rows, first), error)
                   : read_by_library(rows, first, end, error);
    bool planned = true;
    for (; planned && first < end; first += rows->granule)
        planned = rows->is_located
                      ? add_chunk(rows, first, extents_chunk_bytes(rows->extents, first), error)
                      : fetch_chunk(rows, first, error);
    return planned;
}

static bool move_window(struct rows *rows, uint64_t first, uint64_t end, struct error *error)
{
    if (first >= rows->window_first && end <= rows->window_end)
        return true;
    first -= first % rows->granule;
    end = divide_up(end, rows->granule) * rows->granule;

    const bool overlaps = first >= rows->window_first && first < rows->window_end;
    const uint64_t kept = overlaps ? rows->window_end - first : 0;
    if (overlaps)
        memmove(rows->window.bytes, window_at(rows, first), kept * rows->row_bytes);
    rows->window_first = first;
    rows->window_end = end;
    watch_begin(rows->dataset, (end - first) * rows->width);
    const bool moved =
        reserve(&rows->window, (end - first) * rows->row_bytes, kept * rows->row_bytes, error) &&
        plan_pieces(rows, first + kept, error);
    watch_end();
    if (!moved)
        rows->window_end = first;
    return moved;
}

static bool fetch_piece(const struct rows *rows, const struct piece *piece)
{
    if (!rows->inflates)
        return extents_read_rows(rows->extents,
                                 (struct share){piece->first, piece->first + piece->count},
                                 piece->target);
    unsigned char *packed = rows->packed.bytes + piece->packed_offset;
    return (!rows->is_located || extents_read_chunk(rows->extents, piece->first, packed)) &&
           inflate_chunk(packed, piece->packed_size, rows->shuffled ? rows->element_bytes : 1,
                         piece->target, piece->count * rows->row_bytes);
}

static bool fetch_pieces(const struct rows_order *orders, int length, struct error *error)
{
    size_t most_pieces = 0;
    bool inflates = false;
    for (int i = 0; i < length; i++) {
        most_pieces = MAX(most_pieces, orders[i].rows->piece_count);
        inflates |= orders[i].rows->packed_size > 0;
    }
    struct rows *damaged = NULL;
    uint64_t damaged_row = UINT64_MAX;
#pragma omp parallel if (most_pieces > 1 || inflates)
    for (int i = 0; i < length; i++) {
        struct rows *rows = orders[i].rows;
        const struct piece *pieces = (const struct piece *)rows->pieces.bytes;
#pragma omp for schedule(dynamic) nowait
        for (size_t k = 0; k < rows->piece_count; k++) {
            if (fetch_piece(rows, &pieces[k]))
                continue;
#pragma omp critical
            if (pieces[k].first < damaged_row) {
                damaged = rows;
                damaged_row = pieces[k].first;
            }
        }
    }
    return !damaged || refuse_damage(damaged, damaged_row, error);
}

static bool bypasses_window(const struct rows_order *order)
{
    return order->target && order->rows->is_located && !order->rows->inflates;
}

bool rows_read(const struct rows_order *orders, int length, struct rows_range range,
               struct error *error)
{
    const uint64_t end = range.first + range.count;
    for (const struct rows_order *order = orders; order < orders + length; order++) {
        order->rows->piece_count = order->rows->packed_size = 0;
        order->rows->is_located =
            extents_locate(order->rows->extents, (struct share){range.first, end});
        if (!(bypasses_window(order)
                  ? plan_direct_pieces(order->rows, range.first, end, order->target, error)
                  : move_window(order->rows, range.first, end, error)))
            return false;
    }
    if (!fetch_pieces(orders, length, error))
        return false;
    for (const struct rows_order *order = orders; order < orders + length; order++)
        if (order->target && !bypasses_window(order))
            memory_copy(order->target, window_at(order->rows, range.first),
                        range.count * order->rows->row_bytes);
    return true;
}
