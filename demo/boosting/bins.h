/* The training rows as bins in device memory. The library's features are the table's columns, which
 * leave out the empty features. */
#ifndef DEMO_BOOSTING_BINS_H
#define DEMO_BOOSTING_BINS_H

#include "boosting/options.h"
#include "input/dataset.h"
#include "rowpart/bins.h"

typedef struct binned_table {
  rowpart_context *context;
  rowpart_cuts *cuts;
  rowpart_bins *bins;
} binned_table;

/* Every rank must call this. Free the result whether or not it succeeds. */
rowpart_status bin_table(rowpart_context *context, const dataset *data,
                         const boost_options *options, binned_table *binned);

/* The value below which a row is in `bin` or a lower one. No value is below that of bin -1. */
float threshold_of(const binned_table *binned, int32_t column, int64_t bin);

void free_binned_table(binned_table *binned);

#endif
