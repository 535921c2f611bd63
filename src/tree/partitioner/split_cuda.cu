// A split on the GPU: the choice between one launch and several. split.h has the picture.
#include "common/cuda/upload.cuh"
#include "tree/partitioner/split.cuh"

namespace rp {
namespace {

bool suits_one_launch(const rp_split_job &job) {
  const int64_t count = job.batch.count;
  if (job.predicate.launcher || job.row_order.is_wanted || job.partitioner->tree.shares_buffer)
    return false;
  if (count > RP_SPLIT_MOST_INLINE_RECORDS) return false;
  return job.likely_rows <= (count <= RP_SPLIT_FEW_NODES ? RP_SPLIT_ONE_LAUNCH_ROWS_OF_FEW_NODES
                                                         : RP_SPLIT_ONE_LAUNCH_ROWS);
}

rowpart_status split(rowpart_context *context, const void *split_job, rp_arena *scratch) {
  const auto &job = *static_cast<const rp_split_job *>(split_job);
  const rp_predicate &by = job.predicate;
  const rp_row_tree tree = rp_tree_for_pass(job.partitioner, scratch);
  const bool uploads_sets = by.matrix && job.batch.memory == ROWPART_MEMORY_HOST;
  // Without padding, since callers may reserve the 4 bytes a word that the header promises.
  const size_t set_bytes = uploads_sets ? job.limits.set_words * sizeof(uint32_t) : 0;
  uint32_t *sets = RP_TAKE(scratch, uint32_t, 0);
  scratch->used += set_bytes;
  if (!scratch->base) return ROWPART_OK;

  queue queue(context);
  if (uploads_sets) upload(queue, sets, job.batch.set_words, set_bytes);
  const predicate goes_left{by.matrix ? *by.matrix : rowpart_matrix{},
                            uploads_sets ? sets : job.batch.set_words, by.flags, by.by_flags};
  (suits_one_launch(job) ? split_in_one_launch : split_in_stages)(queue, tree, job, goes_left);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_split_leaves_backend rp_split_leaves_cuda = {rp::split};
