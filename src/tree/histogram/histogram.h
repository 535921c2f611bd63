/* Building histograms: the job, its checks, and its back ends. Compiles as C and CUDA. */
#ifndef RP_TREE_HISTOGRAM_H
#define RP_TREE_HISTOGRAM_H

#include "common/runtime/memory.h"
#include "tree/histogram/batch.h"
#include "tree/scale/row_source.h"

typedef struct rp_histogram_faults {
  const rp_fault_kind *not_a_leaf, *bad_pair, *bad_bin, *bad_zero_bin;
} rp_histogram_faults;

typedef struct rp_histogram_job {
  rp_latch latch;
  rp_histogram_faults faults;
  rp_histograms batch;
  rp_row_source source;
  rowpart_matrix matrix;
  /* In all the nodes together. It sizes launches, and a grower's must be an upper bound. */
  int64_t likely_rows;
  int32_t most_nodes; /* in any of the caller's batches, or 0; for planning scratch memory */
  /* On a GPU, with a mask: room for rp_unmasked_feature()'s list, or NULL for scratch memory. */
  int32_t *unmasked;
  /* The matrix's codes again, or NULL. A GPU reads these if nearly all features are masked. */
  const void *column_major;
  int64_t column_stride;
  /* Rows that nearly fit a GPU's L2 cache are loaded so as to leave it first. They would push out
   * all that the kernels around this one need. */
  bool streams_rows;
  /* What the caller knows or does not need. Each lets a back end skip some work. */
  bool nodes_are_leaves;
  bool rows_are_checked;    /* their pairs and bins have been summed before, without an error */
  bool has_listed_unmasked; /* an earlier build did */
  bool sums_are_zero;
  bool skips_totals;
  bool skips_masked; /* their bins may be left as they are */
} rp_histogram_job;

/* rowpart_build_vector_histograms() in two halves, for a caller that checks once and builds often.
 */
RP_EXTERN rowpart_status rp_read_histogram_job(const rowpart_histograms *histograms,
                                               const rowpart_partitioner *partitioner,
                                               const rowpart_matrix *matrix,
                                               const rowpart_gradients *gradients,
                                               rp_histogram_job *job);
RP_EXTERN rowpart_status rp_build_histograms(rowpart_context *context, const rp_histogram_job *job);

/* The matrix has not been checked yet. */
static inline rowpart_gradients rp_pairs_of_matrix(const rowpart_pair *pairs,
                                                   const rowpart_matrix *matrix) {
  const bool has_rows = matrix && matrix->size >= RP_SIZE_THROUGH(rowpart_matrix, rows);
  return rp_one_output(pairs, has_rows ? matrix->rows : 0);
}

ROWPART_INLINE bool rp_leaves_out(const rp_histogram_job *job, int32_t feature) {
  return rp_is_masked(job->batch.feature_mask, feature);
}

/* The list has the count of the unmasked features, and then those. Without a mask it is NULL. */
ROWPART_INLINE int32_t rp_unmasked_count(const int32_t *list, int32_t features) {
  return list ? list[0] : features;
}

ROWPART_INLINE int32_t rp_unmasked_feature(const int32_t *list, int32_t nth) {
  return list ? list[1 + nth] : nth;
}

/* False, with zero sums, for a bad pair. */
ROWPART_INLINE bool rp_row_value(const rp_histogram_job *job, uint32_t row, int32_t plane,
                                 rowpart_sums *value) {
  return rp_to_fixed(rp_pair_of(&job->source.gradients, row, plane),
                     rp_plane_to_fixed(&job->batch, plane), value);
}

ROWPART_INLINE int32_t rp_stored_code(const rowpart_matrix *matrix, int64_t element) {
  return matrix->encoding == ROWPART_BINS_8 ? ((const uint8_t *)matrix->elements)[element]
                                            : ((const uint16_t *)matrix->elements)[element];
}

ROWPART_INLINE int32_t rp_dense_code(const rowpart_matrix *matrix, uint32_t row, int32_t feature) {
  return rp_stored_code(matrix, row * matrix->row_stride + feature * matrix->feature_stride);
}

