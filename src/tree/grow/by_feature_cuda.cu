// Small pairs by feature; small_pairs_cuda.cu has the routes. A block sums one feature of one child
// in shared memory, a row to a thread, and sweeps it there.
#include "tree/grow/small_pairs.cuh"

namespace rp {
namespace {

constexpr int rows_in_flight = 4;

// Class labels give every output the same hessians, so a row was added only to its class's plane.
__device__ void share_hessians(rowpart_sums *sums, int bins, int outputs) {
  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) {
    int64_t hessian = 0;
    for (int output = 0; output < outputs; ++output) hessian += sums[output * bins + bin].hessian;
    for (int output = 0; output < outputs; ++output) sums[output * bins + bin].hessian = hessian;
  }
  __syncthreads();
}

// `sums` is by plane, then bin. The whole block must call this.
__device__ void sum_feature(const rp_histogram_job &job, rowpart_segment leaf, int at, int bins,
                            rowpart_sums *sums) {
  const int planes = job.batch.planes, outputs = job.batch.outputs;
  const int missing = rp_missing_code(&job.matrix, at);
  const int32_t *classes = job.source.gradients.classes;
  __syncthreads();
  for (int i = threadIdx.x; i < planes * bins; i += blockDim.x) sums[i] = {};
  __syncthreads();
  for (uint32_t first = threadIdx.x; first < leaf.count; first += rows_in_flight * blockDim.x) {
    uint32_t rows[rows_in_flight];
    int codes[rows_in_flight], labels[rows_in_flight];
#pragma unroll
    for (int i = 0; i < rows_in_flight; ++i)
      rows[i] = rp_source_row(&job.source, leaf, min(first + i * blockDim.x, leaf.count - 1));
#pragma unroll
    for (int i = 0; i < rows_in_flight; ++i) {
      codes[i] = rp_dense_code(&job.matrix, rows[i], at);
      labels[i] = classes ? classes[rows[i]] : 0;
    }
#pragma unroll
    for (int i = 0; i < rows_in_flight; ++i) {
      if (first + i * blockDim.x >= leaf.count || codes[i] == missing) continue;
      for (int plane = labels[i]; plane < planes;
           plane = classes ? max(plane + 1, outputs) : plane + 1) {
        rowpart_sums value;
        rp_row_value(&job, rows[i], plane, &value);
        add_in_shared(sums[plane * bins + codes[i]], value);
      }
    }
  }
  __syncthreads();
  if (classes) share_hessians(sums, bins, outputs);
}

// Takes every `stride`th unmasked feature from `first` on. The whole block must call this.
template <bool HasPlanes>
__device__ void sweep_features(const small_step &step, const small_child &child, int first,
                               int stride) {
  extern __shared__ aligned_sums sums[];
  __shared__ int allowed[team::most_threads], allowed_count;
  const rp_growth &growth = step.growth;
  const int features = rp_unmasked_count(growth.unmasked, growth.layout.features);
  const rp_ranked_node node = child.ranked_by_warp<HasPlanes>(growth);
  for (; first < features; first += blockDim.x * stride) {
    __syncthreads();
    if (threadIdx.x == 0) allowed_count = 0;
    __syncthreads();
    if (const int nth = first + threadIdx.x * stride; nth < features) {
      const int at = rp_unmasked_feature(growth.unmasked, nth);
      if (child.may_split && child.may_use(growth, at)) {
        allowed[atomicAdd(&allowed_count, 1)] = at;
      } else {
        *child.best_of(growth, at) = rp_no_split();
      }
    }
    __syncthreads();
    for (int i = 0; i < allowed_count; ++i) {
      rp_feature feature = rp_feature_of_child(&growth, &child, allowed[i]);
      feature.bins = sums;
      feature.plane_stride = feature.bin_count;
      sum_feature(step.rows, child.leaf, allowed[i], feature.bin_count, sums);
      sweep_child<HasPlanes>({int(blockDim.x)}, growth, child, node, allowed[i], feature);
    }
  }
}

// The fewer the children, the more blocks share the features of each.
template <bool HasPlanes>
__global__ void __launch_bounds__(team::most_threads, 2)
    sweep_children(const __grid_constant__ small_step step) {
  await_previous_kernel();
  const rp_pair_order order = *step.growth.order;
  const int children = 2 * (order.small_end - order.built_end);
  if (children == 0) return;
  const int parts = min(ceil_div(int(gridDim.x), children), step.growth.layout.features);
  for (int item = blockIdx.x; item < children * parts; item += gridDim.x) {
    const small_child child(step, 2 * order.built_end + item / parts);
    sweep_features<HasPlanes>(step, child, item % parts, parts);
  }
}

}  // namespace

void sweep_by_feature(queue &queue, const small_step &step, int width) {
  const int64_t items = 2 * int64_t{width} * step.growth.layout.features;
  const int64_t mean_rows = step.rows.likely_rows / width / 2;
  int threads = team::most_threads;
  while (threads > 2 * warp_threads && mean_rows < threads * rows_in_flight) threads /= 2;
  queue.chain(step.growth.planes > 1 ? sweep_children<true> : sweep_children<false>,
              {std::min(items, queue.blocks_to_fill(threads)), threads,
               shared_bytes_by_feature(step.growth)},
              step);
}

}  // namespace rp
