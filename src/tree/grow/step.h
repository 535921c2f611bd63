/* One step of growing a tree: a level, or leaf-wise a single split. Compiles as C and CUDA.
 *
 *   partition   the rows of the nodes that the step before chose; each split is a *family*
 *   build       the histogram of each family's smaller child, over all workers, into the inbox
 *   sweep       move it to its home, subtract it in the parent's home for the sibling, and find
 *               each feature's best offer for both
 *   settle      take each child's best offer over the features
 *   choose      the nodes to split next: enter them in the tree, and write the next families
 *
 * The first two are the public operations, and the back ends do the other three. The host sizes a
 * step by the most families that it can have; the rest are idle, so it need not know how many.
 *
 * The larger child inherits its parent's home, and the smaller takes a new one. Once those run out
 * it gets a spare that lasts one step, and if it splits, both of its children are built. */
#ifndef RP_TREE_GROW_STEP_H
#define RP_TREE_GROW_STEP_H

#include "rowpart/grow.h"
#include "tree/rank/winners.h"

#define RP_NO_HOME (-1)

/* The search for the best leaf reads a key for each full group, and only the nodes after those. */
enum { RP_GROUP_NODES = 1024 };
#define RP_NO_LEAF UINT64_MAX

typedef struct rp_child {
  rowpart_sums total;
  rowpart_interval interval;
  int32_t node; /* ROWPART_NO_NODE in an idle family, and beside the root */
  int32_t home;
} rp_child;

typedef struct rp_family {
  rp_child children[2]; /* the smaller, then the larger */
  bool subtracts;
  bool has_heirs; /* false if the children's children are too deep to need histograms */
} rp_family;

/* What a leaf needs in order to split later. */
typedef struct rp_bud {
  rowpart_candidate best;
  rowpart_interval interval;
  int32_t home; /* or RP_NO_HOME */
  int32_t depth;
} rp_bud;

typedef struct rp_progress {
  int32_t node_count;
  int32_t next_node; /* depth-wise: the lowest that has not had its turn */
  int32_t is_finished;
  uint32_t arrivals;       /* for rp::is_last_block() */
  int32_t admitted_count;  /* looking ahead: the real tree's nodes so far */
  int32_t published_count; /* the same, but 0 until it is finished */
} rp_progress;

/* The real tree, if the growth's is a draft that looks ahead. See lookahead.h. */
typedef struct rp_admitted {
  int32_t max_nodes; /* 0 if the growth's own tree is the real one */
  rowpart_node *nodes;
  uint32_t *set_words;
  /* By its own ids. */
  int32_t *drafts;
  uint64_t *leaf_keys;
  /* By the draft's. */
  int32_t *ids;    /* ROWPART_NO_NODE until it is admitted */
  float *ceilings; /* the least gain above it */
} rp_admitted;

typedef struct rp_growth {
  rp_latch latch;
  const rp_fault_kind *failed_elsewhere;
  int64_t *has_any_latched; /* of the workers, once the root is built; nothing later can latch */
  rp_layout layout;
  rowpart_split_rules rules;
  bool is_leafwise;
  float eta;
  int32_t max_depth, max_nodes;
  int32_t lasting_homes; /* the spares, two a family, come after them */
  int32_t builds_a_family;
  const uint8_t *feature_mask;

  rowpart_scale *scale;
  rp_progress *progress;
  rowpart_sums *inbox, *homes;

  /* By node. */
  rowpart_node *nodes;
  uint32_t *set_words;
  rp_bud *buds;
  float *gains;         /* RP_ILLEGAL unless it is a leaf worth splitting */
  uint64_t *group_keys; /* leaf-wise: the lowest rp_leaf_key() of each full group of nodes */

  /* By family. */
  rp_family *families;
  rowpart_split *splits;
  int32_t *built_nodes; /* `builds_a_family` each, as in the inbox */
  rp_offer *offers;     /* then by child, then by feature */

  rp_admitted admitted;
} rp_growth;

ROWPART_INLINE rowpart_sums *rp_home_of(const rp_growth *growth, const rp_child *child) {
  return growth->homes + (int64_t)child->home * growth->layout.entries;
}

ROWPART_INLINE rowpart_sums *rp_inbox_of(const rp_growth *growth, int32_t family) {
  return growth->inbox + (int64_t)family * growth->builds_a_family * growth->layout.entries;
}

ROWPART_INLINE rp_offer *rp_offers_of(const rp_growth *growth, int32_t family, int child) {
  return growth->offers + (2 * (int64_t)family + child) * growth->layout.features;
}