/* -1, which no bin equals, if the feature has no missing code. */
ROWPART_INLINE int32_t rp_missing_code(const rowpart_matrix *matrix, int32_t feature) {
  const int64_t code = matrix->missing_bins ? matrix->missing_bins[feature] : matrix->missing_bin;
  return 0 <= code && code <= UINT16_MAX ? (int32_t)code : -1;
}

ROWPART_INLINE bool rp_has_bad_node(const rp_histogram_job *job, int32_t index) {
  const int32_t node = rp_node_of(&job->batch, index);
  const rowpart_device_view *tree = &job->source.tree;
  return node != ROWPART_NO_NODE &&
         (node < 0 || node >= tree->max_nodes || tree->segments[node].state != ROWPART_NODE_LEAF);
}

/* For one thread. Latches what stops the summing, and returns whether it may go ahead. `first_bad`
 * is the batch's count if every node is good. */
ROWPART_INLINE bool rp_check_nodes(const rp_histogram_job *job, int32_t first_bad) {
  if (first_bad < job->batch.count) {
    rp_raise(job->latch, job->faults.not_a_leaf, first_bad, rp_node_of(&job->batch, first_bad),
             RP_OMITTED);
  } else if (!rp_source_covers_root(&job->source)) {
    rp_raise_row_outside(job->latch, &job->source);
  }
  return !rp_is_latched(job->latch);
}

/* The same on the CPU, which also looks for the first bad node. */
static inline bool rp_check_all_nodes(const rp_histogram_job *job) {
  int32_t first_bad = 0;
  while (first_bad < job->batch.count && !rp_has_bad_node(job, first_bad)) ++first_bad;
  return rp_check_nodes(job, first_bad);
}

ROWPART_INLINE uint32_t rp_slot_count(const rp_histogram_job *job, int32_t index) {
  const int32_t node = rp_node_of(&job->batch, index);
  return node == ROWPART_NO_NODE ? 0 : job->source.tree.segments[node].count;
}

/* A *data error* is a bad pair or bin met while summing, packed so that the lowest is the one to
 * report: by row, and within a row the pair first and then the features in order. */
#define RP_NO_DATA_ERROR UINT64_MAX
#define RP_ABSENT_ROW UINT32_MAX /* the row of a sparse matrix's bad zero bin */

ROWPART_INLINE uint64_t rp_pair_error(uint32_t row) { return (uint64_t)row << 32; }

ROWPART_INLINE uint64_t rp_bin_error(uint32_t row, int32_t feature) {
  return rp_pair_error(row) | (uint32_t)(feature + 1);
}

/* For one thread, after the summing. */
ROWPART_INLINE void rp_raise_data_error(const rp_histogram_job *job, uint64_t error) {
  if (error == RP_NO_DATA_ERROR) return;
  const int64_t row_id = job->source.tree.root->base_row + (int64_t)(error >> 32);
  const int32_t feature = (int32_t)(error & UINT32_MAX) - 1;
  if (feature < 0) {
    rp_raise(job->latch, job->faults.bad_pair, RP_OMITTED, row_id, RP_OMITTED);
  } else if (error >> 32 == RP_ABSENT_ROW) {
    rp_raise(job->latch, job->faults.bad_zero_bin, RP_OMITTED, feature,
             rp_bin_count(&job->batch.layout, feature));
  } else {
    rp_raise(job->latch, job->faults.bad_bin, row_id, feature,
             rp_bin_count(&job->batch.layout, feature));
  }
}

typedef struct rp_histogram_backend {
  /* While the arena has no base, this only measures. */
  rowpart_status (*build)(rowpart_context *context, const rp_histogram_job *job, rp_arena *scratch);
} rp_histogram_backend;

RP_EXTERN const rp_histogram_backend rp_histogram_cpu, rp_histogram_cuda;

/* For large histograms of a sparse matrix on the CPU. It takes its own scratch memory, since it
 * must count the nodes' entries to size that. */
RP_EXTERN rowpart_status rp_build_by_buckets(rowpart_context *context, const rp_histogram_job *job);

#endif
