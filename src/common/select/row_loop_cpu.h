/* The loop over the rows of a select or a sort on the CPU. It takes neighbouring rows in groups, so
 * that short ones share the sorting network and strided ones share their cache lines. */
#ifndef RP_COMMON_ROW_LOOP_CPU_H
#define RP_COMMON_ROW_LOOP_CPU_H

#include "common/select/short_rows_cpu.h"
#include "common/select/tuning.h"

typedef struct rp_row_task {
  const rp_job *job;
  rp_answer answer;
  rp_row_threads threads;
  int64_t longest_short_row; /* for which the network is quicker than `function` */
  int64_t capacity;          /* of a row's workspace, in entries */
  const void *state;
  /* Writes the answer for any one row. */
  void (*function)(const void *state, const rp_row *row, const rp_workspace *space);
  /* The same for up to RP_LANES rows of one length, which it reads a stretch of each in turn. If it
   * is given, strided rows go to it instead of being copied. */
  void (*in_turns)(const void *state, const rp_row *rows, int count, const rp_workspace *spaces);
} rp_row_task;

/* Takes each thread's memory and, unless the arena has no base, answers every row. */
void rp_for_each_row(rowpart_context *context, const rp_row_task *task, rp_arena *scratch);

#endif
