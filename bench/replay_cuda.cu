// The GPU baselines: cub::DevicePartition, which reverses the right side, and thrust's stable one.
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/partition.h>
#include <thrust/sequence.h>
#include <cub/device/device_partition.cuh>

#include "replay.h"

namespace {

struct goes_left {
  const uint8_t *column;
  int bin;
  uint32_t stride;
  __device__ bool operator()(uint32_t row) const { return column[size_t{row} * stride] <= bin; }
};

goes_left test_of(const replay_workload &tree, int32_t node) {
  return {replay_column(&tree, node), int(tree.splits[node].bin), uint32_t(tree.matrix.row_stride)};
}

template <class T>
T *raw(thrust::device_vector<T> &vector) {
  return vector.data().get();
}

struct cub_run {
  const replay_workload &tree;
  thrust::device_vector<uint32_t> buffers[2];
  thrust::device_vector<int> left_counts;
  thrust::device_vector<char> scratch;

  template <class Rows>
  size_t split(void *memory, Rows from, uint32_t *to, int32_t node) {
    size_t bytes = scratch.size();
    const uint32_t begin = tree.begins[node];
    if (cub::DevicePartition::If(memory, bytes, from + begin, to + begin, raw(left_counts) + node,
                                 int(tree.counts[node]), test_of(tree, node))) {
      bench_fail("cub::DevicePartition failed");
    }
    return bytes;
  }

  static void grow(void *state) {
    auto &run = *static_cast<cub_run *>(state);
    run.split(raw(run.scratch), thrust::counting_iterator<uint32_t>(0), raw(run.buffers[0]), 0);
    for (int level = 1; level < run.tree.depth; ++level) {
      for (int32_t node = (1 << level) - 1; node < (2 << level) - 1; ++node) {
        run.split(raw(run.scratch), raw(run.buffers[!(level % 2)]), raw(run.buffers[level % 2]),
                  node);
      }
    }
  }
};

struct thrust_run {
  const replay_workload &tree;
  thrust::device_vector<uint32_t> rows;

  static void grow(void *state) {
    auto &[tree, rows] = *static_cast<thrust_run *>(state);
    thrust::sequence(rows.begin(), rows.end());
    for (int32_t node = 0; node < tree.inner_nodes; ++node) {
      const auto first = rows.begin() + tree.begins[node];
      thrust::stable_partition(first, first + tree.counts[node], test_of(tree, node));
    }
  }
};

}  // namespace

double replay_cub_ms(const replay_workload *replay) {
  cub_run run{*replay, {}, thrust::device_vector<int>(replay->inner_nodes), {}};
  for (auto &buffer : run.buffers) buffer.resize(replay->rows);
  run.scratch.resize(run.split(nullptr, raw(run.buffers[0]), raw(run.buffers[1]), 0));
  const double ms = bench_wall_ms(replay->bench, cub_run::grow, &run);
  for (int32_t node = 0; node < replay->inner_nodes; ++node) {
    if (run.left_counts[node] != int(replay->counts[2 * node + 1]))
      bench_fail("CUB gave a wrong count");
  }
  return ms;
}

double replay_thrust_ms(const replay_workload *replay) {
  thrust_run run{*replay, thrust::device_vector<uint32_t>(replay->rows)};
  const double ms = bench_wall_ms(replay->bench, thrust_run::grow, &run);
  replay_check_rows(replay, raw(run.rows), "thrust::stable_partition");
  return ms;
}
