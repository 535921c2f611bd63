/* Bins: floats encoded by cuts, in the layouts that growth is fastest on.
 *
 * Codes have 8 bits if those of every feature fit, and 16 otherwise. The highest code, 255 or
 * 65,535, means "missing" in a feature that has a missing code. A value at or past its feature's
 * last cut takes the last bin, and a category that the cuts do not know is missing.
 */
#ifndef ROWPART_BINS_H
#define ROWPART_BINS_H

#include "rowpart/cuts.h"
#include "rowpart/matrix.h"

typedef struct rowpart_bins rowpart_bins;

typedef struct rowpart_bins_options {
  size_t size;
  bool column_major; /* keep a second copy by column, which partitions faster; default true */
  /* Give every feature a missing code, which new data may need. A feature of 256 bins then takes 16
   * bits. Default false: only the categorical ones, and those whose cuts have `has_missing`. */
  bool all_may_be_missing;
} rowpart_bins_options;

static inline void rowpart_bins_options_init(rowpart_bins_options *options) {
  memset(options, 0, sizeof *options);
  options->size = sizeof *options;
  options->column_major = true;
}

/* Allocates `rows` rows, up to 2^32 - 1, with every code 0. Waits. The cuts must outlive the bins.
 */
ROWPART_API rowpart_status rowpart_bins_create(const rowpart_cuts *cuts, int64_t rows,
                                               const rowpart_bins_options *options,
                                               rowpart_bins **bins);

/* Makes sparse bins of all the rows of `values`, a matrix as rowpart_cuts_find_sparse() takes, and
 * checks it likewise. They have an entry for each of its entries, and their own copy of its offsets
 * and columns. An absent entry means what it did in `values`. If one feature needs a missing code,
 * all have it.
 *
 * Waits, and returns the errors that rowpart_bins_encode() would latch; that call refuses these
 * bins. They have no copy by column. The cuts must outlive the bins. */
ROWPART_API rowpart_status rowpart_bins_create_sparse(const rowpart_cuts *cuts,
                                                      const rowpart_matrix *values,
                                                      const rowpart_bins_options *options,
                                                      rowpart_bins **bins);

/* Frees its memory as rowpart_free() does. NULL is allowed. */
ROWPART_API void rowpart_bins_destroy(rowpart_bins *bins);

/* Encodes `values`, an array as rowpart_cuts_find() takes, into the rows from `first_row` on. So
 * the floats can come in chunks, in any order.
 *
 * An infinite value, a bad category code, or a missing value in a feature that has no missing code
 * latches ROWPART_ERROR_DATA, and then nothing is written. */
ROWPART_API rowpart_status rowpart_bins_encode(rowpart_bins *bins, const rowpart_array *values,
                                               int64_t first_row);

/* The matrices for a rowpart_training_set. They are in host memory, and last as long as the bins.
 * The second is NULL without `column_major`, and for sparse bins. Their `size` is the library's,
 * which may be newer than yours: in a copy, set it to sizeof(rowpart_matrix). */
ROWPART_API const rowpart_matrix *rowpart_bins_matrix(const rowpart_bins *bins);
ROWPART_API const rowpart_matrix *rowpart_bins_column_major(const rowpart_bins *bins);

#endif
