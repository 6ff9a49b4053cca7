#ifndef PETREL_IO_SUPPORT_READ_AT_H
#define PETREL_IO_SUPPORT_READ_AT_H

#include <errno.h>
#include <stdint.h>
#include <unistd.h>

/* All of the bytes, on any thread. Returns 0, or an error number: ENODATA if the file ends first.
 */
static inline int read_at(int descriptor, uint64_t offset, void *target, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t more =
            pread(descriptor, (char *)target + done, size - done, (off_t)(offset + done));
        if (more <= 0)
            return more < 0 ? errno : ENODATA;
        done += more;
    }
    return 0;
}

#endif
