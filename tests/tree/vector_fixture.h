// Training sets of several outputs in device memory, and a fixture that grows trees on them.
#pragma once

#include "support/vector_reference.h"
#include "tree/grow_fixture.h"

namespace rowpart_test {

// The pairs of an even number of outputs lie output by output.
inline Pairs StoredPairs(const VectorSet &set) {
  if (set.outputs % 2) return set.gradients;
  const size_t rows = set.pairs.size();
  Pairs stored(set.gradients.size());
  for (size_t i = 0; i < stored.size(); ++i)
    stored[i] = set.gradients[i % rows * set.outputs + i / rows];
  return stored;
}

struct DeviceVectorSet : DeviceSet {
  DeviceVectorSet(rowpart_context *context, const VectorSet &set)
      : DeviceSet(context, set),
        vectors(context, StoredPairs(set)),
        classes(context, set.classes),
        weights(context, set.weights),
        seed(context, std::vector{set.seed}) {
    rowpart_gradients_init(&gradients, vectors.data(), matrix.rows, set.outputs);
    if (set.outputs % 2 == 0) {
      gradients.row_stride = 1;
      gradients.output_stride = matrix.rows;
    }
    if (!set.classes.empty()) {
      gradients.pairs = nullptr;
      gradients.classes = classes.data();
    }
    if (!set.weights.empty()) gradients.weights = weights.data();
    view.pairs = nullptr;
    view.gradients = &gradients;
    if (set.seed) view.seed = seed.data();
  }

  Buffer<rowpart_pair> vectors;
  Buffer<int32_t> classes;
  Buffer<float> weights;
  Buffer<uint64_t> seed;
  rowpart_gradients gradients;
};

inline VectorTree VectorTreeOf(rowpart_context *context, const rowpart_tree &view) {
  VectorTree tree{NodesOf(context, view), {}, {}, {}};
  const size_t count = tree.nodes.size();
  if (view.values) tree.values = Download(context, view.values, count * view.outputs);
  if (view.weights) tree.weights = Download(context, view.weights, count * view.outputs);
  if (view.row_counts) tree.row_counts = Download(context, view.row_counts, count);
  return tree;
}

inline void ExpectSameTree(const VectorTree &tree, const VectorTree &expected) {
  ASSERT_EQ(tree.nodes, expected.nodes);
  EXPECT_EQ(tree.values, expected.values);
  EXPECT_EQ(tree.weights, expected.weights);
  EXPECT_EQ(tree.row_counts, expected.row_counts);
}

class VectorGrowingTest : public GrowingTest {
 protected:
  VectorTree Grow(const VectorSet &set, rowpart_grower_options options) {
    options.outputs = set.outputs;
    Must(context(), Create(set, options));
    Must(context(), Finished(GrowOn(DeviceVectorSet(context(), set))));
    EXPECT_EQ(view_.outputs, set.outputs);
    return VectorTreeOf(context(), view_);
  }

  // Returns the number of nodes.
  size_t ExpectSerial(const VectorSet &set, const rowpart_grower_options &options) {
    const VectorTree tree = Grow(set, options);
    ExpectSameTree(tree, GrowVectorsSerially(set, options));
    return tree.nodes.size();
  }
};

inline const Features kUnconstrained = {20, 9, Categorical(3), 40, Categorical(40), 2, 1, 17};

}  // namespace rowpart_test