ROWPART_INLINE rp_ranked_node rp_ranked_child(const rp_growth *growth, const rp_child *child) {
  return rp_ranked_node_of(&growth->rules, *growth->scale, child->total, child->interval);
}

ROWPART_INLINE rp_feature rp_feature_of_child(const rp_growth *growth, const rp_child *child,
                                              int32_t feature) {
  return rp_feature_of(&growth->layout, &growth->rules, rp_home_of(growth, child), feature);
}

/* ---- Sweep ---- */

ROWPART_INLINE bool rp_builds_both(const rp_family *family) {
  return !family->subtracts && family->children[1].node != ROWPART_NO_NODE;
}

/* Where one child's histogram comes from, and where it goes. */
typedef struct rp_delivery {
  const rowpart_sums *built;
  rowpart_sums *home;
  bool subtracts; /* the home holds the parent's, and `built` is the sibling's */
} rp_delivery;

ROWPART_INLINE rp_delivery rp_delivery_of(const rp_growth *growth, int32_t index, int child) {
  const rp_family *family = &growth->families[index];
  const bool subtracts = child == 1 && family->subtracts;
  const rp_delivery delivery = {
      rp_inbox_of(growth, index) + (subtracts ? 0 : child * growth->layout.entries),
      rp_home_of(growth, &family->children[child]), subtracts};
  return delivery;
}

ROWPART_INLINE rowpart_sums rp_delivered(const rp_delivery *delivery, int32_t entry) {
  const rowpart_sums built = delivery->built[entry];
  return delivery->subtracts ? rp_minus(delivery->home[entry], built) : built;
}

/* ---- Settle ---- */

ROWPART_INLINE rp_origin rp_origin_of(const rp_growth *growth, const rp_child *child,
                                      int32_t feature) {
  const rp_origin origin = {child->node, feature,
                            (uint32_t)child->node * (uint32_t)growth->layout.set_words};
  return origin;
}

ROWPART_INLINE void rp_settle_child(const rp_growth *growth, const rp_child *child,
                                    const rowpart_candidate *best) {
  rp_bud *bud = &growth->buds[child->node];
  bud->best = *best;
  bud->interval = child->interval;
  bud->home = child->home < growth->lasting_homes ? child->home : RP_NO_HOME;
  if (rp_is_worth_splitting(best)) growth->gains[child->node] = best->gain;
}

/* ---- Choose ---- */

ROWPART_INLINE void rp_add_leaf(const rp_growth *growth, int32_t id, int32_t parent, int32_t depth,
                                rowpart_sums total, float weight) {
  const float hessian = (float)rp_to_real(total, rp_factors_to_real(*growth->scale)).hessian;
  const rowpart_node leaf = {rp_childless(id),    parent, depth, 0, hessian, weight,
                             weight * growth->eta};
  growth->nodes[id] = leaf;
  growth->buds[id].depth = depth;
  growth->gains[id] = RP_ILLEGAL;
}

ROWPART_INLINE rp_family rp_idle_family(void) {
  const rp_child nobody = {{0, 0}, {0, 0}, ROWPART_NO_NODE, 0};
  const rp_family idle = {{nobody, nobody}, false, true};
  return idle;
}

ROWPART_INLINE void rp_store_family(const rp_growth *growth, int32_t index, const rp_family *family,
                                    rowpart_split split) {
  growth->families[index] = *family;
  growth->splits[index] = split;
  int32_t *built = growth->built_nodes + (int64_t)index * growth->builds_a_family;
  built[0] = family->children[0].node;
  if (growth->builds_a_family == 2) {
    built[1] = rp_builds_both(family) ? family->children[1].node : ROWPART_NO_NODE;
  }
}

ROWPART_INLINE void rp_leave_idle(const rp_growth *growth, int32_t index) {
  const rp_family idle = rp_idle_family();
  rp_store_family(growth, index, &idle, rp_childless(ROWPART_NO_NODE));
}

/* For one thread, once the root's histogram is in the inbox. */
ROWPART_INLINE void rp_plant_root(const rp_growth *growth) {
  if (*growth->has_any_latched)
    rp_raise(growth->latch, growth->failed_elsewhere, RP_UNSAID, RP_UNSAID, RP_UNSAID);
  const rp_progress start = {1, 0, false, 0, 0, 0};
  const rp_child root = {growth->inbox[0], rp_unbounded(), 0, 0};
  rp_family family = rp_idle_family();
  family.children[0] = root;
  growth->families[0] = family;
  *growth->progress = start;
  rp_add_leaf(growth, 0, ROWPART_NO_NODE, 0, root.total, rp_ranked_child(growth, &root).weight);
}

