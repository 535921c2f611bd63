/* The tuning table of leaf quantiles. These change the speed, never the result. */
#ifndef RP_TREE_QUANTILE_TUNING_H
#define RP_TREE_QUANTILE_TUNING_H

enum {
  /* One warp or CPU thread finishes a small leaf. Larger ones are cut into tiles. */
  RP_QUANTILE_SMALL_LEAF_SLOTS = 1024,
  RP_QUANTILE_TILE_SLOTS = 4096,

  RP_QUANTILE_DIGIT_BITS = 8,
  /* Narrow digits take twice the passes, over a sixteenth of the bins. They serve workers that
   * would exchange many histograms, and a CPU's leaves that have few slots. */
  RP_QUANTILE_NARROW_DIGIT_BITS = 4,
  RP_QUANTILE_MOST_WIDE_EXCHANGED = 8192,
  RP_QUANTILE_FEWEST_SLOTS_FOR_WIDE = 128,

  /* How far ahead a CPU asks for a leaf's rows, which lie far apart. */
  RP_QUANTILE_PREFETCHED_ROWS = 32
};

#endif
