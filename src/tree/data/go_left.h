/* The go-left test. It is apart from the loading, so that a back end can start many loads before
 * the first test. Compiles as C and CUDA. */
#ifndef RP_TREE_GO_LEFT_H
#define RP_TREE_GO_LEFT_H

#include "rowpart/partitioner.h"
#include "tree/data/column.h"
#include "tree/data/sparse.h"

/* A record's test, with all that is the same for every row worked out. */
typedef struct rp_test {
  bool is_float, is_categorical, or_equal, missing_left, set_left;
  bool has_missing_bin, has_left_bins;
  uint32_t missing_bin, last_left_bin;
  float missing_value, threshold;
  const uint32_t *set;
  uint32_t set_words;
} rp_test;

ROWPART_INLINE rp_test rp_test_of(const rowpart_matrix *matrix, const rowpart_split *split,
                                  const uint32_t *set_words) {
  const int64_t missing =
      matrix->missing_bins ? matrix->missing_bins[split->feature] : matrix->missing_bin;
  rp_test test;
  test.is_float = matrix->encoding == ROWPART_FLOAT_32;
  test.is_categorical = split->flags & ROWPART_SPLIT_CATEGORICAL;
  test.or_equal = split->flags & ROWPART_SPLIT_OR_EQUAL;
  test.missing_left = split->flags & ROWPART_SPLIT_MISSING_LEFT;
  test.set_left = split->flags & ROWPART_SPLIT_SET_LEFT;
  test.has_missing_bin = 0 <= missing && missing <= UINT32_MAX;
  test.missing_bin = (uint32_t)missing;
  test.has_left_bins = split->bin >= 0;
  test.last_left_bin = split->bin < UINT32_MAX ? (uint32_t)split->bin : UINT32_MAX;
  test.missing_value = (float)matrix->missing_value;
  test.threshold = split->threshold;
  test.set_words = test.is_categorical ? split->set.words : 0;
  test.set = test.set_words ? set_words + split->set.offset : NULL;
  return test;
}

ROWPART_INLINE float rp_float_of(uint32_t code) {
  float value;
  memcpy(&value, &code, sizeof value);
  return value;
}

/* These join with & and |, not && and ||: without branches, loops over them vectorise. */

ROWPART_INLINE bool rp_is_missing(const rp_test *test, uint32_t code) {
  const float value = rp_float_of(code);
  return test->is_float ? (value != value) | (value == test->missing_value)
                        : test->has_missing_bin & (code == test->missing_bin);
}

/* Whether a code goes left if it is not missing. */
ROWPART_INLINE bool rp_passes(const rp_test *test, uint32_t code) {
  const float value = rp_float_of(code);
  if (test->is_categorical) {
    const bool has_code = !test->is_float || (value >= 0 && value < 4294967296.0f);
    const uint32_t category = test->is_float && has_code ? (uint32_t)value : code;
    const bool member = has_code && category / 32 < test->set_words &&
                        (test->set[category / 32] >> category % 32 & 1);
    return member == test->set_left;
  }
  return test->is_float ? (value < test->threshold) | (test->or_equal & (value == test->threshold))
                        : test->has_left_bins & (code <= test->last_left_bin);
}

/* Joins the two, for one row or for a mask of rows. */
ROWPART_INLINE uint32_t rp_join(const rp_test *test, uint32_t missing, uint32_t passing) {
  return (missing & -(uint32_t)test->missing_left) | (~missing & passing);
}

ROWPART_INLINE bool rp_goes_left(const rp_test *test, uint32_t code) {
  return rp_join(test, rp_is_missing(test, code), rp_passes(test, code));
}

ROWPART_INLINE bool rp_sparse_goes_left(const rowpart_matrix *matrix, const rp_test *test,
                                        int32_t feature, int64_t row) {
  const int64_t end = rp_row_offset(matrix, row + 1);
  const int64_t entry = rp_find_column(matrix, rp_row_offset(matrix, row), end, feature);
  const bool present = entry < end && matrix->columns[entry] == feature;
  if (!present && !matrix->absent_is_zero) return test->missing_left;
  const rp_column entries = rp_elements_from(matrix, matrix->encoding, 0, 1);
  return rp_goes_left(test,
                      present ? rp_load_code(&entries, entry) : rp_code_of_zero(matrix, feature));
}

#endif
