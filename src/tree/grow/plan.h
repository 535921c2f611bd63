/* Planning a grower, and the sizes that planning and allocating share. */
#ifndef RP_TREE_GROW_PLAN_H
#define RP_TREE_GROW_PLAN_H

#include "tree/grow/grower.h"

/* Sets the grower's numbers of steps, nodes and histograms. */
void rp_plan_steps(rowpart_grower *grower, const rowpart_grower_options *options);

/* That the budget must hold, unless it holds all that the limits call for. */
int rp_fewest_histograms(const rowpart_grower *grower);

/* One of the two must fit 32 bits. */
static inline int32_t rp_min32(int64_t a, int64_t b) { return (int32_t)(a < b ? a : b); }

static inline size_t rp_bytes_of_histogram(const rp_growth *growth) {
  return growth->histogram_length * sizeof(rowpart_sums);
}

/* The sums of a lone plane are all in the records. */
static inline int64_t rp_planes_beside(const rp_growth *growth) {
  return growth->planes > 1 ? growth->planes : 0;
}

static inline int64_t rp_set_words_of_child(const rowpart_grower *grower) {
  const rp_layout *layout = &grower->growth.layout;
  const bool needs_sets = layout->set_words && grower->context->device == ROWPART_DEVICE_CUDA;
  return needs_sets ? rp_bit_words(layout) : 0;
}

#endif
