// A whole split in one launch, for a short batch of up to a few million rows, or more if it has
// very few nodes. tuning.h has the limits, and state.h more terms.
//
// Terms
//   chunk   consecutive slots of one leaf, which a block works through a tile at a time
//   task    task 0 checks the batch, and each other one flags a chunk. There are as many tasks as
//           blocks, and a block takes the next one when it starts.
//   count   the word that a task publishes. It is 0 until then, and afterwards the chunk's left
//           rows plus 1. Task 0's says whether the batch is good.
//
// Each block plans for itself, does its task, and publishes the count. It then waits for all the
// counts, which tell it where its rows go, and scatters them. For a leaf of 10 slots:
//
//   task        0      1       2       3
//   slots            0 - 3   4 - 7   8 - 9
//   left rows          2       3       1      Task 2 has 2 left rows before it, of 6 in all,
//   count      good    3       4       2      so it writes from slot 2 and from slot 6 + 2.
//
// Invariants
// - No block waits for one that has not started. If other work leaves no room for the whole grid, a
//   waiting block takes the tasks that are left, and the late blocks find none. A cooperative
//   launch would promise the same, for 1 us more.
// - A block reads the segment table before it publishes, and the table is changed only by a block
//   that has seen every count. So all blocks that have a task make the same plan.
// - Flagging starts before the batch is known to be good, and writes only working space.
// - Launches use two sets of counts in turn, and each clears the set that the next will use.
#include "tree/partitioner/plan.cuh"
#include "tree/partitioner/scatter.cuh"
#include "tree/partitioner/split.cuh"

namespace rp {
namespace {

constexpr int resident_blocks = 4;
constexpr int counts_per_thread = RP_MOST_SPLIT_BLOCKS / tile_threads;
constexpr uint32_t good_batch = 1, refused_batch = 2;
constexpr uint32_t fewest_stripes = RP_SPLIT_FEWEST_STRIPES_PER_BLOCK;
constexpr uint32_t no_task = UINT32_MAX;

static_assert(RP_SPLIT_MOST_INLINE_RECORDS <= tile_threads, "a thread plans one record");

// The header's `task_queue`: three numbers in one word, so that a block starts with one atomic.
struct task_queue {
  static constexpr uint32_t one_task = 1, one_block = 1 << 12, second_set = 1 << 24;
  static_assert(2 * RP_MOST_SPLIT_BLOCKS < one_block, "a task may be asked for twice");
  uint32_t word;

  __device__ uint32_t count_set() const { return word / second_set; }
  __device__ uint32_t blocks_started() const { return word % second_set / one_block; }
  __device__ uint32_t next_task() const {
    return word % one_block < gridDim.x ? word % one_block : no_task;
  }
};

// For a block that has waited long. The queue may already be set up for the next launch.
__device__ uint32_t take_leftover_task(uint32_t *word, uint32_t count_set) {
  for (task_queue queue{*static_cast<volatile uint32_t *>(word)};;) {
    if (queue.count_set() != count_set || queue.next_task() == no_task) return no_task;
    const uint32_t found = atomicCAS(word, queue.word, queue.word + task_queue::one_task);
    if (found == queue.word) return queue.next_task();
    queue.word = found;
  }
}

struct planned_run {
  rp_run run;
  uint32_t first_task, end_task, chunk_stripes;
};

// The sum over the block's threads, and the part of it from the threads before this one.
struct scanned {
  uint32_t before, total;
};

__device__ __forceinline__ scanned scan_records(uint32_t value, uint32_t count) {
  if (count == 1) return {0, value};
  scanned sums{0, 0};
  sums.total = block_inclusive_scan<uint32_t, tile_threads, 1>(
      count, [&](uint32_t) { return value; },
      [&](uint32_t, uint32_t through) { sums.before = through - value; });
  return sums;
}

// Each of the first `count` threads plans one record. The whole block must call this.
__device__ __forceinline__ planned_run plan_run(const rp_row_tree &tree,
                                                const rp_batch_limits &limits,
                                                const rowpart_split &split, uint32_t count) {
  // Just enough checks to stay in bounds. Task 0 refuses whatever fails them.
  const bool is_safe =
      rp_is_node_id(&tree, split.node) && !rp_test_fault(&tree, &limits, &split, 0).kind;
  const bool rows_are_safe = !rp_rows_fault(&tree, limits.rows).kind;
  rp_run run = is_safe ? rp_run_of_record(&tree, &split, 0) : rp_run{};
  const bool is_leaf = rows_are_safe && run.slots.state == ROWPART_NODE_LEAF;
  const uint32_t stripes = is_leaf ? ceil_div(run.slots.count, ROWPART_STRIPE_SLOTS) : 0;
  const scanned all_stripes = scan_records(stripes, count);
  run.first_stripe = all_stripes.before;
  // Only a batch that names a leaf twice can have more stripes than there is room for.
  const bool fits = all_stripes.total <= rp_most_units(&tree, ROWPART_STRIPE_SLOTS);

  // A run's last chunk may be short, and an empty run needs a task to make its children.
  const uint32_t chunk_stripes =
      max(ceil_div(all_stripes.total, gridDim.x - 1 - count), uint32_t{fewest_stripes});
  const uint32_t tasks = is_leaf && fits ? max(ceil_div(stripes, chunk_stripes), 1) : 0;
  const uint32_t first_task = 1 + scan_records(tasks, count).before;
  return {run, first_task, first_task + tasks, chunk_stripes};
}

struct chunk {
  const planned_run *of;      // null for a task that has no chunk
  uint32_t task, begin, end;  // the slots are within the run

