/* An operand is *staged* if its rows lie across cache lines, as the columns of a row-major matrix
 * do. A group's inputs are then copied to contiguous rows first, and its outputs from such rows
 * afterwards, so that each line of the caller's is visited once. */
#include "common/select/row_loop_cpu.h"

#include <stdlib.h>

#include "common/select/width_cpu.h"

enum { INPUT, CARRIED, VALUES, INDICES, OPERANDS };

typedef struct stage {
  const rp_operand *operand;
  int64_t length;
  int64_t pitch; /* elements from one copy of a row to the next; 0 if the operand is not staged */
  char *copies;  /* of a group's rows, for each thread */
} stage;

typedef struct row_loop {
  const rp_row_task *task;
  stage stages[OPERANDS];
  int64_t group_rows;
  int64_t longest_short_row; /* -1 if no row is to count as short */
  int spaces_each;           /* for a thread; several if rows are read in turns */
  int64_t space_stride;      /* in entries */
  rp_workspace first_space;
} row_loop;

/* ---- Staging ---- */

typedef struct group_copy {
  const stage *of;
  char *copies;
  bool is_output;
  int count, parts;
  int64_t starts[RP_MOST_GROUP_ROWS];
} group_copy;

RP_PER_WIDTH void copy_span(int bytes, bool is_output, const group_copy *copy, rp_span span) {
  const int64_t stride = copy->of->operand->stride, pitch = copy->of->pitch, count = copy->count;
  char *data = copy->of->operand->data, *copies = copy->copies;
  for (int64_t i = span.begin; i < span.end; ++i) {
    const int64_t ahead = rp_min(i + RP_STAGING_PREFETCH, span.end - 1) * stride;
    __builtin_prefetch(data + (copy->starts[0] + ahead) * bytes);
    __builtin_prefetch(data + (copy->starts[count / 2] + ahead) * bytes);
    __builtin_prefetch(data + (copy->starts[count - 1] + ahead) * bytes);
#pragma GCC unroll 4
    for (int64_t row = 0; row < count; ++row) {
      const int64_t strided = copy->starts[row] + i * stride, contiguous = row * pitch + i;
      if (is_output) {
        rp_store_bits(bytes, data, strided, rp_load_bits(bytes, copies, contiguous));
      } else {
        rp_store_bits(bytes, copies, contiguous, rp_load_bits(bytes, data, strided));
      }
    }
  }
}

static void copy_part(void *state, int64_t part, int thread) {
  (void)thread;
  const group_copy *copy = state;
  const rp_span span = rp_part_of(copy->of->length, part, copy->parts);
  if (copy->is_output) {
    RP_WITH_WIDTH(copy->of->operand->bytes, copy_span, true, copy, span);
  } else {
    RP_WITH_WIDTH(copy->of->operand->bytes, copy_span, false, copy, span);
  }
}

static char *copies_of(const row_loop *loop, const stage *of, int thread) {
  return of->copies + thread * loop->group_rows * of->pitch * of->operand->bytes;
}

RP_ALWAYS_INLINE void copy_group(const row_loop *loop, int operand, int64_t first, int count,
                                 int thread) {
  const stage *of = loop->stages + operand;
  if (!of->pitch) return;
  group_copy copy = {of,
                     copies_of(loop, of, thread),
                     operand >= VALUES,
                     count,
                     rp_threads_for(of->length, loop->task->threads.parts),
                     {0}};
  for (int row = 0; row < count; ++row)
    copy.starts[row] = rp_output_start(&loop->task->job->rows, of->operand, first + row);
  rp_parallel_for(copy.parts, copy.parts, copy_part, &copy);
}

static bool lies_across_lines(const rp_rows *rows, const rp_operand *operand) {
  if (!operand->bytes || rows->offsets.data || rows->outer_dims == 0) return false;
  const int64_t to_next_row = llabs(operand->outer_strides[0]);
  return to_next_row < RP_CACHE_LINE / operand->bytes && to_next_row < llabs(operand->stride);
}

/* Chooses the operands to stage. Returns the rows in a group, up to `most`, or 0 if it chose none.
 */
static int64_t plan_stages(row_loop *loop, int64_t most) {
  int64_t row_bytes = 0, narrowest = sizeof(uint64_t);
  for (stage *of = loop->stages; of < loop->stages + OPERANDS; ++of) {
    if (of->length < 2 || !lies_across_lines(&loop->task->job->rows, of->operand)) continue;
    // An odd number of lines, so that the copies fall in different sets of the cache.
    const int64_t bytes = of->operand->bytes, line = RP_CACHE_LINE / bytes;
    of->pitch = ((rp_min(of->length, RP_MOST_STAGED_BYTES) / line + 1) | 1) * line;
    row_bytes += of->pitch * bytes;
    narrowest = rp_min(narrowest, bytes);
  }
  if (!row_bytes) return 0;
  const int64_t wanted = rp_min(RP_STAGED_WIDTH / narrowest, RP_MOST_GROUP_ROWS);
  const int64_t group_rows = rp_min(rp_min(wanted, most), RP_MOST_STAGED_BYTES / row_bytes);
  if (group_rows > 1) return group_rows;
  for (stage *of = loop->stages; of < loop->stages + OPERANDS; ++of) of->pitch = 0;
  return 0;
}

/* ---- The rows of a group ---- */

