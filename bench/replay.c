/* The partitioner's cases: from a reset to the finished last level, one batch a level. */
#include "replay.h"

#include <stdlib.h>

typedef struct replay_case {
  const char *name;
  int64_t rows;
  int depth;
  replay_layout layout;
  bool leafwise;         /* a call for each node */
  uint32_t in_last_leaf; /* pins the workload, so that figures stay comparable */
} replay_case;

static const replay_case cases[] = {
    {"replay/100k/8", 100000, 8, REPLAY_COLUMN_MAJOR, false, 397},
    {"replay/1m/8", 1000000, 8, REPLAY_COLUMN_MAJOR, false, 3642},
    {"replay/10m/1", 10000000, 1, REPLAY_COLUMN_MAJOR, false, 5898617},
    {"replay/10m/8", 10000000, 8, REPLAY_COLUMN_MAJOR, false, 36834},
    {"replay/10m/12", 10000000, 12, REPLAY_COLUMN_MAJOR, false, 2436},
    {"replay/100m/1", 100000000, 1, REPLAY_COLUMN_MAJOR, false, 58994616},
    {"replay/100m/8", 100000000, 8, REPLAY_COLUMN_MAJOR, false, 366272},
    {"rowmajor/1m/8", 1000000, 8, REPLAY_ROW_MAJOR, false, 3642},
    {"rowmajor/10m/8", 10000000, 8, REPLAY_ROW_MAJOR, false, 36834},
    {"rowmajor/10m/12", 10000000, 12, REPLAY_ROW_MAJOR, false, 2436},
    {"rowmajor/100m/8", 100000000, 8, REPLAY_ROW_MAJOR, false, 366272},
    {"packed/10m/8", 10000000, 8, REPLAY_PACKED, false, 36834},
    {"csr/10m/8", 10000000, 8, REPLAY_CSR, false, 36834},
    {"functor/10m/8", 10000000, 8, REPLAY_FUNCTOR, false, 36834},
    {"leafwise/100k/8", 100000, 8, REPLAY_COLUMN_MAJOR, true, 397},
    {"leafwise/10m/8", 10000000, 8, REPLAY_COLUMN_MAJOR, true, 36834},
};

typedef struct rowpart_run {
  const replay_workload *replay;
  rowpart_partitioner *partitioner;
  bool leafwise;
} rowpart_run;

static rowpart_status split(const rowpart_run *run, const rowpart_batch *batch) {
#if ROWPART_HAS_CUDA
  if (run->replay->layout == REPLAY_FUNCTOR)
    return replay_split_by_functor(run->replay, run->partitioner, batch);
#endif
  return rowpart_partitioner_split(run->partitioner, batch, &run->replay->matrix);
}

static void grow(void *state) {
  const rowpart_run *run = state;
  const replay_workload *replay = run->replay;
  bench_check(replay->bench, rowpart_partitioner_reset(run->partitioner, replay->rows, 0));
  for (int32_t first = 0, count; first < replay->inner_nodes; first += count) {
    count = run->leafwise ? 1 : first + 1;
    rowpart_batch batch;
    rowpart_batch_init(&batch, replay->splits + first, count, ROWPART_MEMORY_HOST);
    bench_check(replay->bench, split(run, &batch));
  }
}

static void check_positions(const replay_workload *replay, rowpart_partitioner *partitioner) {
  const int32_t *view;
  int64_t count;
  bench_check(replay->bench, rowpart_partitioner_positions(partitioner, &view, &count));
  int32_t *positions = bench_host_memory(count * sizeof *view);
  bench_check(replay->bench,
              rowpart_download(replay->bench->context, positions, view, count * sizeof *view));
  for (int32_t leaf = replay->inner_nodes; leaf <= 2 * replay->inner_nodes; ++leaf) {
    for (uint32_t i = 0; i < replay->counts[leaf]; ++i) {
      if (positions[replay->begins[leaf] + i] != leaf) bench_fail("rowpart gave wrong positions");
    }
  }
  free(positions);
}

