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
  RP_WARP_SORT_MOST_STRIDED_ELEMENTS = 12000000, /* a warp reads more only if they are copied */

  /* Warp sort with a queue in each thread. */
  RP_THREAD_SORT_LONGEST_ROW = 256,      /* unless the rows are interleaved */
  RP_THREAD_SORT_ROWS_PER_ELEMENT = 256, /* fewer rows of a length are bound by latency */
  RP_THREAD_SORT_THREADS_PER_MULTIPROCESSOR = 1024,
  RP_THREAD_SORT_LEAST_LIST_BYTES = 1 << 22,
  RP_THREAD_SORT_FEWEST_SLICES = 3, /* that are worth a second level */
  RP_THREAD_SORT_SHORTEST_SLICE = 48,
  RP_THREAD_SORT_LONGEST_SLICE = 65535,

  /* The sorting network takes a k above a warp's lanes, on rows with fewer slots than this for each
   * of k. With any k, it takes many rows that are tiny. */
  RP_TOPK_NETWORK_SLOTS_PER_K = 4,
  RP_TOPK_NETWORK_LONGEST_TINY_ROW = 64,
  RP_TOPK_NETWORK_FEWEST_TINY_ROWS = 8192,

  /* Radix select gives way to a sort of the row, for a sorted k above this fraction of it. */
  RP_RADIX_SELECT_ELEMENTS_PER_K = 2,

  /* Block select. Each piece pays for its own guess and sort. */
  RP_BLOCK_SELECT_BLOCKS_PER_MULTIPROCESSOR = 1,
  RP_BLOCK_SELECT_SHORTEST_PIECE = 8192,
  RP_BLOCK_SELECT_PIECE_PER_K = 16,
  RP_BLOCK_SELECT_SPARE = 32, /* a cut that may keep this many beyond k seldom takes two rounds */
  /* A k above ROWPART_BLOCK_SELECT_MAX_K also comes here, on rows this many times as long. */
  RP_BLOCK_SELECT_ELEMENTS_PER_LARGE_K = 3,
  RP_BLOCK_SELECT_FEWEST_ROWS_OF_BYTES = 32, /* radix select finds a byte in one pass */
  RP_BLOCK_SELECT_LARGE_K_LIST_BYTES = 1 << 22,

  /* A block's threads, and its room for survivors. */
  RP_BLOCK_SELECT_FEWEST_THREADS = 64,
  RP_BLOCK_SELECT_THREADS = 512, /* the most, unless k is large or few blocks read much */
  RP_BLOCK_SELECT_ELEMENTS_PER_THREAD = 512,
  RP_BLOCK_SELECT_FEW_ELEMENTS_PER_THREAD = 8, /* while the GPU has room for more threads */
  RP_BLOCK_SELECT_K_PER_THREAD = 4,
  RP_BLOCK_SELECT_ROOM_PER_K = 3,
  RP_BLOCK_SELECT_ROOM_PER_THREAD = 8,

  /* The guess. */
  RP_BLOCK_SELECT_UNSAMPLED_PER_THREAD = 2,
  RP_BLOCK_SELECT_SAMPLES_PER_THREAD = 16,
  RP_BLOCK_SELECT_MOST_LUCKY_PERCENT = 45, /* of threads, that may sample one of the best k */
  RP_BLOCK_SELECT_SAMPLE_RUN = 16,         /* neighbouring threads sample neighbouring elements */
  RP_BLOCK_SELECT_DEVIATIONS = 4,          /* its margin of safety */
  RP_BLOCK_SELECT_GROUPS_PER_RANK = 2,
  RP_BLOCK_SELECT_MOST_COUNTED_GROUPS = 128, /* radix select ranks more */

  RP_BLOCK_SELECT_FULLEST_BIN = 64 /* with more survivors in one, a merge sort is quicker */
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
