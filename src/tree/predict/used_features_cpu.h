/* Sparse rows can have millions of columns, of which the trees test a few thousand. So a call
 * numbers the features that it uses from 1, and walks a copy of the nodes that tests those numbers.
 * Every other feature has the number 0, which no node tests. */
#ifndef RP_TREE_PREDICT_USED_FEATURES_CPU_H
#define RP_TREE_PREDICT_USED_FEATURES_CPU_H

#include "tree/predict/predict.h"

typedef struct rp_used_features {
  int32_t count, most; /* of numbers, with 0 */
  int hash_bits;
  uint16_t *numbers;     /* a hash table, probed linearly; 0 is an empty bucket */
  int32_t *features;     /* by number */
  uint32_t *absent_keys; /* by number */
  rp_compact_node *nodes;
} rp_used_features;

rp_used_features rp_take_used_features(const rp_forest *forest, rp_arena *scratch);

/* Fills in `used`. A node whose feature comes too late to get a number is left to its record. */
void rp_number_used_features(const rp_predict_job *job, rp_tree_range range,
                             rp_used_features *used);

/* The bucket that holds a feature's number, or would. The table is mostly empty, so the one branch
 * is easy to predict. */
static inline uint16_t *rp_bucket_of(const rp_used_features *used, int32_t feature) {
  uint32_t at = (uint32_t)feature * 0x9e3779b1 >> (32 - used->hash_bits);
  while ((used->numbers[at] != 0) & (used->features[used->numbers[at]] != feature))
    at = (at + 1) & ((UINT32_C(1) << used->hash_bits) - 1);
  return &used->numbers[at];
}

#endif
