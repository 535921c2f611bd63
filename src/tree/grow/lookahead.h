// Leaf-wise growth, many leaves a step. A step costs a GPU the same tens of microseconds whether it
// splits one small leaf or a dozen, and how a leaf splits does not depend on when.
//
// So the growth's own tree is only a *draft*, which splits the leaves likely to be wanted soon. The
// real tree then admits the draft's splits in exact leaf-wise order, until its best leaf is one
// that the draft has not split. That one leads the next step, so a step never gains less than a
// split.
//
//             9            A draft, by gain. The tree admits 9, 7 and 6, and then needs 5, which
//        7         4       leads the next step. 8 joins it, with the promise of 4: its turn cannot
//      6   5     3   8     come before its parent's. 4 was split in vain if the tree fills first.
//     1 2
#pragma once

#include "common/cuda/block.cuh"
#include "tree/grow/step.h"

namespace rp {

constexpr int choose_threads = 256;

// The whole block must make and use one.
class lookahead {
 public:
  __device__ lookahead(const rp_growth &growth, const rp_progress &before)
      : draft_(growth), tree_(growth.admitted), before_(before), count_(before.admitted_count) {}

  // Returns the number of splits, which is 0 once the tree is finished and published.
  __device__ int choose(int width) {
    if (count_ == 0) admit_root();
    const int lead = admit_splits();
    if (lead == ROWPART_NO_NODE) {
      publish();
      return 0;
    }
    if (threadIdx.x == 0) draft_.progress->admitted_count = count_;

    // Towards the end a guess is less likely to be wanted. The draft keeps room for all that are.
    const int splits_to_come = (tree_.max_nodes - count_) / 2;
    const int spare = rp_room_for_splits(before_.node_count, draft_.max_nodes) - splits_to_come - 1;
    return split_likeliest(lead, 1 + min(width - 1, min(splits_to_come / 4, spare)));
  }

 private:
  __device__ int left_of(int node) const { return draft_.nodes[node].split.left; }

  __device__ void admit(int node, int id) const {
    const float gain =
        left_of(node) == ROWPART_NO_NODE ? draft_.gains[node] : draft_.nodes[node].gain;
    tree_.drafts[id] = node;
    tree_.ids[node] = id;
    tree_.leaf_keys[id] = gain == RP_ILLEGAL ? RP_NO_LEAF : rp_gain_key(gain, id);
  }

  __device__ void admit_root() {
    if (threadIdx.x == 0) {
      admit(0, 0);
      tree_.ceilings[0] = INFINITY;
    }
    count_ = 1;
    __syncthreads();
  }

  // Returns the draft's node that has to be split before any more can be admitted, if there is one.
  __device__ int admit_splits() {
    for (; count_ < tree_.max_nodes; count_ += 2) {
      uint64_t key = RP_NO_LEAF;
      for (int id = threadIdx.x; id < count_; id += choose_threads)
        key = min(key, tree_.leaf_keys[id]);
      key = lowest_in_block(key);
      if (key == RP_NO_LEAF) break;

      const int node = tree_.drafts[int(key)];
      if (left_of(node) == ROWPART_NO_NODE) {
        if (count_ + 2 < tree_.max_nodes) return node;
        __syncthreads();  // the last split needs no step, as its children's gains are of no use
        if (threadIdx.x == 0) split(node, 0);
        __syncthreads();
      }
      if (threadIdx.x < 2) admit(left_of(node) + threadIdx.x, count_ + threadIdx.x);
      if (threadIdx.x == 0) tree_.leaf_keys[int(key)] = RP_NO_LEAF;
      __syncthreads();
    }
    return ROWPART_NO_NODE;
  }

  // A node's turn comes no sooner than that of the least gain on its path.
  __device__ float promise_of(int node) const {
    return fminf(tree_.ceilings[node], draft_.gains[node]);
  }

  __device__ void split(int node, int index) const {
    const int left = before_.node_count + 2 * index;
    tree_.ceilings[left] = tree_.ceilings[left + 1] = promise_of(node);
    tree_.ids[left] = tree_.ids[left + 1] = ROWPART_NO_NODE;
    rp_split_node(&draft_, &before_, node, index);
  }

  __device__ int split_likeliest(int lead, int wanted) const {
    int mine = lead, splits = 1;
    for (uint64_t passed = 0; splits < wanted; ++splits) {
      uint64_t key = RP_NO_LEAF;
      for (int node = threadIdx.x; node < before_.node_count; node += choose_threads) {
        const float promise = promise_of(node);
        const uint64_t its = rp_gain_key(promise, node);
        if (promise != RP_ILLEGAL && node != lead && its > passed) key = min(key, its);
      }
      passed = lowest_in_block(key);
      if (passed == RP_NO_LEAF) break;
      if (threadIdx.x == splits) mine = int(passed);
    }
    __syncthreads();
    if (threadIdx.x < splits) split(mine, threadIdx.x);
    return splits;
  }

  __device__ void publish() const {
    const int words = draft_.layout.set_words;
    for (int id = threadIdx.x; id < count_; id += choose_threads) {
      rowpart_node node = draft_.nodes[tree_.drafts[id]];
      const int left =
          node.split.left == ROWPART_NO_NODE ? ROWPART_NO_NODE : tree_.ids[node.split.left];
      if (id > 0) node.parent = tree_.ids[node.parent];
      if (left == ROWPART_NO_NODE) {
        node.split = rp_childless(id);
        node.gain = 0;
      } else {
        node.split = rp_with_children(node.split, left);
        node.split.node = id;
      }
      if (node.split.flags & ROWPART_SPLIT_CATEGORICAL) {
        const uint32_t from = node.split.set.offset;
        node.split.set.offset = uint32_t(id) * words;
        for (int i = 0; i < words; ++i)
          tree_.set_words[node.split.set.offset + i] = draft_.set_words[from + i];
      }
      tree_.nodes[id] = node;
    }
    if (threadIdx.x == 0) draft_.progress->published_count = count_;
  }

  const rp_growth &draft_;
  const rp_admitted &tree_;
  const rp_progress &before_;
  int count_;
};

}  // namespace rp
