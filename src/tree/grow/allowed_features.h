/* The features that one node may split on. Compiles as C and CUDA.
 *
 * Samples. Number the tree's features from 0. A level shuffles those numbers and keeps the lowest,
 * and a node does the same to its level's. A shuffle is a function of a key, so any thread can test
 * any feature at once, and nothing is stored:
 *
 *     feature             0  1  2  3  4  5
 *     the tree's mask     0  -  1  2  3  4
 *     the level's 3       4     0  2  3  1      keeps features 2, 3 and 5
 *     the node's 1              2  0     1      keeps feature 3
 *
 * Interaction constraints. A node's *open* groups are those that contain every feature on its path.
 * It may use the features of those. If none is open, the path has only the root's feature. */
#ifndef RP_TREE_GROW_ALLOWED_FEATURES_H
#define RP_TREE_GROW_ALLOWED_FEATURES_H

#include "common/runtime/hash.h"
#include "rowpart/tree.h"

/* The pointers are to device memory. A set of groups is `group_words` words of bits. */
typedef struct rp_feature_limits {
  bool is_sampled;
  float level_share, node_share;
  const uint64_t *seed;  /* or NULL */
  int32_t *tree_numbers; /* by feature, and then their count */
  uint64_t *paths;       /* by node: a hash of the seed and its turns from the root */
  int32_t group_words;   /* 0 without constraints */
  uint32_t *groups;      /* by feature: those that contain it */
  uint32_t *open_groups; /* by node */
} rp_feature_limits;

/* ---- Samples ---- */

/* With fewer rounds, some pairs of features are measurably likelier than others. */
enum { RP_SHUFFLE_ROUNDS = 8, RP_FEWEST_HALF_BITS = 3 };

/* `kept` of the numbers below `count`. */
typedef struct rp_sample {
  uint32_t count, kept;
  int half_bits;
  uint64_t key;
} rp_sample;

ROWPART_INLINE rp_sample rp_sample_of(uint32_t count, float share, uint64_t key) {
  /* So that a share of k / count keeps k, although it was rounded to float. */
  const uint32_t wanted = (uint32_t)((double)share * count * (1 + 0x1p-23));
  rp_sample sample = {count, wanted ? wanted : 1, RP_FEWEST_HALF_BITS, key};
  if (sample.kept > count) sample.kept = count;
  while (1u << 2 * sample.half_bits < count) ++sample.half_bits;
  return sample;
}

/* A number's place in the shuffled order: below `kept` if it is in the sample. A Feistel network
 * permutes a power of 4, and is applied again until the result is below `count`. */
ROWPART_INLINE uint32_t rp_place_in_sample(const rp_sample *sample, uint32_t number) {
  if (sample->kept == sample->count) return number;
  const int bits = sample->half_bits;
  uint32_t high = number >> bits, low = number - (high << bits);
  do {
    for (int round = 0; round < RP_SHUFFLE_ROUNDS; ++round) {
      const uint64_t noise = rp_hash(sample->key, low * RP_SHUFFLE_ROUNDS + round);
      const uint32_t mixed = high ^ (uint32_t)(noise >> (64 - bits));
      high = low;
      low = mixed;
    }
    number = high << bits | low;
  } while (number >= sample->count);
  return number;
}

/* ---- Nodes ---- */

ROWPART_INLINE bool rp_limits_features(const rp_feature_limits *limits) {
  return limits->is_sampled || limits->group_words;
}

ROWPART_INLINE uint32_t *rp_group_set(const rp_feature_limits *limits, uint32_t *sets, int32_t i) {
  return sets + (int64_t)i * limits->group_words;
}

ROWPART_INLINE void rp_start_limits(const rp_feature_limits *limits) {
  if (limits->is_sampled) limits->paths[0] = rp_mix(limits->seed ? *limits->seed : 0);
  for (int32_t word = 0; word < limits->group_words; ++word) limits->open_groups[word] = UINT32_MAX;
}

ROWPART_INLINE void rp_pass_on_limits(const rp_feature_limits *limits, const rowpart_split *split) {
  for (int32_t child = split->left; child <= split->right; ++child) {
    /* Inverted, as the path itself is the key of the node's shuffle. */
    if (limits->is_sampled)
      limits->paths[child] = rp_hash(~limits->paths[split->node], child == split->right);
    for (int32_t word = 0; word < limits->group_words; ++word) {
      rp_group_set(limits, limits->open_groups, child)[word] =
          rp_group_set(limits, limits->open_groups, split->node)[word] &
          rp_group_set(limits, limits->groups, split->feature)[word];
    }
  }
}

typedef struct rp_allowed_features {
  const rp_feature_limits *limits;
  rp_sample of_level, of_node;
  const uint32_t *open_groups; /* NULL if the node has no constraint */
  int32_t parents_feature;
} rp_allowed_features;

ROWPART_INLINE rp_allowed_features rp_allowed_features_of(const rp_feature_limits *limits,
                                                          int32_t features,
                                                          const rowpart_node *nodes, int32_t id) {
  rp_allowed_features allowed = {limits, {0, 0, 0, 0}, {0, 0, 0, 0}, NULL, 0};
  if (limits->is_sampled) {
    const uint64_t level_key = rp_hash(limits->paths[0] + 1, nodes[id].depth);
    allowed.of_level = rp_sample_of(limits->tree_numbers[features], limits->level_share, level_key);
    allowed.of_node = rp_sample_of(allowed.of_level.kept, limits->node_share, limits->paths[id]);
  }
  if (limits->group_words && id > 0) {
    allowed.open_groups = rp_group_set(limits, limits->open_groups, id);
    allowed.parents_feature = nodes[nodes[id].parent].split.feature;
  }
  return allowed;
}

/* For a feature that the tree's mask leaves in. */
ROWPART_INLINE bool rp_is_allowed(const rp_allowed_features *allowed, int32_t feature) {
  const rp_feature_limits *limits = allowed->limits;
  if (limits->is_sampled) {
    const uint32_t number = rp_place_in_sample(&allowed->of_level, limits->tree_numbers[feature]);
    if (number >= allowed->of_level.kept ||
        rp_place_in_sample(&allowed->of_node, number) >= allowed->of_node.kept) {
      return false;
    }
  }
  if (!allowed->open_groups || feature == allowed->parents_feature) return true;
  const uint32_t *groups = rp_group_set(limits, limits->groups, feature);
  for (int32_t word = 0; word < limits->group_words; ++word) {
    if (allowed->open_groups[word] & groups[word]) return true;
  }
  return false;
}

#endif
