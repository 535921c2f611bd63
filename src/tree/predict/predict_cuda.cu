// A thread walks one row. Nodes are read through the L1 cache, so a tree can have any size.
#include "common/cuda/queue.cuh"
#include "tree/predict/predict.h"

namespace rp {
namespace {

// In one load, which the compiler would otherwise split by field.
__device__ __forceinline__ rp_compact_node load_node(const rp_compact_node *node) {
  __builtin_assume(__isGlobal(node));
  const uint2 words = *reinterpret_cast<const uint2 *>(node);
  rp_compact_node loaded;
  loaded.threshold = words.x;
  loaded.state = words.y;
  return loaded;
}

// ---- From the matrix ----

constexpr int direct_threads = 256;

struct reached {
  uint32_t at;
  float value;
};

template <rp_row_format Format>
__device__ __forceinline__ reached walk_row(const rp_predict_job &job,
                                            const rowpart_tree_entry *tree,
                                            const rp_compact_node *root, int64_t row) {
  uint32_t at = 0;
  rp_compact_node node = load_node(root);
  while (true) {
    while (!rp_stops_at(Format, node)) {
      at += node.to_left + rp_goes_right(node, rp_key_at(&job, Format, row, rp_feature_of(node)));
      node = load_node(root + at);
    }
    if (node.state == RP_LEAF_COLUMN) return {at, node.value};
    const rp_record_test record = rp_record_test_of(&job, Format, tree, at);
    at = rp_child_by_record(&job, Format, &record, row);
    node = load_node(root + at);
  }
}

template <rp_row_format Format>
__global__ void __launch_bounds__(direct_threads, most_resident_threads / direct_threads)
    walk_rows(const __grid_constant__ rp_predict_job job) {
  await_previous_kernel();
  const rp_tree_range range = rp_range_of(&job, blockIdx.x == 0 && threadIdx.x == 0);
  for (int number = 0; number < range.count; ++number) {
    const rowpart_tree_entry *tree = &range.trees[number];
    const rp_compact_node *root = job.forest.compact_nodes + tree->first_node;
    const int32_t output = tree->output;
    for (int64_t row = blockIdx.x * direct_threads + threadIdx.x; row < job.matrix.rows;
         row += gridDim.x * direct_threads) {
      // It is on its way during the walk.
      const float prediction = job.predictions ? *rp_prediction_at(&job, row, output) : 0;
      const reached leaf = walk_row<Format>(job, tree, root, row);
      if (job.predictions) *rp_prediction_at(&job, row, output) = prediction + leaf.value;
      if (job.leaves) rp_store_leaf(&job, range, number, row, leaf.at);
    }
  }
}

// ---- With vector leaves ----
//
// A block takes some rows through a batch of trees, and notes where each leaf's values are. Then a
// thread takes one output of one row, so that a warp reads a leaf's values side by side.

constexpr int vector_rows = RP_PREDICT_GPU_VECTOR_ROWS;
constexpr int vector_trees = RP_PREDICT_GPU_VECTOR_TREES;

template <rp_row_format Format>
__global__ void __launch_bounds__(direct_threads)
    walk_to_vectors(const __grid_constant__ rp_predict_job job) {
  __shared__ const float *values[vector_trees][vector_rows];
  await_previous_kernel();
  const rp_tree_range range = rp_range_of(&job, block_index() == 0 && threadIdx.x == 0);
  const int64_t first = block_index() * vector_rows, outputs = job.forest.outputs;
  if (first >= job.matrix.rows) return;
  const int rows = min(job.matrix.rows - first, int64_t{vector_rows});

  for (int64_t batch = 0; batch < range.count; batch += vector_trees) {
    const rowpart_tree_entry *trees = range.trees + batch;
    const int count = min(range.count - batch, int64_t{vector_trees});
    for (int walk = threadIdx.x; walk < count * rows; walk += direct_threads) {
      const int i = walk / rows, row = walk % rows;
      const rp_compact_node *root = job.forest.compact_nodes + trees[i].first_node;
      const uint32_t at = walk_row<Format>(job, &trees[i], root, first + row).at;
      values[i][row] = rp_leaf_values(&job.forest, &trees[i], at);
      if (job.leaves) rp_store_leaf(&job, range, batch + i, first + row, at);
    }
    __syncthreads();
    for (int64_t cell = threadIdx.x; job.predictions && cell < rows * outputs;
         cell += direct_threads) {
      const int row = cell / outputs, output = cell % outputs;
      float *prediction = rp_prediction_at(&job, first + row, output), sum = *prediction;
      for (int i = 0; i < count; ++i) {
        const int k = output - trees[i].output;
        if (0 <= k && k < trees[i].outputs) sum += values[i][row][k];
      }
      *prediction = sum;
    }
    __syncthreads();
  }
}

// ---- From a tile ----
//
// A block's keys lie in shared memory as [feature][row], so a warp's loads never meet in a bank. A
// thread walks several trees at once, to hide the latency of each. Where rows are too long or too
// few to fill the GPU, several *teams* of threads take the same rows through different trees, and
// pass their leaves' values to the first team, which adds them in order.

constexpr int most_tile_threads = 1024;
constexpr int most_teams = most_tile_threads / warp_threads;
constexpr int fewest_tile_rows = 8;
constexpr int thread_trees = RP_PREDICT_GPU_THREAD_TREES;
constexpr int listed_trees = 256;  // in shared memory at a time
static_assert(listed_trees % (most_teams * thread_trees) == 0);

struct listed_tree {
  const rp_compact_node *root;
  int32_t number;  // within the range
  int32_t output;
};

// A row's prediction for one output, in a register while trees add to it.
class running_sum {
 public:
  __device__ running_sum(const rp_predict_job &job, int64_t row) : job_(job), row_(row) {}

