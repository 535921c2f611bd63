#include "tree/apply.h"

enum { GROUP_ROWS = 32, ROWS_WORTH_THREADS = 4096 };

/* A walk is a chain of dependent loads, so a group of rows goes down a level at a time. */
static void walk_group(const rp_apply_job *shared_job, int64_t first, int count) {
  const rp_apply_job job = *shared_job; /* a copy, which no store can alias */
  int32_t at[GROUP_ROWS] = {0};
  for (bool moved = true; moved;) {
    moved = false;
    for (int i = 0; i < count; ++i) {
      const rp_fork fork = job.forks[at[i]];
      if (!fork.left) continue;
      at[i] = rp_child_by_fork(&job, fork, at[i], first + i);
      moved = true;
    }
  }
  for (int i = 0; i < count; ++i) {
    rp_reach_leaf(&job, first + i, at[i], rp_prediction_of(&job, first + i),
                  job.forks[at[i]].value);
  }
}

static rowpart_status apply(rowpart_context *context, const rp_apply_job *job) {
  const int32_t count = rp_usable_node_count(job);
  int32_t first_bad = 0;
  while (first_bad < count && rp_make_fork(job, count, first_bad)) ++first_bad;
  rp_judge_tree(job, count, first_bad);
  if (rp_is_latched(job->latch)) return ROWPART_OK;

  const int64_t rows = job->matrix.rows;
#pragma omp parallel for num_threads(context->threads) if (rows >= ROWS_WORTH_THREADS)
  for (int64_t first = 0; first < rows; first += GROUP_ROWS) {
    walk_group(job, first, rows - first < GROUP_ROWS ? (int)(rows - first) : GROUP_ROWS);
  }
  return ROWPART_OK;
}

const rp_apply_backend rp_apply_cpu = {apply};
