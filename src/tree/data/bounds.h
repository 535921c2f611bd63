/* Checks of the caller's rows and records, before anything is read by them. Each operation words
 * the fault for itself. Compiles as C and CUDA. */
#ifndef RP_TREE_DATA_BOUNDS_H
#define RP_TREE_DATA_BOUNDS_H

#include "rowpart/partitioner.h"

/* A row of the root that an array of `rows` rows lacks; -1 if it has them all. The root's lowest
 * and highest row stand for the rest, so no kernel checks a row that it reads. */
ROWPART_INLINE int64_t rp_row_out_of_bounds(rowpart_root root, int64_t rows) {
  if (root.count == 0) return -1;
  if (root.lowest_row < root.base_row) return root.lowest_row;
  return root.highest_row - root.base_row >= rows ? (int64_t)root.highest_row : -1;
}

ROWPART_INLINE bool rp_has_unknown_flags(const rowpart_split *split) {
  return split->flags & ~(uint32_t)(ROWPART_SPLIT_MISSING_LEFT | ROWPART_SPLIT_OR_EQUAL |
                                    ROWPART_SPLIT_CATEGORICAL | ROWPART_SPLIT_SET_LEFT);
}

typedef enum rp_test_bounds {
  RP_TEST_IN_BOUNDS,
  RP_FEATURE_OUT_OF_BOUNDS,
  RP_SET_OUT_OF_BOUNDS
} rp_test_bounds;

ROWPART_INLINE int64_t rp_set_end(const rowpart_split *split) {
  return (int64_t)split->set.offset + split->set.words;
}

/* Whether a record's test stays within the matrix's features and the pool of set words. */
ROWPART_INLINE rp_test_bounds rp_check_test_bounds(const rowpart_split *split, int64_t features,
                                                   int64_t set_words) {
  if (split->feature < 0 || split->feature >= features) return RP_FEATURE_OUT_OF_BOUNDS;
  const bool has_set = split->flags & ROWPART_SPLIT_CATEGORICAL;
  return has_set && rp_set_end(split) > set_words ? RP_SET_OUT_OF_BOUNDS : RP_TEST_IN_BOUNDS;
}

#endif
