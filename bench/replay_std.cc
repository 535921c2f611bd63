// The CPU baseline: std::stable_partition, on one thread.
#include <algorithm>
#include <numeric>
#include <vector>

#include "replay.h"

namespace {

struct std_run {
  const replay_workload &tree;
  std::vector<uint32_t> rows;
};

void grow(void *state) {
  auto &[tree, rows] = *static_cast<std_run *>(state);
  std::iota(rows.begin(), rows.end(), 0);
  for (int32_t node = 0; node < tree.inner_nodes; ++node) {
    const uint8_t *column = replay_column(&tree, node);
    const int64_t bin = tree.splits[node].bin, stride = tree.matrix.row_stride;
    const auto first = rows.begin() + tree.begins[node];
    std::stable_partition(first, first + tree.counts[node],
                          [=](uint32_t row) { return column[row * stride] <= bin; });
  }
}

}  // namespace

double replay_std_ms(const replay_workload *replay) {
  std_run run{*replay, std::vector<uint32_t>(replay->rows)};
  const double ms = bench_wall_ms(replay->bench, grow, &run);
  replay_check_rows(replay, run.rows.data(), "std::stable_partition");
  return ms;
}