  __device__ uint32_t tiles() const { return rp_tiles_in(end - begin); }
  __device__ uint32_t last_tile() const { return max(tiles(), 1) - 1; }
  __device__ uint32_t slots_before(uint32_t tile) const {
    return begin + tile * ROWPART_TILE_SLOTS;
  }
  __device__ rowpart_tile tile(const rp_row_tree &tree, uint32_t base_row, uint32_t nth) const {
    return rp_tile_at(&tree, base_row, &of->run, slots_before(nth), end);
  }
};

// The whole block must call this.
__device__ __forceinline__ chunk chunk_of(const planned_run *runs, uint32_t count, uint32_t task) {
  const uint32_t record =
      __syncthreads_count(threadIdx.x < count && runs[threadIdx.x].end_task <= task);
  if (task == 0 || record == count) return {nullptr, task, 0, 0};
  const planned_run &of = runs[record];
  const uint64_t slots = uint64_t{of.chunk_stripes} * ROWPART_STRIPE_SLOTS;
  const uint64_t begin = (task - of.first_task) * slots;
  return {&of, task, uint32_t(begin), uint32_t(min(begin + slots, uint64_t{of.run.slots.count}))};
}

// A thread's share of all the counts.
struct seen_counts {
  uint32_t words[counts_per_thread];

  // True once every task has published, and false if that takes long. The whole block must call
  // this.
  __device__ __forceinline__ bool await(const volatile uint32_t *counts) {
    bool has_all = false;
    for (int polls = 0; !has_all && polls < RP_SPLIT_POLLS_BEFORE_HELPING; ++polls) {
      has_all = true;
#pragma unroll
      for (int i = 0, task = threadIdx.x; i < counts_per_thread; ++i, task += tile_threads) {
        words[i] = task < gridDim.x ? counts[task] : 1;
        has_all &= words[i] != 0;
      }
    }
    return __syncthreads_and(has_all);
  }

  // The left rows of a run's chunks up to and including one, and of all of them.
  struct left_rows {
    uint32_t through, total;
    bool is_refused;
  };

