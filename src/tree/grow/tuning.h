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
  RP_GROW_WIDEST_LOOKAHEAD_STEP = 16,
  RP_GROW_NARROW_FIRST_STEPS = 8,
  /* It guesses one split a step for each this many that the tree still lacks. */
  RP_GROW_SPLITS_PER_GUESS = 4,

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
