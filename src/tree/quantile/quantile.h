/* Leaf quantiles by radix select, with weights in place of counts. Compiles as C and CUDA.
 *
 * A *search* finds the key at a rank of one leaf, a digit at a time. The rank counts units of
 * weight. Each pass sums the weights, by their next digit, of the keys that share the digits so
 * far:
 *
 *   keys      52 17 55 31 58      rank 6    first digits   1:3  3:1  5:5    5, and rank 2 within it
 *   weights    2  3  1  1  2                second         2:2  5:1  8:2    55
 *
 * The stages
 *   start       copy keys and weights into slot order, so that only this stage reads by row, and
 *               find each leaf's highest weight. Finish the small leaves; cut the others into tiles
 *   sum         each tile adds to its leaf's histogram
 *   descend     each tiled leaf takes the digit that holds its rank; then back to `sum`
 *   find next   the next higher key, for the leaves that interpolate
 *   publish     the quantiles, unless there was a fault
 *
 * Workers reduce after `start`, `sum` and `find next`. A leaf that is small on one of them may be
 * large on another, so with workers every node is tiled, and has the histogram of its own id. */
#ifndef RP_TREE_QUANTILE_H
#define RP_TREE_QUANTILE_H

#include "common/array/key.h"
#include "rowpart/quantile.h"
#include "tree/quantile/tuning.h"
#include "tree/scale/scale.h"

enum { RP_KEY_BITS = 32, RP_WEIGHT_BITS = 31, RP_QUANTILE_BINS = 1 << RP_QUANTILE_DIGIT_BITS };

typedef struct rp_quantile_faults {
  rp_fault_kind row_outside, leaf_outside, bad_value, bad_weight;
  rp_fault_kind failed_elsewhere, alphas_differ, weights_differ;
} rp_quantile_faults;

typedef struct rp_search {
  uint32_t key;    /* the digits so far, and then zeros */
  int64_t rank;    /* among the keys that share those digits */
  int64_t weight;  /* of those keys; 0 if the node has none */
  double fraction; /* how far the quantile lies towards the next rank's value */
} rp_search;

typedef struct rp_quantile_tile {
  rowpart_segment slots;
  int32_t node, histogram;
} rp_quantile_tile;

/* What workers must learn of each other, each as a maximum. */
typedef struct rp_worker_flags {
  int64_t has_failed, has_weights, has_unweighted_rows;
  int64_t alpha_bits, inverted_alpha_bits;
} rp_worker_flags;

enum { RP_WORKER_FLAGS = sizeof(rp_worker_flags) / sizeof(int64_t) };

typedef struct rp_quantile_header {
  uint32_t histogram_count, tile_count;
  unsigned long long leaf_outside, bad_value, bad_weight; /* the highest rp_row_mark() of each */
} rp_quantile_header;

typedef struct rp_quantile_job {
  rp_latch latch;
  const rp_quantile_faults *faults;
  rowpart_device_view tree;
  rp_order order;
  const float *values, *weights;
  int64_t rows;
  double alpha;
  float *quantiles;
  int32_t node_count;
  bool has_workers;
  int digit_bits; /* of the tiled leaves */
  int64_t most_histograms, most_tiles;

  /* Scratch memory that starts as zeros. */
  rp_quantile_header *header;
  rp_worker_flags *flags;
  int64_t *highest_weights; /* by node, as the bits of a float; straight after `flags` */
  int64_t *next_keys;       /* by node, inverted, since workers can only take a maximum */
  rp_search *searches;      /* by node */
  int64_t *histograms;
  /* Scratch memory that starts as garbage. */
  int32_t *histogram_nodes;
  rp_quantile_tile *tiles;
  uint32_t *slot_keys;
  float *slot_weights;
} rp_quantile_job;

/* ---- Start ---- */

ROWPART_INLINE bool rp_can_start(const rp_quantile_job *job) {
  return !rp_is_latched(job->latch) && rp_row_out_of_bounds(*job->tree.root, job->rows) < 0;
}

ROWPART_INLINE bool rp_is_small_leaf(const rp_quantile_job *job, rowpart_segment leaf) {
  return !job->has_workers && leaf.count <= RP_QUANTILE_SMALL_LEAF_SLOTS;
}

ROWPART_INLINE uint32_t rp_quantile_tiles_in(rowpart_segment leaf) {
  return leaf.count / RP_QUANTILE_TILE_SLOTS + (leaf.count % RP_QUANTILE_TILE_SLOTS != 0);
}

