#include "tree/rank/winners.h"

static rowpart_status make_keys(rowpart_context *context, const rp_across_job *job) {
  (void)context;
  for (int32_t i = 0; i < job->count; ++i) job->keys[i] = rp_candidate_key(&job->candidates[i]);
  return ROWPART_OK;
}

static rowpart_status copy_chosen(rowpart_context *context, const rp_across_job *job) {
  (void)context;
  for (int32_t i = 0; i < job->k; ++i) job->best[i] = job->candidates[job->chosen[i]];
  return ROWPART_OK;
}

static rowpart_status number(rowpart_context *context, const rp_number_job *job) {
  (void)context;
  if (!rp_check_node_count(job)) return ROWPART_OK;
  int32_t worth_splitting = 0;
  for (int32_t i = 0; i < job->count; ++i) {
    worth_splitting += rp_is_worth_splitting(&job->winners[i], ROWPART_NEGLIGIBLE_GAIN);
    rp_number_winner(job, *job->node_count, i, worth_splitting);
  }
  *job->node_count = rp_node_count_after(*job->node_count, job->max_nodes, worth_splitting);
  return ROWPART_OK;
}

const rp_winners_backend rp_winners_cpu = {make_keys, copy_chosen, number};
