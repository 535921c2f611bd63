/* The histograms' tuning table. These change the speed, never a sum. */
#ifndef RP_TREE_HISTOGRAM_TUNING_H
#define RP_TREE_HISTOGRAM_TUNING_H

/* GPU, as measured on an H100. histogram_cuda.cu has the terms. */
enum {
  RP_HISTOGRAM_BANDS = 64,
  RP_HISTOGRAM_FLUSH_SLOTS = 768,      /* a flush takes as long as summing this many */
  RP_HISTOGRAM_SMALLEST_SHARE = 512,   /* in slots */
  RP_HISTOGRAM_MOST_IDLE_PERCENT = 10, /* of the multiprocessors, over a launch */
  /* Slices are narrow up to this many of the root's rows times octets, for each multiprocessor. */
  RP_HISTOGRAM_MOST_WORK_OF_ONE_OCTET = 8192,
  RP_HISTOGRAM_MOST_WORK_OF_TWO_OCTETS = 32768,
  /* The unmasked features, up to which slices are gathered, and from a column-major copy. */
  RP_HISTOGRAM_MOST_GATHERED_PERCENT = 30,
  RP_HISTOGRAM_MOST_BY_COLUMN_PERCENT = 15,
  RP_HISTOGRAM_MOST_STREAMED_L2S = 2 /* see `streams_rows` */
};

/* GPU, sparse: sparse_cuda.cu has the terms. */
enum {
  RP_HISTOGRAM_SHORTEST_SPARSE_CHUNK = 16,
  RP_HISTOGRAM_LONGEST_SPARSE_CHUNK = 256,
  RP_HISTOGRAM_CACHED_BIN_BITS = 10
};

/* CPU, sparse, as measured on a Zen 3. buckets_cpu.h has the terms. */
enum {
  RP_HISTOGRAM_MOST_UNBUCKETED_BINS = 1 << 20,
  RP_HISTOGRAM_BUCKET_BINS = 16384, /* over all planes */
  RP_HISTOGRAM_FEWEST_BUCKET_BINS = 2048,
  RP_HISTOGRAM_GRANULES = 16384,
  RP_HISTOGRAM_TILE_ENTRIES = 131072,
  RP_HISTOGRAM_SAMPLED_ENTRIES = 1024,
  RP_HISTOGRAM_CROWDED_BINS_PER_RECORD = 2,
  RP_HISTOGRAM_ITEMS_PER_THREAD = 4 /* a bucket ends once it has this part of a thread's entries */
};

/* CPU, dense. */
enum {
  RP_HISTOGRAM_CELLS_PER_THREAD = 16384, /* rows times features that are worth waking a thread */
  RP_HISTOGRAM_ENTRIES_WORTH_THREADS = 8192, /* for a pass over every entry of a batch */

  /* Planes that are summed in one pass over the rows must stay in a core's cache together. */
  RP_HISTOGRAM_BYTES_A_PASS = 1 << 19,
  /* With more planes than this, slices are narrow, since a thread may hold all planes of one. */
  RP_HISTOGRAM_MOST_PLANES_OF_BROAD_SLICE = 32,

  /* A near-constant feature has its common code in most sampled rows, and a slice needs several. */
  RP_HISTOGRAM_SAMPLED_ROWS = 32,
  RP_HISTOGRAM_MOST_UNCOMMON_SAMPLES = 11,
  RP_HISTOGRAM_FEWEST_NEAR_CONSTANT = 8
};

#endif