ROWPART_INLINE rp_quantile_tile rp_nth_quantile_tile(rowpart_segment leaf, uint32_t nth,
                                                     int32_t node, int32_t histogram) {
  leaf.begin += nth * RP_QUANTILE_TILE_SLOTS;
  leaf.count -= nth * RP_QUANTILE_TILE_SLOTS;
  if (leaf.count > RP_QUANTILE_TILE_SLOTS) leaf.count = RP_QUANTILE_TILE_SLOTS;
  const rp_quantile_tile tile = {leaf, node, histogram};
  return tile;
}

ROWPART_INLINE uint32_t rp_bits_of_float(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

ROWPART_INLINE float rp_float_of_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

typedef struct rp_weighted_row {
  uint32_t row;
  float value, weight;
} rp_weighted_row;

ROWPART_INLINE rp_weighted_row rp_load_weighted_row(const rp_quantile_job *job, uint32_t row,
                                                    uint32_t base_row) {
  const rp_weighted_row loaded = {row, job->values[row - base_row],
                                  job->weights ? job->weights[row - base_row] : 1};
  return loaded;
}

ROWPART_INLINE bool rp_is_good_value(float value) { return fabsf(value) < INFINITY; }
ROWPART_INLINE bool rp_is_good_weight(float weight) { return weight >= 0 && weight < INFINITY; }

/* Returns the bits of the stored weight, which order as the weights do. */
ROWPART_INLINE uint32_t rp_store_slot(const rp_quantile_job *job, uint32_t slot,
                                      rp_weighted_row row) {
  const float weight = rp_is_good_weight(row.weight) ? fabsf(row.weight) : 0;
  job->slot_keys[slot] = rp_key32(job->order, rp_bits_of_float(row.value));
  if (job->weights) job->slot_weights[slot] = weight;
  return rp_bits_of_float(weight);
}

/* For one thread, after the start. Latches any fault, and sets this worker's flags. */
ROWPART_INLINE void rp_check_start(const rp_quantile_job *job) {
  const rp_quantile_faults *faults = job->faults;
  const rp_quantile_header header = *job->header;
  const int64_t outside = rp_row_out_of_bounds(*job->tree.root, job->rows);
  if (outside >= 0) {
    rp_raise(job->latch, &faults->row_outside, RP_OMITTED, outside, job->rows);
  } else if (header.leaf_outside) {
    rp_raise(job->latch, &faults->leaf_outside, RP_OMITTED, (uint32_t)~header.leaf_outside,
             job->node_count);
  } else if (header.bad_value) {
    rp_raise(job->latch, &faults->bad_value, RP_OMITTED, (uint32_t)~header.bad_value, RP_OMITTED);
  } else if (header.bad_weight) {
    rp_raise(job->latch, &faults->bad_weight, RP_OMITTED, (uint32_t)~header.bad_weight, RP_OMITTED);
  }
  int64_t alpha_bits;
  memcpy(&alpha_bits, &job->alpha, sizeof alpha_bits);
  const rp_worker_flags flags = {rp_is_latched(job->latch), job->weights != NULL,
                                 !job->weights && job->tree.root->count > 0, alpha_bits,
                                 ~alpha_bits};
  *job->flags = flags;
}

/* What the workers' flags show to be wrong, or NULL. */
ROWPART_INLINE const rp_fault_kind *rp_fault_in_flags(const rp_quantile_job *job) {
  const rp_worker_flags *flags = job->flags;
  if (flags->has_failed) return &job->faults->failed_elsewhere;
  if (flags->alpha_bits != ~flags->inverted_alpha_bits) return &job->faults->alphas_differ;
  return flags->has_weights && flags->has_unweighted_rows ? &job->faults->weights_differ : NULL;
}

/* ---- Sum ---- */

/* The digit of a pass: `bits` bits, with `shift` more below them. */
typedef struct rp_digit {
  int bits, shift;
} rp_digit;

ROWPART_INLINE rp_digit rp_first_digit(int bits) {
  const rp_digit digit = {bits, RP_KEY_BITS - bits};
  return digit;
}

/* Past the last bin if the key does not share the digits so far. */
ROWPART_INLINE uint32_t rp_bin_of_key(uint32_t key, uint32_t so_far, rp_digit digit) {
  return (key - so_far) >> digit.shift;
}

/* The power of two that gives a leaf's highest weight RP_WEIGHT_BITS bits. */
ROWPART_INLINE double rp_weight_factor(int64_t highest_bits) {
  const int exponent =
      rp_exponent_index(rp_float_of_bits((uint32_t)highest_bits)) - ROWPART_EXPONENT_BIAS;
  return rp_power_of_two(RP_WEIGHT_BITS - 1 - exponent);
}

ROWPART_INLINE uint32_t rp_fixed_weight(float weight, double factor) {
  const uint32_t fixed = (uint32_t)(weight * factor + 0.5);
  return fixed ? fixed : weight > 0;
}

ROWPART_INLINE int64_t *rp_quantile_histogram(const rp_quantile_job *job, int64_t histogram) {
  return job->histograms + (histogram << job->digit_bits);
}

/* ---- Descend ---- */

ROWPART_INLINE int32_t rp_histogram_count(const rp_quantile_job *job) {
  if (rp_fault_in_flags(job)) return 0; /* the workers' ranks might not lie in their sums */
  return job->has_workers ? job->node_count : (int32_t)job->header->histogram_count;
}

ROWPART_INLINE int32_t rp_node_of_histogram(const rp_quantile_job *job, int32_t histogram) {
  return job->has_workers ? histogram : job->histogram_nodes[histogram];
}

/* The search before its first digit. `total` is the leaf's weight, or else its count. */
ROWPART_INLINE rp_search rp_start_search(double alpha, bool is_weighted, int64_t total) {
  rp_search search = {0, 0, total, 0};
  // 0.07 * 100 rounds to just above 7, which would skip the seventh of a hundred equal weights.
  const double place =
      is_weighted ? ceil(alpha * (double)total * (1 - 0x1p-52)) : alpha * (double)(total + 1);
  if (place >= (double)total) {
    search.rank = total - 1;
  } else if (place >= 1) {
    search.rank = (int64_t)place - 1;
    search.fraction = place - floor(place);
  }
  return search;
}

/* The search with one more digit: the bin that has `weight`, after bins that have `before`. */
ROWPART_INLINE rp_search rp_descend(rp_search search, rp_digit digit, uint32_t bin, int64_t before,
                                    int64_t weight) {
  search.key += bin << digit.shift;
  search.rank -= before;
  search.weight = weight;
  return search;
}

/* ---- Find next ---- */

/* Whether the quantile lies past the last copy of the key that was found. */
ROWPART_INLINE bool rp_needs_next_key(const rp_search *search) {
  return search->fraction > 0 && search->rank + 1 == search->weight;
}

/* A candidate for `next_keys`: the highest belongs to the lowest key above the one found. */
ROWPART_INLINE uint32_t rp_inverted_if_above(uint32_t key, uint32_t found) {
  return key > found ? ~key : 0;
}

/* ---- Publish ---- */

/* For one thread. This worker's own fault is latched already, and stays. */
ROWPART_INLINE void rp_raise_fault_in_flags(const rp_quantile_job *job) {
  rp_raise(job->latch, rp_fault_in_flags(job), RP_OMITTED, RP_OMITTED, RP_OMITTED);
}

/* Undoes rp_key32() for a float that is not NaN. Both zeros give +0. */
ROWPART_INLINE float rp_float_of_key(uint32_t key) {
  const uint32_t sign = UINT32_C(1) << 31;
  return rp_float_of_bits(key >= sign ? key - sign : sign | (sign - key));
}

ROWPART_INLINE float rp_quantile_of(const rp_quantile_job *job, int32_t node) {
  const uint32_t nan_bits = 0x7fffffff;
  const rp_search *search = &job->searches[node];
  if (search->weight == 0) return rp_float_of_bits(nan_bits);
  const float value = rp_float_of_key(search->key);
  if (!rp_needs_next_key(search)) return value;
  const double next = rp_float_of_key(~(uint32_t)job->next_keys[node]);
  return (float)(value + search->fraction * (next - value));
}

typedef struct rp_quantile_backend {
  rowpart_status (*start)(rowpart_context *context, const rp_quantile_job *job);
  rowpart_status (*sum)(rowpart_context *context, const rp_quantile_job *job, rp_digit digit);
  /* Leaves the histograms as zeros. */
  rowpart_status (*descend)(rowpart_context *context, const rp_quantile_job *job, rp_digit digit);
  rowpart_status (*find_next)(rowpart_context *context, const rp_quantile_job *job);
  rowpart_status (*publish)(rowpart_context *context, const rp_quantile_job *job);
} rp_quantile_backend;

RP_EXTERN const rp_quantile_backend rp_quantile_cpu, rp_quantile_cuda;

#endif
