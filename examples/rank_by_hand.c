/* Unit-tests split logic on a histogram written by hand: no rows, no partitioner, no GPU.
 *
 * Four rows have x = 0, 1, 2, 3 and y = 0, 0, 3, 3. Under squared error from a margin of 0, a row's
 * gradient is -y and its hessian is 1. The best split must fall between x = 1 and x = 2. */
#include <rowpart/rowpart.h>
#include <stdio.h>

static rowpart_status rank(rowpart_context *context, rowpart_candidate best[3], int32_t *count) {
  const int32_t bin_count = 4;
  rowpart_features features;
  rowpart_features_init(&features, &bin_count, 1);
  rowpart_layout *layout;
  rowpart_status status = rowpart_layout_create(context, &features, &layout);
  if (status != ROWPART_OK) return status;

  /* On the CPU, device memory is any memory. With shifts of 0 the sums are plain integers. */
  const rowpart_scale scale = {0, 0};
  rowpart_sums total_then_bins[] = {{-6, 4}, {0, 1}, {0, 1}, {-3, 1}, {-3, 1}};
  rowpart_histograms histogram;
  rowpart_histograms_init(&histogram, layout, &scale, total_then_bins, 1);
  status = rowpart_rank_splits(&histogram, 3, NULL, best, count);
  rowpart_layout_destroy(layout);
  return status;
}

int main(void) {
  rowpart_context_options options;
  rowpart_context_options_init(&options);
  options.device = ROWPART_DEVICE_CPU;
  rowpart_context *context;
  if (rowpart_context_create(&options, &context, NULL) != ROWPART_OK) return 1;

  rowpart_candidate best[3];
  int32_t count = 0;
  if (rank(context, best, &count) != ROWPART_OK)
    fprintf(stderr, "%s\n", rowpart_context_error(context));
  rowpart_context_destroy(context);

  for (int32_t i = 0; i < count; ++i) {
    printf("x <= %d: gain %g, weights %g and %g\n", (int)best[i].split.bin, best[i].gain,
           best[i].left_weight, best[i].right_weight);
  }
  return count == 3 && best[0].split.bin == 1 && best[0].right_weight == 2 ? 0 : 1;
}
