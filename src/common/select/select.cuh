// The GPU's select and sort algorithms, as the calls and each other use them. Each takes its
// scratch memory from the arena. The rows are not empty, though ragged ones may be.
#pragma once

#include "common/cuda/queue.cuh"
#include "common/select/job.h"

namespace rp {

// Two of the top-k algorithms. They leave the padding of ragged rows alone.
void warp_sort(queue &queue, const rp_topk_job &job, rp_arena *scratch);
void block_select(queue &queue, const rp_topk_job &job, rp_arena *scratch);

// The key at one rank of a row, and how many of the row's keys are below it and equal to it.
struct pivot {
  uint64_t key;
  int64_t less, equal;
};

// One search for each rank of each row.
struct pivot_search {
  const int64_t *ranks;  // in device memory; null if there is only `rank`
  int64_t rank, rank_count;
  pivot *pivots;  // by row, then rank
  rp_latch latch;
  int pieces = 1;
  int64_t piece_length = 0;
  uint32_t *piece_counts = nullptr;  // only with several pieces; see pivot_piece::counts_of()
  bool has_light_tiles = false;
};

// Radix select. `ranks` is in host memory; a rank past the end of a ragged row means its last.
pivot_search find_pivots(queue &queue, const rp_job &job, const int64_t *ranks, int64_t rank_count,
                         rp_arena *scratch);

enum class pivot_use {
  keep_up_to_rank,  // the elements through the rank, in input order
  keep_rank,        // the element at each rank
  partition         // less, equal, greater; for a single rank
};

void scatter_by_pivots(queue &queue, const rp_job &job, const pivot_search &search, pivot_use use);

// A stable sort: by key or, given pivots, by where among them the key lies. Every row has the full
// length. Offsets in the job are not used, but make the sort do nothing if the latch is raised.
void sort_rows(queue &queue, const rp_job &job, const pivot_search *classes, rp_arena *scratch);

// A sort carries positions in 32 bits.
inline rowpart_status check_sortable(rowpart_context *context, const char *what, int64_t length) {
  RP_REQUIRE(context, length <= UINT32_MAX, ROWPART_ERROR_UNSUPPORTED,
             "%s takes up to %" PRIu32 " elements a row on a GPU, not %" PRId64, what, UINT32_MAX,
             length);
  return ROWPART_OK;
}

}  // namespace rp
