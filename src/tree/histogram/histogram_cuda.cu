// Histograms of a batch of nodes, summed in one launch.
//
// The nodes' columns (see part.cuh), laid end to end, are cut into even shares, and a
// histogram into slices of 32 features by a window of bins. A block sums one share into one slice
// in shared memory, and adds that to the histogram whenever a node ends. slice.cuh has
// the inner loop.
//
// With few rows a block, that last step takes longest. Slices of 8 features then make it a quarter
// as long, for reading each row four times.
#include "common/cuda/block.cuh"
#include "common/cuda/cells.cuh"
#include "common/scan/block_scan.cuh"
#include "tree/histogram/slice.cuh"

namespace rp {
namespace {

constexpr int most_windows = 4;  // each one reads the rows again
constexpr int static_shared_bytes = 2048;

constexpr int broad_features = 32, narrow_features = 8;

// In columns, as measured best on an H100.
constexpr int64_t node_cost = 768 / laps;  // of the flush that ends a node
constexpr int64_t least_share = 512 / laps;
constexpr int64_t most_narrow_share = 16384 / laps;

struct plan {
  int windows, window_bins;
  unsigned long long *lowest_flaw;
};

// A thread's own node, on the line along which the shares are cut. A lone node belongs to every
// thread, which spares a leaf-wise step most of the barriers of finding it.
struct placed_leaf {
  rowpart_segment slots;
  int64_t begin, line_length;
};

__device__ placed_leaf place_leaves(const rp_histogram_job &job, int first_index, int count) {
  const int own = count == 1 ? 0 : threadIdx.x;
  placed_leaf leaf{};
  if (own < count && !rp_is_skipped(&job.batch, first_index + own)) {
    leaf.slots = job.source.tree.segments[rp_node_of(&job.batch, first_index + own)];
  }
  const int64_t columns = leaf.line_length = leaf_part::columns_of(leaf.slots);
  if (count == 1) return leaf;
  leaf.line_length = block_inclusive_scan<int64_t, slice_threads, 1>(
      count, [&](int) { return columns ? node_cost + columns : 0; },
      [&](int, int64_t through) { leaf.begin = through - columns; });
  return leaf;
}

// Moves the first columns that any thread has left to `part`, and returns whose they were; `count`
// if there are none. The whole block must call this.
__device__ int take_part(leaf_part &rest, int count, leaf_part &part) {
  __shared__ leaf_part posted;
  const int owner =
      count == 1 ? rest.columns == 0 : first_in_block(count, [&](int) { return rest.columns > 0; });
  if (owner == count) return count;
  if (count == 1 || threadIdx.x == owner) {
    part = {rest.leaf, rest.first_column, min(rest.columns, most_slots_between_flushes / laps)};
    rest.first_column += part.columns;
    rest.columns -= part.columns;
  }
  if (threadIdx.x == owner) posted = part;
  __syncthreads();
  part = posted;
  return owner;
}

__host__ __device__ int count_slices(const rp_layout &layout, int windows, int features) {
  return ceil_div(layout.features, features) * windows;
}

// Neighbouring blocks take the slices of one share, so that they meet its rows in L2.
template <class Loader, int Features>
__device__ void sum_share(const rp_histogram_job &job, const plan &work, placed_leaf leaf,
                          int first_index, int count) {
  const int slices = count_slices(job.batch.layout, work.windows, Features);
  const int share = blockIdx.x / slices, shares = gridDim.x / slices;
  const int which = blockIdx.x % slices, window = which % work.windows;
  const slice_bounds bounds{which / work.windows * Features, window * work.window_bins,
                            work.window_bins, window == work.windows - 1};
  const slice<Loader, Features> mine(job, bounds, work.lowest_flaw);

  const int64_t share_cost = max(ceil_div(leaf.line_length, shares), least_share);
  const auto columns_before = [&](int nth_share) {
    return uint32_t(std::clamp<int64_t>(nth_share * share_cost - leaf.begin, 0,
                                        leaf_part::columns_of(leaf.slots)));
  };
  leaf_part part,
      rest{leaf.slots, columns_before(share), columns_before(share + 1) - columns_before(share)};
  for (int owner; (owner = take_part(rest, count, part)) < count;) {
    mine.sum(part, rp_histogram_at(&job.batch, first_index + owner));
  }
}

// Only the device knows the nodes' sizes, so each block finds its own share, with a thread for each
// histogram from `first_index` on.
template <class Loader>
__global__ void __launch_bounds__(slice_threads)
    sum_shares(const __grid_constant__ rp_histogram_job job, const plan work, int first_index) {
  clear_window(work.window_bins);
  await_previous_kernel();
  if (!job.is_vouched_for && rp_is_latched(job.latch)) return;

  const int count = min(job.batch.count - first_index, slice_threads);
  const placed_leaf leaf = place_leaves(job, first_index, count);
  const int narrow_shares =
      gridDim.x / count_slices(job.batch.layout, work.windows, narrow_features);
  if (leaf.line_length < narrow_shares * most_narrow_share) {
    sum_share<Loader, narrow_features>(job, work, leaf, first_index, count);
  } else {
    sum_share<Loader, broad_features>(job, work, leaf, first_index, count);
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

// Few rows leave most of the GPU to others: no more blocks than could get a narrow share.
int64_t count_blocks(const rp_histogram_job &job, int windows, int multiprocessors) {
  const rp_layout &layout = job.batch.layout;
  const int slices = count_slices(layout, windows, broad_features);
  const int64_t line_length = job.likely_rows / laps + job.batch.count * (node_cost + 1);
  const int64_t useful =
      ceil_div(line_length, least_share) * count_slices(layout, windows, narrow_features);
  return std::min<int64_t>(count_shares(slices, multiprocessors), ceil_div(useful, slices)) *
         slices;
}

plan make_plan(const rp_layout &layout, const rp_gpu &gpu, rp_arena *scratch) {
  const size_t room = gpu.shared_bytes - static_shared_bytes - window_bytes(0);
  const int bins_that_fit = int(room / sizeof(shared_bin));
  const int windows = std::min(ceil_div(layout.most_bins, bins_that_fit), most_windows);
  return {windows, std::min(ceil_div(layout.most_bins, windows), bins_that_fit),
          RP_TAKE(scratch, unsigned long long, 1)};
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
  const launch_shape shape{count_blocks(*job, work.windows, queue.gpu().multiprocessors),
                           slice_threads, window_bytes(work.window_bins)};
  for (int first = 0; first < batch.count; first += slice_threads) {
    queue.chain(kernel_for(job->matrix), shape, *job, work, first);
  }
  if (!job->is_vouched_for) queue.chain(report_flaw, {1, 1}, *job, work.lowest_flaw);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_histogram_backend rp_histogram_cuda = {rp::build};
