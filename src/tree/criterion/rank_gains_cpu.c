#include "common/cpu/threads_cpu.h"
#include "tree/criterion/rank_gains.h"

static rowpart_status order(rowpart_context *context, const rp_rank_gains_job *job) {
#pragma omp parallel for collapse(2) \
    num_threads(rp_threads_for((int64_t)job->tables * job->positions, context->threads))
  for (int64_t table = 0; table < job->tables; ++table) {
    for (int32_t position = 0; position < job->positions; ++position)
      rp_order_gain(job, table, position);
  }
  return ROWPART_OK;
}

static rowpart_status describe(rowpart_context *context, const rp_rank_gains_job *job) {
  (void)context;
  if (rp_is_latched(job->latch)) return ROWPART_OK;
  for (int64_t index = 0; index < job->count; ++index) {
    for (int32_t place = 0; place < job->k; ++place) rp_describe_gain(job, index, place);
  }
  return ROWPART_OK;
}

const rp_rank_gains_backend rp_rank_gains_cpu = {order, describe};
