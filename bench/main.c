#include <errno.h>
#include <getopt.h>
#include <stdlib.h>

#include "bench.h"
#include "gpu_clock.h"
#include "select.h"

static const char usage[] =
    "usage: rowpart-bench [options]\n"
    "Checks the result of each case, then times it.\n"
    "\n"
    "  --device D      cpu, cuda or auto (the default)\n"
    "  --filter TEXT   only cases whose name holds TEXT; commas separate alternatives\n"
    "  --json FILE     also write the figures to FILE\n"
    "  --threads N     CPU threads\n"
    "  --no-baselines  time rowpart alone\n"
    "  --no-variants   time top-k on normal rows alone, and the partitioner in its own choice of "
    "order\n"
    "  --algorithm A   force top-k to use warp, block or radix, and skip what that cannot take\n";

static rowpart_device parse_device(const char *text) {
  if (strcmp(text, "auto") == 0) return ROWPART_DEVICE_AUTO;
  if (strcmp(text, "cpu") == 0) return ROWPART_DEVICE_CPU;
  if (strcmp(text, "cuda") == 0) return ROWPART_DEVICE_CUDA;
  bench_fail("--device is '%s', not cpu, cuda or auto", text);
}

static int32_t parse_threads(const char *text) {
  char *end;
  const long threads = strtol(text, &end, 10);
  if (*end || threads < 1 || threads > INT32_MAX)
    bench_fail("--threads is '%s', not a count", text);
  return (int32_t)threads;
}

static rowpart_topk_algorithm parse_algorithm(const char *text) {
  for (int i = 0; i < SELECT_ALGORITHMS; ++i) {
    if (strcmp(text, select_algorithms[i].name) == 0) return (rowpart_topk_algorithm)i;
  }
  bench_fail("--algorithm is '%s', not warp, block, radix or auto", text);
}

static void run_cases(bench_session *bench) {
#if ROWPART_HAS_CUDA
  if (bench->on_gpu) bench->gpu_clock = bench_gpu_clock_create(bench);
#endif
  bench_replay(bench);
  bench_select(bench);
#if ROWPART_HAS_CUDA
  if (bench->on_gpu) bench_gpu_clock_destroy(bench);
#endif
}

int main(int argc, char **argv) {
  static const struct option flags[] = {{"device", required_argument, NULL, 'd'},
                                        {"filter", required_argument, NULL, 'f'},
                                        {"json", required_argument, NULL, 'j'},
                                        {"threads", required_argument, NULL, 't'},
                                        {"no-baselines", no_argument, NULL, 'n'},
                                        {"no-variants", no_argument, NULL, 'v'},
                                        {"algorithm", required_argument, NULL, 'a'},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};
  bench_session bench = {.filter = "", .baselines = true, .variants = true};
  const char *json_path = NULL;
  rowpart_context_options options;
  rowpart_context_options_init(&options);
  for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
    switch (flag) {
      case 'd': options.device = parse_device(optarg); break;
      case 'f': bench.filter = optarg; break;
      case 'j': json_path = optarg; break;
      case 't': options.threads = parse_threads(optarg); break;
      case 'n': bench.baselines = false; break;
      case 'v': bench.variants = false; break;
      case 'a': bench.algorithm = parse_algorithm(optarg); break;
      case 'h': fputs(usage, stdout); return EXIT_SUCCESS;
      default: fputs(usage, stderr); return EXIT_FAILURE;
    }
  }
  if (optind < argc) bench_fail("unexpected argument '%s'; see --help", argv[optind]);

  char message[ROWPART_MESSAGE_SIZE];
  if (rowpart_context_create(&options, &bench.context, message)) bench_fail("%s", message);
  bench.on_gpu = rowpart_context_device(bench.context) == ROWPART_DEVICE_CUDA;
  bench.json = json_path ? fopen(json_path, "w") : NULL;
  if (json_path && !bench.json) bench_fail("cannot write %s: %s", json_path, strerror(errno));

  bench_begin_report(&bench);
  run_cases(&bench);
  bench_end_report(&bench);
  rowpart_context_destroy(bench.context);
  if (bench.reported == 0)
    bench_fail("no case that these options allow has '%s' in its name", bench.filter);
  return EXIT_SUCCESS;
}
