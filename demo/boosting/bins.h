/* Feature values as bin numbers: `bin <= b` means `value < cuts[b]`. */
#ifndef DEMO_BOOSTING_BINS_H
#define DEMO_BOOSTING_BINS_H

#include "input/table.h"
#include "rowpart/rowpart.h"

typedef struct binned_table {
  int64_t rows, features;
  float **cuts;        /* by feature, rising strictly */
  int32_t *bin_counts; /* by feature: as many as it has cuts */
  /* By feature. The code after the last bin, or ROWPART_NO_MISSING_BIN if nothing is missing. */
  int64_t *missing_bins;
  rowpart_encoding encoding; /* 8 bits if every code fits, otherwise 16 */
  void *codes;               /* row-major */
} binned_table;

/* Leaves a 16-bit code free for missing values. */
enum { HIGHEST_MAX_BIN = ROWPART_MAX_BINS - 1 };

binned_table bin_table(const table *data, int32_t max_bin, int threads);

size_t code_bytes(const binned_table *binned);

/* The value below which a row is in `bin` or a lower one. No value is below that of bin -1. */
float threshold_of(const binned_table *binned, int32_t feature, int64_t bin);

void free_binned_table(binned_table *binned);

#endif
