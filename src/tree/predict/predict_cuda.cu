// A thread walks one row. Nodes are read through the L1 cache, so a tree can have any size.
#include <cstdlib>

#include "common/cuda/warp.cuh"
#include "tree/predict/predict.h"
#include "tree/predict/tuning.h"

namespace rp {
namespace {

// A row's prediction for one output, in a register while trees add to it.
class running_sum {
 public:
  __device__ running_sum(const rp_predict_job &job, int64_t row) : job_(job), row_(row) {}

  __device__ void switch_to(int32_t output) {
    if (output == output_) return;
    store();
    output_ = output;
    sum_ = *rp_prediction_at(&job_, row_, output);
  }
  __device__ void add(int32_t output, float value) {
    switch_to(output);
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

// In one load, which the compiler would otherwise split by field.
__device__ __forceinline__ rp_compact_node load_node(const rp_compact_node *node) {
  __builtin_assume(__isGlobal(node));
  const uint2 words = *reinterpret_cast<const uint2 *>(node);
  rp_compact_node loaded;
  loaded.threshold = words.x;
  loaded.state = words.y;
  return loaded;
}

__device__ __forceinline__ int child_by_record(const rp_predict_job &job, rp_row_format format,
                                               const rowpart_tree_entry *tree, int at,
                                               int64_t row) {
  const rp_record_test record = rp_record_test_of(&job, tree, at);
  return rp_child_by_record(&job, format, &record, row);
}

// ---- From the matrix ----

constexpr int direct_threads = 256;

template <rp_row_format Format>
__global__ void __launch_bounds__(direct_threads, most_resident_threads / direct_threads)
    walk_rows(const __grid_constant__ rp_predict_job job) {
  await_previous_kernel();
  const rp_tree_range range = rp_range_of(&job, blockIdx.x == 0 && threadIdx.x == 0);
  if (range.count == 0) return;
  for (int64_t row = blockIdx.x * direct_threads + threadIdx.x; row < job.matrix.rows;
       row += gridDim.x * direct_threads) {
    running_sum sum(job, row);
    for (int number = 0; number < range.count; ++number) {
      const rowpart_tree_entry *tree = &range.trees[number];
      const int32_t output = tree->output;
      if (job.predictions) sum.switch_to(output);  // on its way during the walk
      const rp_compact_node *nodes = job.forest.compact_nodes + tree->first_node;
      int at = 0;
      rp_compact_node node = load_node(nodes);
      while (node.column != RP_LEAF_COLUMN) {
        at = rp_needs_record(Format, node)
                 ? child_by_record(job, Format, tree, at, row)
                 : at + node.to_left +
                       rp_goes_right(node, rp_key_at(&job, Format, row, rp_feature_of(node)));
        node = load_node(nodes + at);
      }
      if (job.predictions) sum.add(output, node.value);
      if (job.leaves) rp_store_leaf(&job, range, number, row, at);
    }
    sum.store();
  }
}

// ---- From a tile ----
//
// A block's keys lie in shared memory as [feature][row], so a warp's loads never meet in a bank. A
// thread walks several trees at once, to hide the latency of each. Where rows are too long or too
// few to fill the GPU, several *teams* of threads take the same rows through different trees, and
// pass their leaves' values to the first team, which adds them in order.

constexpr int most_tile_threads = 1024;
constexpr int listed_trees = 256;

struct listed_tree {
  const rp_compact_node *root;
  int32_t number;  // within the range
  int32_t output;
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

// A warp reads 4 features of 8 rows at a time. Whether the matrix is stored by row or by column,
// that takes few cache lines, and few stores meet in a bank. Rows past the end repeat the last.
template <rp_row_format Format>
__device__ void stage_rows(const rp_predict_job &job, int64_t first, int rows, uint32_t *keys) {
  const int64_t last = job.matrix.rows - 1;
  if (Format == RP_ROWS_OTHER && job.matrix.row_offsets) {
    if (threadIdx.x < rows) {
      rp_stage_sparse_row(&job, min(first + threadIdx.x, last), keys + threadIdx.x, rows);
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

// One row's column of the tile.
struct staged_row {
  int64_t row;
  const char *keys;
  uint32_t half_stride;  // in bytes, between features: a node's column counts two to a feature

  __device__ uint32_t key_for(rp_compact_node node) const {
    return *reinterpret_cast<const uint32_t *>(keys + (node.column & ~1u) * half_stride);
  }
};

// Takes a row down several trees at once. `at` gets the leaves' addresses, and `nodes` the leaves.
template <rp_row_format Format, int Trees>
__device__ __forceinline__ void walk_trees(const rp_predict_job &job, rp_tree_range range,
                                           const listed_tree *trees, staged_row staged,
                                           const rp_compact_node *(&at)[Trees],
                                           rp_compact_node (&nodes)[Trees]) {
#pragma unroll
  for (int i = 0; i < Trees; ++i) at[i] = trees[i].root;
  while (true) {
    uint32_t states = 0;
#pragma unroll
    for (int i = 0; i < Trees; ++i) {
      nodes[i] = load_node(at[i]);
      states |= nodes[i].state;
    }
    if (states > RP_RECORD_COLUMN) {
#pragma unroll
      for (int i = 0; i < Trees; ++i) {
        at[i] += nodes[i].to_left + rp_goes_right(nodes[i], staged.key_for(nodes[i]));
      }
      continue;
    }
    if (states == RP_LEAF_COLUMN) return;
#pragma unroll
    for (int i = 0; i < Trees; ++i) {
      if (nodes[i].state != RP_RECORD_COLUMN) continue;
      const listed_tree tree = trees[i];
      at[i] = tree.root + child_by_record(job, Format, &range.trees[tree.number],
                                          int(at[i] - tree.root), staged.row);
    }
  }
}

// The block is `rows` threads wide, times the teams.
template <rp_row_format Format, int Trees>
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

  const staged_row staged{row, reinterpret_cast<const char *>(tile + slot), 2u * rows};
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

    for (int round = 0; round < count; round += teams * Trees) {
      const int mine = round + team * Trees;
      if (mine < count) {
        const rp_compact_node *at[Trees];
        rp_compact_node leaves[Trees];
        walk_trees<Format>(job, range, list + mine, staged, at, leaves);
#pragma unroll
        for (int i = 0; i < Trees && mine + i < count; ++i) {
          const listed_tree &tree = list[mine + i];
          if (job.leaves && has_row)
            rp_store_leaf(&job, range, tree.number, row, int(at[i] - tree.root));
          if (team > 0) passed[((team - 1) * Trees + i) * rows] = leaves[i].value;
          if (adds) sum.add(tree.output, leaves[i].value);
        }
      }
      if (teams == 1) continue;
      __syncthreads();
      for (int i = Trees; adds && i < min(teams * Trees, count - round); ++i) {
        sum.add(list[round + i].output, passed[(i - Trees) * rows]);
      }
      __syncthreads();
    }
  }
  sum.store();
}

int knob(const char *name, int otherwise) {
  const char *text = getenv(name);
  return text ? atoi(text) : otherwise;
}

struct tile_shape {
  int rows, teams;
  size_t bytes;
};

template <rp_row_format Format>
void launch(queue &queue, const rp_predict_job &job) {
  const int64_t rows = job.matrix.rows;
  const int trees = knob("TREES", 4);
  const auto shape_of = [&](int tile_rows, int teams) {
    return tile_shape{tile_rows, teams,
                      (job.forest.features + size_t(1) + (teams - 1) * trees) * tile_rows * 4};
  };
  const size_t room = queue.gpu().shared_bytes - sizeof(listed_tree) * listed_trees;
  tile_shape shape = shape_of(256, 1);
  while (shape.rows > warp_threads &&
         (shape.bytes > 40000 || rows < shape.rows * queue.gpu().multiprocessors)) {
    shape = shape_of(shape.rows / 2, shape.teams * 2);
  }
  shape = shape_of(knob("ROWS", shape.rows), knob("TEAMS", shape.teams));
  if (rp_is_worth_staging(&job, knob("PER", RP_PREDICT_GPU_STAGED_FEATURES_PER_TREE)) &&
      shape.bytes <= room && knob("STAGE", 1)) {
    auto kernel = walk_tile<Format, 4>;
    if constexpr (Format == RP_ROWS_FLOATS) {
      if (trees == 2) kernel = walk_tile<Format, 2>;
      if (trees == 8) kernel = walk_tile<Format, 8>;
      cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                           knob("CARVE", -1));
    }
    queue.chain(
        kernel,
        {std::max<int64_t>(1, ceil_div(rows, shape.rows)), shape.rows * shape.teams, shape.bytes},
        job, shape.rows);
  } else {
    // Even with no rows, one block checks the range.
    const int64_t blocks = std::clamp<int64_t>(ceil_div(rows, direct_threads), 1,
                                               queue.blocks_to_fill(direct_threads));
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
