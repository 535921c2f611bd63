// Histograms of a batch of nodes on the GPU, summed in one launch.
//
// Terms
//   share    an equal stretch of the batch's slots, laid end to end. It may span several nodes.
//   window   as many of a feature's bins as fit shared memory: usually all of them.
//   slice    one window of 32 neighbouring features of one plane: what a block holds in shared
//            memory.
//   flush    adding a slice to its node's histogram in device memory, with atomics.
//
// A block sums one share into one slice, and flushes whenever a node ends. With 3 nodes, 64
// features and 6 blocks:
//
//   nodes             |------ a ------|- b -|---- c ----|
//   shares            |---- 0 ----|---- 1 ----|--- 2 ---|
//   features 0-31      block 0     block 2     block 4        block 2 flushes to a, b and c
//   features 32-63     block 1     block 3     block 5
//
// Invariants
// - Every triple of a slot, a feature and a plane belongs to exactly one block.
// - Sums are integers, so neither the shares nor the order of the flushes can change a result.
// - Only the device knows the nodes' sizes, so each block works out its own share.
//
// Small shares spend most of their time on flushes. They get *narrow* slices of 8 features, whose
// flush is a quarter as long, at the price of reading each row four times. banded_slots.cuh says
// which of a node's slots a share gets, and slice.cuh has the inner loop.
#include "common/cuda/block.cuh"
#include "common/cuda/cells.cuh"
#include "common/scan/block_scan.cuh"
#include "tree/histogram/slice.cuh"
#include "tree/histogram/sparse.cuh"

