/* One feature's cuts from its sorted values, and one row's bins from the cuts: `bin <= b` means
 * `value < cuts[b]`. Compiles as C and CUDA. */
#ifndef DEMO_KERNELS_CUTS_H
#define DEMO_KERNELS_CUTS_H

#include <float.h>
#include <math.h>

#include "rowpart/matrix.h"

typedef struct feature_bins {
  int32_t count;
  bool has_missing;
  bool is_categorical; /* then a value is its own bin, and the cuts are not used */
} feature_bins;

/* The arrays of both jobs are in device memory. */
typedef struct cut_job {
  int64_t rows, features;
  int64_t most_cuts;
  const float *sorted; /* by feature, with the missing values last */
  float *cuts;         /* by feature, with room for `most_cuts` each */
  feature_bins *bins;
} cut_job;

/* The first index from `low` on whose value is above `bound`, or missing. It is a galloping search,
 * since that index is usually near. */
ROWPART_INLINE int64_t first_above(const float *sorted, int64_t low, int64_t high, float bound) {
  int64_t step = 1;
  for (; low + step <= high && sorted[low + step - 1] <= bound; step *= 2) low += step;
  for (step /= 2; step > 0; step /= 2) {
    if (low + step <= high && sorted[low + step - 1] <= bound) low += step;
  }
  return low;
}

/* Every distinct value except the smallest becomes a cut. If that makes too many, evenly spaced
 * order statistics are used instead. A last cut lies above the largest value. For example, the
 * values 1, 1, 2, 5 give the cuts 2, 5, 10.00001 and the bins 0, 0, 1, 2. */
ROWPART_INLINE void cut_feature(const cut_job *job, int64_t feature) {
  const float *sorted = job->sorted + feature * job->rows;
  float *cuts = job->cuts + feature * job->most_cuts;
  const int64_t present = first_above(sorted, 0, job->rows, FLT_MAX);

  int32_t count = 0;
  int64_t next = first_above(sorted, 0, present, sorted[0]);
  for (; next < present && count + 1 < job->most_cuts; ++count) {
    cuts[count] = sorted[next] + 0.0f;  // makes -0 into 0
    next = first_above(sorted, next, present, cuts[count]);
  }
  if (next < present) {
    count = 0;
    for (int64_t i = 1; i < job->most_cuts; ++i) {
      const float value = sorted[i * present / job->most_cuts] + 0.0f;
      if (value > (count ? cuts[count - 1] : sorted[0])) cuts[count++] = value;
    }
  }
  const float largest = present ? sorted[present - 1] : 0;
  cuts[count++] =
      largest == FLT_MAX ? INFINITY : fminf(largest + (fabsf(largest) + 1e-5f), FLT_MAX);
  const feature_bins found = {count, present < job->rows, false};
  job->bins[feature] = found;
}

typedef struct encode_job {
  int64_t rows, features;
  const float *values; /* row-major */
  int64_t most_cuts;
  const float *cuts;
  const feature_bins *bins;
  rowpart_encoding encoding;
  uint32_t missing_code;
  int64_t row_stride;
  void *by_row, *by_feature; /* `by_feature` may be NULL */
} encode_job;

/* The number of cuts that are not above the value. Only data that the cuts were not made from can
 * pass the last one. */
ROWPART_INLINE uint32_t bin_of(const float *cuts, int32_t count, float value) {
  uint32_t bin = 0;
  for (uint32_t choices = (uint32_t)count + 1; choices > 1; choices -= choices / 2) {
    bin += (uint32_t)(value >= cuts[bin + choices / 2 - 1]) * (choices / 2);
  }
  return bin;
}

ROWPART_INLINE void store_code(void *codes, rowpart_encoding encoding, int64_t at, uint32_t code) {
  if (encoding == ROWPART_BINS_8) {
    ((uint8_t *)codes)[at] = (uint8_t)code;
  } else {
    ((uint16_t *)codes)[at] = (uint16_t)code;
  }
}

ROWPART_INLINE void encode_row(const encode_job *job, int64_t row, int64_t first_feature,
                               int64_t end) {
  for (int64_t feature = first_feature; feature < end; ++feature) {
    const float value = job->values[row * job->features + feature];
    const feature_bins bins = job->bins[feature];
    const uint32_t code = isnan(value) ? job->missing_code
                          : bins.is_categorical
                              ? (uint32_t)value
                              : bin_of(job->cuts + feature * job->most_cuts, bins.count, value);
    store_code(job->by_row, job->encoding, row * job->row_stride + feature, code);
    if (job->by_feature)
      store_code(job->by_feature, job->encoding, feature * job->rows + row, code);
  }
}

#endif
