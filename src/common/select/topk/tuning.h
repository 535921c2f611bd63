/* Top-k's tuning table. These change the speed, never a result. topk_choice_table.h picks the
 * algorithm. */
#ifndef RP_COMMON_TOPK_TUNING_H
#define RP_COMMON_TOPK_TUNING_H

/* GPU, as measured on an H100. topk_levels.cuh has the terms. */
enum {
  /* The first level's lists may take this fraction of the input's bytes, or else this many bytes.
   * Each later level's may take this fraction of the level before. */
  RP_TOPK_INPUT_PER_LIST_BYTE = 25,
  RP_TOPK_LEAST_LIST_BYTES = 32768,
  RP_TOPK_LEVEL_SHRINK = 4,

  /* Warp sort. Each warp pays to fill its own queue, so 2 blocks a multiprocessor beat 4 by 9%. */
  RP_WARP_SORT_BLOCKS_PER_MULTIPROCESSOR = 2,
  RP_WARP_SORT_MERGED_WHOLE = 8192,      /* pairs that one block merges */
  RP_WARP_SORT_ELEMENTS_PER_RANK = 1024, /* a warp with more to read for each of k gets help */

  /* Block select. Each piece pays for its own cuts, so 1 block a multiprocessor beats 2 by 6%. */
  RP_BLOCK_SELECT_BLOCKS_PER_MULTIPROCESSOR = 1,
  RP_BLOCK_SELECT_SHORTEST_PIECE = 8192,
  RP_BLOCK_SELECT_MERGED_WHOLE = 20480,
  RP_BLOCK_SELECT_SPARE = 32, /* a cut that may keep this many beyond k seldom takes two rounds */
  RP_BLOCK_SELECT_ROW_PER_SAMPLE = 20 /* the first threshold reads at most this fraction of a row */
};

/* CPU. */
enum {
  /* The network sorts rows of up to this length, and this much more for each of k. */
  RP_TOPK_SHORT_ROW = 512,
  RP_TOPK_SHORT_ROW_PER_K = 12,
  RP_TOPK_SLOWDOWN_WITHOUT_AVX2 = 4, /* of the network, which then takes rows that much shorter */
  /* Copies of longer strided rows would break the promise of little scratch memory. */
  RP_TOPK_MOST_STAGED_ROW_BYTES = 3 << 20,

  RP_TOPK_FIRST_TILE = 64,
  RP_TOPK_SHORTEST_SAMPLED_ROW = 2048,
  RP_TOPK_SHORTEST_SAMPLED_IMPROVING_ROW = 512,
  RP_TOPK_TREND_POINTS = 5, /* a row improves if it does from each of these to the next */
  RP_TOPK_ELEMENTS_PER_SAMPLE = 128,
  RP_TOPK_FEWEST_SAMPLES = 64
};

#endif
