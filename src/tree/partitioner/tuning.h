/* The partitioner's tuning table. These change the speed, never a result. */
#ifndef RP_TREE_PARTITIONER_TUNING_H
#define RP_TREE_PARTITIONER_TUNING_H

/* GPU, as measured on an H100. */
enum {
  /* A host batch travels as a kernel parameter of one of these sizes, or else is uploaded. */
  RP_SPLIT_FEW_INLINE_RECORDS = 16,
  RP_SPLIT_MOST_INLINE_RECORDS = 128,

  /* Separate stages cost about 10 us more than one launch, and win it back by the order in which
   * they visit tiles. That takes many rows, and nodes enough to share columns. */
  RP_SPLIT_FEW_NODES = 8,
  RP_SPLIT_ONE_LAUNCH_ROWS = 1 << 22,
  RP_SPLIT_ONE_LAUNCH_ROWS_OF_FEW_NODES = 1 << 25,
  RP_SPLIT_L2_PER_BAND = 5, /* a band of one column may fill this fraction of L2 */

  /* One launch. Below RP_SPLIT_ROWS_TO_FILL_GPU it takes half of each multiprocessor, so that the
   * next launch can start beside it. */
  RP_SPLIT_FEWEST_STRIPES_PER_BLOCK = 2,
  RP_SPLIT_ROWS_TO_FILL_GPU = 1 << 21,
  RP_SPLIT_POLLS_BEFORE_HELPING = 16,

  /* Testing by row: the fewest rows, and the longest row in bytes. */
  RP_SPLIT_FEWEST_ROWS_BY_ROW = 1 << 21,
  RP_SPLIT_WIDEST_ROW_BY_ROW = 64
};

/* CPU, as measured on a Zen 4. */
enum {
  /* A band of a column should stay in the last-level cache beside the rows that stream through. */
  RP_SPLIT_CPU_BAND_BYTES = 4 << 20,
  RP_SPLIT_CPU_FEWEST_TILES_FOR_THREADS = 4,

  /* Prefetching pays for rows this far apart in a column that is too large for L2. */
  RP_SPLIT_CPU_PREFETCH_GAP_BYTES = 16,
  RP_SPLIT_CPU_CACHED_BYTES = 256 << 10,
  RP_SPLIT_CPU_PREFETCH_SLOTS = 512,

  /* Testing by row: the fewest rows, and the shortest and longest row in bytes. */
  RP_SPLIT_CPU_FEWEST_ROWS_BY_ROW = 1 << 21,
  RP_SPLIT_CPU_FEWEST_SPARSE_ROWS_BY_ROW = 1 << 15,
  RP_SPLIT_CPU_NARROWEST_ROW_BY_ROW = 16,
  RP_SPLIT_CPU_WIDEST_ROW_BY_ROW = 64,

  /* A pass over the leaves, on a Zen 3. A band's outputs should fit in L2, but each leaf that it
   * visits costs as much as several slots. */
  RP_LEAVES_CPU_SLOTS_WORTH_THREADS = 16384,
  RP_LEAVES_CPU_BAND_SLOTS = 1 << 16,
  RP_LEAVES_CPU_BAND_SLOTS_PER_LEAF = 128
};

#endif