  // The whole block must call this.
  __device__ __forceinline__ left_rows sum_for(const chunk &own) const {
    __shared__ uint2 by_warp[tile_threads / warp_threads];
    uint32_t through = 0, total = 0;
#pragma unroll
    for (int i = 0, task = threadIdx.x; i < counts_per_thread; ++i, task += tile_threads) {
      const bool is_of_run = own.of->first_task <= task && task < own.of->end_task;
      const uint32_t lefts = is_of_run ? words[i] - 1 : 0;
      through += task <= own.task ? lefts : 0;
      total += lefts;
    }
    const uint2 sums{rowpart::detail::warp_sum(through), rowpart::detail::warp_sum(total)};
    if (lane_id() == 0) by_warp[threadIdx.x / warp_threads] = sums;
    left_rows lefts{0, 0, bool(__syncthreads_or(threadIdx.x == 0 && words[0] == refused_batch))};
#pragma unroll
    for (const uint2 warp : by_warp) lefts.through += warp.x, lefts.total += warp.y;
    return lefts;
  }
};

template <int InlineRecords>
__global__ void __launch_bounds__(tile_threads, resident_blocks)
    split(const __grid_constant__ rp_row_tree tree, const __grid_constant__ predicate goes_left,
          const __grid_constant__ batch_parameter<InlineRecords> batch) {
  __shared__ rowpart_split splits[InlineRecords];
  __shared__ planned_run runs[InlineRecords];
  __shared__ uint16_t own_tasks[RP_MOST_SPLIT_BLOCKS];  // those that have a chunk
  __shared__ task_queue at_start;
  __shared__ uint32_t leftover;
  const bool has_record = threadIdx.x < batch.count;
  rowpart_split split{ROWPART_NO_NODE};
  if (has_record && !batch.in_memory) split = batch.inline_splits[threadIdx.x];
  await_previous_kernel();

  uint32_t *queue = &tree.header->task_queue;
  const bool takes_task = threadIdx.x == tile_threads - 1;
  const task_queue found{takes_task ? atomicAdd(queue, task_queue::one_task + task_queue::one_block)
                                    : 0};
  if (has_record && batch.in_memory) split = batch.in_memory[threadIdx.x];
  const uint32_t base_row = tree.header->root.base_row;
  const planned_run planned = plan_run(tree, batch.limits, split, batch.count);
  if (has_record) splits[threadIdx.x] = split, runs[threadIdx.x] = planned;
  if (takes_task) {  // only now, so that the plan's loads did not wait for the atomic
    at_start = found;
    if (found.blocks_started() == gridDim.x - 1)
      atomicExch(queue, found.count_set() ? 0 : task_queue::second_set);
  }
  __syncthreads();
  const uint32_t set = at_start.count_set();
  volatile uint32_t *counts = tree.block_counts + set * RP_MOST_SPLIT_BLOCKS;

  int own_count = 0;
  chunk own{};
  flagged_rows rows;
  seen_counts seen;
  for (uint32_t task = at_start.next_task();;) {
    if (task != no_task) {
      const chunk taken = chunk_of(runs, batch.count, task);
      uint32_t lefts = 0;
      for (uint32_t t = 0; t < taken.tiles(); ++t) {
        lefts += __popc(rowpart::detail::flag_own_rows(
            tree.bits, taken.tile(tree, base_row, t), [&](const uint32_t *ids) {
              return goes_left(splits[taken.of - runs], base_row, ids);
            }));
      }
      // The thread that polls this count stores it, so its first poll already finds it.
      const bool publishes = threadIdx.x == task % tile_threads;
      const uint32_t count = task > 0 ? 1 + rowpart::detail::block_sum(lefts, publishes)
                             : check_batch(tree, batch.limits, splits, batch.count) ? good_batch
                                                                                    : refused_batch;
      if (publishes) counts[task] = count, own_tasks[own_count] = uint16_t(task);
      if (taken.of) own = taken, ++own_count;
      for (int i = threadIdx.x; task == 0 && i < RP_MOST_SPLIT_BLOCKS; i += tile_threads)
        tree.block_counts[!set * RP_MOST_SPLIT_BLOCKS + i] = 0;
    }
    if (own_count == 0) return;

    // Tiles are scattered backwards, because the rows that were flagged last are still in L2. The
    // first are fetched during the wait.
    rows.load(tree, own.tile(tree, base_row, own.last_tile()));
    if (seen.await(counts)) break;
    if (threadIdx.x == 0) leftover = take_leftover_task(queue, set);
    __syncthreads();
    task = leftover;
  }

  for (;;) {
    const seen_counts::left_rows lefts = seen.sum_for(own);
    if (lefts.is_refused) return;
    const rp_run &run = own.of->run;
    if (own.task == own.of->first_task && threadIdx.x == tile_threads - 1)
      rp_add_children(&tree, &run, lefts.total, false);
    uint32_t lefts_before = lefts.through;
    for (uint32_t t = own.tiles(); t-- > 0;) {
      scatter_tile(tree, run, own.tile(tree, base_row, t), rows, [&](uint32_t tile_lefts) {
        lefts_before -= tile_lefts;
        return rp_destinations_after(&run, lefts.total, own.slots_before(t), lefts_before);
      });
      if (t > 0) rows.load(tree, own.tile(tree, base_row, t - 1));
    }
    write_positions(tree, run, lefts.total, own.begin, own.end);
    if (--own_count == 0) return;
    own = chunk_of(runs, batch.count, own_tasks[own_count - 1]);
    rows.load(tree, own.tile(tree, base_row, own.last_tile()));
  }
}

template <int InlineRecords>
void launch(queue &queue, const rp_row_tree &tree, const rp_split_job &job,
            const predicate &goes_left, int64_t blocks) {
  queue.chain(split<InlineRecords>, {blocks, tile_threads}, tree, goes_left,
              batch_parameter<InlineRecords>(queue, job, nullptr));
}

}  // namespace

void split_in_one_launch(queue &queue, const rp_row_tree &tree, const rp_split_job &job,
                         const predicate &goes_left) {
  // Each run needs a block beyond its share, for its last chunk.
  const int64_t count = job.batch.count, resident = queue.blocks_to_fill(2 * tile_threads);
  const int64_t to_fill = job.likely_rows < RP_SPLIT_ROWS_TO_FILL_GPU
                              ? std::min(resident / 2 + count - 1, resident)
                              : resident;
  // By the root's rows, since the batch might hold them all.
  const int64_t chunks = job.partitioner->likely_rows / (fewest_stripes * ROWPART_STRIPE_SLOTS);
  // With two chunks or more, no count can overflow.
  const int64_t blocks =
      std::clamp<int64_t>(std::min(1 + count + chunks, to_fill), 3 + count, RP_MOST_SPLIT_BLOCKS);
  (count <= RP_SPLIT_FEW_INLINE_RECORDS
       ? launch<RP_SPLIT_FEW_INLINE_RECORDS>
       : launch<RP_SPLIT_MOST_INLINE_RECORDS>)(queue, tree, job, goes_left, blocks);
}

}  // namespace rp
