/* The distinct numbers in a label column. They may turn out to be classes, so they are collected
 * before they are rounded to floats, in which 20260311 and 20260312 are the same. */
#ifndef DEMO_INPUT_LABEL_SET_H
#define DEMO_INPUT_LABEL_SET_H

#include "input/table.h"

enum { LOWEST_COMMON_LABEL = -1, COMMON_LABELS = 256 };

/* All zeros is the empty set. A label's id is the number of distinct labels seen before it. */
typedef struct label_set {
  long double values[MAX_CLASSES]; /* rising */
  uint16_t ids[MAX_CLASSES];       /* in the same order */
  int count;
  uint16_t common_ids[COMMON_LABELS]; /* from LOWEST_COMMON_LABEL on: the id plus 1, or 0 */
  uint16_t *row_ids;                  /* for the rows that this rank keeps */
  int64_t row_count, row_capacity;
  int64_t next_file_row; /* the first of those rows that has no id yet */
  int ranks;
} label_set;

/* Every rank adds the labels of all rows. If there are too many for classes, this empties the set
 * and returns false. */
bool add_label(label_set *set, int64_t file_row, long double value);

/* The label's place in `common_ids`, or -1. */
static inline int common_index_of(float value) {
  const bool is_near = LOWEST_COMMON_LABEL <= value && value < LOWEST_COMMON_LABEL + COMMON_LABELS;
  return is_near && (float)(int)value == value ? (int)value - LOWEST_COMMON_LABEL : -1;
}

void set_row_id(label_set *set, int64_t file_row, uint16_t id);

/* A faster add_label() for a small whole number that is in the set already. Otherwise this does
 * nothing, and returns false. */
static inline bool add_common_label(label_set *set, int64_t file_row, float value) {
  const int index = common_index_of(value);
  if (index < 0 || !set->common_ids[index]) return false;
  set_row_id(set, file_row, set->common_ids[index] - 1);
  return true;
}

/* Fills in the table's `distinct_labels` and `label_ranks`. */
void store_labels(const label_set *set, bool is_float32, table *data);

#endif
