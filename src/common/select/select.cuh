// The GPU's select and sort algorithms, as the calls and each other use them. Each takes its
// scratch memory from the arena. The rows are not empty, though ragged ones may be.
#pragma once

#include "common/cuda/queue.cuh"
#include "common/select/job.h"

namespace rp {

inline int bits_for(uint64_t highest) { return highest ? 64 - __builtin_clzll(highest) : 0; }

// Scratch memory for `length` elements of each row.
inline rp_operand contiguous_rows(const rp_rows &rows, int64_t length, int64_t bytes,
                                  rp_arena *scratch) {
  rp_operand operand{rp_arena_take(scratch, rows.count * length, bytes), bytes, 1, {length}};
  for (int dim = 1; dim < rows.outer_dims; ++dim) {
    operand.outer_strides[dim] = operand.outer_strides[dim - 1] * rows.outer_shape[dim - 1];
  }
  return operand;
}

// What is left of each row for a top-k to choose from; see topk_levels.cuh.
struct topk_lists {
  const void *pairs;
  int64_t length;  // 0 if there are no lists
};

// The top-k algorithms but radix select. They leave the padding of ragged rows alone.
bool is_large_and_interleaved(const rp_job &job);  // too much so for a warp to a row
bool suits_thread_sort(const queue &queue, const rp_topk_job &job);
topk_lists thread_sort(queue &queue, const rp_topk_job &job, rp_arena *scratch);
// Reads the input if there are no lists.
void warp_sort(queue &queue, const rp_topk_job &job, topk_lists lists, rp_arena *scratch);
// Any card has room for a k of up to ROWPART_BLOCK_SELECT_MAX_K. This tells of larger ones.
bool fits_block_select(const queue &queue, const rp_topk_job &job);
void block_select(queue &queue, const rp_topk_job &job, rp_arena *scratch);

struct rank_list {
  const int64_t *ranks;  // in device memory; null if there is `only` one
  int64_t only, count;

  __device__ int64_t operator[](int64_t nth) const { return ranks ? ranks[nth] : only; }
};

inline rank_list one_rank(int64_t rank) { return {nullptr, rank, 1}; }

enum class short_row_use {
  sort_up_to_rank,  // the elements through the one rank, in order
  keep_up_to_rank,  // the same, in input order
  keep_ranks,       // the element at each rank
  partition         // at ranks that rise
};

// For rows and rank lists of up to RP_SORT_LONGEST_SHORT_ROW. Offsets are treated as by
// sort_rows().
void sort_short_rows(queue &queue, const rp_job &job, short_row_use use, rank_list ranks);

// The key at one rank of a row, and how many of the row's keys are below it and equal to it.
struct pivot {
  uint64_t key;
  int64_t less, equal;
};

// One search for each rank of each row.
struct pivot_search {
  rank_list ranks;
  pivot *pivots;  // by row, then rank
  rp_latch latch;
  int pieces = 1;
  int64_t piece_length = 0;
  uint32_t *piece_counts = nullptr;  // only with several pieces; see pivot_piece::counts_of()
  uint32_t last_bins = 0;            // of the last digit, in those counts
  bool has_light_tiles = false;
};

// Radix select. A rank past the end of a ragged row means its last; such rows take only one.
pivot_search find_pivots(queue &queue, const rp_job &job, rank_list ranks, rp_arena *scratch);
bool is_quicker_to_sort(const queue &queue, const rp_job &job, int64_t rank_count);

enum class pivot_use {
  keep_up_to_rank,  // the elements through the rank, in input order
  keep_rank,        // the element at each rank
  partition         // less, equal, greater; for a single rank
};

void scatter_by_pivots(queue &queue, const rp_job &job, const pivot_search &search, pivot_use use);

// A stable sort: by key or, given pivots, by where among them the key lies. Every row has the full
// length. Offsets in the job are not used, but make the sort do nothing if the latch is raised.
void sort_rows(queue &queue, const rp_job &job, const pivot_search *classes, rp_arena *scratch);
void sort_and_keep_first(queue &queue, const rp_job &job, int64_t count, rp_arena *scratch);

// A sort carries positions in 32 bits.
inline rowpart_status check_sortable(rowpart_context *context, const char *what, int64_t length) {
  RP_REQUIRE(context, length <= UINT32_MAX, ROWPART_ERROR_UNSUPPORTED,
             "%s takes up to %" PRIu32 " elements a row on a GPU, not %" PRId64, what, UINT32_MAX,
             length);
  return ROWPART_OK;
}

}  // namespace rp
