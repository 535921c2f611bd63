/* Cuts: where each feature's bins end. They turn floats into bins (bins.h), and a tree on bins into
 * a tree on floats (forest.h).
 *
 * A numeric feature has a cut for each bin, rising strictly, and `bin <= b` means `x < cut[b]` in
 * float32. The last cut closes the range: it lies above every value that the cuts were found from.
 *
 *     values 1 1 2 5      cuts 2, 5, 10.00001      bins 0 0 1 2
 *
 * A categorical feature holds whole numbers below ROWPART_MAX_CUTS, from 0. Each is its own bin.
 */
#ifndef ROWPART_CUTS_H
#define ROWPART_CUTS_H

#include <math.h>

#include "rowpart/array.h"
#include "rowpart/layout.h"
#include "rowpart/matrix.h"
#include "rowpart/reduce.h"

typedef struct rowpart_cuts rowpart_cuts;

/* The most bins of one feature. It leaves a 16-bit code for missing values. */
#define ROWPART_MAX_CUTS 65535

typedef struct rowpart_cuts_options {
  size_t size;
  int32_t max_bin;         /* the most bins of a numeric feature, from 1; default 256 */
  const int32_t *max_bins; /* host; the same by feature. Default NULL: max_bin for all */
  const bool *categorical; /* host; this and `monotone` are as in rowpart_features */
  const int8_t *monotone;
  /* By row, finite and not negative. A row of weight 0 is as if absent, and a whole weight w is as
   * w copies of the row. Default NULL: 1 each. */
  const float *weights;
  double missing_value; /* NaN is missing, and so is this value, rounded to float. Default NaN */
  /* Makes this one of several workers, each with its own rows. All must make the call in step, with
   * the same features and options, and get the cuts of all their rows together. Default NULL. */
  rowpart_reduce_hook reduce;
  void *reduce_state;
} rowpart_cuts_options;

static inline void rowpart_cuts_options_init(rowpart_cuts_options *options) {
  memset(options, 0, sizeof *options);
  options->size = sizeof *options;
  options->max_bin = 256;
  options->missing_value = NAN;
}

/* Finds the cuts of `values`, which is (rows, features) of ROWPART_F32 or ROWPART_F64, with any
 * strides and up to 2^32 - 1 rows. Doubles are rounded to float first. The cuts are exact, and do
 * not depend on the order of the rows.
 *
 * With at most max_bin distinct values, each has a bin. With more, each value that holds a bin's
 * share of the weight has a bin to itself, as far as max_bin allows, and the other values share the
 * other bins evenly. A categorical feature has a bin for each code up to its highest.
 *
 * Waits. An infinite value, a bad weight or a bad category code is ROWPART_ERROR_DATA; the other
 * workers then return ROWPART_ERROR_WORKERS. A bad argument is refused without telling them. The
 * context must outlive the cuts. */
ROWPART_API rowpart_status rowpart_cuts_find(rowpart_context *context, const rowpart_array *values,
                                             const rowpart_cuts_options *options,
                                             rowpart_cuts **cuts);

/* The same for a sparse matrix of ROWPART_FLOAT_32, which it checks as rowpart_check_sparse() does.
 * The cuts are those of the dense matrix with NaN or 0 for each absent entry. Time and memory
 * follow the entries. The matrix's missing_value must be NaN or that of the options. */
ROWPART_API rowpart_status rowpart_cuts_find_sparse(rowpart_context *context,
                                                    const rowpart_matrix *values,
                                                    const rowpart_cuts_options *options,
                                                    rowpart_cuts **cuts);

/* Cuts in host memory: your own, or what to store. */
typedef struct rowpart_cuts_table {
  size_t size;
  int64_t features;
  const int32_t *bin_counts; /* by feature, 1 to ROWPART_MAX_CUTS */
  /* A cut for each bin, feature after feature. Those of a categorical feature are not read. */
  const float *values;
  const bool *categorical; /* this and `monotone` are as in rowpart_features */
  const int8_t *monotone;
  const bool *has_missing; /* by feature: whether it needs a missing code. Default NULL: no */
  double missing_value;    /* as in the options */
  int64_t row_entries;     /* as in rowpart_features; rowpart_cuts_find_sparse() sets it */
} rowpart_cuts_table;

static inline void rowpart_cuts_table_init(rowpart_cuts_table *table) {
  memset(table, 0, sizeof *table);
  table->size = sizeof *table;
  table->missing_value = NAN;
}

/* Copies the table. Cuts that are NaN or do not rise are ROWPART_ERROR_DATA. Waits. The context
 * must outlive the cuts. */
ROWPART_API rowpart_status rowpart_cuts_create(rowpart_context *context,
                                               const rowpart_cuts_table *table,
                                               rowpart_cuts **cuts);

/* Frees its memory as rowpart_free() does. NULL is allowed. */
ROWPART_API void rowpart_cuts_destroy(rowpart_cuts *cuts);

/* Points `table`, set up by rowpart_cuts_table_init(), at the cuts' own host arrays. None of those
 * is NULL, and they last as long as the cuts. */
ROWPART_API rowpart_status rowpart_cuts_get_table(const rowpart_cuts *cuts,
                                                  rowpart_cuts_table *table);

/* The layout of their bins, for histograms and growth. It lasts as long as the cuts. */
ROWPART_API const rowpart_layout *rowpart_cuts_layout(const rowpart_cuts *cuts);

#endif
