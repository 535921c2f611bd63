#include "model/predict.h"

#include "support/heap.h"
#include "support/smaller.h"

rowpart_matrix values_on_device(pool *memory, const table *features) {
  const int64_t count = stored_values(features);
  rowpart_matrix values;
  rowpart_matrix_init(&values, on_device(memory, features->values, count * sizeof(float)),
                      ROWPART_FLOAT_32, features->rows, features->columns);
  if (!features->row_offsets) return values;
  values.row_offsets =
      on_device(memory, features->row_offsets, (features->rows + 1) * sizeof(int64_t));
  values.columns = on_device(memory, features->value_columns, count * sizeof(int32_t));
  values.entries = count;
  return values;
}

/* Uploads one value and doubles the filled part by device copies, which beats uploading
 * them all. */
static rowpart_status fill_floats(rowpart_context *context, float *array, int64_t count,
                                  float value) {
  if (count > 0) TRY(rowpart_upload(context, array, &value, sizeof value));
  for (int64_t done = 1; done < count; done *= 2) {
    TRY(rowpart_copy(context, array + done, array, smaller(done, count - done) * sizeof value));
  }
  return ROWPART_OK;
}

rowpart_status start_margins(pool *memory, const model *trained, int64_t rows,
                             rowpart_array *margins) {
  float *by_output = POOL_ARRAY(memory, float, trained->outputs *rows);
  TRY(memory->status);
  *margins = rowpart_array_2d(by_output, ROWPART_F32, rows, trained->outputs);
  margins->strides[0] = 1;
  margins->strides[1] = rows;
  for (int64_t k = 0; k < trained->outputs; ++k) {
    TRY(fill_floats(memory->context, by_output + k * rows, rows, base_margin(trained, k)));
  }
  return ROWPART_OK;
}

rowpart_status create_forest(rowpart_context *context, const model *trained, int64_t features,
                             rowpart_forest **forest) {
  rowpart_forest_options options;
  rowpart_forest_options_init(&options);
  options.outputs = (int32_t)trained->outputs;
  TRY(rowpart_forest_create(context, features, &options, forest));
  return rowpart_forest_upload(*forest, &trained->forest, NULL);
}

rowpart_status download_trees(const rowpart_forest *forest, int threads, model *trained) {
  enum { NODES_WORTH_THREADS = 1 << 14 };
  rowpart_forest_table *trees = &trained->forest;
  TRY(rowpart_forest_download(forest, trees));
  trees->trees = NEW_ARRAY(rowpart_tree_entry, trees->tree_count);
  trees->nodes = NEW_ARRAY(rowpart_node, trees->node_count);
  // Mapping the fresh pages of deep trees takes several times as long as the copy.
#pragma omp parallel for num_threads(threads) if (trees->node_count > NODES_WORTH_THREADS)
  for (int64_t node = 0; node < trees->node_count; ++node) trees->nodes[node].depth = 0;
  trees->set_words = NEW_ARRAY(uint32_t, trees->set_word_count);
  trees->values = NEW_ARRAY(float, trees->value_count);
  return rowpart_forest_download(forest, trees);
}

static rowpart_status add_trees(pool *memory, const model *trained, const rowpart_forest *forest,
                                const table *features, float *margins) {
  const rowpart_matrix values = values_on_device(memory, features);
  rowpart_array sums;
  TRY(start_margins(memory, trained, features->rows, &sums));
  TRY(rowpart_forest_predict(forest, &values, NULL, &sums, NULL));
  return rowpart_download(memory->context, margins, sums.data,
                          trained->outputs * features->rows * sizeof *margins);
}

rowpart_status predict_margins(rowpart_context *context, const model *trained,
                               const table *features, float *margins) {
  pool memory = {.context = context};
  rowpart_forest *forest;
  rowpart_status status = create_forest(context, trained, features->columns, &forest);
  if (status == ROWPART_OK) status = add_trees(&memory, trained, forest, features, margins);
  rowpart_forest_destroy(forest);
  free_pool(&memory);
  return status;
}

void link_margins(objective goal, int64_t outputs, int64_t rows, float *margins) {
  for (int64_t at = 0; goal == LOGISTIC && at < outputs * rows; ++at)
    margins[at] = sigmoid(margins[at]);
  for (int64_t row = 0; goal == SOFTMAX && row < rows; ++row) {
    const softmax all = softmax_of(margins + row, outputs, rows);
    for (int64_t k = 0; k < outputs; ++k) {
      margins[k * rows + row] = class_probability(all, margins[k * rows + row]);
    }
  }
}

int64_t likeliest_class(int64_t outputs, int64_t rows, const float *predictions, int64_t row) {
  if (outputs == 1) return predictions[row] > 0.5f;
  int64_t best = 0;
  for (int64_t k = 1; k < outputs; ++k) {
    if (predictions[k * rows + row] > predictions[best * rows + row]) best = k;
  }
  return best;
}