RP_ALWAYS_INLINE rp_line line_of(const row_loop *loop, int operand, int64_t first, int row,
                                 int thread) {
  const stage *of = loop->stages + operand;
  const rp_operand *array = of->operand;
  if (!array->data) return (rp_line){0};
  if (of->pitch) return (rp_line){copies_of(loop, of, thread), array->bytes, row * of->pitch, 1};
  const int64_t start = (operand < VALUES ? rp_input_start : rp_output_start)(
      &loop->task->job->rows, array, first + row);
  return (rp_line){array->data, array->bytes, start, array->stride};
}

static rp_workspace space_of(const row_loop *loop, int thread, int nth, const rp_row *row) {
  rp_workspace space = loop->first_space;
  const int64_t first = (thread * loop->spaces_each + nth) * loop->space_stride;
  space.parts = rp_threads_for(row->length, space.parts);
  space.entries += first;
  space.spare += first;
  return space;
}

static void answer_rows(const row_loop *loop, const rp_row *rows, int count, int thread) {
  const rp_row_task *task = loop->task;
  rp_workspace spaces[RP_LANES];
  if (loop->spaces_each > 1) {
    for (int i = 0; i < count; ++i) spaces[i] = space_of(loop, thread, i, rows + i);
    task->in_turns(task->state, rows, count, spaces);
    return;
  }
  int64_t longest = 0, total = 0;
  for (int i = 0; i < count; ++i) {
    longest = rp_max(longest, rows[i].length);
    total += rows[i].length;
  }
  unsigned to_do = (1u << count) - 1;
  if (longest <= loop->longest_short_row && total >= RP_FEWEST_SHORT_ROWS * longest) {
    spaces[0] = space_of(loop, thread, 0, rows);
    to_do &= rp_answer_short_rows(&task->answer, rows, count, spaces);
  }
  for (; to_do; to_do &= to_do - 1) {
    const rp_row *row = rows + __builtin_ctz(to_do);
    spaces[0] = space_of(loop, thread, 0, row);
    task->function(task->state, row, spaces);
  }
}

static void visit_group(void *state, int64_t group, int thread) {
  const row_loop *loop = state;
  const rp_job *job = loop->task->job;
  const int64_t first = group * loop->group_rows;
  const int count = (int)rp_min(loop->group_rows, job->rows.count - first);
  copy_group(loop, INPUT, first, count, thread);
  copy_group(loop, CARRIED, first, count, thread);
  for (int next = 0; next < count;) {
    rp_row rows[RP_LANES];
    int taken = 0;
    for (; taken < RP_LANES && next < count; ++taken, ++next) {
      rp_row *row = rows + taken;
      row->length = rp_row_length(&job->rows, first + next);
      row->order = job->order;
      row->input = line_of(loop, INPUT, first, next, thread);
      row->carried = line_of(loop, CARRIED, first, next, thread);
      row->values = line_of(loop, VALUES, first, next, thread);
      row->indices = line_of(loop, INDICES, first, next, thread);
    }
    answer_rows(loop, rows, taken, thread);
  }
  copy_group(loop, VALUES, first, count, thread);
  copy_group(loop, INDICES, first, count, thread);
}

/* ---- The plan ---- */

static void plan_groups(row_loop *loop) {
  const rp_row_task *task = loop->task;
  const rp_rows *rows = &task->job->rows;
  const int64_t mean_length = rows->offsets.data ? rows->total / rows->count : rows->length;
  const int64_t limit = rp_min(task->longest_short_row, RP_LONGEST_SHORT_ROW);
  const bool are_short = rows->count >= RP_FEWEST_SHORT_ROWS && mean_length <= limit;
  loop->longest_short_row = are_short ? rp_min(rows->length, limit) : -1;

  const int64_t rows_per_thread = rows->count / task->threads.across_rows;
  if (task->in_turns && lies_across_lines(rows, &task->job->input)) {
    loop->group_rows = loop->spaces_each = (int)rp_min(rows_per_thread, RP_LANES);
  } else {
    loop->group_rows = plan_stages(loop, rows_per_thread);
    if (!loop->group_rows) loop->group_rows = are_short ? RP_LANES : 1;
  }
}

void rp_for_each_row(rowpart_context *context, const rp_row_task *task, rp_arena *scratch) {
  const rp_job *job = task->job;
  const int threads = task->threads.across_rows, parts = task->threads.parts;
  row_loop loop = {.task = task,
                   .stages = {{.operand = &job->input, .length = job->rows.length},
                              {.operand = &job->carried, .length = job->rows.length},
                              {.operand = &job->values, .length = task->answer.length},
                              {.operand = &job->indices, .length = task->answer.length}},
                   .spaces_each = 1,
                   .first_space = {.parts = parts}};
  plan_groups(&loop);

  for (stage *of = loop.stages; of < loop.stages + OPERANDS; ++of)
    of->copies = rp_arena_take(scratch, threads * loop.group_rows * of->pitch, of->operand->bytes);
  int64_t capacity = task->capacity;
  if (loop.longest_short_row >= 0)
    capacity = rp_max(capacity, rp_short_rows_capacity(&task->answer, loop.longest_short_row));
  enum { GAP = 2 * RP_CACHE_LINE / sizeof(rp_entry) };  // so that no two threads share a line
  loop.space_stride = (capacity / GAP + 2) * GAP;
  const size_t bytes_each = sizeof(rp_entry) * threads * loop.spaces_each;
  loop.first_space.entries = rp_arena_take(scratch, loop.space_stride, bytes_each);
  loop.first_space.spare = rp_arena_take(scratch, loop.space_stride, bytes_each);
  if (parts > 1) loop.first_space.counts = RP_TAKE(scratch, int64_t, parts * RP_MAX_BUCKETS);
  if (scratch->base)
    rp_parallel_rows(context, &job->rows, loop.group_rows, threads, visit_group, &loop);
}
