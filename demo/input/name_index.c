#include "input/name_index.h"

#include <string.h>
#include <strings.h>

#include "support/heap.h"

typedef struct named_column {
  const char *name;
  int64_t column;
} named_column;

/* Names that differ only in case end up side by side. */
static int compare_names(const char *a, const char *b) {
  const int order = strcasecmp(a, b);
  return order ? order : strcmp(a, b);
}

static int compare_columns(const void *a, const void *b) {
  const named_column *x = a, *y = b;
  const int order = compare_names(x->name, y->name);
  return order ? order : (int)(x->column - y->column);
}

name_index index_names(const word_list *names) {
  const name_index index = {NEW_ARRAY(named_column, names->count), names->count};
  for (int64_t i = 0; i < index.count; ++i) index.sorted[i] = (named_column){names->words[i], i};
  qsort(index.sorted, index.count, sizeof *index.sorted, compare_columns);
  return index;
}

/* The first entry that `compare` does not put before the name. */
static int64_t lower_bound(const name_index *index, const char *name,
                           int (*compare)(const char *, const char *)) {
  int64_t low = 0;
  for (int64_t high = index->count; low < high;) {
    const int64_t middle = (low + high) / 2;
    if (compare(index->sorted[middle].name, name) < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/* The column of the match that comes after `skipped` others, or NO_COLUMN. */
static int64_t match(const name_index *index, const char *name,
                     int (*compare)(const char *, const char *), int skipped) {
  const int64_t at = lower_bound(index, name, compare) + skipped;
  return at < index->count && !compare(index->sorted[at].name, name) ? index->sorted[at].column
                                                                     : NO_COLUMN;
}

int64_t column_named(const name_index *index, const char *name) {
  const int64_t exact = match(index, name, compare_names, 0);
  if (exact != NO_COLUMN || match(index, name, strcasecmp, 1) != NO_COLUMN) return exact;
  return match(index, name, strcasecmp, 0);
}

int64_t second_column_named(const name_index *index, const char *name) {
  return match(index, name, compare_names, 1);
}
