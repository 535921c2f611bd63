/* Walking rows down a range of a forest's trees. Compiles as C and CUDA.
 *
 * For many trees, a back end first *stages* some rows: it turns all their features into keys, in a
 * *tile* close at hand. For few trees, or rows too long for that, it reads the matrix at
 * each node. */
#ifndef RP_TREE_PREDICT_PREDICT_H
#define RP_TREE_PREDICT_PREDICT_H

#include "common/runtime/memory.h"
#include "tree/data/add_floats.h"
#include "tree/data/go_left.h"
#include "tree/predict/forest.h"
#include "tree/predict/tuning.h"

/* How rows are stored. Loops are compiled for each. */
typedef enum rp_row_format {
  RP_ROWS_BINS_8,
  RP_ROWS_BINS_16,
  RP_ROWS_FLOATS,
  RP_ROWS_DOUBLES,
  RP_ROWS_OTHER /* sparse, packed or 32-bit bins */
} rp_row_format;

typedef struct rp_range_faults {
  rp_fault_kind first_tree, tree_count, leaf_columns;
} rp_range_faults;

typedef struct rp_predict_job {
  rp_latch latch;
  const rp_range_faults *faults;
  rp_forest forest;
  rowpart_matrix matrix; /* of doubles, it says ROWPART_FLOAT_32 */
  rp_row_format format;
  int64_t first_tree, tree_count; /* as in the options */
  int64_t most_trees;             /* in the range, as far as the host knows */
  float *predictions;
  int64_t prediction_strides[2];
  int32_t *leaves;
  int64_t leaf_strides[2];
  int64_t leaf_columns; /* -1 without leaves */
} rp_predict_job;

typedef struct rp_tree_range {
  const rowpart_tree_entry *trees;
  int32_t count;
} rp_tree_range;

/* Empty if an error is latched or the range is bad, which the one thread that `raises` latches. */
ROWPART_INLINE rp_tree_range rp_range_of(const rp_predict_job *job, bool raises) {
  rp_tree_range range = {NULL, 0};
  if (rp_is_latched(job->latch)) return range;
  const rp_range_faults *faults = job->faults;
  const int64_t all = job->forest.size->trees,
                first = rp_tree_number(&job->forest, job->first_tree),
                count = job->tree_count == ROWPART_ALL_TREES ? all - first : job->tree_count;
  if (first < 0 || first > all) {
    if (raises) rp_raise(job->latch, &faults->first_tree, RP_OMITTED, job->first_tree, all);
  } else if (count > all - first) {
    if (raises) rp_raise(job->latch, &faults->tree_count, RP_OMITTED, count, all - first);
  } else if (job->leaf_columns >= 0 && job->leaf_columns != count) {
    if (raises) rp_raise(job->latch, &faults->leaf_columns, RP_OMITTED, job->leaf_columns, count);
  } else {
    range.trees = job->forest.trees + first;
    range.count = (int32_t)count;
  }
  return range;
}

/* The order of trees matters only within an output. So if they take the outputs in turn, a walk
 * takes all those of one output first, and reads and writes each prediction once. */
ROWPART_INLINE bool rp_is_in_turn(rp_tree_range range, uint32_t outputs, uint32_t number) {
  const rowpart_tree_entry *tree = &range.trees[number];
  return tree->outputs == 1 && (uint32_t)tree->output == (range.trees[0].output + number) % outputs;
}

/* With 3 `turns`, 7 trees come in the order 0 3 6, 1 4, 2 5. With 1 they keep their own. */
ROWPART_INLINE int32_t rp_tree_in_order(rp_tree_range range, uint32_t turns, uint32_t position) {
  const uint32_t rounds = range.count / turns, longer = range.count % turns;
  const bool is_in_longer = position < longer * (rounds + 1);
  const uint32_t length = rounds + is_in_longer, from = is_in_longer ? position : position - longer;
  return (int32_t)(from / length + from % length * turns);
}

/* ---- Reading rows. `format` is the job's, passed apart so that a constant folds away. ---- */

ROWPART_INLINE bool rp_holds_floats(const rp_predict_job *job, rp_row_format format) {
  return format == RP_ROWS_OTHER ? job->matrix.encoding == ROWPART_FLOAT_32
                                 : format == RP_ROWS_FLOATS || format == RP_ROWS_DOUBLES;
}

