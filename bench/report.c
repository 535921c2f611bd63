/* The figures, as lines on standard output and as JSON. Every string is our own or the driver's. */
#include "bench.h"

void bench_begin_report(const bench_session *bench) {
  const char *device = rowpart_context_device_name(bench->context);
  const int threads = bench->on_gpu ? 0 : rowpart_context_threads(bench->context);
  printf("rowpart %s on %s", rowpart_version(), device);
  printf(threads ? ", threads: %d\n" : "\n", threads);
  if (!bench->json) return;
  fprintf(bench->json, "{\"version\": \"%s\", \"device\": \"%s\", \"threads\": %d, \"cases\": [",
          rowpart_version(), device, threads);
}

void bench_report(bench_session *bench, const char *name, const char *unit,
                  const bench_figure *figures, int count) {
  printf("%-40s %s", name, unit);
  for (int i = 0; i < count; ++i) printf("  %s %.4g", figures[i].label, figures[i].value);
  putchar('\n');
  fflush(stdout);

  if (bench->json) {
    fprintf(bench->json, "%s\n  {\"name\": \"%s\", \"unit\": \"%s\"", bench->reported ? "," : "",
            name, unit);
    for (int i = 0; i < count; ++i) {
      fprintf(bench->json, ", \"%s\": %.5g", figures[i].label, figures[i].value);
    }
    fputc('}', bench->json);
  }
  ++bench->reported;
}

void bench_end_report(const bench_session *bench) {
  if (!bench->json) return;
  fputs("\n]}\n", bench->json);
  if (fclose(bench->json) != 0) bench_fail("cannot write the JSON file");
}
