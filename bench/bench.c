#include "bench.h"

#include <omp.h>
#include <stdarg.h>
#include <stdlib.h>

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

/* Repeats for a tenth of a second, within limits. */
static double median_of(stopwatch time_once, const bench_session *bench, bench_work work,
                        void *state) {
  enum { FEWEST = 5, MOST = 201 };
  double times[MOST];
  time_once(bench, work, state);
  int count = 0;
  for (const double stop = omp_get_wtime() + 0.1;
       count < FEWEST || (count < MOST && omp_get_wtime() < stop);) {
    times[count++] = time_once(bench, work, state);
  }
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
  return 1e3 * median_of(wall_seconds, bench, work, state);
}
