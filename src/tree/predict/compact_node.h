/* The 8-byte form of a node, which is all that a walk reads. Compiles as C and CUDA.
 *
 * Floats and bins alike are compared as unsigned *keys* that keep their order. A missing value has
 * the highest key, so it goes right. A node that sends it left adds 1 to every key and to its own
 * threshold, which wraps that one key round to 0. So every numeric test is a single comparison:
 *
 *     bin <= 5, missing left     threshold 6     keys 5, 6, missing     become 6, 7, 0
 *
 * A walk *stops* at a leaf, and at a node whose full record must decide: a category set, or a child
 * or feature too far for 16 bits. Those nodes test a feature before the first, whose key is always
 * 0, and lead to themselves. So several walks can step together, with no branch, until all stop. */
#ifndef RP_TREE_PREDICT_COMPACT_NODE_H
#define RP_TREE_PREDICT_COMPACT_NODE_H

#include "common/array/key.h"
#include "rowpart/tree.h"

#define RP_MISSING_KEY UINT32_MAX

enum { RP_LEAF_COLUMN = 0, RP_RECORD_COLUMN = 1, RP_MOST_COMPACT_FEATURES = UINT16_MAX / 2 };

typedef struct __attribute__((aligned(8))) rp_compact_node {
  union {
    uint32_t threshold; /* the highest key that goes left */
    float value;        /* at a leaf */
  };
  union {
    struct {
      uint16_t column;  /* 2 * (feature + 1), plus 1 if missing values go left */
      uint16_t to_left; /* from this node to its left child; 0 where a walk stops */
    };
    /* Both, little-endian. Several nodes' states, joined with |, are RP_LEAF_COLUMN if all are
     * leaves, and at most RP_RECORD_COLUMN if all stop. */
    uint32_t state;
  };
} rp_compact_node;

ROWPART_INLINE uint32_t rp_key_of_float(float value) {
  const rp_order floats = {0, 0x7f800000, sizeof value};
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return rp_key32(floats, bits);
}

/* The bits of a float with that key. */
ROWPART_INLINE uint32_t rp_float_bits_of(uint32_t key) {
  const uint32_t sign = UINT32_C(1) << 31;
  return key < sign ? sign | (sign - key) : key - sign;
}

/* The two highest bins share a key. */
ROWPART_INLINE uint32_t rp_key_of_bin(uint32_t bin) { return bin - (bin == RP_MISSING_KEY); }

ROWPART_INLINE uint32_t rp_feature_of(rp_compact_node node) {
  return (uint16_t)node.state / 2u - 1;
}

ROWPART_INLINE bool rp_goes_right(rp_compact_node node, uint32_t key) {
  return key + node.column % 2u > node.threshold;
}

/* The highest key that passes a numeric test. It can lie outside 32 bits. */
ROWPART_INLINE int64_t rp_last_left_key(const rowpart_split *split, bool tests_floats) {
  if (!tests_floats) return split->bin;
  if (split->threshold != split->threshold) return 0; /* below the key of every float */
  return rp_key_of_float(split->threshold) - !(split->flags & ROWPART_SPLIT_OR_EQUAL);
}

/* `at` is the node's position in its tree. */
ROWPART_INLINE rp_compact_node rp_compact_node_of(const rowpart_node *node, int32_t at,
                                                  bool tests_floats) {
  const rowpart_split *split = &node->split;
  rp_compact_node compact = {{UINT32_MAX}, {{RP_RECORD_COLUMN, 0}}};
  if (split->left == ROWPART_NO_NODE) {
    compact.value = node->value;
    compact.column = RP_LEAF_COLUMN;
    return compact;
  }
  const int missing_left = (split->flags & ROWPART_SPLIT_MISSING_LEFT) != 0;
  const int64_t key = rp_last_left_key(split, tests_floats);
  if (!(split->flags & ROWPART_SPLIT_CATEGORICAL) && -missing_left <= key &&
      key < rp_key_of_bin(UINT32_MAX) && split->feature < RP_MOST_COMPACT_FEATURES &&
      split->left - at <= UINT16_MAX) {
    compact.threshold = (uint32_t)(key + missing_left);
    compact.column = (uint16_t)(2 * (split->feature + 1) + missing_left);
    compact.to_left = (uint16_t)(split->left - at);
  }
  return compact;
}

#endif
