#include "support/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST = 80 };

static bool are_equivalent(char a, char b) {
  return tolower((unsigned char)a) == tolower((unsigned char)b) ||
         (strchr("-_ ", a) && strchr("-_ ", b));
}

static unsigned char least(int a, int b) { return (unsigned char)(a < b ? a : b); }

/* The fewest letters to add, drop, replace or swap with their neighbour. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
  unsigned char edits[LONGEST + 1][LONGEST + 1] = {{0}};
  for (int i = 0; i <= a_length; ++i) {
    for (int j = 0; j <= b_length; ++j) {
      edits[i][j] = (unsigned char)(i + j);
      if (i == 0 || j == 0) continue;
      edits[i][j] = least(1 + least(edits[i - 1][j], edits[i][j - 1]),
                          edits[i - 1][j - 1] + !are_equivalent(a[i - 1], b[j - 1]));
      if (i > 1 && j > 1 && are_equivalent(a[i - 1], b[j - 2]) &&
          are_equivalent(a[i - 2], b[j - 1])) {
        edits[i][j] = least(edits[i][j], edits[i - 2][j - 2] + 1);
      }
    }
  }
  return edits[a_length][b_length];
}

void consider_suggestion(suggestion *best, const char *word) {
  const char *typed = best->typed + strspn(best->typed, "-"), *known = word + strspn(word, "-");
  const int length = (int)strnlen(typed, LONGEST);
  const int distance = edit_distance(typed, length, known, (int)strnlen(known, LONGEST));
  const bool is_close = distance <= (length + 1) / 3 || (length >= 3 && strstr(known, typed));
  if (!is_close || (*best->text && distance >= best->distance)) return;
  best->distance = distance;
  snprintf(best->text, sizeof best->text, "; did you mean \"%.80s\"?", word);
}
