#include "common/scan/block_scan.cuh"
#include "tree/criterion/sum_splits.h"
#include "tree/scale/sums.cuh"

namespace rp {
namespace {

constexpr int threads = 128, items = 2;

// A block for each feature of each histogram. A bin falls to the same thread in every plane.
__global__ void __launch_bounds__(threads)
    sum_feature(const __grid_constant__ rp_sum_splits_job job) {
  await_previous_kernel();
  const int64_t index = block_index() / job.batch.layout.features;
  const int feature_index = int(block_index() % job.batch.layout.features);
  if (index >= job.batch.count || rp_is_latched(job.latch)) return;
  for (int plane = 0; plane < job.batch.planes; ++plane) {
    const rp_plane_feature feature = rp_plane_feature_of(&job.batch, index, plane, feature_index);
    if (feature_index == 0 && threadIdx.x == 0) rp_store_unsplit(&job, &feature);
    const auto scan = [&](auto store) {
      return block_inclusive_scan<rowpart_sums, threads, items>(
          feature.bin_count,
          [&](int bin) { return rp_entry_sums(&feature, feature.first_entry + bin); }, store);
    };
    const rowpart_sums present = scan([](int, rowpart_sums) {});
    scan([&](int bin, rowpart_sums through) {
      rp_store_bin_splits(&job, &feature, bin, through, present);
    });
  }
}

rowpart_status sum_splits(rowpart_context *context, const rp_sum_splits_job *job) {
  queue queue(context);
  queue.chain(sum_feature, {int64_t{job->batch.count} * job->batch.layout.features, threads}, *job);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_sum_splits_backend rp_sum_splits_cuda = {rp::sum_splits};
