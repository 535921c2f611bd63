#include "model/predict.h"

#include "device/pool.h"
#include "support/heap.h"

/* The CPU applies all trees to one block of this many values at a time, so that it stays in cache.
 */
enum { CPU_BLOCK_VALUES = 1 << 20 };

static rowpart_status upload_trees(pool *memory, const model *trained, rowpart_tree *views) {
  for (int64_t id = 0; id < trained->tree_count; ++id) {
    const tree *grown = &trained->trees[id];
    const int32_t count = (int32_t)grown->count;
    int32_t *node_count = POOL_ARRAY(memory, int32_t, 1);
    rowpart_tree_init(&views[id]);
    views[id].node_count = node_count;
    views[id].max_nodes = count;
    views[id].nodes = on_device(memory, grown->nodes, count * sizeof(rowpart_node));
    views[id].set_word_count = grown->set_word_count;
    views[id].tests_floats = true;
    views[id].set_words =
        on_device(memory, grown->set_words, grown->set_word_count * sizeof(uint32_t));
    TRY(memory->status);
    TRY(rowpart_upload(memory->context, node_count, &count, sizeof count));
  }
  return ROWPART_OK;
}

static rowpart_status apply_trees(pool *memory, const model *trained, const rowpart_tree *views,
                                  const table *features, float *margins) {
  rowpart_context *context = memory->context;
  const int64_t rows = features->rows, columns = features->columns;
  const size_t bytes = trained->outputs * rows * sizeof(float);
  const float *values = on_device(memory, features->values, rows * columns * sizeof(float));
  float *sums = pool_allocate(memory, bytes);
  TRY(memory->status);
  TRY(rowpart_upload(context, sums, margins, bytes));

  const bool is_cpu = rowpart_context_device(context) == ROWPART_DEVICE_CPU;
  const int64_t block = is_cpu ? 1024 + CPU_BLOCK_VALUES / columns : rows;
  for (int64_t first = 0; first < rows; first += block) {
    rowpart_matrix matrix;
    rowpart_matrix_init(&matrix, values + first * columns, ROWPART_FLOAT_32,
                        block < rows - first ? block : rows - first, columns);
    for (int64_t id = 0; id < trained->tree_count; ++id) {
      TRY(rowpart_apply_tree(context, &views[id], &matrix,
                             sums + trained->trees[id].output * rows + first, 1, NULL));
    }
  }
  return rowpart_download(context, margins, sums, bytes);
}

rowpart_status predict_margins(rowpart_context *context, const model *trained,
                               const table *features, float *margins) {
  for (int64_t k = 0; k < trained->outputs; ++k) {
    const float start = base_margin(trained, k);
    for (int64_t row = 0; row < features->rows; ++row) margins[k * features->rows + row] = start;
  }
  pool memory = {.context = context};
  rowpart_tree *views = NEW_ARRAY(rowpart_tree, trained->tree_count);
  rowpart_status status = upload_trees(&memory, trained, views);
  if (status == ROWPART_OK) status = apply_trees(&memory, trained, views, features, margins);
  free(views);
  free_pool(&memory);
  return status;
}

void link_margins(objective goal, int64_t outputs, int64_t rows, float *margins) {
  for (int64_t row = 0; goal == LOGISTIC && row < rows; ++row) margins[row] = sigmoid(margins[row]);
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
