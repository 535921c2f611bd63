// The partitioner's contract in its plainest form, and a fixture that holds the library to it.
#pragma once

#include <map>
#include <random>
#include <vector>

#include "support/backend.h"
#include "support/buffer.h"

namespace rowpart_test {

using Rows = std::vector<uint32_t>;
using Splits = std::vector<rowpart_split>;
using GoesLeft = std::function<bool(const rowpart_split &, uint32_t row)>;

struct SerialPartitioner {
  struct Node {
    uint32_t begin, count;
    bool is_leaf;
  };
  Rows rows;
  uint32_t base_row = 0;
  std::map<int32_t, Node> nodes;

  void Reset(Rows bag, uint32_t base);
  void ResetToLeaves(const std::vector<int32_t> &leaves, int32_t leaf_count, uint32_t base);
  void Split(const Splits &splits, const GoesLeft &goes_left);
  Rows RowsOf(int32_t node) const;
  std::vector<int32_t> Leaves() const;
  std::vector<int32_t> Positions() const;

  // Records for about `share` of the leaves, shuffled, with inactive ones between them. A child
  // takes its parent's id now and then. The tests are random 8-bit bins.
  Splits RandomBatch(int64_t max_nodes, int64_t features, double share,
                     std::mt19937_64 &random) const;
  // Compares the whole state through the device view, which moves nothing. `context` downloads it.
  testing::AssertionResult Matches(const rowpart_partitioner *partitioner,
                                   rowpart_context *context) const;
};

Rows Range(size_t count, uint32_t first = 0);
rowpart_split SplitAt(int32_t node, int32_t left, int32_t right, int64_t bin = 0,
                      int32_t feature = 0);

// Keeps a partitioner and a serial one in step.
class PartitionerTest : public BackendTest {
 protected:
  void Create(int64_t max_rows, int64_t max_nodes = 1024, bool positions = true);
  void Reset(size_t rows, uint32_t base_row = 0);
  void ResetToBag(const Rows &bag, uint32_t base_row = 0,
                  rowpart_memory memory = ROWPART_MEMORY_HOST);

  // Hands the records, in the given memory, to `call`; then splits the serial one by `goes_left`.
  void SplitBy(const std::function<rowpart_status(const rowpart_batch *)> &call,
               const GoesLeft &goes_left, const Splits &splits,
               rowpart_memory memory = ROWPART_MEMORY_HOST, const Rows &set_words = {});

  // The default data: 8-bit bins, column-major, nothing missing.
  void UseBins(const std::vector<uint8_t> &bins, int64_t features = 1);
  void UseRandomBins(size_t rows, int64_t features);
  GoesLeft BinsGoLeft() const;
  void Split(const Splits &splits, rowpart_memory memory = ROWPART_MEMORY_HOST);
  // Splits the library's partitioner alone, and waits.
  rowpart_status TrySplit(const Splits &splits, rowpart_memory memory = ROWPART_MEMORY_HOST);

  Splits RandomBatch(double share);  // on the default data
  testing::AssertionResult Matches();
  Rows NodeRows(int32_t node);

  rowpart_partitioner *partitioner() const { return partitioner_.get(); }

  // For the next Create().
  rowpart_test_order test_order_ = ROWPART_TEST_AUTO;
  bool shares_buffer_ = false;

  std::mt19937_64 random_{2026};
  SerialPartitioner serial_;
  std::vector<uint8_t> bins_;
  std::unique_ptr<Buffer<uint8_t>> device_bins_;
  rowpart_matrix matrix_{};

 private:
  std::unique_ptr<rowpart_partitioner, void (*)(rowpart_partitioner *)> partitioner_{
      nullptr, rowpart_partitioner_destroy};
};

}  // namespace rowpart_test
