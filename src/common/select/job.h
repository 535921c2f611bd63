/* What the entry points of select and sort hand to a back end, once the arguments are
 * checked. No job is empty: it has rows, and something to write. */
#ifndef RP_COMMON_JOB_H
#define RP_COMMON_JOB_H

#include "common/array/key.h"
#include "common/array/rows.h"
#include "common/runtime/memory.h"
#include "rowpart/select.h"

/* Select and sort choose positions in each row. `values` gets the input's element at a position.
 * `indices` gets the position or, if there is a `carried` input, its element there. */
typedef struct rp_job {
  rp_rows rows;
  rp_order order;
  rp_operand input, carried, values, indices;
} rp_job;

/* Whether neighbouring rows lie closer together than a row's own elements, as along axis 0. */
ROWPART_INLINE bool rp_is_interleaved(const rp_rows *rows, const rp_operand *operand) {
  const int64_t along = operand->stride < 0 ? -operand->stride : operand->stride;
  const int64_t across = operand->outer_strides[0];
  return rows->count > 1 && !rows->offsets.data && along > 1 && -along < across && across < along;
}

typedef struct rp_topk_job {
  rp_job job;
  int64_t k;
  bool sorted;
  rowpart_topk_algorithm algorithm; /* one that can take k, or ROWPART_TOPK_AUTO */
} rp_topk_job;

typedef struct rp_partition_job {
  rp_job job;
  /* Host memory, each from 0 to length - 1. For the k-th value they are in the caller's order; for
   * a partition they rise strictly. */
  const int64_t *ranks;
  int64_t rank_count;
} rp_partition_job;

/* Each function is an rp_work. With ragged rows, it does nothing while an error is latched. */
typedef struct rp_topk_backend {
  /* Pads ragged rows that are shorter than k. */
  rowpart_status (*topk)(rowpart_context *context, const rp_topk_job *job, rp_arena *scratch);
} rp_topk_backend;

typedef struct rp_partition_backend {
  rowpart_status (*kth_value)(rowpart_context *context, const rp_partition_job *job,
                              rp_arena *scratch);
  rowpart_status (*partition)(rowpart_context *context, const rp_partition_job *job,
                              rp_arena *scratch);
} rp_partition_backend;

typedef struct rp_sort_backend {
  rowpart_status (*sort)(rowpart_context *context, const rp_job *job, rp_arena *scratch);
} rp_sort_backend;

RP_EXTERN const rp_topk_backend rp_topk_cpu, rp_topk_cuda;
RP_EXTERN const rp_partition_backend rp_partition_cpu, rp_partition_cuda;
RP_EXTERN const rp_sort_backend rp_sort_cpu, rp_sort_cuda;

#endif
