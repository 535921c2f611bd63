/* The measured constants of forests. None changes a result. */
#ifndef RP_TREE_PREDICT_TUNING_H
#define RP_TREE_PREDICT_TUNING_H

enum {
  /* What a forest may hold for trees that turn out smaller than their max_nodes. */
  RP_FOREST_SPARE_BYTES = 8 << 20,

  /* A GPU checks a larger tree than this with a grid, of up to this many blocks. */
  RP_MOST_UNSURVEYED_NODES = 1024,
  RP_MOST_SURVEYS = 128,

  /* On both back ends, staging 28 or 100 features pays from 3 to 5 trees. */
  RP_PREDICT_FEWEST_STAGED_TREES = 4,
  RP_PREDICT_STAGED_FEATURES_PER_TREE = 32,

  /* A CPU thread's tile. Each tree is read once for all its rows. */
  RP_PREDICT_CPU_TILE_BYTES = 256 << 10,
  RP_PREDICT_CPU_TILE_ROWS = 256,
  /* Of sparse rows, the most features that a tile holds; each takes 128 bytes. Numbering them takes
   * about as long for this many nodes as one row's walk down a tree, by searching the row. */
  RP_PREDICT_CPU_USED_FEATURES = 16384,
  RP_PREDICT_CPU_NUMBERED_NODES_PER_WALK = 16,
  /* A row's walk down a tree, as work for rp_threads_for(). */
  RP_PREDICT_CPU_ELEMENTS_PER_WALK = 8,

  /* On an H100, 1M x 28 through 100 trees of depth 8 took 0.92, 0.74 and 0.79 ms with 2, 4 and 8
   * trees to a thread, and 0.79 ms with tiles of 256 rows. */
  RP_PREDICT_GPU_THREAD_TREES = 4,
  RP_PREDICT_GPU_TILE_ROWS = 128,
  /* Teams are added until a multiprocessor has this many threads. 200,000 x 100 through 1,000 trees
   * took 2.9, 2.2, 1.6 and 1.9 ms with 1, 2, 4 and 8. */
  RP_PREDICT_GPU_BUSY_THREADS = 768,

  /* With vector leaves, a block's rows and its batch of trees. They take 16 KiB, and are untuned.
   */
  RP_PREDICT_GPU_VECTOR_ROWS = 64,
  RP_PREDICT_GPU_VECTOR_TREES = 32
};

#endif
