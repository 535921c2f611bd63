/* Leaf-wise growth with many splits a step. A step costs a GPU the same tens of microseconds
 * whether it splits one small leaf or a dozen, and costs several workers one reduction. And how a
 * leaf splits does not depend on when it does.
 *
 * Terms
 *   draft        the tree that the steps grow. It splits the leaves that will probably be wanted.
 *   final tree   the tree that the caller gets. It *admits* the draft's splits, one at a time, in
 *                exact leaf-wise order, and numbers its nodes in that order.
 *   priority     the lowest gain on the path from the root to a leaf, the leaf's own included. A
 *                leaf cannot be admitted before its ancestors, so this says how soon it is wanted.
 *
 * An example, with each node shown as its gain. The draft has split 9, 7, 4 and 6.
 *
 *             9            The final tree admits 9, 7 and 6. Its best leaf is then 5, which the
 *        7         4       draft has not split, so 5 is *needed*: the next step splits it. If the
 *      6   5     3   8     step has room it also splits 8, whose priority is 4, and then 3. If the
 *     1 2                  final tree fills up before it gets to 4, those were split in vain.
 *
 * Invariants
 * - Every step splits the needed leaf, so the look-ahead never takes more steps than plain growth.
 * - The draft always keeps room for every split that the final tree still lacks.
 * - The caller sees no node until the final tree is finished.
 *
 * Compiles as C and CUDA. On a GPU a whole block calls rp_choose_ahead(). */
#ifndef RP_TREE_GROW_LOOKAHEAD_H
#define RP_TREE_GROW_LOOKAHEAD_H

#include "tree/grow/choose.h"
#include "tree/grow/tuning.h"

/* ---- Splitting in the draft ---- */

ROWPART_INLINE float rp_priority(const rp_growth *draft, int32_t node) {
  return fminf(draft->final_tree.path_gains[node], draft->gains[node]);
}

/* For one thread. */
ROWPART_INLINE void rp_split_in_draft(const rp_growth *draft, const rp_progress *before,
                                      int32_t node, int32_t pair) {
  const rp_final_tree *tree = &draft->final_tree;
  const int32_t left = before->node_count + 2 * pair;
  tree->path_gains[left] = tree->path_gains[left + 1] = rp_priority(draft, node);
  tree->ids[left] = tree->ids[left + 1] = ROWPART_NO_NODE;
  rp_split_node(draft, before, node, pair);
}

typedef struct rp_guessing {
  const rp_growth *draft;
  int32_t needed;
  uint64_t last_guess;
} rp_guessing;

ROWPART_INLINE uint64_t rp_guess_key(const void *state, int32_t node) {
  const rp_guessing *guessing = (const rp_guessing *)state;
  const uint64_t key = rp_leaf_key(rp_priority(guessing->draft, node), node);
  return node != guessing->needed && key > guessing->last_guess ? key : RP_NO_KEY;
}

/* Splits the needed leaf and those of highest priority, up to `wanted` in all. Returns how many. */
ROWPART_INLINE int32_t rp_split_likeliest(const rp_growth *draft, const rp_progress *before,
                                          int32_t needed, int32_t wanted) {
  /* A split changes the priorities, so the nodes wait in the batch until all are chosen. */
  rp_guessing guessing = {draft, needed, 0};
  int32_t splits = 1;
  for (; splits < wanted; ++splits) {
    guessing.last_guess = rp_select_best(rp_guess_key, &guessing, 0, before->node_count);
    if (guessing.last_guess == RP_NO_KEY) break;
    if (RP_THREAD == splits % RP_THREADS)
      draft->splits[splits].node = rp_index_of_key(guessing.last_guess);
  }
  RP_BARRIER();
  for (int32_t pair = RP_THREAD; pair < splits; pair += RP_THREADS) {
    rp_split_in_draft(draft, before, pair ? draft->splits[pair].node : needed, pair);
  }
  return splits;
}

/* ---- Admitting to the final tree ---- */

/* For one thread. Makes a node of the draft the final tree's leaf `id`. */
ROWPART_INLINE void rp_admit(const rp_growth *draft, int32_t node, int32_t id) {
  const rp_final_tree *tree = &draft->final_tree;
  const bool is_split = draft->nodes[node].split.left != ROWPART_NO_NODE;
  tree->draft_ids[id] = node;
  tree->ids[node] = id;
  tree->leaf_keys[id] = rp_leaf_key(is_split ? draft->nodes[node].gain : draft->gains[node], id);
}

