/* A program of 0.1's day, which passes every struct that starts with `size`, on the CPU and on a
 * GPU if there is one. The last field of each changes a result, where that can be seen. */
#define _DEFAULT_SOURCE  // NOLINT(bugprone-reserved-identifier): for MAP_ANONYMOUS
#include <rowpart/rowpart.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ROWS = 6, BINS = 4, MISSING = 255 };
static rowpart_context *context;

static void expect(bool holds, const char *what, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\n%s\n", line, what, context ? rowpart_context_error(context) : "");
  exit(1);
}
#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define CALL(call) expect((call) == ROWPART_OK, #call, __LINE__)

/* The next page is unmapped, so a library that reads or writes a newer, longer struct crashes. */
static void *at_end_of_page(size_t bytes) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
  return pages + page - bytes;
}
#define GUARDED(type) ((type *)at_end_of_page(sizeof(type)))

/* Zeros, if `host` is NULL. */
static void *on_device(const void *host, size_t bytes) {
  void *block;
  CALL(rowpart_allocate(context, bytes, &block));
  CALL(host ? rowpart_upload(context, block, host, bytes) : rowpart_fill(context, block, 0, bytes));
  return block;
}

static bool holds(const void *device, const void *expected, size_t bytes) {
  char found[256];
  EXPECT(bytes <= sizeof found);
  CALL(rowpart_download(context, found, device, bytes));
  return memcmp(found, expected, bytes) == 0;
}
#define UPLOAD(type, ...) on_device((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))
#define EXPECT_ARRAY(device, type, ...) \
  EXPECT(holds(device, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})))

/* Makes a call that only measures its scratch memory, and then the call itself. */
#define MEASURE_AND_CALL(options, call)  \
  do {                                   \
    size_t bytes = SIZE_MAX;             \
    (options)->measure_scratch = &bytes; \
    CALL(call);                          \
    EXPECT(bytes != SIZE_MAX);           \
    (options)->measure_scratch = NULL;   \
    CALL(call);                          \
  } while (0)

static void use_array_calls(void) {
  const rowpart_array input =
      rowpart_array_2d(UPLOAD(int32_t, 5, 1, 4, 6, 3, 0), ROWPART_I32, 3, 2);
  const rowpart_array all = rowpart_array_2d(on_device(NULL, 24), ROWPART_I32, 3, 2);
  const rowpart_array two = rowpart_array_2d(all.data, ROWPART_I32, 2, 2);
  const rowpart_array one = rowpart_array_2d(all.data, ROWPART_I32, 1, 2);

  rowpart_scan_options *scan = GUARDED(rowpart_scan_options);
  rowpart_scan_options_init(scan);
  scan->axis = 0;
  MEASURE_AND_CALL(scan, rowpart_scan(context, &input, scan, &all));
  EXPECT_ARRAY(all.data, int32_t, 5, 1, 9, 7, 12, 7);

  rowpart_topk_options *topk = GUARDED(rowpart_topk_options);
  rowpart_topk_options_init(topk);
  topk->axis = 0;
  topk->largest = topk->sorted = false;
  topk->algorithm = ROWPART_TOPK_RADIX_SELECT;
  MEASURE_AND_CALL(topk, rowpart_topk(context, &input, 2, topk, &two, NULL));
  EXPECT_ARRAY(two.data, int32_t, 4, 1, 3, 0);

  rowpart_kth_options *kth = GUARDED(rowpart_kth_options);
  rowpart_kth_options_init(kth);
  kth->axis = 0;
  MEASURE_AND_CALL(kth, rowpart_kth_value(context, &input, (int64_t[]){1}, 1, kth, &one, NULL));
  EXPECT_ARRAY(one.data, int32_t, 4, 1);

  rowpart_sort_options *sort = GUARDED(rowpart_sort_options);
  rowpart_sort_options_init(sort);
  sort->descending = true;
  MEASURE_AND_CALL(sort, rowpart_sort(context, &input, sort, &all, NULL));
  EXPECT_ARRAY(all.data, int32_t, 5, 1, 6, 4, 3, 0);
}

static void use_partitioner(void) {
  rowpart_partitioner_options *options = GUARDED(rowpart_partitioner_options);
  rowpart_partitioner_options_init(options);
  options->max_nodes = 5;
  rowpart_partitioner *partitioner;
  CALL(rowpart_partitioner_create(context, ROWS, options, &partitioner));
  EXPECT(rowpart_partitioner_max_nodes(partitioner) == 5);

  rowpart_matrix *matrix = GUARDED(rowpart_matrix);
  rowpart_matrix_init(matrix, UPLOAD(float, 0, 1, 2, -999, 1, 3), ROWPART_FLOAT_32, ROWS, 1);
  matrix->missing_value = -999;
  const rowpart_split split = {
      .left = 1, .right = 2, .set = {0, 1}, .flags = ROWPART_SPLIT_CATEGORICAL};
  rowpart_batch *batch = GUARDED(rowpart_batch);
  rowpart_batch_init(batch, &split, 1, ROWPART_MEMORY_HOST);
  batch->set_words = (uint32_t[]){1u << 1};
  batch->set_word_count = 1;
  CALL(rowpart_partitioner_split(partitioner, batch, matrix));

  rowpart_device_view *view = GUARDED(rowpart_device_view);
  CALL(rowpart_partitioner_gather(partitioner));
  CALL(rowpart_partitioner_device_view(partitioner, view));
  EXPECT_ARRAY(view->rows[0], uint32_t, 0, 2, 5, 1, 3, 4);
  EXPECT_ARRAY(view->positions[0], int32_t, 1, 1, 1, 2, 2, 2);
  rowpart_partitioner_destroy(partitioner);
}

