/* Help with messages that say what was probably meant, or what there is to choose from. */
#ifndef PETREL_IO_SUPPORT_WORDS_H
#define PETREL_IO_SUPPORT_WORDS_H

/* How many letters must be added, dropped, changed or swapped; letter case is free. */
int words_distance(const char *a, const char *b);

struct word_list {
    char text[1024];
};

/* Appends to "a, b, c". */
void word_list_add(struct word_list *list, const char *word);

#endif
