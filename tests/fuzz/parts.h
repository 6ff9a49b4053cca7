/* A fuzzer's input as several texts and files, with a line of two equals signs between them. */
#ifndef PETREL_TESTS_FUZZ_PARTS_H
#define PETREL_TESTS_FUZZ_PARTS_H

#include <stddef.h>
#include <stdint.h>

struct parts {
    const uint8_t *rest;
    size_t size;
};

/* The next part, to free(). */
char *parts_take_text(struct parts *parts);

/* Writes the next part to a file in the working directory, replacing any of that name. */
void parts_take_file(struct parts *parts, const char *name);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
