/* Selection without sorting: top-k, the k-th value, and partition. array.h defines the order.
 *
 * `values` has the input's type. `indices` is ROWPART_I32, for rows of up to 2^31 elements, or
 * ROWPART_I64, and receives positions in the row. Either may be NULL, but not both.
 */
#ifndef ROWPART_SELECT_H
#define ROWPART_SELECT_H

#include "rowpart/array.h"
#include "rowpart/context.h"

/* ---- Top-k ---- */

/* All give the same bytes. A forced algorithm that cannot take the shape returns
 * ROWPART_ERROR_UNSUPPORTED, on either device. */
typedef enum rowpart_topk_algorithm {
  ROWPART_TOPK_AUTO = 0,
  ROWPART_TOPK_WARP_SORT = 1,    /* a sorted queue in registers; k up to 256 */
  ROWPART_TOPK_BLOCK_SELECT = 2, /* a threshold and a buffer of survivors; k up to 2,048 */
  ROWPART_TOPK_RADIX_SELECT = 3  /* the k-th key digit by digit, then a compaction; any k */
} rowpart_topk_algorithm;

#define ROWPART_WARP_SORT_MAX_K 256
#define ROWPART_BLOCK_SELECT_MAX_K 2048

typedef struct rowpart_topk_options {
  size_t size;
  int64_t axis; /* negative counts from the end; default -1 */
  bool largest; /* default true */
  bool sorted;  /* default true, best first; otherwise the same elements by rising position */
  rowpart_topk_algorithm algorithm;
  /* The caller's own index for each input element, of the type of `indices`, which then receives
   * these in place of positions. Ties still go by position. Default NULL. */
  const rowpart_array *carried_indices;
  size_t *measure_scratch; /* host; if set, only check the call and store its scratch bytes here */
} rowpart_topk_options;

static inline void rowpart_topk_options_init(rowpart_topk_options *options) {
  memset(options, 0, sizeof *options);
  options->size = sizeof *options;
  options->axis = -1;
  options->largest = true;
  options->sorted = true;
}

/* The k best of each row, for k from 0 to the row's length. The outputs have length k along the
 * axis. The top 3 of 3,2,3,2,1,1 are the values 3,3,2 at the indices 0,2,1. */
ROWPART_API rowpart_status rowpart_topk(rowpart_context *context, const rowpart_array *input,
                                        int64_t k, const rowpart_topk_options *options,
                                        const rowpart_array *values, const rowpart_array *indices);

/* The same over ragged rows, for any k. The outputs are (rows, k). A row shorter than k is padded
 * with zero values and the index -1. `counts`, unless NULL, is (rows) of ROWPART_I32 or
 * ROWPART_I64, and receives how many of each row's outputs are real. */
ROWPART_API rowpart_status rowpart_topk_ragged(rowpart_context *context,
                                               const rowpart_ragged *input, int64_t k,
                                               const rowpart_topk_options *options,
                                               const rowpart_array *values,
                                               const rowpart_array *indices,
                                               const rowpart_array *counts);

/* ---- The k-th value and partition ----
 *
 * `kth` is a host array of `kth_count` ranks, in any order, repeats allowed:
 * 0 is the smallest element and -1 the largest. */

typedef struct rowpart_kth_options {
  size_t size;
  int64_t axis;            /* negative counts from the end; default -1 */
  size_t *measure_scratch; /* host; if set, only check the call and store its scratch bytes here */
} rowpart_kth_options;

static inline void rowpart_kth_options_init(rowpart_kth_options *options) {
  memset(options, 0, sizeof *options);
  options->size = sizeof *options;
  options->axis = -1;
}

/* The element that a stable sort would put at each rank. The outputs have length `kth_count` along
 * the axis. */
ROWPART_API rowpart_status rowpart_kth_value(rowpart_context *context, const rowpart_array *input,
                                             const int64_t *kth, int64_t kth_count,
                                             const rowpart_kth_options *options,
                                             const rowpart_array *values,
                                             const rowpart_array *indices);

/* NumPy's partition, made stable: the elements less than the k-th value, those equal to it, then
 * the greater ones, each group in input order; with several ranks, likewise between their values.
 * 5,1,4,1,3,0 at rank 3 gives 1,1,0,3,5,4. The outputs have the input's shape. */
ROWPART_API rowpart_status rowpart_partition(rowpart_context *context, const rowpart_array *input,
                                             const int64_t *kth, int64_t kth_count,
                                             const rowpart_kth_options *options,
                                             const rowpart_array *values,
                                             const rowpart_array *indices);

/* rowpart_partition() for the indices alone. */
ROWPART_API rowpart_status rowpart_argpartition(rowpart_context *context,
                                                const rowpart_array *input, const int64_t *kth,
                                                int64_t kth_count,
                                                const rowpart_kth_options *options,
                                                const rowpart_array *indices);

#endif
