/* The inside of a set of cuts. Compiles as C and CUDA. */
#ifndef RP_TREE_BINNING_CUTS_H
#define RP_TREE_BINNING_CUTS_H

#include <float.h>

#include "rowpart/cuts.h"
#include "tree/data/layout.h"

/* What a back end reads. */
typedef struct rp_cuts {
  rp_layout layout;
  const float *values; /* in device memory; one for each bin, in the layout's order */
  float missing_value;
} rp_cuts;

struct rowpart_cuts {
  rowpart_context *context;
  rowpart_layout *layout;
  rp_cuts view;
  rowpart_cuts_table table; /* its arrays follow the handle, in the same block */
};

ROWPART_INLINE const float *rp_cuts_of(const rp_cuts *cuts, int32_t feature) {
  return cuts->values + cuts->layout.first_entry[feature] - 1; /* entry 0 is the total's */
}

/* The value below which a row is in `bin` or a lower one. No value is below that of bin -1. */
ROWPART_INLINE float rp_threshold_of(const rp_cuts *cuts, int32_t feature, int64_t bin) {
  return bin < 0 ? -FLT_MAX : rp_cuts_of(cuts, feature)[bin];
}

#endif