/* A dense row's bin, or its float's bits. */
ROWPART_INLINE uint32_t rp_code_at(const rp_predict_job *job, rp_row_format format, int64_t row,
                                   uint32_t feature) {
  const rowpart_matrix *matrix = &job->matrix;
  const int64_t at = row * matrix->row_stride + feature * matrix->feature_stride;
  if (format == RP_ROWS_BINS_8) return ((const uint8_t *)matrix->elements)[at];
  if (format == RP_ROWS_BINS_16) return ((const uint16_t *)matrix->elements)[at];
  if (format == RP_ROWS_OTHER) {
    const rp_column column = rp_column_of(matrix, matrix->encoding, (int32_t)feature);
    return rp_load_code(&column, row);
  }
  const float value = format == RP_ROWS_FLOATS ? ((const float *)matrix->elements)[at]
                                               : (float)((const double *)matrix->elements)[at];
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* What one feature's codes mean. */
typedef struct rp_coding {
  bool is_float, has_missing_bin;
  uint32_t missing_bin;
  float missing_value;
} rp_coding;

ROWPART_INLINE rp_coding rp_coding_of(const rp_predict_job *job, rp_row_format format,
                                      uint32_t feature) {
  const rowpart_matrix *matrix = &job->matrix;
  const bool is_float = rp_holds_floats(job, format);
  const int64_t missing =
      matrix->missing_bins && !is_float ? matrix->missing_bins[feature] : matrix->missing_bin;
  const rp_coding coding = {is_float, missing == (uint32_t)missing, (uint32_t)missing,
                            (float)matrix->missing_value};
  return coding;
}

ROWPART_INLINE uint32_t rp_key_of_code(rp_coding coding, uint32_t code) {
  const float value = rp_float_of(code);
  return coding.is_float ? rp_key_of_float(value) | -(uint32_t)(value == coding.missing_value)
                         : rp_key_of_bin(code) |
                               -(uint32_t)(coding.has_missing_bin & (code == coding.missing_bin));
}

ROWPART_INLINE uint32_t rp_key_at(const rp_predict_job *job, rp_row_format format, int64_t row,
                                  uint32_t feature) {
  return rp_key_of_code(rp_coding_of(job, format, feature), rp_code_at(job, format, row, feature));
}

/* Of a sparse matrix. */
ROWPART_INLINE uint32_t rp_entry_key(const rp_predict_job *job, int64_t entry, int32_t feature) {
  const rp_column entries = rp_elements_from(&job->matrix, job->matrix.encoding, 0, 1);
  return rp_key_of_code(rp_coding_of(job, RP_ROWS_OTHER, feature), rp_load_code(&entries, entry));
}

ROWPART_INLINE uint32_t rp_absent_key(const rp_predict_job *job, int32_t feature) {
  if (!job->matrix.absent_is_zero) return RP_MISSING_KEY;
  return rp_key_of_code(rp_coding_of(job, RP_ROWS_OTHER, feature),
                        rp_code_of_zero(&job->matrix, feature));
}

/* ---- Walking. `at` is a node's position in its tree. ---- */

/* A node's test, from its full record. */
typedef struct rp_record_test {
  rp_test test;
  int32_t feature, right;
} rp_record_test;

ROWPART_INLINE rp_record_test rp_record_test_of(const rp_predict_job *job, rp_row_format format,
                                                const rowpart_tree_entry *tree, int32_t at) {
  const rowpart_split *split = &job->forest.nodes[tree->first_node + at].split;
  const uint32_t *set_words = job->forest.set_words;
  if (tree->first_set_word) set_words += tree->first_set_word; /* it can be NULL otherwise */
  rp_record_test record = {rp_test_of(&job->matrix, split, set_words), split->feature,
                           split->right};
  record.test.is_float = rp_holds_floats(job, format); /* the same, but it folds */
  return record;
}

ROWPART_INLINE int32_t rp_child_by_record(const rp_predict_job *job, rp_row_format format,
                                          const rp_record_test *record, int64_t row) {
  const bool goes_left =
      format == RP_ROWS_OTHER && job->matrix.row_offsets
          ? rp_sparse_goes_left(&job->matrix, &record->test, record->feature, row)
          : rp_goes_left(&record->test, rp_code_at(job, format, row, record->feature));
  return record->right - goes_left;
}

/* The same for a staged row, whose keys are at keys[feature * stride]. */
ROWPART_INLINE int32_t rp_staged_child_by_record(const rp_predict_job *job, rp_row_format format,
                                                 const rp_record_test *record, int64_t row,
                                                 const uint32_t *keys, int stride) {
  const rp_test *test = &record->test;
  const uint32_t key = keys[record->feature * stride];
  if (format == RP_ROWS_OTHER && key == rp_key_of_bin(UINT32_MAX)) {
    return rp_child_by_record(job, format, record, row);
  }
  const bool passes = rp_passes(test, test->is_float ? rp_float_bits_of(key) : key);
  return record->right - (int32_t)rp_join(test, key == RP_MISSING_KEY, passes);
}

/* Whether a row that is not staged stops at a node: it is a leaf, or its record must decide. */
ROWPART_INLINE bool rp_stops_at(rp_row_format format, rp_compact_node node) {
  return format == RP_ROWS_OTHER || node.state <= RP_RECORD_COLUMN;
}

ROWPART_INLINE float *rp_prediction_at(const rp_predict_job *job, int64_t row, int32_t output) {
  return job->predictions + row * job->prediction_strides[0] + output * job->prediction_strides[1];
}

/* `number` is the tree's, within the range. */
ROWPART_INLINE void rp_store_leaf(const rp_predict_job *job, rp_tree_range range, int32_t number,
                                  int64_t row, int32_t at) {
  const rp_forest *forest = &job->forest;
  job->leaves[row * job->leaf_strides[0] + number * job->leaf_strides[1]] =
      forest->borrows_tree ? at : forest->nodes[range.trees[number].first_node + at].split.node;
}

static inline bool rp_is_worth_staging(const rp_predict_job *job) {
  return job->most_trees >= RP_PREDICT_FEWEST_STAGED_TREES &&
         job->most_trees * RP_PREDICT_STAGED_FEATURES_PER_TREE >= job->forest.features;
}

typedef struct rp_predict_backend {
  /* An rp_work, of an rp_predict_job. It takes scratch memory only to stage. */
  rowpart_status (*predict)(rowpart_context *context, const void *job, rp_arena *scratch);
} rp_predict_backend;

RP_EXTERN const rp_predict_backend rp_predict_cpu, rp_predict_cuda;

#endif