  __device__ void add(int32_t output, float value) {
    if (output != output_) {
      store();
      output_ = output;
      sum_ = *rp_prediction_at(&job_, row_, output);
    }
    sum_ += value;
  }
  __device__ void store() const {
    if (output_ >= 0) *rp_prediction_at(&job_, row_, output_) = sum_;
  }

 private:
  const rp_predict_job &job_;
  int64_t row_;
  int32_t output_ = -1;
  float sum_ = 0;
};

// For rp_tree_in_order(). The whole block must call this.
__device__ int turns_of(rp_tree_range range, int outputs) {
  if (outputs == 1) return 1;
  bool in_turn = true;
  for (uint32_t number = threadIdx.x; number < range.count; number += blockDim.x) {
    in_turn &= rp_is_in_turn(range, outputs, number);
  }
  return __syncthreads_and(in_turn) ? outputs : 1;
}

// Stores the key of each of the forest's features at keys[feature * stride].
__device__ void stage_sparse_row(const rp_predict_job &job, int64_t row, uint32_t *keys,
                                 int stride) {
  const int32_t features = job.forest.features;
  for (int32_t feature = 0; feature < features; ++feature) {
    keys[feature * stride] = rp_absent_key(&job, feature);
  }
  const int64_t end = rp_row_offset(&job.matrix, row + 1);
  for (int64_t entry = rp_row_offset(&job.matrix, row); entry < end; ++entry) {
    const int32_t feature = job.matrix.columns[entry];
    if (uint32_t(feature) < uint32_t(features))
      keys[feature * stride] = rp_entry_key(&job, entry, feature);
  }
}

// A warp reads 4 features of 8 rows at a time. Whether the matrix is stored by row or by column,
// that takes few cache lines, and few stores meet in a bank. Rows past the end repeat the last.
template <rp_row_format Format>
__device__ void stage_rows(const rp_predict_job &job, int64_t first, int rows, uint32_t *keys) {
  const int64_t last = job.matrix.rows - 1;
  if (Format == RP_ROWS_OTHER && job.matrix.row_offsets) {
    if (threadIdx.x < rows) {
      stage_sparse_row(job, min(first + threadIdx.x, last), keys + threadIdx.x, rows);
    }
    return;
  }
  const int stagers = min(blockDim.x / 4, rows), across = blockDim.x / stagers;
  const int quad = threadIdx.x / 4;
  for (int row = quad % stagers; row < rows; row += stagers) {
#pragma unroll 4
    for (int feature = quad / stagers * 4 + threadIdx.x % 4; feature < job.forest.features;
         feature += across) {
      keys[feature * rows + row] = rp_key_at(&job, Format, min(first + row, last), feature);
    }
  }
}

struct staged_row {
  int64_t row;
  const uint32_t *keys;  // from the feature before the first
  uint32_t stride;

