// The routes by which a GPU sweeps small pairs. small_pairs_cuda.cu chooses among them.
#pragma once

#include "tree/grow/sweep_child.cuh"
#include "tree/grow/tuning.h"

namespace rp {

// What every route's kernel gets.
struct small_step {
  rp_growth growth;
  rp_histogram_job rows;
};

struct small_child : placed_child {
  rowpart_segment leaf;
  bool may_split;

  // Child `nth` of the ordered pairs, at two to a pair.
  __device__ small_child(const small_step &step, int nth)
      : placed_child(step.growth, step.growth.ordered_pairs[nth / 2], nth % 2),
        leaf(step.rows.source.tree.segments[node]),
        may_split(rp_may_split(&step.growth, this, leaf.count)) {}
};

// Each takes the small pairs of an ordered step, or for the last, those of few rows.
void sweep_by_slice(queue &queue, const small_step &step, int width);
void sweep_by_feature(queue &queue, const small_step &step, int width);
void sweep_by_entry(queue &queue, const small_step &step, int width, rp_arena *scratch);
void sweep_by_row(queue &queue, const small_step &step, int width);

constexpr int most_bins_by_slice = 256;

inline size_t shared_bytes_by_feature(const rp_growth &growth) {
  return size_t(growth.planes) * growth.layout.most_bins * sizeof(rowpart_sums);
}

// The most bins that can be occupied in all of a step's children.
inline int64_t most_occupied_bins(const rp_histogram_job &rows) {
  const int64_t entries = rows.matrix.entries, children = rows.most_nodes;
  const int64_t zero_bins =
      rows.matrix.absent_is_zero ? std::min(entries, children * rows.matrix.features) : 0;
  return std::min(entries + zero_bins, children * rows.batch.layout.entries);
}

}  // namespace rp
