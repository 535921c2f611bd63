#include "tree/predict/splits.h"

#include "common/runtime/error.h"
#include "common/runtime/memory.h"

static const rp_record_faults record_faults = {
    .id = {ROWPART_ERROR_BATCH, "split record", "id", "is outside id_count,"},
    .not_leaf = {ROWPART_ERROR_BATCH, "split record", "node", "is not a leaf"},
    .in_use = {ROWPART_ERROR_BATCH, "split record", "child", "is already in use"}};

static const rp_test_faults test_faults =
    RP_TEST_FAULTS(ROWPART_ERROR_BATCH, "split record", "forest", "batch");

typedef struct splits_call {
  rowpart_forest *forest;
  rp_splits_job job;
} splits_call;

static rowpart_status build_and_append(rowpart_context *context, const void *checked_call,
                                       rp_arena *scratch) {
  const splits_call *call = checked_call;
  rp_splits_job job = call->job;
  rowpart_batch *batch = &job.batch;
  rowpart_tree *tree = &job.append.tree;
  const bool on_host = batch->memory == ROWPART_MEMORY_HOST;
  tree->nodes = job.nodes = RP_TAKE(scratch, rowpart_node, tree->max_nodes);
  tree->node_count = job.node_count = RP_TAKE(scratch, int32_t, 1);
  job.positions = RP_TAKE(scratch, int32_t, job.id_count);
  rowpart_split *splits = RP_TAKE(scratch, rowpart_split, on_host * batch->count);
  uint32_t *words = RP_TAKE(scratch, uint32_t, on_host * batch->set_word_count);
  const int64_t value_count = on_host ? job.id_count * tree->outputs : 0;
  float *values = RP_TAKE(scratch, float, value_count);
  if (!scratch->base) return ROWPART_OK;

  const rp_append_backend *backend = RP_BACKEND(context, append);
  if (on_host) {
    RP_TRY(backend->upload(context, splits, batch->splits, batch->count * sizeof *splits));
    RP_TRY(backend->upload(context, words, tree->set_words, tree->set_word_count * sizeof *words));
    RP_TRY(backend->upload(context, values, tree->values, value_count * sizeof *values));
    batch->splits = splits;
    tree->set_words = words;
    tree->values = values;
  }
  RP_TRY(rowpart_fill(context, job.positions, 0xff, job.id_count * sizeof *job.positions));
  RP_TRY(backend->build_tree(context, &job));
  return rp_finish_append(call->forest, &job.append);
}

rowpart_status rowpart_forest_append_splits(rowpart_forest *forest, const rowpart_batch *splits,
                                            const float *values, int64_t id_count, int32_t outputs,
                                            const rowpart_append_options *options) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(forest);
  rowpart_context *context = forest->context;
  splits_call call = {forest, {.faults = &record_faults, .id_count = id_count}};
  rp_append_job *append = &call.job.append;
  rowpart_batch *batch = &call.job.batch;
  RP_TRY(rp_start_append(forest, options, append));
  RP_TRY(rp_check_outputs(forest, append->output, outputs));
  RP_REQUIRE_POINTER(context, splits);
  RP_REQUIRE_POINTER(context, values);
  RP_TRY(rp_check_range(context, "id_count", id_count, 1, ROWPART_MAX_NODES));
  rowpart_batch_init(batch, NULL, 0, ROWPART_MEMORY_HOST);
  RP_TRY(RP_READ_SIZED(context, rowpart_batch, batch, splits, set_word_count));
  RP_TRY(rp_check_memory(context, batch->memory));
  RP_TRY(rp_check_range(context, "the batch's count", batch->count, 0, ROWPART_MAX_NODES / 2 - 1));
  RP_TRY(rp_check_range(context, "set_word_count", batch->set_word_count, 0, UINT32_MAX));
  if (batch->count > 0) RP_REQUIRE_POINTER(context, batch->splits);
  if (batch->set_word_count > 0) RP_REQUIRE_POINTER(context, batch->set_words);

  append->test_faults = &test_faults;
  append->has_values_by_id = true;
  append->tree.outputs = outputs;
  append->tree.values = values;
  append->tree.max_nodes = 2 * batch->count + 1;
  append->tree.set_words = batch->set_words;
  append->tree.set_word_count = batch->set_word_count;
  return rp_run_with_scratch(context, build_and_append, &call, NULL);
}
