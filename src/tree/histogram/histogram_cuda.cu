// Histograms of a batch of nodes on the GPU, up to 512 of them in one launch.
//
// Terms, with those of slice.cuh
//   share    a stretch of the batch's slots, laid end to end. It may span several nodes. All
//            shares are equal work, counting both rows and flushes.
//   flush    adding a window to its node's histogram in device memory, with atomics.
//
// A block sums one share into one slice, and flushes whenever a node ends or its sums might
// overflow. With 3 nodes, 64 features and 6 blocks:
//
//   nodes             |------ a ------|- b -|---- c ----|
//   shares            |---- 0 ----|---- 1 ----|--- 2 ---|
//   features 0-31      block 0     block 2     block 4        block 2 flushes to a, b and c
//   features 32-63     block 1     block 3     block 5
//
// Invariants
// - Every triple of a slot, a feature and a plane belongs to exactly one block.
// - Sums are integers, so neither the shares nor the order of the flushes can change a result.
//
// Small shares spend most of their time on flushes. They get *narrow* slices, whose flush is
// shorter, at the price of reading each row more often. banded_slots.cuh says which of a node's
// slots a share gets, and add_rows.cuh has the inner loop.
#include <cub/block/block_reduce.cuh>

#include "common/cuda/block.cuh"
#include "common/cuda/cells.cuh"
#include "common/scan/block_scan.cuh"
#include "tree/histogram/add_rows.cuh"
#include "tree/histogram/shares.cuh"
#include "tree/histogram/sparse.cuh"

