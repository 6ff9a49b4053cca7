#include "io/support/words.h"

#include "core/base/maths.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LETTERS_COMPARED = 48 };

bool words_include(const char *words, const char *name, size_t length)
{
    char wanted[LETTERS_COMPARED];
    size_t kept = 0;
    for (size_t i = 0; i < length && kept < sizeof wanted; i++)
        if (!strchr(" _-()[],#", name[i]))
            wanted[kept++] = (char)tolower((unsigned char)name[i]);
    for (const char *word = words; *word; word += strspn(word, " ")) {
        const size_t word_length = strcspn(word, " ");
        if (word_length == kept && memcmp(word, wanted, kept) == 0)
            return true;
        word += word_length;
    }
    return false;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

int words_distance(const char *a, const char *b)
{
    const int a_length = (int)strnlen(a, LETTERS_COMPARED);
    const int b_length = (int)strnlen(b, LETTERS_COMPARED);
    int edits[LETTERS_COMPARED + 1][LETTERS_COMPARED + 1] = {{0}}; /* between the beginnings */
    for (int i = 0; i <= LETTERS_COMPARED; i++)
        edits[i][0] = edits[0][i] = i;
    for (int i = 1; i <= a_length; i++) {
        for (int j = 1; j <= b_length; j++) {
            const int changed = edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
            const int added = 1 + MIN(edits[i - 1][j], edits[i][j - 1]);
            edits[i][j] = MIN(changed, added);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                edits[i][j] = MIN(edits[i][j], edits[i - 2][j - 2] + 1);
        }
    }
    return edits[a_length][b_length];
}

void word_list_add(struct word_list *list, const char *word)
{
    const size_t used = strlen(list->text);
    snprintf(list->text + used, sizeof list->text - used, "%s%s", used > 0 ? ", " : "", word);
}