  __device__ const rp_compact_node *step(const rp_compact_node *at, rp_compact_node node) const {
    // column / 2 * stride, in bytes, which saves the shift.
    const char *key = reinterpret_cast<const char *>(keys) + (node.column & ~1u) * (2 * stride);
    return at + (node.to_left + rp_goes_right(node, *reinterpret_cast<const uint32_t *>(key)));
  }
};

// Where a row is in each of a thread's trees.
struct walks {
  const rp_compact_node *at[thread_trees];
  rp_compact_node nodes[thread_trees];

  // Returns their joined state.
  __device__ uint32_t load() {
    uint32_t states = 0;
#pragma unroll
    for (int i = 0; i < thread_trees; ++i) {
      nodes[i] = load_node(at[i]);
      states |= nodes[i].state;
    }
    return states;
  }
};

template <rp_row_format Format>
__device__ __forceinline__ walks walk_to_leaves(const rp_predict_job &job, rp_tree_range range,
                                                const listed_tree *trees, staged_row staged) {
  walks all;
#pragma unroll
  for (int i = 0; i < thread_trees; ++i) all.at[i] = trees[i].root;
  uint32_t states;
  while ((states = all.load()) > RP_RECORD_COLUMN) {
#pragma unroll
    for (int i = 0; i < thread_trees; ++i) all.at[i] = staged.step(all.at[i], all.nodes[i]);
  }
  // Where one node needs its record, more are likely to.
  for (; states != RP_LEAF_COLUMN; states = all.load()) {
#pragma unroll
    for (int i = 0; i < thread_trees; ++i) {
      all.at[i] = staged.step(all.at[i], all.nodes[i]);
      if (all.nodes[i].state != RP_RECORD_COLUMN) continue;
      const listed_tree tree = trees[i];
      const rp_record_test record =
          rp_record_test_of(&job, Format, &range.trees[tree.number], int(all.at[i] - tree.root));
      all.at[i] = tree.root + rp_staged_child_by_record(&job, Format, &record, staged.row,
                                                        staged.keys + staged.stride, staged.stride);
    }
  }
  return all;
}

// The block is `rows` threads wide, times the teams.
template <rp_row_format Format>
__global__ void __launch_bounds__(most_tile_threads)
    walk_tile(const __grid_constant__ rp_predict_job job, int rows) {
  __shared__ listed_tree list[listed_trees];
  extern __shared__ uint32_t tile[];
  const int teams = blockDim.x / rows, team = threadIdx.x / rows, slot = threadIdx.x % rows;
  float *passed = reinterpret_cast<float *>(tile) + (job.forest.features + 1) * rows + slot;
  const int64_t first = block_index() * rows, row = min(first + slot, job.matrix.rows - 1);
  const bool has_row = first + slot < job.matrix.rows,
             adds = has_row && job.predictions && team == 0;

  await_previous_kernel();
  const rp_tree_range range = rp_range_of(&job, block_index() == 0 && threadIdx.x == 0);
  if (range.count == 0 || first >= job.matrix.rows) return;
  const int turns = turns_of(range, job.forest.outputs);
  if (team == 0) tile[slot] = 0;
  stage_rows<Format>(job, first, rows, tile + rows);

  const staged_row staged{row, tile + slot, uint32_t(rows)};
  running_sum sum(job, row);
  for (int64_t listed = 0; listed < range.count; listed += listed_trees) {
    const int count = min(range.count - listed, int64_t{listed_trees});
    __syncthreads();
    for (int i = threadIdx.x; i < listed_trees; i += blockDim.x) {
      const int number = rp_tree_in_order(range, turns, listed + min(i, count - 1));
      const rowpart_tree_entry &tree = range.trees[number];
      list[i] = {job.forest.compact_nodes + tree.first_node, number, tree.output};
    }
    __syncthreads();

    for (int round = 0; round < count; round += teams * thread_trees) {
      const int mine = round + team * thread_trees;
      if (mine < count) {
        const walks ended = walk_to_leaves<Format>(job, range, list + mine, staged);
#pragma unroll
        for (int i = 0; i < thread_trees && mine + i < count; ++i) {
          const listed_tree &tree = list[mine + i];
          if (job.leaves && has_row)
            rp_store_leaf(&job, range, tree.number, row, int(ended.at[i] - tree.root));
          if (team > 0) passed[((team - 1) * thread_trees + i) * rows] = ended.nodes[i].value;
          if (adds) sum.add(tree.output, ended.nodes[i].value);
        }
      }
      if (teams == 1) continue;
      __syncthreads();
      for (int i = thread_trees; adds && i < min(teams * thread_trees, count - round); ++i) {
        sum.add(list[round + i].output, passed[(i - thread_trees) * rows]);
      }
      __syncthreads();
    }
  }
  sum.store();
}

struct tile_shape {
  int rows, teams;
  size_t bytes;  // 0 if none fits
};

tile_shape choose_tile(const rp_gpu &gpu, const rp_predict_job &job) {
  const size_t row_bytes = (job.forest.features + size_t{1}) * sizeof(uint32_t);
  // Half of a multiprocessor's memory is left to the L1 cache, for the nodes.
  const int64_t resident_rows =
      std::min<int64_t>(gpu.shared_bytes / 2 / row_bytes, job.matrix.rows / gpu.multiprocessors);
  int teams = 1;
  while (teams < most_teams && resident_rows * teams < RP_PREDICT_GPU_BUSY_THREADS) teams *= 2;
  const size_t passed_bytes = (teams - 1) * thread_trees * sizeof(float);
  for (int rows = std::max(RP_PREDICT_GPU_TILE_ROWS / teams, warp_threads);
       rows >= fewest_tile_rows; rows /= 2) {
    const size_t bytes = rows * (row_bytes + passed_bytes);
    if (bytes + listed_trees * sizeof(listed_tree) <= gpu.shared_bytes) return {rows, teams, bytes};
  }
  return {};
}

// Even with no rows, one block checks the range.
template <rp_row_format Format>
void launch(queue &queue, const rp_predict_job &job) {
  const int64_t rows = std::max<int64_t>(job.matrix.rows, 1);
  const tile_shape tile = choose_tile(queue.gpu(), job);
  // It cannot gain vector leaves without room for them, so the choice holds for a graph's replays.
  const bool may_have_vectors = job.forest.capacity.values > 0;
  if (may_have_vectors) {
    queue.chain(walk_to_vectors<Format>, {ceil_div(rows, vector_rows), direct_threads}, job);
  } else if (tile.bytes && rp_is_worth_staging(&job)) {
    queue.chain(walk_tile<Format>, {ceil_div(rows, tile.rows), tile.rows * tile.teams, tile.bytes},
                job, tile.rows);
  } else {
    const int64_t blocks =
        std::min(ceil_div(rows, direct_threads), queue.blocks_to_fill(direct_threads));
    queue.chain(walk_rows<Format>, {blocks, direct_threads}, job);
  }
}

rowpart_status predict(rowpart_context *context, const void *checked_job, rp_arena *scratch) {
  const rp_predict_job &job = *static_cast<const rp_predict_job *>(checked_job);
  queue queue(context, scratch);
  switch (job.format) {
    case RP_ROWS_BINS_8: launch<RP_ROWS_BINS_8>(queue, job); break;
    case RP_ROWS_BINS_16: launch<RP_ROWS_BINS_16>(queue, job); break;
    case RP_ROWS_FLOATS: launch<RP_ROWS_FLOATS>(queue, job); break;
    case RP_ROWS_DOUBLES: launch<RP_ROWS_DOUBLES>(queue, job); break;
    case RP_ROWS_OTHER: launch<RP_ROWS_OTHER>(queue, job); break;
  }
  return queue.status();
}

}  // namespace
}  // namespace rp

const rp_predict_backend rp_predict_cuda = {rp::predict};
