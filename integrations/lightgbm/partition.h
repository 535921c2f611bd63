// LightGBM's DataPartition, on a rowpart partitioner. LightGBM dictates the public names.
//
// A leaf's index is its node id: the left child keeps its parent's, and the right gets a new one.
#ifndef ROWPART_LIGHTGBM_PARTITION_H
#define ROWPART_LIGHTGBM_PARTITION_H

#include <LightGBM/dataset.h>

#include <memory>
#include <vector>

#include "rowpart/partitioner.h"

namespace LightGBM {

class RowpartPartition {
 public:
  RowpartPartition(data_size_t rows, int leaves);

  void ResetLeaves(int leaves);
  void ResetNumData(data_size_t rows);

  // The bag that Init() starts from, or null for all rows. It is borrowed.
  void SetUsedDataIndices(const data_size_t *bag, data_size_t count) {
    bag_ = bag;
    bag_count_ = count;
  }

  void Init();
  void ResetByLeafPred(const std::vector<int> &row_leaves, int leaves);

  // `test` is the highest bin that goes left or, for categories, a bitset of the bins that do.
  void Split(int leaf, const Dataset *data, int feature, const uint32_t *test, int test_words,
             bool missing_left, int right_leaf);

  // Moves all leaves into one array, for leaf_begin() to index. Not for parallel loops.
  const data_size_t *indices() const;

  // LightGBM calls these from parallel loops, so they read the view and call nothing.
  const data_size_t *GetIndexOnLeaf(int leaf, data_size_t *count) const {
    *count = leaf_count(leaf);
    return buffer(view_.segments[leaf].buffer == 1) + leaf_begin(leaf);
  }
  data_size_t leaf_begin(int leaf) const { return view_.segments[leaf].begin; }
  data_size_t leaf_count(int leaf) const { return view_.segments[leaf].count; }
  int num_leaves() const { return leaves_; }

 private:
  const data_size_t *buffer(int number) const {
    return reinterpret_cast<const data_size_t *>(view_.rows[number]);
  }
  void Check(rowpart_status status) const;
  void FollowThreadCount();

  template <typename Handle>
  using Owned = std::unique_ptr<Handle, void (*)(Handle *)>;
  Owned<rowpart_context> context_{nullptr, rowpart_context_destroy};
  Owned<rowpart_partitioner> partitioner_{nullptr, rowpart_partitioner_destroy};
  rowpart_device_view view_{};

  data_size_t rows_ = 0;
  int leaves_ = 0;
  const data_size_t *bag_ = nullptr;
  data_size_t bag_count_ = 0;
  std::vector<uint32_t> set_words_;  // kept, to spare each split an allocation
};

}  // namespace LightGBM

#endif
