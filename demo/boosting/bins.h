/* A table of numbers as bins in device memory. */
#ifndef DEMO_BOOSTING_BINS_H
#define DEMO_BOOSTING_BINS_H

#include "device/pool.h"
#include "input/table.h"
#include "kernels/cuts.h"

/* Leaves 16-bit codes free for missing values, and for those past the last cut. */
enum { HIGHEST_MAX_BIN = ROWPART_MAX_BINS - 2 };

typedef struct binned_table {
  pool memory;
  int64_t features, most_cuts;
  float *cuts;        /* host; by feature, with room for `most_cuts` each, rising strictly */
  feature_bins *bins; /* host */
  /* The same bins twice, in 8 bits if every code fits: histograms read a row at a time, and the
   * partitioner a feature at a time. */
  rowpart_matrix by_row, by_feature;
} binned_table;

/* Free the result whether or not this succeeds. */
rowpart_status bin_table(rowpart_context *context, const table *data, int32_t max_bin,
                         binned_table *binned);

/* Bins other rows, such as the validation rows. `binned` owns the matrix. */
rowpart_status bin_with_same_cuts(binned_table *binned, const table *data, rowpart_matrix *matrix);

/* The value below which a row is in `bin` or a lower one. No value is below that of bin -1. */
float threshold_of(const binned_table *binned, int32_t feature, int64_t bin);

void free_binned_table(binned_table *binned);

#endif