namespace rp {
namespace {

constexpr int slice_threads = 1024;

__host__ __device__ bool needs_checks(const rp_histogram_job &job) {
  return !job.nodes_are_leaves || !job.rows_are_checked;
}

// Adds what the window does not take, and records data errors.
template <class Bin>
__device__ void add_leftover(const rp_histogram_job &job, const slice<Bin> &features, int plane,
                             uint32_t row, int place, int end, rowpart_sums *histogram,
                             unsigned long long *first_error) {
  rowpart_sums value;
  if (!rp_row_value(&job, row, plane, &value)) atomicMin(first_error, rp_pair_error(row));
  if (is_wide(value) && !job.skips_totals && features.first_feature + place == 0)
    atomic_add(histogram[0], value);
#pragma unroll 1
  for (; place < end; ++place) {
    const int feature = features.features[place];
    if (feature == no_feature) continue;
    const int code = rp_dense_code(&job.matrix, row, feature);
    if (code == features.missing[place]) continue;
    if (code >= features.bin_count[place]) {
      atomicMin(first_error, rp_bin_error(row, feature));
    } else if (code >= features.window_bins || is_wide(value)) {
      atomic_add(histogram[features.first_entry[place] + code], value);
    }
  }
}

// Leaves zeros in the cells that it reads. Four lanes of a warp take the two sums of two bins,
// which share a sector of the histogram.
template <class Bin>
__device__ void flush(const slice<Bin> &features, window_shape shape, rowpart_sums *histogram) {
  const int sum = threadIdx.x % 2, in_octet = threadIdx.x / 2 % octet_features;
  constexpr int bin_threads = 2 * octet_features;
  for (int octet = 0; octet < features.octets; ++octet) {
    const int place = octet * octet_features + in_octet;
    const int bins = min(features.bin_count[place], shape.bins);
    if (bins == 0) continue;
    rowpart_sums *entries = histogram + features.first_entry[place];
    const int starts_mid_sector = uintptr_t(entries) / sizeof *entries % 2;
    for (int bin = threadIdx.x / bin_threads - starts_mid_sector; bin < bins;
         bin += slice_threads / bin_threads) {
      if (bin < 0 || bin == features.missing[place]) continue;
      two_word_sum &cell =
          window()[octet * shape.octet_cells() + bin * octet_features + in_octet].sums[sum];
      atomic_add(sum ? entries[bin].hessian : entries[bin].gradient, cell.value());
      cell = {};
    }
  }
}

// Every row went to some cell of place 0. Leaves zeros in those that flush() does not read.
template <class Bin>
__device__ void flush_total(const slice<Bin> &features, rowpart_sums &total) {
  using reduce = cub::BlockReduce<rowpart_sums, slice_threads>;
  __shared__ typename reduce::TempStorage storage;
  const int flushed_bins = min(features.bin_count[0], features.window_bins);
  rowpart_sums sums{};
  for (int bin = threadIdx.x; bin <= features.window_bins; bin += slice_threads) {
    window_cell &cell = window()[bin * octet_features];
    sums += cell.value();
    if (bin >= flushed_bins || bin == features.missing[0]) cell = {};
  }
  sums = reduce(storage).Sum(sums);
  if (threadIdx.x == 0) atomic_add(total, sums);
  __syncthreads();
}

// Sums the histograms from `first_index` on, as many as a share can span. Neighbouring blocks take
// the slices of one share, so that they meet its rows in L2.
template <class Bin>
__global__ void __launch_bounds__(slice_threads)
    sum_shares(const __grid_constant__ rp_histogram_job job, window_shape shape, int first_index,
               unsigned long long *first_error) {
  __shared__ slice<Bin> features;
  __shared__ share own;
  clear_window(shape);
  // Without a mask, a slice of checked rows depends on nothing that is still being written.
  const bool describes_early = !job.unmasked && job.rows_are_checked;
  if (!describes_early) await_previous_kernel();
  const sliced_features from(job);
  const uint32_t planes = job.batch.planes;
  // The host sized the slices for all features.
  if (from.is_gathered && count_slices(from.count, 2) * planes <= gridDim.x)
    shape.octets = min(shape.octets, 2);
  // The first slice sums the total, even if it has no feature.
  const uint32_t slices = max(count_slices(from.count, shape.octets), 1) * planes;
  const int plane = blockIdx.x % planes, which = blockIdx.x % slices / planes;
  const int nth_share = blockIdx.x / slices, shares = gridDim.x / slices;
  features.describe(job, from, shape, which);
  if (describes_early) await_previous_kernel();
  if (needs_checks(job) && rp_is_latched(job.latch)) return;

  own.find(job, first_index, min(job.batch.count - first_index, share::most_nodes), nth_share,
           shares);
  const bool sums_total = which == 0 && !job.skips_totals;
  if (features.is_all_masked && !sums_total) return;
  own.for_each_node([&](int node, uint32_t first, uint32_t end) {
    const rowpart_segment leaf =
        job.source.tree.segments[rp_node_of(&job.batch, first_index + node)];
    rowpart_sums *histogram = rp_plane_at(&job.batch, first_index + node, plane);
    banded_slots::for_each(leaf, first, end, [&](const banded_slots &slots) {
      add_rows(job, features, plane, slots, [&](uint32_t row, int place, int end_place) {
        add_leftover(job, features, plane, row, place, end_place, histogram, first_error);
      });
      __syncthreads();
      if (sums_total) flush_total(features, histogram[0]);
      flush(features, shape, histogram);
      __syncthreads();
    });
  });
}

// One block.
__global__ void __launch_bounds__(slice_threads) list_unmasked(const rp_histogram_job job) {
  await_previous_kernel();
  const int features = job.batch.layout.features;
  const int count = block_inclusive_scan<int, slice_threads, 1>(
      features, [&](int feature) { return int{!rp_leaves_out(&job, feature)}; },
      [&](int feature, int through) {
        if (!rp_leaves_out(&job, feature)) job.unmasked[through] = feature;
      });
  if (threadIdx.x == 0) job.unmasked[0] = count;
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
  if (slices >= 2 * multiprocessors) return 1;
  for (int64_t waves = ceil_div(slices, multiprocessors);; ++waves) {
    const int64_t room = waves * multiprocessors;
    if (room % slices * 100 <= room * RP_HISTOGRAM_MOST_IDLE_PERCENT) return int(room / slices);
  }
}

// The broadest slices whose shares are long enough to be worth their flush.
int choose_octets(const rp_histogram_job &job, int multiprocessors) {
  const int64_t octets = ceil_div(job.batch.layout.features, octet_features) * job.batch.planes;
  const int64_t work = job.likely_rows * octets / multiprocessors;
  return work < RP_HISTOGRAM_MOST_WORK_OF_ONE_OCTET    ? 1
         : work < RP_HISTOGRAM_MOST_WORK_OF_TWO_OCTETS ? 2
                                                       : most_octets;
}

void sum_dense(queue &queue, const rp_histogram_job &job, unsigned long long *first_error) {
  const rp_gpu &gpu = queue.gpu();
  const window_shape shape = window_shape::fit(job, gpu, choose_octets(job, gpu.multiprocessors));
  const int slices = count_slices(job.batch.layout.features, shape.octets) * job.batch.planes;
  const int64_t total_cost = job.likely_rows / bands + job.batch.count * (node_cost + 1);
  const int64_t shares = std::min<int64_t>(count_shares(slices, gpu.multiprocessors),
                                           ceil_div(total_cost, least_share));
  const auto kernel =
      job.matrix.encoding == ROWPART_BINS_8 ? sum_shares<uint8_t> : sum_shares<uint16_t>;
  for (int first = 0; first < job.batch.count; first += share::most_nodes)
    queue.chain(kernel, {shares * slices, slice_threads, shape.bytes()}, job, shape, first,
                first_error);
}

rowpart_status build(rowpart_context *context, const rp_histogram_job *given, rp_arena *scratch) {
  rp_histogram_job job = *given;
  const rp_histograms &batch = job.batch;
  unsigned long long *first_error = RP_TAKE(scratch, unsigned long long, 1);
  if (batch.feature_mask && !job.unmasked)
    job.unmasked = RP_TAKE(scratch, int32_t, 1 + batch.layout.features);
  if (!scratch->base) return ROWPART_OK;

  queue queue(context);
  if (needs_checks(job)) queue.chain(check_nodes, {1, 256}, job, first_error);
  if (batch.feature_mask && !job.has_listed_unmasked)
    queue.chain(list_unmasked, {1, slice_threads}, job);
  if (!job.sums_are_zero)
    queue.chain(clear_histograms, cell_shape(queue, batch.count, rp_histogram_length(&batch)), job);
  (job.matrix.row_offsets ? sum_sparse : sum_dense)(queue, job, first_error);
  if (!job.rows_are_checked) queue.chain(report_data_error, {1, 1}, job, first_error);
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_histogram_backend rp_histogram_cuda = {rp::build};
