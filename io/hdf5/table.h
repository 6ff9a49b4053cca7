/* A table of numbers in an HDF5 file: a group of equally long columns, one compound dataset, or a
 * matrix. Names match in any letter case. "name[2]" is the third column of a matrix in a group, and
 * "[2]" that of a table that is a matrix. Messages name the table but not the file. */
#ifndef PETREL_IO_HDF5_TABLE_H
#define PETREL_IO_HDF5_TABLE_H

#include "core/base/stored_number.h"
#include "io/hdf5/extents.h"
#include "io/hdf5/members.h"

#include <stdint.h>

enum { TABLE_MAX_SELECTED = 16 };

enum column_use { COLUMN_FLOAT, COLUMN_DOUBLE };

struct table;

struct table_options {
    const char *advice;    /* is added to the message if there is no such table */
    bool allows_unwritten; /* rows that were never written are otherwise refused */
};

/* `name` must outlive the table. */
struct table *table_open(hid_t file, const char *name, struct error *error);
struct table *table_open_with(hid_t file, const char *name, struct table_options options,
                              struct error *error);
void table_close(struct table *table);

/* Its group or dataset, for the attributes. */
hid_t table_object(const struct table *table);

bool table_is_matrix(const struct table *table);

/* Tells a matrix's rows from its columns, and returns the number of those, or -1. */
int table_fit_matrix(struct table *table, int min_columns, int max_columns, struct error *error);

bool table_has(const struct table *table, const char *column);

struct column_place {
    const char *dataset; /* the member that holds it, if the table is a group; or NULL */
    int index, count;    /* among all the table's columns, if those have an order; or zeros */
};

struct column_place table_locate(const struct table *table, const char *column);

/* Adds the members that hold no selected column to `unused`. */
void table_list_unused(const struct table *table, struct members *unused);

/* Adds a column to those that table_read reads, TABLE_MAX_SELECTED at most. Returns its index,
 * counted from 0, or -1. */
int table_select(struct table *table, const char *column, enum column_use use, struct error *error);

/* Makes a selected column read as stored * scale + shift. */
void table_rescale(struct table *table, int index, double scale, double shift);

/* Known once a column is selected. */
uint64_t table_row_count(const struct table *table);

/* How many rows of a selected column were never written, at least. They read as its fill value. */
uint64_t table_unwritten_rows(const struct table *table, int index);

/* Of a selected column; NULL for index -1, or if only the library can read it. */
struct extents *table_extents(const struct table *table, int index);

/* Reads the selected columns whose bit is set in `wanted`, on all cores. It is fastest when each
 * range follows the one before. */
bool table_read(struct table *table, uint64_t first_row, size_t count, unsigned wanted,
                struct error *error);

/* The floats or doubles of the last read; NULL for index -1, or if it was not wanted. */
const void *table_values(const struct table *table, int index);

/* Copies the selected columns that have a target, as they are stored if that is a plain array. */
bool table_copy(struct table *table, uint64_t first_row, size_t count,
                void *const targets[TABLE_MAX_SELECTED], struct error *error);
/* The same on any thread, if the columns need no library. Otherwise false. */
bool table_copy_directly(const struct table *table, uint64_t first_row, size_t count,
                         void *const targets[TABLE_MAX_SELECTED]);
struct number_format table_copy_format(const struct table *table, int index);

#endif
