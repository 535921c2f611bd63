/* The distinct numbers in a label column. They may turn out to be classes, so they are collected
 * before they are rounded to floats, in which 20260311 and 20260312 are the same. */
#ifndef DEMO_INPUT_LABEL_SET_H
#define DEMO_INPUT_LABEL_SET_H

#include "input/table.h"

/* All zeros is the empty set. A label's id is the number of distinct labels seen before it. */
typedef struct label_set {
  long double values[MAX_CLASSES]; /* rising */
  uint16_t ids[MAX_CLASSES];       /* in the same order */
  int count;
  uint16_t *row_ids; /* for the rows that this rank keeps */
  int64_t row_count, row_capacity;
} label_set;

/* Every rank adds the labels of all rows. If there are too many for classes, this empties the set
 * and returns false. */
bool add_label(label_set *set, int64_t file_row, long double value);

/* Fills in the table's `distinct_labels` and `label_ranks`. */
void store_labels(const label_set *set, bool is_float32, table *data);

#endif
