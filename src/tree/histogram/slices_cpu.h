/* How the CPU reads the features of a job. It takes them in *slices* of up to 64, and each
 * feature in one of three ways:
 *
 *   varied          is summed for every row, in a *group* of up to eight features
 *   near-constant   has one *common* code in most rows, as one-hot and mostly missing columns do.
 *                   Only its other rows are summed, and that code gets the rest of the total
 *   masked          is neither summed nor checked
 *
 * A sample of the rows tells the first two apart, so a wrong guess costs only time. */
#ifndef RP_TREE_HISTOGRAM_SLICES_CPU_H
#define RP_TREE_HISTOGRAM_SLICES_CPU_H

#include "tree/histogram/histogram.h"

enum { RP_SLICE_FEATURES = 64, RP_GROUP_FEATURES = 8, RP_PROBE_FEATURES = 16 };

typedef uint16_t rp_bin_vector __attribute__((vector_size(2 * RP_GROUP_FEATURES)));

/* Features that are loaded and checked together, a lane each. */
typedef struct rp_group {
  int32_t features[RP_GROUP_FEATURES];
  int first_summed, end_summed; /* lanes; any code is legal in the others */
  bool is_one_load;             /* the lanes are neighbours in memory */
  bool needs_no_clamp;          /* every code that can occur is legal, and is its own padded bin */
  rp_bin_vector last_bin;
  rp_bin_vector missing; /* or the last bin, if no 16-bit code means missing */
} rp_group;

typedef struct rp_slice {
  int32_t first, end;             /* features */
  uint64_t summed, near_constant; /* a bit for each of them */
  const char *common_codes;       /* of all the job's features, laid out as a row of the matrix */
  int group_count;
  rp_group groups[RP_SLICE_FEATURES / RP_GROUP_FEATURES];
} rp_slice;

static inline int32_t rp_slice_width(const rp_histograms *batch) {
  return batch->planes > RP_HISTOGRAM_MOST_PLANES_OF_BROAD_SLICE ? RP_PROBE_FEATURES
                                                                 : RP_SLICE_FEATURES;
}

static inline int32_t rp_slice_count(const rp_histograms *batch) {
  return (batch->layout.features - 1) / rp_slice_width(batch) + 1;
}

/* Removes the lowest of a set of the slice's features, and returns it. */
static inline int32_t rp_pop_feature(const rp_slice *slice, uint64_t *features) {
  const int32_t lowest = slice->first + __builtin_ctzll(*features);
  *features &= *features - 1;
  return lowest;
}

static inline int rp_bin_bytes(const rowpart_matrix *matrix) {
  return matrix->encoding == ROWPART_BINS_8 ? 1 : 2;
}

static inline int32_t rp_bin_at(const void *cells, int64_t place, int bin_bytes) {
  return bin_bytes == 1 ? ((const uint8_t *)cells)[place] : ((const uint16_t *)cells)[place];
}

/* All the job's slices, in scratch memory. While the arena has no base, this only measures. */
const rp_slice *rp_plan_slices(const rp_histogram_job *job, rp_arena *scratch);

/* Masks all but some of a slice's features, for rows that have been checked. */
void rp_restrict_slice(const rp_histogram_job *job, uint64_t kept, rp_slice *slice);

#endif
