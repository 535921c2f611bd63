// A parent's histogram less its child's, on the GPU.
#include "common/cuda/block.cuh"
#include "common/cuda/cells.cuh"
#include "tree/histogram/subtract.h"
#include "tree/scale/sums.cuh"

namespace {

constexpr int check_threads = 256;

__global__ void check_parents(const rp_subtract_job job) {
  const int first_bad =
      rp::first_in_block(job.siblings.count, [&](int i) { return rp_has_bad_parent(&job, i); });
  if (threadIdx.x == 0) rp_raise_bad_parent(&job, first_bad);
}

__global__ void subtract_entries(const rp_subtract_job job) {
  rp::await_previous_kernel();
  if (rp_is_latched(job.latch)) return;
  rp::for_each_cell(job.siblings.count, rp_histogram_length(&job.siblings),
                    [&](int64_t index, int entry) { rp_subtract_entry(&job, index, entry); });
}

rowpart_status subtract(rowpart_context *context, const rp_subtract_job *job) {
  const rp_histograms &batch = job->siblings;
  rp::queue queue(context);
  queue.launch(check_parents, {1, check_threads}, *job);
  queue.chain(subtract_entries, rp::cell_shape(queue, batch.count, rp_histogram_length(&batch)),
              *job);
  return queue.status();
}

}  // namespace

const rp_subtract_backend rp_subtract_cuda = {subtract};