/* Splits a node in the tree, as the next step's family `index`. */
ROWPART_INLINE void rp_split_node(const rp_growth *growth, const rp_progress *before, int32_t node,
                                  int32_t index) {
  const rp_bud bud = growth->buds[node];
  const rowpart_candidate *best = &bud.best;
  const int monotone = growth->layout.traits[best->split.feature].monotone;
  const rowpart_split split = rp_with_children(best->split, before->node_count + 2 * index);
  rp_add_leaf(growth, split.left, node, bud.depth + 1, best->left_sums, best->left_weight);
  rp_add_leaf(growth, split.right, node, bud.depth + 1, best->right_sums, best->right_weight);
  growth->nodes[node].split = split;
  growth->nodes[node].gain = best->gain;
  growth->gains[node] = RP_ILLEGAL;
  if (bud.depth + 1 == growth->max_depth || split.right + 1 == growth->max_nodes) {
    rp_leave_idle(growth, index); /* nothing needs the rows of children that cannot split */
    return;
  }

  rp_child left = {best->left_sums, bud.interval, split.left, 0};
  rp_child right = {best->right_sums, bud.interval, split.right, 0};
  rowpart_narrow_intervals(best, monotone, &left.interval, &right.interval);
  /* By hessian, not by row count: workers that shard the rows agree on the sums. */
  const bool left_is_smaller = best->left_sums.hessian <= best->right_sums.hessian;
  rp_family family = {{left_is_smaller ? left : right, left_is_smaller ? right : left},
                      bud.home != RP_NO_HOME,
                      bud.depth + 2 != growth->max_depth};
  const int32_t new_home = split.right / 2, spare = growth->lasting_homes + 2 * index;
  family.children[0].home = new_home < growth->lasting_homes ? new_home : spare;
  family.children[1].home = family.subtracts ? bud.home : spare + 1;
  rp_store_family(growth, index, &family, split);
}

/* The most splits that a step of `width` may choose. */
ROWPART_INLINE int32_t rp_allowed_splits(const rp_growth *growth, const rp_progress *before,
                                         int32_t width) {
  if (rp_is_latched(growth->latch) || before->is_finished) return 0;
  const int32_t room = rp_room_for_splits(before->node_count, growth->max_nodes);
  return width < room ? width : room;
}

/* Leaf-wise: lowest for the leaf to split first, whose id is the low half. */
ROWPART_INLINE uint64_t rp_leaf_key(const rp_growth *growth, int32_t node) {
  const float gain = growth->gains[node];
  return gain == RP_ILLEGAL ? RP_NO_LEAF : rp_gain_key(gain, node);
}

/* Leaf-wise the count is odd and rises by two, so the latest split filled a group. */
ROWPART_INLINE bool rp_has_new_group(const rp_progress *before) {
  return before->node_count > 1 && before->node_count % RP_GROUP_NODES == 1;
}

/* Depth-wise: how many nodes, from `next_node` on, have their turn. */
ROWPART_INLINE int32_t rp_turns(const rp_progress *before, int32_t width) {
  const int32_t waiting = before->node_count - before->next_node;
  return width < waiting ? width : waiting;
}

/* For one thread, after the choosing. */
ROWPART_INLINE void rp_end_step(const rp_growth *growth, const rp_progress *before, int32_t width,
                                int32_t splits) {
  const bool has_failed = rp_is_latched(growth->latch);
  const int32_t node_count = has_failed ? 0 : before->node_count + 2 * splits;
  const int32_t next_node = has_failed ? 0 : before->next_node + rp_turns(before, width);
  rp_progress *after = growth->progress;
  after->node_count = node_count;
  after->next_node = next_node;
  after->is_finished = rp_room_for_splits(node_count, growth->max_nodes) == 0 ||
                       (growth->is_leafwise ? splits == 0 : next_node == node_count);
}

typedef struct rp_step_backend {
  rowpart_status (*plant)(rowpart_context *context, const rp_growth *growth);
  /* Sweeps and settles `width` families, and chooses `next_width`. */
  rowpart_status (*advance)(rowpart_context *context, const rp_growth *growth, int32_t width,
                            int32_t next_width);
} rp_step_backend;

RP_EXTERN const rp_step_backend rp_step_cpu, rp_step_cuda;

#endif
