// Prefix sums of rows in any layout.
//
// A warp scans several rows at once, with its lanes interleaved among them. With two rows, a and b:
//
//   lane     0   1   2   3   4   5  ...
//   element  a0  b0  a1  b1  a2  b2 ...    shuffles by 2, 4, 8 and 16 never mix the rows
//
// So interleaved rows, such as a histogram's gradients and hessians or the columns of a matrix, are
// read in whole cache lines, and short rows leave no lane idle. Rows too few to fill the GPU get a
// block each or, if they are long, are cut into *pieces*: one kernel sums the pieces, one scans
// those sums, and the last scans each piece from there.
#include <cub/device/device_scan.cuh>

#include "common/cuda/search.cuh"
#include "common/cuda/warp.cuh"
#include "common/scan/block_scan.cuh"
#include "common/scan/scan.cuh"

namespace {

constexpr int threads = 256;
constexpr int warps_per_block = threads / rp::warp_threads;
constexpr int items_per_lane = 8;

// The scan's tuning table.
constexpr int64_t longest_for_a_lone_block = 16384;  // elements
constexpr int64_t least_rounds = 4;                  // of a warp's loop, in a piece
constexpr int64_t lanes_per_sector = 8;  // the fewest that a row gets, if it has the elements

struct piece_plan {
  int rows_per_warp;  // a power of two
  int64_t length;     // of every piece but a row's last
  int64_t per_row;    // for ragged rows, in the longest
  int64_t count;

