#include "bench.h"

#include <omp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "gpu_clock.h"

bool bench_wants(const bench_session *bench, const char *name) {
  for (const char *piece = bench->filter;;) {
    const size_t length = strcspn(piece, ",");
    for (const char *at = name; *at; ++at) {
      if (strncmp(at, piece, length) == 0) return true;
    }
    if (!piece[length]) return false;
    piece += length + 1;
  }
}

void bench_fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("rowpart-bench: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  exit(EXIT_FAILURE);
}

void bench_check(const bench_session *bench, rowpart_status status) {
  if (status != ROWPART_OK) bench_fail("%s", rowpart_context_error(bench->context));
}

void *bench_host_memory(size_t bytes) {
  void *block = malloc(bytes);
  if (!block) bench_fail("cannot allocate %zu bytes", bytes);
  return block;
}

void *bench_device_memory(const bench_session *bench, size_t bytes) {
  void *block;
  bench_check(bench, rowpart_allocate(bench->context, bytes, &block));
  return block;
}

void *bench_device_copy(const bench_session *bench, const void *host, size_t bytes) {
  void *block = bench_device_memory(bench, bytes);
  bench_check(bench, rowpart_upload(bench->context, block, host, bytes));
  return block;
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

typedef double (*stopwatch)(const bench_session *bench, bench_work work, void *state);

enum { MOST_RUNS = 201 };

/* Repeat for so many seconds, within limits. */
typedef struct effort {
  double seconds;
  int fewest, most;
} effort;

static double median_of(stopwatch time_once, effort limits, const bench_session *bench,
                        bench_work work, void *state) {
  double times[MOST_RUNS];
  int count = 0;
  const double stop = omp_get_wtime() + limits.seconds;
  do {
    times[count++] = time_once(bench, work, state);
  } while (count < limits.fewest || (count < limits.most && omp_get_wtime() < stop));
  qsort(times, (size_t)count, sizeof *times, compare_doubles);
  return times[count / 2];
}

static double wall_seconds(const bench_session *bench, bench_work work, void *state) {
  const double start = omp_get_wtime();
  work(state);
  bench_check(bench, rowpart_wait(bench->context));
  return omp_get_wtime() - start;
}

double bench_wall_ms(const bench_session *bench, bench_work work, void *state) {
  wall_seconds(bench, work, state);
  return 1e3 * median_of(wall_seconds, (effort){0.1, 5, MOST_RUNS}, bench, work, state);
}

static double cold_seconds(const bench_session *bench, bench_work work, void *state) {
#if ROWPART_HAS_CUDA
  if (bench->on_gpu) return bench_gpu_cold_seconds(bench, work, state);
#endif
  return wall_seconds(bench, work, state);
}

double bench_cold_us(const bench_session *bench, bench_work work, void *state) {
  const effort limits = {bench->on_gpu ? 0.015 : 0.1, 5, MOST_RUNS};
  cold_seconds(bench, work, state);
  return 1e6 * median_of(cold_seconds, limits, bench, work, state);
}
