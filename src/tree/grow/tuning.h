/* The grower's tuning table. These change the speed, never the tree. Measured on an H100. */
#ifndef RP_TREE_GROW_TUNING_H
#define RP_TREE_GROW_TUNING_H

enum {
  /* Past these, queueing every step that a tree might take costs more than waiting after each. */
  RP_GROW_MOST_QUEUED_LEAVES = 65536,
  RP_GROW_MOST_QUEUED_STEPS = 4096,

  /* Host-synced growth: the most splits a step, and the nodes that it has room for at first. */
  RP_GROW_WIDEST_SYNCED_STEP = 512,
  RP_GROW_FIRST_NODE_CAPACITY = 1023,

  /* The look-ahead: the smallest tree that gains by it, its most splits a step, and the first
   * steps, in which the draft has too few leaves to fill one. */
  RP_GROW_FEWEST_LOOKAHEAD_LEAVES = 8,
  RP_GROW_WIDEST_LOOKAHEAD_STEP = 32,
  RP_GROW_NARROW_FIRST_STEPS = 8,
  /* It guesses one split a step for each this many that the tree still lacks. */
  RP_GROW_SPLITS_PER_GUESS = 4,

  /* A lone GPU: its most splits a step, the most pairs of a wave, and the most extra waves of a
   * tree that are worth queueing. The build buffer takes up to this part of the budget, and the
   * features' best splits as much again beside it. */
  RP_GROW_WIDEST_GPU_STEP = 32768,
  RP_GROW_WIDEST_WAVE = 256,
  RP_GROW_MOST_EXTRA_WAVES = 512,
  RP_GROW_BUDGET_PARTS = 4,
  RP_GROW_MOST_FEATURES_SELECTED_BY_WARP = 256,

  /* Small pairs on a GPU; small_pairs_cuda.cu has the routes. By slice: the fewest slices of a
   * step, against the multiprocessors; a small pair's rows, against the tree's rows for each of
   * those; and the rows, for each bin of a feature, from which a histogram is worth keeping. */
  RP_GROW_FEWEST_SLICES_PERCENT = 190,
  RP_GROW_SMALL_PAIR_PERCENT = 50,
  RP_GROW_ALWAYS_SMALL_ROWS = 4096,
  RP_GROW_KEPT_ROWS_PER_BIN = 16,
  RP_GROW_FEWEST_ROWS_OF_BROAD_SLICES = 2048, /* in a mean pair */
  /* By feature: a small pair's rows if every feature is summed, and at most. A step takes the
   * route if its mean pair is at most this many times as large. */
  RP_GROW_ROWS_PER_BIN_BY_FEATURE = 2,
  RP_GROW_MOST_ROWS_BY_FEATURE = 32768,
  RP_GROW_MEAN_PAIR_PER_SMALL_PAIR = 4,
  /* By entry, where memory is 16 bytes an entry for each plane. */
  RP_GROW_MOST_SMALL_ENTRIES_PER_BIN = 8,
  RP_GROW_MOST_PLANES_BY_ENTRY = 16,
  RP_GROW_MOST_BINS_SWEPT_BY_THREAD = 64,
  RP_GROW_ENTRIES_PER_KEPT_BIN = 4, /* of all the kept histograms of a sparse layout */
  /* By row: the rows of a step's mean pair. */
  RP_GROW_MOST_MEAN_ROWS_BY_ROW = 1024,

  /* The CPU sweeps fewer histogram entries than this on one thread. */
  RP_GROW_ENTRIES_WORTH_THREADS = 2048,

  /* Sparse data on the CPU, as measured on a Zen 3. A pair gets histograms if it has this many
   * entries for each bin. A root needs more: a few quicker levels are not worth their memory. */
  RP_GROW_BUILT_ENTRIES_PER_BIN = 1,
  RP_GROW_BUILT_ROOT_ENTRIES_PER_BIN = 8,

  /* Small pairs on the CPU, as measured on a Zen 3. These three count a child's rows against a
   * feature's mean number of bins: it is stored from this many rows a bin, it has few rows from
   * this many bins a row, and a pair's work on a bin takes as long as summing this many rows. */
  RP_GROW_STORED_ROWS_PER_BIN = 3,
  RP_GROW_BINS_PER_FEW_ROWS = 4,
  RP_GROW_ROWS_OF_WORK_PER_BIN = 4,
  /* The children of an unstored node get one thread a slice, so it must not be large. */
  RP_GROW_ALWAYS_STORED_ROWS = 4096,
  /* If a node's sample has at most this share of the features, large nodes are not stored either.
   */
  RP_GROW_MOST_UNSTORED_SAMPLE_PERCENT = 30,
  /* A thread's even share of a step must hold this many slices of a small pair. */
  RP_GROW_SLICES_PER_SHARE = 4
};

#endif
