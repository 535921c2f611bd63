/* The feature layout: how many bins each feature has, and so where they lie in a histogram.
 *
 *     bin counts 3, 2      entry    0      1  2  3      4  5
 *                          holds    total  feature 0    feature 1
 */
#ifndef ROWPART_LAYOUT_H
#define ROWPART_LAYOUT_H

#include "rowpart/context.h"

typedef struct rowpart_layout rowpart_layout;

#define ROWPART_MAX_FEATURES (1 << 24)
#define ROWPART_MAX_BINS 65536           /* of one feature */
#define ROWPART_MAX_TOTAL_BINS (1 << 28) /* of all features together */

/* Its arrays are in host memory, and the layout keeps copies. */
typedef struct rowpart_features {
  size_t size;
  int64_t count;             /* 1 or more */
  const int32_t *bin_counts; /* 1 or more each; a missing value has no bin */
  /* Whether a feature's bins are category codes, which have no order. Default NULL: none is. */
  const bool *categorical;
  /* 1 if predictions may only rise with a numeric feature, -1 if only fall. Default NULL, 0. */
  const int8_t *monotone;
  /* If the matrices will be sparse, about how many values a row stores on average, from 1 to
   * ROWPART_MAX_FEATURES. A grower plans its memory by it, but no tree depends on it. The default,
   * 0, means dense. */
  int64_t row_entries;
} rowpart_features;

static inline void rowpart_features_init(rowpart_features *features, const int32_t *bin_counts,
                                         int64_t count) {
  memset(features, 0, sizeof *features);
  features->size = sizeof *features;
  features->count = count;
  features->bin_counts = bin_counts;
}

/* Waits. The context must outlive the layout. */
ROWPART_API rowpart_status rowpart_layout_create(rowpart_context *context,
                                                 const rowpart_features *features,
                                                 rowpart_layout **layout);

/* Frees its memory as rowpart_free() does. NULL is allowed. */
ROWPART_API void rowpart_layout_destroy(rowpart_layout *layout);

/* The entries of one histogram: 1 for the total, and 1 for each bin. */
ROWPART_API int64_t rowpart_layout_entries(const rowpart_layout *layout);

/* The entry of a feature's bin 0; -1 if there is no such feature. */
ROWPART_API int64_t rowpart_layout_first_entry(const rowpart_layout *layout, int64_t feature);

/* The words that hold a category set of any of its features; 0 if none is categorical. */
ROWPART_API int64_t rowpart_layout_set_words(const rowpart_layout *layout);

#endif