/* Feature 0 alone would fit the labels 0, 0, 4, 4, 8, 8. Feature 1 separates the last two rows from
 * the rest, and falls as the labels rise. */
static const rowpart_matrix *training_bins(void) {
  rowpart_matrix *matrix = GUARDED(rowpart_matrix);
  rowpart_matrix_init(matrix, UPLOAD(uint8_t, 0, 3, 0, 3, 1, 3, 1, 3, 2, 0, MISSING, 0),
                      ROWPART_BINS_8, ROWS, 2);
  matrix->missing_bin = MISSING;
  return matrix;
}

static const rowpart_pair *training_pairs(void) {
  return UPLOAD(float, 0, 1, 0, 1, -4, 1, -4, 1, -8, 1, -8, 1);
}

static rowpart_layout *create_layout(const int8_t *monotone) {
  const int32_t bin_counts[] = {BINS, BINS};
  rowpart_features *features = GUARDED(rowpart_features);
  rowpart_features_init(features, bin_counts, 2);
  features->monotone = monotone;
  rowpart_layout *layout;
  CALL(rowpart_layout_create(context, features, &layout));
  return layout;
}

static void use_histograms(void) {
  rowpart_layout *layout = create_layout((int8_t[]){0, 1}); /* which feature 1 cannot obey */
  rowpart_partitioner *partitioner;
  CALL(rowpart_partitioner_create(context, ROWS, NULL, &partitioner));
  rowpart_histograms *histograms = GUARDED(rowpart_histograms);
  rowpart_histograms_init(histograms, layout, on_device(NULL, sizeof(rowpart_scale)),
                          on_device(NULL, (1 + 2 * BINS) * sizeof(rowpart_sums)), 1);
  CALL(rowpart_build_histograms(histograms, partitioner, training_bins(), training_pairs()));
  EXPECT_ARRAY(histograms->sums, int64_t, -24, 6, 0, 2, -8, 2, -8, 1, 0, 0, -16, 2, 0, 0, 0, 0, -8,
               4);

  histograms->nodes = UPLOAD(int32_t, 7);
  rowpart_rank_options *options = GUARDED(rowpart_rank_options);
  rowpart_rank_options_init(options);
  options->rules.lambda = 0;
  options->best_of_each_feature = true;
  rowpart_candidate best[2], *ranked = on_device(NULL, sizeof best);
  MEASURE_AND_CALL(options, rowpart_rank_splits(histograms, 2, options, ranked, NULL));
  CALL(rowpart_download(context, best, ranked, sizeof best));
  EXPECT(best[0].split.node == 7 && best[0].split.bin == 0 && best[0].gain == 48);
  EXPECT(best[0].right_weight == 6 && best[1].split.node == ROWPART_NO_NODE);
  rowpart_partitioner_destroy(partitioner);
  rowpart_layout_destroy(layout);
}

/* The all-reduce of a lone worker. */
static int count_calls(void *calls, int64_t *values, int64_t count, rowpart_reduction operation,
                       void *stream) {
  (void)values, (void)count, (void)operation, (void)stream;
  ++*(int *)calls;
  return 0;
}

static void use_grower(void) {
  rowpart_layout *layout = create_layout(NULL);
  int calls = 0;
  rowpart_grower_options *options = GUARDED(rowpart_grower_options);
  rowpart_grower_options_init(options);
  options->rules.lambda = 0;
  options->eta = 0.5f;
  options->reduce = count_calls;
  options->reduce_state = &calls;
  rowpart_grower *grower;
  CALL(rowpart_grower_create(layout, ROWS, options, &grower));

  rowpart_training_set *set = GUARDED(rowpart_training_set);
  rowpart_training_set_init(set, training_bins(), training_pairs());
  set->feature_mask = UPLOAD(uint8_t, 0, 1);
  rowpart_tree *tree = GUARDED(rowpart_tree);
  rowpart_tree_init(tree);
  CALL(rowpart_grow_tree(grower, set, tree));
  EXPECT(calls > 0 && tree->size == sizeof *tree);

  float *predictions = on_device(NULL, ROWS * sizeof(float));
  CALL(rowpart_apply_tree(context, tree, set->matrix, predictions, 1, NULL));
  EXPECT_ARRAY(predictions, float, 1, 1, 1, 1, 4, 4);
  rowpart_grower_destroy(grower);
  rowpart_layout_destroy(layout);
}

static void *allocate(void *blocks, size_t bytes, rowpart_memory memory, void *stream) {
  (void)memory, (void)stream;
  ++*(int *)blocks;
  return malloc(bytes);
}

static void release(void *blocks, void *block, size_t bytes, rowpart_memory memory, void *stream) {
  (void)bytes, (void)memory, (void)stream;
  --*(int *)blocks;
  free(block);
}

static rowpart_device use_everything(const rowpart_context_options *options) {
  CALL(rowpart_context_create(options, &context, NULL));
  printf("on %s\n", rowpart_context_device_name(context));
  use_array_calls();
  use_partitioner();
  use_histograms();
  use_grower();
  return rowpart_context_device(context);
}

int main(void) {
  rowpart_context_options *options = GUARDED(rowpart_context_options);
  rowpart_context_options_init(options);
  const char *required = getenv("ROWPART_REQUIRE_GPU");
  EXPECT(use_everything(options) == ROWPART_DEVICE_CUDA || !required || *required != '1');
  rowpart_context_destroy(context);

  int blocks = 0;
  options->device = ROWPART_DEVICE_CPU;
  options->allocator = (rowpart_allocator){allocate, release, &blocks};
  EXPECT(use_everything(options) == ROWPART_DEVICE_CPU && blocks > 0);
  rowpart_context_destroy(context);
  return blocks == 0 ? 0 : 1;
}
