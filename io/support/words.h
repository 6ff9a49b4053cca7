/* Names as people type them: what was probably meant, and what there is to choose from. */
#ifndef PETREL_IO_SUPPORT_WORDS_H
#define PETREL_IO_SUPPORT_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* Whether `name` is one of `words`, which are in lower case and between blanks. The name's letter
 * case, blanks, underscores, hyphens and brackets do not count. */
bool words_include(const char *words, const char *name, size_t length);

/* How many letters must be added, dropped, changed or swapped; letter case is free. */
int words_distance(const char *a, const char *b);

struct word_list {
    char text[1024];
};

/* Appends to "a, b, c". */
void word_list_add(struct word_list *list, const char *word);

#endif