static double rowpart_ms(const replay_workload *replay, bool leafwise, bool positions,
                         rowpart_test_order order) {
  const bench_session *bench = replay->bench;
  rowpart_partitioner_options options;
  rowpart_partitioner_options_init(&options);
  options.positions = positions;
  options.test_order = order;
  options.max_nodes = 2 * replay->inner_nodes + 1;
  rowpart_run run = {.replay = replay, .leafwise = leafwise};
  bench_check(bench,
              rowpart_partitioner_create(bench->context, replay->rows, &options, &run.partitioner));

  const uint32_t *rows;
  int64_t count;
  grow(&run);
  bench_check(bench, rowpart_partitioner_all_rows(run.partitioner, &rows, &count));
  replay_check_rows(replay, rows, "rowpart");
  if (positions) check_positions(replay, run.partitioner);

  const double ms = bench_wall_ms(bench, grow, &run);
  rowpart_partitioner_destroy(run.partitioner);
  return ms;
}

typedef struct copy_run {
  const replay_workload *replay;
  uint32_t *buffers[2];
} copy_run;

static void copy_each_level(void *state) {
  const copy_run *run = state;
  const bench_session *bench = run->replay->bench;
  for (int level = 0; level < run->replay->depth; ++level) {
    bench_check(bench, rowpart_copy(bench->context, run->buffers[!(level % 2)],
                                    run->buffers[level % 2], run->replay->rows * sizeof(uint32_t)));
  }
}

static double copy_ms(const replay_workload *replay) {
  const size_t bytes = replay->rows * sizeof(uint32_t);
  copy_run run = {replay, {0}};
  for (int i = 0; i < 2; ++i)
    run.buffers[i] = bench_device_copy(replay->bench, replay->final_rows, bytes);
  const double ms = bench_wall_ms(replay->bench, copy_each_level, &run);
  for (int i = 0; i < 2; ++i) rowpart_free(replay->bench->context, run.buffers[i]);
  return ms;
}

static int time_baselines(const replay_workload *replay, bench_figure *figures) {
  int count = 0;
  figures[count++] = (bench_figure){"copy", copy_ms(replay)};
  if (!replay->bench->on_gpu) {
    figures[count++] = (bench_figure){"std", replay_std_ms(replay)};
#if ROWPART_HAS_CUDA
  } else {
    figures[count++] = (bench_figure){"cub", replay_cub_ms(replay)};
    figures[count++] = (bench_figure){"thrust", replay_thrust_ms(replay)};
#endif
  }
  return count;
}

static void run_case(bench_session *bench, const replay_case *chosen) {
  char with_positions[64];
  snprintf(with_positions, sizeof with_positions, "%s/positions", chosen->name);
  if (!bench_wants(bench, with_positions) || (chosen->layout == REPLAY_FUNCTOR && !bench->on_gpu))
    return;

  replay_workload replay = replay_create(bench, chosen->rows, chosen->depth, chosen->layout);
  if (replay.counts[2 * replay.inner_nodes] != chosen->in_last_leaf) {
    bench_fail("the workload of %s has changed", chosen->name);
  }
  if (bench_wants(bench, chosen->name)) {
    bench_figure figures[6] = {
        {"rowpart", rowpart_ms(&replay, chosen->leafwise, false, ROWPART_TEST_AUTO)}};
    int count = 1;
    if (bench->variants && !chosen->leafwise) {
      figures[count++] =
          (bench_figure){"by_slot", rowpart_ms(&replay, false, false, ROWPART_TEST_BY_SLOT)};
      figures[count++] =
          (bench_figure){"by_row", rowpart_ms(&replay, false, false, ROWPART_TEST_BY_ROW)};
    }
    if (bench->baselines && chosen->layout <= REPLAY_ROW_MAJOR)
      count += time_baselines(&replay, figures + count);
    bench_report(bench, chosen->name, "ms", figures, count);
  }
  const bench_figure figure = {"rowpart",
                               rowpart_ms(&replay, chosen->leafwise, true, ROWPART_TEST_AUTO)};
  bench_report(bench, with_positions, "ms", &figure, 1);
  replay_destroy(&replay);
}

void bench_replay(bench_session *bench) {
  for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) run_case(bench, &cases[i]);
}
