// Histograms of a batch of nodes, summed in one launch.
//
// The nodes' slots, laid end to end, are cut into even shares, and a histogram into slices of 32
// features by a window of bins. A block sums one share into one slice in shared memory, and adds
// that to the histogram whenever a node ends. histogram_slice.cuh has the inner loop.
#include <cstdlib>
#include "common/block_scan.cuh"
#include "tree/histogram_slice.cuh"

namespace rp {
namespace {

constexpr int most_windows = 4;  // each one reads the rows again
constexpr int static_shared_bytes = 2048;

struct plan {
  int groups;  // of features
  int windows, window_bins;
  int shares;
  unsigned long long *lowest_flaw;
  int node_cost, least_share_cost;

  __host__ __device__ int slices() const { return groups * windows; }
};

// Only the device knows the nodes' sizes, so each block finds its own share, with a thread for each
// histogram from `first_index` on. Neighbouring blocks take the slices of one share, so that they
// meet its rows in L2.
template <class Loader>
__global__ void __launch_bounds__(slice_threads)
    sum_shares(const __grid_constant__ rp_histogram_job job, const plan work, int first_index) {
  const int which = blockIdx.x % work.slices(), window = which % work.windows;
  const slice<Loader> mine(job,
                           {which / work.windows * slice_features, window * work.window_bins,
                            work.window_bins, window == work.windows - 1},
                           work.lowest_flaw);
  await_previous_kernel();

  const int count = min(job.batch.count - first_index, slice_threads);
  const bool is_stopped = !job.is_vouched_for && rp_is_latched(job.latch);
  const int node = threadIdx.x < count && !is_stopped
                       ? rp_node_of(&job.batch, first_index + threadIdx.x)
                       : ROWPART_NO_NODE;
  const rowpart_segment leaf =
      node == ROWPART_NO_NODE ? rowpart_segment{} : job.source.tree.segments[node];
  int64_t leaf_begin = 0;
  const int64_t total = block_inclusive_scan<int64_t, slice_threads, 1>(
      count, [&](int) { return leaf.count ? int64_t{leaf.count} + work.node_cost : 0; },
      [&](int, int64_t through) { leaf_begin = through - leaf.count; });
  const int64_t share_cost = max(ceil_div(total, work.shares), int64_t{work.least_share_cost});
  const auto slots_before_share = [&](int share) {
    return uint32_t(std::clamp<int64_t>(share * share_cost - leaf_begin, 0, leaf.count));
  };
  const int share = blockIdx.x / work.slices();
  rowpart_segment rest = leaf;
  rest.begin += slots_before_share(share);
  rest.count = slots_before_share(share + 1) - slots_before_share(share);

  __shared__ rowpart_segment part;
  for (int owner; (owner = first_in_block(count, [&](int) { return rest.count > 0; })) < count;) {
    if (threadIdx.x == owner) {
      part = {rest.begin, min(rest.count, most_slots_between_flushes), rest.buffer, rest.state};
      rest.begin += part.count;
      rest.count -= part.count;
    }
    __syncthreads();
    mine.sum(part, rp_histogram_at(&job.batch, first_index + owner));
  }
}

// One block.
__global__ void check_nodes(const rp_histogram_job job, unsigned long long *lowest_flaw) {
  await_previous_kernel();
  const int first_bad =
      first_in_block(job.batch.count, [&](int i) { return rp_has_bad_node(&job, i); });
  if (threadIdx.x > 0) return;
  rp_judge_nodes(&job, first_bad);
  *lowest_flaw = RP_NO_FLAW;
}

__global__ void clear_histograms(const rp_histogram_job job) {
  await_previous_kernel();
  if (rp_is_latched(job.latch)) return;
  for_each_cell(job.batch.count, job.batch.layout.entries, [&](int64_t index, int entry) {
    if (!rp_is_skipped(&job.batch, index)) rp_histogram_at(&job.batch, index)[entry] = {};
  });
}

__global__ void report_flaw(const rp_histogram_job job, const unsigned long long *lowest_flaw) {
  await_previous_kernel();
  rp_judge_flaw(&job, *lowest_flaw);
}

// A multiprocessor holds one block. The fewest shares that keep nine in ten of them busy.
int count_shares(int slices, int multiprocessors) {
  for (int64_t waves = ceil_div(slices, multiprocessors);; ++waves) {
    const int64_t room = waves * multiprocessors;
    if (room % slices * 10 <= room) return int(room / slices);
  }
}

int knob(const char *name, int value) { return getenv(name) ? atoi(getenv(name)) : value; }

plan make_plan(const rp_layout &layout, const rp_gpu &gpu, rp_arena *scratch) {
  const int bins_that_fit =
      int((gpu.shared_bytes - static_shared_bytes - window_bytes(0)) / sizeof(shared_bin));
  const int groups = ceil_div(layout.features, slice_features);
  const int windows = std::min(ceil_div(layout.most_bins, bins_that_fit), most_windows);
  static const int node_cost = knob("NC", 768), least = knob("LS", 1024);
  return {groups,
          windows,
          std::min(ceil_div(layout.most_bins, windows), bins_that_fit),
          count_shares(groups * windows, gpu.multiprocessors),
          RP_TAKE(scratch, unsigned long long, 1),
          node_cost,
          least};
}

auto kernel_for(const rowpart_matrix &matrix) {
  if (word_loader::suits(matrix)) return sum_shares<word_loader>;
  return matrix.encoding == ROWPART_BINS_8 ? sum_shares<strided_loader<uint8_t>>
                                           : sum_shares<strided_loader<uint16_t>>;
}

rowpart_status build(rowpart_context *context, const rp_histogram_job *job, rp_arena *scratch) {
  const rp_histograms &batch = job->batch;
  const plan work = make_plan(batch.layout, context->gpu, scratch);
  if (!scratch->base) return ROWPART_OK;

  queue queue(context);
  if (!job->is_vouched_for) {
    queue.chain(check_nodes, {1, 256}, *job, work.lowest_flaw);
    queue.chain(clear_histograms, cell_shape(queue, batch.count, batch.layout.entries), *job);
  }
  const launch_shape shape{int64_t{work.shares} * work.slices(), slice_threads,
                           window_bytes(work.window_bins)};
  for (int first = 0; first < batch.count; first += slice_threads) {
    queue.chain(kernel_for(job->matrix), shape, *job, work, first);
  }
  if (!job->is_vouched_for) queue.chain(report_flaw, {1, 1}, *job, work.lowest_flaw);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_histogram_backend rp_histogram_cuda = {rp::build};
