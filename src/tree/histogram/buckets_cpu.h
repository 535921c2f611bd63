/* Grouping the entries of a sparse matrix by node and feature on the CPU, so that they can be
 * summed within a core's cache.
 *
 * Terms
 *   bucket   consecutive features, with few enough bins for the cache and few enough entries for
 *            one thread. A sample of the entries finds the common features
 *   tile     consecutive slots of one node, whose entries one thread sorts by bucket
 *   record   a sorted entry, in 32 bits: its place in the histogram, and its slot in the tile
 *   run      the records of one tile in one bucket
 *
 *     rows of a tile    a: 0 1 7      b: 0 9      c: 1 2 7          buckets 0 | 1 2 | 7 8 9
 *     its runs          0a 0b | 1a 1c 2c | 7a 9b 7c
 *
 * Any thread can then sum one bucket of one node from the runs of that node's tiles. */
#ifndef RP_TREE_HISTOGRAM_BUCKETS_CPU_H
#define RP_TREE_HISTOGRAM_BUCKETS_CPU_H

#include "tree/histogram/sparse_cpu.h"

typedef struct rp_bucket_tile {
  int32_t index;       /* of its node in the batch */
  uint32_t begin, end; /* among its node's slots */
  int64_t first_value;
} rp_bucket_tile;

typedef struct rp_buckets {
  const rp_histogram_job *job;
  int threads;
  int64_t most_records, most_slots, most_tiles, tile_slots;
  int32_t most_count, most_bins; /* of buckets, and in one bucket */
  int32_t count;
  bool sums_by_class;
  int32_t values_per_slot; /* the outputs, or 1 if it sums by class */

  /* A feature's bucket is that of the *granule* of the histogram in which its bins start. */
  int granule_bits;
  int32_t granules, most_granules; /* in all, and in one bucket */

  /* In scratch memory. */
  int32_t *bucket_of_granule;
  int32_t *first_features; /* by bucket, and then the feature count */
  int64_t *first_tiles;    /* by node, and then their count */
  rp_bucket_tile *tiles;
  rp_span *runs; /* by tile, then by bucket */
  uint32_t *records;
  rowpart_sums *values;               /* by output, then by slot */
  int32_t *classes;                   /* by slot; NULL unless it sums by class */
  rowpart_sums *tile_totals, *totals; /* by tile or by node, then by plane */
} rp_buckets;

/* Sizes the buckets for the job's nodes, which must have been checked. While the context measures
 * scratch memory, it reads no node. */
rp_buckets rp_plan_buckets(const rowpart_context *context, const rp_histogram_job *job);

void rp_lay_out_buckets(rp_buckets *buckets, rp_arena *scratch);

/* Sorts the entries and sums the totals. Latches the first data error. */
void rp_fill_buckets(rp_buckets *buckets);

/* A bucket's bins are numbered from 0, the first of its first feature. */
static inline int32_t rp_first_entry_of_bucket(const rp_buckets *buckets, int32_t bucket) {
  return buckets->job->batch.layout.first_entry[buckets->first_features[bucket]];
}

/* Whether a node has so many records in a bucket that listing their bins would save nothing. It
 * judges by the node's first tile. */
bool rp_is_crowded(const rp_buckets *buckets, int32_t index, int32_t bucket);

/* Lists the bins of a bucket that a node's records are in, rising, and returns how many. `flags`
 * has rp_bucket_flag_bytes() zeros, before and after. */
int32_t rp_list_occupied(const rp_buckets *buckets, int32_t index, int32_t bucket, uint8_t *flags,
                         int32_t *occupied);

size_t rp_bucket_flag_bytes(const rp_buckets *buckets);

/* Overwrites `count` sums of each plane with a node's records in a bucket. A bin's sum is at
 * places[bin] or, without `places`, at its own number. Zero bins are left to finish. */
void rp_sum_bucket(const rp_buckets *buckets, int32_t index, int32_t bucket, const int32_t *places,
                   rowpart_sums *sums, int32_t count, int64_t plane_stride);

#endif
