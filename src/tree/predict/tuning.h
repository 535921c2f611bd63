/* The measured constants of prediction. None changes a result. */
#ifndef RP_TREE_PREDICT_TUNING_H
#define RP_TREE_PREDICT_TUNING_H

enum {
  /* What a forest may hold for trees that turn out smaller than their max_nodes. */
  RP_FOREST_SPARE_BYTES = 8 << 20,

  /* Staging this many features costs about what it saves on one tree. */
  RP_PREDICT_CPU_STAGED_FEATURES_PER_TREE = 32,
  RP_PREDICT_GPU_STAGED_FEATURES_PER_TREE = 8,

  /* A CPU thread's tile. Each tree is read once for all its rows. */
  RP_PREDICT_CPU_TILE_BYTES = 256 << 10,
  RP_PREDICT_CPU_TILE_ROWS = 256,
  /* A row's walk down a tree, as work for rp_threads_for(). */
  RP_PREDICT_CPU_ELEMENTS_PER_WALK = 8,
};

#endif
