/* The histogram of a leaf that has far fewer rows than bins, at a cost that follows its rows. One
 * feature at a time, it lists only the *occupied* bins, those that a row is in. The rows must have
 * been checked. */
#ifndef RP_TREE_HISTOGRAM_OCCUPIED_CPU_H
#define RP_TREE_HISTOGRAM_OCCUPIED_CPU_H

#include "tree/histogram/histogram.h"

enum { RP_MOST_FEW_ROWS = 512 };

/* The caller points the two structs' sums at this many each, for every plane. */
static inline int64_t rp_few_rows_stride(int64_t rows) { return rows + 1; }

typedef struct rp_few_rows {
  int32_t count;
  int64_t places[RP_MOST_FEW_ROWS]; /* of their first cells in the matrix */
  rowpart_sums *values;
} rp_few_rows;

/* By rising bin. */
typedef struct rp_occupied_bins {
  int32_t count;
  uint16_t bins[RP_MOST_FEW_ROWS + 1];
  rowpart_sums *sums;
} rp_occupied_bins;

void rp_load_few_rows(const rp_histogram_job *job, rowpart_segment leaf, int32_t first_feature,
                      rp_few_rows *rows);

/* `room` has 64 elements more than the feature has bins. */
void rp_sum_occupied(const rp_histogram_job *job, const rp_few_rows *rows, int32_t feature,
                     uint16_t *room, rp_occupied_bins *occupied);

#endif
