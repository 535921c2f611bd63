/* The inside of a feature layout. */
#ifndef RP_TREE_LAYOUT_H
#define RP_TREE_LAYOUT_H

#include "common/runtime/context.h"
#include "rowpart/layout.h"

typedef struct rp_traits {
  bool categorical;
  int8_t monotone;
} rp_traits;

/* What a back end reads. The tables are in device memory. */
typedef struct rp_layout {
  int32_t features;
  int32_t entries;
  int32_t most_bins;
  int32_t set_words;
  const int32_t *first_entry;   /* by feature, and then `entries` */
  const int32_t *entry_feature; /* by entry; -1 for the total */
  const rp_traits *traits;      /* by feature */
} rp_layout;

struct rowpart_layout {
  rowpart_context *context;
  rp_layout view;
  bool has_monotone;
  uint64_t digest;     /* of each feature's bin count and traits, for workers to compare */
  int64_t row_entries; /* 0 unless it is for sparse matrices */
  void *tables;
  int32_t *host_first_entry;
};

ROWPART_INLINE int32_t rp_bin_count(const rp_layout *layout, int32_t feature) {
  return layout->first_entry[feature + 1] - layout->first_entry[feature];
}

/* A bit for each bin, in 32-bit words, with each feature starting a new word. */
ROWPART_INLINE int32_t rp_first_bit_word(const rp_layout *layout, int32_t feature) {
  return layout->first_entry[feature] / 32 + feature;
}

ROWPART_INLINE int32_t rp_bit_words(const rp_layout *layout) {
  return layout->entries / 32 + layout->features;
}

ROWPART_INLINE bool rp_is_masked(const uint8_t *feature_mask, int64_t place) {
  return feature_mask && !feature_mask[place];
}

#endif
