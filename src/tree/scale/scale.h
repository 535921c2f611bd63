/* The rules of the fixed-point scale, and its back ends. Compiles as C and CUDA. */
#ifndef RP_TREE_SCALE_H
#define RP_TREE_SCALE_H

#include "tree/scale/fixed_point.h"
#include "tree/scale/row_source.h"

typedef struct rp_scale_faults {
  rp_fault_kind root_is_split, gradient_shift, hessian_shift;
} rp_scale_faults;

/* ---- Counting ---- */

/* Never 0, and higher for a lower row, so that a maximum from zero finds the lowest bad row. */
ROWPART_INLINE unsigned long long rp_row_mark(uint32_t row) { return ~(unsigned long long)row; }

typedef struct rp_count_job {
  rp_latch latch;
  const rp_scale_faults *faults;
  const rp_fault_kind *bad_row;
  rp_row_source source;
  rowpart_exponent_counts *counts; /* by output */
  /* Scratch, which starts as zeros. A fault must leave the caller's counts as they were. */
  rowpart_exponent_counts *pending;
  unsigned long long *bad_row_mark; /* the highest rp_row_mark() */
} rp_count_job;

/* ROWPART_EXPONENTS or more for NaN and infinity. As a double, no float is subnormal. */
ROWPART_INLINE int rp_exponent_index(float value) {
  const double wide = value;
  uint64_t bits;
  memcpy(&bits, &wide, sizeof bits);
  const int biased = (int)(bits >> 52 & 0x7ff);
  return biased ? biased - 1023 + ROWPART_EXPONENT_BIAS : 0;
}

ROWPART_INLINE bool rp_root_is_whole(const rowpart_device_view *tree) {
  const rowpart_segment root = tree->segments[0];
  return root.state == ROWPART_NODE_LEAF && root.count == tree->root->count;
}

ROWPART_INLINE bool rp_can_count(const rp_count_job *job) {
  return !rp_is_latched(job->latch) && rp_root_is_whole(&job->source.tree) &&
         rp_source_covers_root(&job->source);
}

/* For one thread, after the counting. Latches any fault, and returns whether the counts may be
 * published. */
ROWPART_INLINE bool rp_check_counting(const rp_count_job *job) {
  const rowpart_device_view *tree = &job->source.tree;
  if (!rp_root_is_whole(tree)) {
    rp_raise(job->latch, &job->faults->root_is_split, RP_OMITTED, 0, RP_OMITTED);
  } else if (!rp_source_covers_root(&job->source)) {
    rp_raise_row_outside(job->latch, &job->source);
  } else if (*job->bad_row_mark) {
    const uint32_t row = tree->root->base_row + (uint32_t) ~*job->bad_row_mark;
    rp_raise(job->latch, job->bad_row, RP_OMITTED, row, RP_OMITTED);
  }
  return !rp_is_latched(job->latch);
}

/* ---- Choosing ---- */

typedef struct rp_choose_job {
  rp_latch latch;
  const rp_scale_faults *faults;
  const rowpart_exponent_counts *counts; /* by output, as are the scales */
  int32_t outputs;
  bool is_callers; /* check and store `wanted`, and choose nothing */
  rowpart_scale wanted;
  rowpart_scale *scales;
} rp_choose_job;

/* The gradients' counts, or the hessians'. Apart from that of the zeros, all outside `first` to
 * `last` are 0. */
typedef struct rp_exponent_range {
  const int64_t *counts;
  int first, last;
} rp_exponent_range;

/* The least that the `rows` smallest magnitudes can sum to; they sum to less than twice that. The
 * order of the additions is fixed, so the doubles agree everywhere. */
ROWPART_INLINE double rp_least_sum(rp_exponent_range range, double rows) {
  const int64_t *counts = range.counts;
  double sum = 0;
  rows -= (double)counts[0];
  for (int index = range.first; index <= range.last && rows > 0; ++index) {
    sum += fmin((double)counts[index], rows) * rp_power_of_two(index - ROWPART_EXPONENT_BIAS);
    rows -= (double)counts[index];
  }
  return sum;
}

ROWPART_INLINE int rp_highest_safe_shift(rp_exponent_range range) {
  const double most = 2 * rp_least_sum(range, HUGE_VAL);
  if (!(most > 0)) return ROWPART_MAX_SHIFT;
  int bits;
  const bool is_power_of_two = frexp(most, &bits) == 0.5;
  return RP_SUM_BITS - bits + is_power_of_two;
}

ROWPART_INLINE int rp_best_shift(rp_exponent_range range) {
  enum { MEAN_BITS = 22, ROWS_PER_OUTLIER = 64 };
  const int64_t *counts = range.counts;
  double rows = (double)counts[0];
  for (int index = range.first; index <= range.last; ++index) rows += (double)counts[index];
  if (rows == (double)counts[0]) return 0;

  const double ordinary_rows = rows - floor(rows / ROWS_PER_OUTLIER);
  const double mean = rp_least_sum(range, ordinary_rows) / ordinary_rows;
  const int safe = rp_highest_safe_shift(range);
  if (!(mean > 0)) return safe;
  const int precise = MEAN_BITS - ilogb(mean);
  return precise < safe ? precise : safe;
}

/* For one thread. The ranges point to the output's counts, or to a copy in faster memory. */
ROWPART_INLINE void rp_store_scale(const rp_choose_job *job, int32_t output,
                                   rp_exponent_range gradients, rp_exponent_range hessians) {
  rowpart_scale scale = job->wanted;
  if (job->is_callers) {
    const int gradient_limit = rp_highest_safe_shift(gradients);
    const int hessian_limit = rp_highest_safe_shift(hessians);
    if (scale.gradient_shift > gradient_limit) {
      rp_raise(job->latch, &job->faults->gradient_shift, RP_OMITTED, scale.gradient_shift,
               gradient_limit);
    } else if (scale.hessian_shift > hessian_limit) {
      rp_raise(job->latch, &job->faults->hessian_shift, RP_OMITTED, scale.hessian_shift,
               hessian_limit);
    }
  } else {
    scale.gradient_shift = rp_best_shift(gradients);
    scale.hessian_shift = rp_best_shift(hessians);
  }
  if (!rp_is_latched(job->latch)) job->scales[output] = scale;
}

typedef struct rp_scale_backend {
  rowpart_status (*count)(rowpart_context *context, const rp_count_job *job);
  rowpart_status (*choose)(rowpart_context *context, const rp_choose_job *job);
} rp_scale_backend;

RP_EXTERN const rp_scale_backend rp_scale_cpu, rp_scale_cuda;

#endif