namespace rp {
namespace {

constexpr int most_windows = RP_HISTOGRAM_MOST_WINDOWS;
constexpr int static_shared_bytes = 2048;

constexpr int broad_features = 32, narrow_features = 8;

// Costs are counted in slots of one band.
constexpr int64_t node_cost = RP_HISTOGRAM_FLUSH_SLOTS / bands;
constexpr int64_t least_share = RP_HISTOGRAM_SMALLEST_SHARE / bands;
constexpr int64_t most_narrow_share = RP_HISTOGRAM_LARGEST_NARROW_SHARE / bands;

__host__ __device__ bool needs_checks(const rp_histogram_job &job) {
  return !job.nodes_are_leaves || !job.rows_are_checked;
}

struct plan {
  int windows, window_bins;
  unsigned long long *first_error;
};

// Thread i's node, the ith of the launch, and where it begins when the nodes are laid end to end.
// If there is only one node, every thread gets it, which spares a leaf-wise step several barriers.
struct placed_leaf {
  rowpart_segment slots;
  int64_t begin, total_cost;
};

__device__ placed_leaf place_leaves(const rp_histogram_job &job, int first_index, int count) {
  const int own = count == 1 ? 0 : threadIdx.x;
  placed_leaf leaf{};
  if (own < count && !rp_is_skipped(&job.batch, first_index + own)) {
    leaf.slots = job.source.tree.segments[rp_node_of(&job.batch, first_index + own)];
  }
  const int64_t width = leaf.total_cost = banded_slots::band_length(leaf.slots);
  if (count == 1) return leaf;
  leaf.total_cost = block_inclusive_scan<int64_t, slice_threads, 1>(
      count, [&](int) { return width ? node_cost + width : 0; },
      [&](int, int64_t through) { leaf.begin = through - width; });
  return leaf;
}

// `rest` is what the share still lacks of this thread's node. Takes the next `slots` to sum from
// the first thread that has any, and returns that thread; `count` if none has. The whole block must
// call this.
__device__ int take_slots(banded_slots &rest, int count, banded_slots &slots) {
  __shared__ banded_slots broadcast;
  const int owner =
      count == 1 ? rest.width == 0 : first_in_block(count, [&](int) { return rest.width > 0; });
  if (owner == count) return count;
  if (count == 1 || threadIdx.x == owner) {
    slots = {rest.leaf, rest.offset, min(rest.width, most_slots_between_flushes / bands)};
    rest.offset += slots.width;
    rest.width -= slots.width;
  }
  if (threadIdx.x == owner) broadcast = slots;
  __syncthreads();
  slots = broadcast;
  return owner;
}

__host__ __device__ int count_slices(const rp_layout &layout, int windows, int planes,
                                     int features) {
  return ceil_div(layout.features, features) * windows * planes;
}

// Neighbouring blocks take the slices of one share, so that they meet its rows in L2.
template <class Loader, bool IsScalar, int Features>
__device__ void sum_share(const rp_histogram_job &job, const plan &work, placed_leaf leaf,
                          int first_index, int count) {
  const int planes = IsScalar ? 1 : job.batch.planes;
  const int slices = count_slices(job.batch.layout, work.windows, planes, Features);
  const int share = blockIdx.x / slices, shares = gridDim.x / slices;
  const int plane = blockIdx.x % planes;
  const int which = blockIdx.x % slices / planes, window = which % work.windows;
  const slice_bounds bounds{plane, which / work.windows * Features, window * work.window_bins,
                            work.window_bins, window == work.windows - 1};
  const slice<Loader, IsScalar, Features> mine(job, bounds, work.first_error);

  const int64_t share_cost = max(ceil_div(leaf.total_cost, shares), least_share);
  const auto width_before = [&](int nth_share) {
    return uint32_t(std::clamp<int64_t>(nth_share * share_cost - leaf.begin, 0,
                                        banded_slots::band_length(leaf.slots)));
  };
  banded_slots slots,
      rest{leaf.slots, width_before(share), width_before(share + 1) - width_before(share)};
  for (int owner; (owner = take_slots(rest, count, slots)) < count;) {
    const int64_t nth_plane = int64_t{first_index + owner} * planes + plane;
    mine.sum(slots, job.batch.sums + nth_plane * job.batch.layout.entries);
  }
}

// Sums up to a block's worth of histograms, from `first_index` on.
template <class Loader, bool IsScalar>
__global__ void __launch_bounds__(slice_threads)
    sum_shares(const __grid_constant__ rp_histogram_job job, const plan work, int first_index) {
  clear_window(work.window_bins);
  await_previous_kernel();
  if (needs_checks(job) && rp_is_latched(job.latch)) return;

  const int count = min(job.batch.count - first_index, slice_threads);
  const placed_leaf leaf = place_leaves(job, first_index, count);
  const int narrow_shares =
      gridDim.x / count_slices(job.batch.layout, work.windows, IsScalar ? 1 : job.batch.planes,
                               narrow_features);
  if (leaf.total_cost < narrow_shares * most_narrow_share) {
    sum_share<Loader, IsScalar, narrow_features>(job, work, leaf, first_index, count);
  } else {
    sum_share<Loader, IsScalar, broad_features>(job, work, leaf, first_index, count);
  }
}

// One block.
__global__ void check_nodes(const rp_histogram_job job, unsigned long long *first_error) {
  await_previous_kernel();
  const int first_bad =
      first_in_block(job.batch.count, [&](int i) { return rp_has_bad_node(&job, i); });
  if (threadIdx.x > 0) return;
  rp_check_nodes(&job, first_bad);
  *first_error = RP_NO_DATA_ERROR;
}

__global__ void clear_histograms(const rp_histogram_job job) {
  await_previous_kernel();
  if (rp_is_latched(job.latch)) return;
  for_each_cell(job.batch.count, rp_histogram_length(&job.batch), [&](int64_t index, int entry) {
    if (!rp_is_skipped(&job.batch, index)) rp_histogram_at(&job.batch, index)[entry] = {};
  });
}

__global__ void report_data_error(const rp_histogram_job job,
                                  const unsigned long long *first_error) {
  await_previous_kernel();
  rp_raise_data_error(&job, *first_error);
}

// A multiprocessor holds one block. Returns the fewest shares that leave few of them idle.
int count_shares(int slices, int multiprocessors) {
  for (int64_t waves = ceil_div(slices, multiprocessors);; ++waves) {
    const int64_t room = waves * multiprocessors;
    if (room % slices * 100 <= room * RP_HISTOGRAM_MOST_IDLE_PERCENT) return int(room / slices);
  }
}

// With few rows, no more blocks than could each get the smallest share of a narrow slice.
int64_t count_blocks(const rp_histogram_job &job, int windows, int multiprocessors) {
  const rp_layout &layout = job.batch.layout;
  const int slices = count_slices(layout, windows, job.batch.planes, broad_features);
  const int64_t total_cost = job.likely_rows / bands + job.batch.count * (node_cost + 1);
  const int64_t useful = ceil_div(total_cost, least_share) *
                         count_slices(layout, windows, job.batch.planes, narrow_features);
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

template <bool IsScalar>
auto kernel_for(const rowpart_matrix &matrix) {
  if (word_loader::suits(matrix)) return sum_shares<word_loader, IsScalar>;
  return matrix.encoding == ROWPART_BINS_8 ? sum_shares<strided_loader<uint8_t>, IsScalar>
                                           : sum_shares<strided_loader<uint16_t>, IsScalar>;
}

void sum_dense(queue &queue, const rp_histogram_job &job, const plan &work) {
  const launch_shape shape{count_blocks(job, work.windows, queue.gpu().multiprocessors),
                           slice_threads, window_bytes(work.window_bins)};
  const auto kernel =
      rp_is_scalar(&job) ? kernel_for<true>(job.matrix) : kernel_for<false>(job.matrix);
  for (int first = 0; first < job.batch.count; first += slice_threads) {
    queue.chain(kernel, shape, job, work, first);
  }
}

rowpart_status build(rowpart_context *context, const rp_histogram_job *job, rp_arena *scratch) {
  const rp_histograms &batch = job->batch;
  const plan work = make_plan(batch.layout, context->gpu, scratch);
  if (!scratch->base) return ROWPART_OK;

  queue queue(context);
  if (needs_checks(*job)) queue.chain(check_nodes, {1, 256}, *job, work.first_error);
  if (!job->sums_are_zero) {
    queue.chain(clear_histograms, cell_shape(queue, batch.count, rp_histogram_length(&batch)),
                *job);
  }
  if (job->matrix.row_offsets) {
    sum_sparse(queue, *job, work.first_error);
  } else {
    sum_dense(queue, *job, work);
  }
  if (!job->rows_are_checked) queue.chain(report_data_error, {1, 1}, *job, work.first_error);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_histogram_backend rp_histogram_cuda = {rp::build};
