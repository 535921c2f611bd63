/* A node's *winner* is its best candidate. Here winners are ranked against each other, and turned
 * into records for the partitioner. Compiles as C and CUDA. */
#ifndef RP_TREE_RANK_WINNERS_H
#define RP_TREE_RANK_WINNERS_H

#include "tree/rank/scored_split.h"

typedef struct rp_across_job {
  const rowpart_candidate *candidates;
  int32_t count, k;
  rowpart_candidate *best;
  uint64_t *keys;  /* scratch, by candidate */
  int32_t *chosen; /* scratch: the places of the k lowest keys */
} rp_across_job;

ROWPART_INLINE uint64_t rp_candidate_key(const rowpart_candidate *candidate) {
  const int32_t node = candidate->split.node;
  return node == ROWPART_NO_NODE ? RP_NO_KEY : rp_gain_key(candidate->gain, node);
}

ROWPART_INLINE bool rp_is_worth_splitting(const rowpart_candidate *winner, float negligible_gain) {
  return winner->split.node != ROWPART_NO_NODE && winner->gain > negligible_gain;
}

/* How many more splits there are node ids for. */
ROWPART_INLINE int32_t rp_room_for_splits(int32_t node_count, int32_t max_nodes) {
  return (max_nodes - node_count) / 2;
}

ROWPART_INLINE rowpart_split rp_with_children(rowpart_split split, int32_t left) {
  split.left = left;
  split.right = left + 1;
  return split;
}

ROWPART_INLINE rowpart_split rp_childless(int32_t node) {
  const rowpart_split split = {node, ROWPART_NO_NODE, ROWPART_NO_NODE, 0, {0}, 0, 0};
  return split;
}

typedef struct rp_number_job {
  rp_latch latch;
  const rp_fault_kind *bad_node_count;
  const rowpart_candidate *winners;
  int32_t count, max_nodes;
  int32_t *node_count;
  rowpart_split *splits;
} rp_number_job;

/* For one thread. True if the numbering may go ahead. */
ROWPART_INLINE bool rp_check_node_count(const rp_number_job *job) {
  if (*job->node_count < 1 || *job->node_count > job->max_nodes) {
    rp_raise(job->latch, job->bad_node_count, RP_OMITTED, *job->node_count, job->max_nodes);
  }
  return !rp_is_latched(job->latch);
}

/* `worth_splitting` counts the winners that are worth splitting, up to and including this one. */
ROWPART_INLINE void rp_number_winner(const rp_number_job *job, int32_t node_count, int32_t index,
                                     int32_t worth_splitting) {
  const rowpart_candidate *winner = &job->winners[index];
  const bool splits = rp_is_worth_splitting(winner, ROWPART_NEGLIGIBLE_GAIN) &&
                      worth_splitting <= rp_room_for_splits(node_count, job->max_nodes);
  job->splits[index] = splits
                           ? rp_with_children(winner->split, node_count + 2 * (worth_splitting - 1))
                           : rp_childless(ROWPART_NO_NODE);
}

ROWPART_INLINE int32_t rp_node_count_after(int32_t node_count, int32_t max_nodes,
                                           int32_t worth_splitting) {
  const int32_t room = rp_room_for_splits(node_count, max_nodes);
  return node_count + 2 * (worth_splitting < room ? worth_splitting : room);
}

typedef struct rp_winners_backend {
  rowpart_status (*make_keys)(rowpart_context *context, const rp_across_job *job);
  rowpart_status (*copy_chosen)(rowpart_context *context, const rp_across_job *job);
  rowpart_status (*number)(rowpart_context *context, const rp_number_job *job);
} rp_winners_backend;

RP_EXTERN const rp_winners_backend rp_winners_cpu, rp_winners_cuda;

#endif
