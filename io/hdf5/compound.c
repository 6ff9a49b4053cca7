#include "io/hdf5/compound.h"

#include "core/base/maths.h"
#include "io/hdf5/numbers.h"

/* Whether the member's bytes in memory are those in the file, in a form that we can convert. */
static bool is_plain(hid_t type)
{
    struct number_format format;
    return numbers_recognize(type, &format) ||
           (H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0);
}

hid_t compound_row_type(hid_t stored, bool *as_stored)
{
    const int count = H5Tget_nmembers(stored);
    const hid_t doubles = H5Tcreate(H5T_COMPOUND, MAX(count, 1) * sizeof(double));
    bool intact = true; /* the library does not check this, and would read out of bounds */
    *as_stored = true;
    for (int i = 0; i < count; i++) {
        char *name = H5Tget_member_name(stored, i);
        const hid_t member = H5Tget_member_type(stored, i);
        *as_stored = *as_stored && is_plain(member);
        intact =
            intact && H5Tget_member_offset(stored, i) + H5Tget_size(member) <= H5Tget_size(stored);
        if (h5_is_number(member)) /* the library cannot turn bit fields into doubles */
            H5Tinsert(doubles, name, i * sizeof(double),
                      H5Tget_class(member) == H5T_BITFIELD ? member : H5T_NATIVE_DOUBLE);
        h5_close(member);
        H5free_memory(name);
    }
    const hid_t type = intact ? H5Tcopy(*as_stored ? stored : doubles) : H5I_INVALID_HID;
    h5_close(doubles);
    return type;
}