/* Admits splits for as long as the draft has them, and raises *count, the final tree's nodes.
 * Returns the needed leaf, or ROWPART_NO_NODE if the final tree is finished. */
ROWPART_INLINE int32_t rp_admit_splits(const rp_growth *draft, const rp_progress *before,
                                       int32_t *count) {
  const rp_final_tree *tree = &draft->final_tree;
  for (; *count < tree->max_nodes; *count += 2) {
    const uint64_t key = rp_select_best(rp_stored_key, tree->leaf_keys, 0, *count);
    if (key == RP_NO_KEY) break;

    const int32_t id = rp_index_of_key(key), node = tree->draft_ids[id];
    if (draft->nodes[node].split.left == ROWPART_NO_NODE) {
      if (*count + 2 < tree->max_nodes) return node;
      /* The last split needs no step, since its children's gains are of no use. */
      RP_BARRIER();
      if (RP_THREAD == 0) rp_split_in_draft(draft, before, node, 0);
      RP_BARRIER();
    }
    for (int32_t side = RP_THREAD; side < 2; side += RP_THREADS) {
      rp_admit(draft, draft->nodes[node].split.left + side, *count + side);
    }
    if (RP_THREAD == 0) tree->leaf_keys[id] = RP_NO_KEY;
    RP_BARRIER();
  }
  return ROWPART_NO_NODE;
}

ROWPART_INLINE void rp_publish_outputs(const rp_growth *draft, int32_t id) {
  const rp_node_outputs *from = &draft->by_node, *to = &draft->final_tree.by_node;
  const int64_t node = draft->final_tree.draft_ids[id], outputs = draft->outputs;
  for (int64_t output = 0; to->values && output < outputs; ++output) {
    to->values[id * outputs + output] = from->values[node * outputs + output];
    to->weights[id * outputs + output] = from->weights[node * outputs + output];
  }
  if (to->row_counts) to->row_counts[id] = from->row_counts[node];
}

/* Copies the admitted nodes out of the draft, under their final ids. */
ROWPART_INLINE void rp_publish(const rp_growth *draft, int32_t count) {
  const rp_final_tree *tree = &draft->final_tree;
  const uint32_t words = (uint32_t)draft->layout.set_words;
  for (int32_t id = RP_THREAD; id < count; id += RP_THREADS) {
    rowpart_node node = draft->nodes[tree->draft_ids[id]];
    const int32_t left =
        node.split.left == ROWPART_NO_NODE ? ROWPART_NO_NODE : tree->ids[node.split.left];
    if (id > 0) node.parent = tree->ids[node.parent];
    if (left == ROWPART_NO_NODE) {
      node.split = rp_childless(id);
      node.gain = 0;
    } else {
      node.split = rp_with_children(node.split, left);
      node.split.node = id;
    }
    if (node.split.flags & ROWPART_SPLIT_CATEGORICAL) {
      const uint32_t from = node.split.set.offset;
      node.split.set.offset = (uint32_t)id * words;
      for (uint32_t i = 0; i < words; ++i)
        tree->set_words[node.split.set.offset + i] = draft->set_words[from + i];
    }
    tree->nodes[id] = node;
    rp_publish_outputs(draft, id);
  }
  if (RP_THREAD == 0) draft->progress->published_count = count;
}

/* Returns the number of splits, which is 0 once the final tree is finished and published. */
ROWPART_INLINE int32_t rp_choose_ahead(const rp_growth *draft, const rp_progress *before,
                                       int32_t width) {
  int32_t count = before->admitted_count;
  if (count == 0) {
    if (RP_THREAD == 0) {
      rp_admit(draft, 0, 0);
      draft->final_tree.path_gains[0] = INFINITY;
    }
    count = 1;
    RP_BARRIER();
  }
  const int32_t needed = rp_admit_splits(draft, before, &count);
  if (needed == ROWPART_NO_NODE) {
    rp_publish(draft, count);
    return 0;
  }
  if (RP_THREAD == 0) draft->progress->admitted_count = count;

  /* Towards the end a guess is less likely to be wanted. */
  const int32_t splits_to_come = (draft->final_tree.max_nodes - count) / 2;
  const int32_t spare_room =
      rp_room_for_splits(before->node_count, draft->max_nodes) - splits_to_come - 1;
  int32_t guesses = splits_to_come / RP_GROW_SPLITS_PER_GUESS;
  if (guesses > spare_room) guesses = spare_room;
  return rp_split_likeliest(draft, before, needed, guesses < width ? 1 + guesses : width);
}

#endif
