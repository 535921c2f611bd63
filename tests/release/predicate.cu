// 0.1's predicate.cuh compiles a kernel into this program, and today's library must still drive it.
// The nodes span many tiles and end within one, and the second batch reads stored row ids.
#include <rowpart/rowpart.h>

#include <algorithm>
#include <numeric>
#include <rowpart/predicate.cuh>
#include <vector>

#include "../../examples/needs_gpu.h"

struct is_multiple {
  __device__ bool operator()(const rowpart_split &split, uint32_t row) const {
    return row % split.tag == 0;
  }
};

static rowpart_split split_of(int32_t node, uint32_t divisor) {
  rowpart_split split = {};
  split.node = node, split.left = 2 * node + 1, split.right = 2 * node + 2;
  split.tag = divisor;
  return split;
}

int main() {
  rowpart_context *context = open_gpu();
  constexpr int64_t rows = 1000003;
  rowpart_partitioner *partitioner;
  check(context, rowpart_partitioner_create(context, rows, nullptr, &partitioner));
  const rowpart_split splits[] = {split_of(0, 3), split_of(1, 5), split_of(2, 7)};
  rowpart_batch batch;
  rowpart_batch_init(&batch, splits, 1, ROWPART_MEMORY_HOST);
  check(context, rowpart::split(partitioner, &batch, is_multiple{}));
  rowpart_batch_init(&batch, splits + 1, 2, ROWPART_MEMORY_HOST);
  check(context, rowpart::split(partitioner, &batch, is_multiple{}));

  std::vector<uint32_t> found(rows), expected(rows);
  int64_t count;
  check(context, rowpart_partitioner_copy_node_rows(partitioner, 0, found.data(), rows, &count));
  rowpart_partitioner_destroy(partitioner);
  rowpart_context_destroy(context);

  const auto partition = [](auto begin, auto end, const rowpart_split &split) {
    return std::stable_partition(begin, end, [&](uint32_t row) { return row % split.tag == 0; });
  };
  std::iota(expected.begin(), expected.end(), 0);
  const auto middle = partition(expected.begin(), expected.end(), splits[0]);
  partition(expected.begin(), middle, splits[1]);
  partition(middle, expected.end(), splits[2]);
  return count == rows && found == expected ? 0 : 1;
}
