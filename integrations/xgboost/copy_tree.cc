#include "copy_tree.h"

#include <limits>

namespace rowpart_xgboost {
namespace {

using xgboost::common::Span;

// XGBoost keeps code 0 in a word's highest bit.
uint32_t Reversed(uint32_t word) {
  uint32_t reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (word >> bit & 1) << (31 - bit);
  return reversed;
}

xgboost::tree::SplitInfo TestOf(const rowpart_split &split, const Bins &bins,
                                const std::vector<uint32_t> &words) {
  xgboost::tree::SplitInfo test{split.node, xgboost::bst_feature_t(split.feature),
                                -std::numeric_limits<float>::infinity(),
                                bool(split.flags & ROWPART_SPLIT_MISSING_LEFT)};
  if (split.flags & ROWPART_SPLIT_CATEGORICAL) {
    test.categories = Span<const uint32_t>(words).subspan(split.set.offset, split.set.words);
  } else if (split.bin >= 0) {
    test.cond = bins.cuts[bins.first_cut[split.feature] + split.bin];
  }
  return test;
}

// Every split, in the order that gives its children their ids. `weight_of` takes a node's id.
template <class WeightOf>
auto Expansions(const std::vector<rowpart_node> &nodes, const Bins &bins,
                const std::vector<uint32_t> &words, WeightOf weight_of) {
  using Weight = decltype(weight_of(0));
  const auto stats = [&](size_t id) {
    return xgboost::tree::ExpandNodeStat<Weight>{weight_of(id), nodes[id].hessian};
  };
  std::vector<xgboost::tree::ExpandData<Weight>> expansions;
  for (size_t left = 1; left < nodes.size(); left += 2) {
    const rowpart_node &parent = nodes[nodes[left].parent];
    expansions.push_back({TestOf(parent.split, bins, words), stats(parent.split.node), stats(left),
                          stats(left + 1), parent.gain});
  }
  return expansions;
}

}  // namespace

void CopyTree(const Device &device, const rowpart_tree &grown, const Bins &bins,
              float learning_rate, xgboost::RegTree *tree) {
  const size_t count = device.Download(grown.node_count, 1)[0], outputs = grown.outputs;
  const std::vector<rowpart_node> nodes = device.Download(grown.nodes, count);
  std::vector<uint32_t> words =
      device.Download(grown.set_words, grown.set_word_count / grown.max_nodes * count);
  for (uint32_t &word : words) word = Reversed(word);

  if (outputs == 1) {
    tree->SetRoot(nodes[0].weight, nodes[0].hessian);
    const auto weight_of = [&](size_t id) { return nodes[id].weight; };
    for (const auto &expansion : Expansions(nodes, bins, words, weight_of)) tree->Expand(expansion);
  } else {
    const std::vector<float> weights = device.Download(grown.weights, count * outputs);
    const auto weight_of = [&](size_t id) {
      return Span<const float>(weights).subspan(id * outputs, outputs);
    };
    const xgboost::Context on_the_cpu;
    tree->SetRoot(xgboost::linalg::MakeVec(weights.data(), outputs), nodes[0].hessian);
    if (count > 1) tree->Expand(&on_the_cpu, Expansions(nodes, bins, words, weight_of));
  }
  tree->FinalizeLeaves(learning_rate);
}

}  // namespace rowpart_xgboost