  __host__ __device__ int lanes_per_row() const { return rp::warp_threads / rows_per_warp; }
};

// Each piece has an entry in `piece_sums`. It first holds the sum of the row's previous piece, and
// then the running sum of all entries. So a piece starts from its own entry less its row's first.
struct piece {
  int64_t row = 0, number = 0;
  int64_t sum_index = -1;
  bool exists = false;
};

// Ragged rows are too uneven to give each as many entries as the longest needs. So all elements are
// cut into stretches of a piece's length, and a piece gets the entry of the stretch that it starts
// in. No two start in the same one, except the rows' first pieces, which need no entry and come
// first.
__device__ piece ragged_piece(const rp_rows &rows, const piece_plan &plan, int64_t index) {
  if (index < rows.count) return {index, 0, -1, true};
  const int64_t sum_index = index - rows.count;
  const int64_t row = rp::upper_bound(rows.count - 1, sum_index * plan.length,
                                      [&](int64_t i) { return rp_ragged_offset(&rows, i + 1); });
  const int64_t number = sum_index - rp_ragged_offset(&rows, row) / plan.length;
  return {row, number, sum_index, number > 0 && number * plan.length < rp_row_length(&rows, row)};
}

__device__ piece piece_of_lane(const rp_rows &rows, const piece_plan &plan) {
  const int64_t warp = int64_t{blockIdx.x} * warps_per_block + threadIdx.x / rp::warp_threads;
  const int64_t index = warp * plan.rows_per_warp + rp::lane_id() % plan.rows_per_warp;
  if (index >= plan.count) return {};
  if (rows.offsets.data) return ragged_piece(rows, plan, index);
  const int64_t number = index / rows.count, row = index % rows.count;
  return {row, number, row * plan.per_row + number, true};
}

__device__ bool must_skip(const rp_rows &rows, rp_latch latch) {
  return rows.offsets.data && rp_is_latched(latch);
}

template <class T>
__device__ T *element_of(const rp_rows &rows, const rp_operand &operand, int64_t row, int64_t at) {
  return static_cast<T *>(operand.data) + rp_input_start(&rows, &operand, row) +
         at * operand.stride;
}

template <class T>
__global__ void __launch_bounds__(threads)
    sum_pieces(const __grid_constant__ rp_scan_job job, piece_plan plan, T *piece_sums,
               rp_latch latch) {
  if (must_skip(job.rows, latch)) return;
  const piece own = piece_of_lane(job.rows, plan);
  const int place = rp::lane_id() / plan.rows_per_warp, lanes = plan.lanes_per_row();

  T sum = 0;
  if (own.exists && own.number > 0) {
    const T *before = element_of<T>(job.rows, job.input, own.row, (own.number - 1) * plan.length);
    for (int64_t first = place; first < plan.length; first += lanes * items_per_lane) {
#pragma unroll
      for (int i = 0; i < items_per_lane; ++i)
        sum += before[(first + i * lanes) * job.input.stride];
    }
  }
  for (int distance = plan.rows_per_warp; distance < rp::warp_threads; distance *= 2) {
    sum += __shfl_xor_sync(rp::all_lanes, sum, distance);
  }
  if (place == 0 && own.sum_index >= 0) piece_sums[own.sum_index] = sum;
}

// Scans the items of each row's lanes, on top of `carry`, and returns the new carry.
template <class T>
__device__ T scan_items(T (&items)[items_per_lane], T carry, int rows_per_warp) {
#pragma unroll
  for (int distance = 1; distance < rp::warp_threads; distance *= 2) {
    if (distance < rows_per_warp) continue;
#pragma unroll
    for (T &item : items) {
      const T earlier = __shfl_up_sync(rp::all_lanes, item, distance);
      if (rp::lane_id() >= distance) item += earlier;
    }
  }
  const int last_lane_of_row = rp::warp_threads - rows_per_warp + rp::lane_id() % rows_per_warp;
#pragma unroll
  for (T &item : items) {
    const T total = __shfl_sync(rp::all_lanes, item, last_lane_of_row);
    item += carry;
    carry += total;
  }
  return carry;
}

template <class T>
__global__ void __launch_bounds__(threads)
    scan_pieces(const __grid_constant__ rp_scan_job job, piece_plan plan, const T *piece_sums,
                rp_latch latch) {
  rp::await_previous_kernel();
  if (must_skip(job.rows, latch)) return;
  piece own = piece_of_lane(job.rows, plan);
  if (!own.exists) own = {};
  const int64_t begin = own.number * plan.length;
  const int64_t rest_of_row = own.exists ? rp_row_length(&job.rows, own.row) - begin : 0;
  const int64_t length = rest_of_row < plan.length ? rest_of_row : plan.length;
  const T *input = element_of<T>(job.rows, job.input, own.row, begin);
  T *sums = element_of<T>(job.rows, job.sums, own.row, begin);
  const int lanes = plan.lanes_per_row();

  T carry = own.number > 0 ? piece_sums[own.sum_index] - piece_sums[own.sum_index - own.number] : 0;
  for (int64_t first = rp::lane_id() / plan.rows_per_warp;
       __any_sync(rp::all_lanes, first < length); first += lanes * items_per_lane) {
    T items[items_per_lane];
#pragma unroll
    for (int i = 0; i < items_per_lane; ++i) {
      const int64_t at = first + i * lanes;
      items[i] = at < length ? input[at * job.input.stride] : 0;
    }
    carry = scan_items(items, carry, plan.rows_per_warp);
#pragma unroll
    for (int i = 0; i < items_per_lane; ++i) {
      const int64_t at = first + i * lanes;
      if (at < length) sums[at * job.sums.stride] = items[i];
    }
  }
}

template <class T>
__global__ void __launch_bounds__(threads)
    scan_row_per_block(const __grid_constant__ rp_scan_job job, bool checks_latch, rp_latch latch) {
  rp::await_previous_kernel();
  if (checks_latch && rp_is_latched(latch)) return;
  const T *input = element_of<T>(job.rows, job.input, blockIdx.x, 0);
  T *sums = element_of<T>(job.rows, job.sums, blockIdx.x, 0);
  rp::block_inclusive_scan<T, threads, 4>(
      rp_row_length(&job.rows, blockIdx.x),
      [&](int64_t at) { return input[at * job.input.stride]; },
      [&](int64_t at, T sum) { sums[at * job.sums.stride] = sum; });
}

// The least power of two that is at least `wanted`, but no more than a warp has.
int lanes_for(int64_t wanted) {
  int lanes = 1;
  while (lanes < wanted && lanes < rp::warp_threads) lanes *= 2;
  return lanes;
}

int rows_per_warp(const rp_scan_job &job) {
  const rp_rows &rows = job.rows;
  const int64_t lanes =
      std::max(rp::ceil_div(rows.length, items_per_lane), std::min(rows.length, lanes_per_sector));
  const bool interleaved = !rows.offsets.data && rows.outer_dims > 0 &&
                           std::abs(job.sums.outer_strides[0]) < std::abs(job.sums.stride);
  return std::max(rp::warp_threads / lanes_for(lanes),
                  interleaved ? lanes_for(rows.outer_shape[0]) : 1);
}

// About as many pieces as the GPU has room for, but none so short that cutting costs more than it
// saves. A piece is a whole number of a warp's rounds.
piece_plan plan_pieces(const rp_scan_job &job, int64_t resident_warps) {
  const rp_rows &rows = job.rows;
  const int64_t elements = rows.offsets.data ? rows.total : rows.count * rows.length;
  const int64_t rounds = rp::ceil_div(elements, resident_warps * rp::warp_threads * items_per_lane);

  piece_plan plan{};
  plan.rows_per_warp = rows_per_warp(job);
  plan.length = std::max(rounds, least_rounds) * plan.lanes_per_row() * items_per_lane;
  plan.per_row = rp::ceil_div(rows.length, plan.length);
  plan.count = rows.offsets.data && plan.per_row > 1
                   ? rows.count + rp::ceil_div(rows.total, plan.length)
                   : rows.count * plan.per_row;
  return plan;
}

rp::launch_shape shape_of(const piece_plan &plan) {
  return {rp::ceil_div(plan.count, plan.rows_per_warp * warps_per_block), threads};
}

template <class T>
void scan_in_pieces(rp::queue &queue, const rp_scan_job &job, const piece_plan &plan,
                    rp_latch latch, rp_arena *scratch) {
  rp_scan_job of_sums{};
  of_sums.rows.count = job.rows.offsets.data ? 1 : job.rows.count;
  of_sums.rows.length = job.rows.offsets.data ? plan.count - job.rows.count : plan.per_row;
  T *piece_sums = RP_TAKE(scratch, T, of_sums.rows.count * of_sums.rows.length);
  if (!scratch->base) return;
  of_sums.input = of_sums.sums = {piece_sums, sizeof(T), 1, {of_sums.rows.length}};

  queue.launch(sum_pieces<T>, shape_of(plan), job, plan, piece_sums, latch);
  queue.chain(scan_row_per_block<T>, {of_sums.rows.count, threads}, of_sums,
              job.rows.offsets.data != nullptr, latch);
  queue.chain(scan_pieces<T>, shape_of(plan), job, plan, piece_sums, latch);
}

// CUB reads the row once, where pieces read it twice. But it takes the runtime's last error for its
// own, and a statically linked program shares that with us. While one is pending it stays the
// caller's, and the row is scanned in pieces, so the scratch memory has room for either way.
template <class T>
void scan_vector(rp::queue &queue, const rp_scan_job &job, const piece_plan &plan,
                 rp_arena *scratch) {
  if (cudaPeekAtLastError()) return scan_in_pieces<T>(queue, job, plan, queue.latch(), scratch);
  size_t bytes = 0;
  const auto call_cub = [&](void *storage) {
    return queue.check(cub::DeviceScan::InclusiveSum(
        storage, bytes, static_cast<const T *>(job.input.data), static_cast<T *>(job.sums.data),
        int(job.rows.length), queue.stream()));
  };
  if (!call_cub(nullptr)) return;
  char *storage = RP_TAKE(scratch, char, std::max(bytes, plan.count * sizeof(T)));
  if (storage) call_cub(storage);
}

template <class T>
void scan_as(rp::queue &queue, const rp_scan_job &job, rp_arena *scratch) {
  const rp_rows &rows = job.rows;
  const int64_t resident_warps = queue.blocks_to_fill(threads) * warps_per_block;
  const piece_plan plan = plan_pieces(job, resident_warps);
  const bool blocks_fill_gpu =
      !rows.offsets.data && 2 * rows.count >= queue.blocks_to_fill(threads);
  const bool suits_blocks = plan.rows_per_warp <= 2 && rows.count < resident_warps &&
                            (rows.length <= longest_for_a_lone_block || blocks_fill_gpu);
  const bool is_vector = rows.count == 1 && !rows.offsets.data && job.input.stride == 1 &&
                         job.sums.stride == 1 && rows.length <= INT32_MAX / 2;

  if (plan.per_row == 1) {
    if (scratch->base)
      queue.launch(scan_pieces<T>, shape_of(plan), job, plan, nullptr, queue.latch());
  } else if (suits_blocks) {
    if (scratch->base)
      queue.launch(scan_row_per_block<T>, {rows.count, threads}, job, rows.offsets.data != nullptr,
                   queue.latch());
  } else if (is_vector) {
    scan_vector<T>(queue, job, plan, scratch);
  } else {
    scan_in_pieces<T>(queue, job, plan, queue.latch(), scratch);
  }
}

rowpart_status scan(rowpart_context *context, const rp_scan_job *job, rp_arena *scratch) {
  rp::queue queue(context);
  rp::scan_rows(queue, *job, scratch);
  return queue.status();
}

}  // namespace

void rp::scan_rows(queue &queue, const rp_scan_job &job, rp_arena *scratch) {
  job.input.bytes == 4 ? scan_as<uint32_t>(queue, job, scratch)
                       : scan_as<uint64_t>(queue, job, scratch);
}

const rp_scan_backend rp_scan_cuda = {scan};
