#include "tree/predict/apply.h"

#include "common/runtime/error.h"
#include "common/runtime/memory.h"
#include "tree/data/matrix.h"

static const rp_apply_faults faults = {
    .node_count = {ROWPART_ERROR_DATA, "tree", "node count", "is not from 1 to"},
    .left = {ROWPART_ERROR_DATA, "tree node", "left", "is not between its own id and the last,"},
    .right = {ROWPART_ERROR_DATA, "tree node", "right", "is not one more than left"},
    .feature = {ROWPART_ERROR_DATA, "tree node", "feature",
                "is outside the matrix's feature count,"},
    .set = {ROWPART_ERROR_DATA, "tree node", "set end", "is past the tree's set_word_count,"}};

static rowpart_status read_tree(rowpart_context *context, const rowpart_tree *given,
                                rowpart_tree *tree) {
  RP_REQUIRE(context, given, ROWPART_ERROR_ARGUMENT, "tree is NULL");
  rowpart_tree_init(tree);
  RP_TRY(RP_READ_SIZED(context, rowpart_tree, tree, given, set_word_count));
  RP_REQUIRE_POINTER(context, tree->nodes);
  RP_REQUIRE_POINTER(context, tree->node_count);
  if (tree->set_word_count > 0) RP_REQUIRE_POINTER(context, tree->set_words);
  RP_TRY(rp_check_range(context, "max_nodes", tree->max_nodes, 1, ROWPART_MAX_NODES));
  return rp_check_range(context, "set_word_count", tree->set_word_count, 0, UINT32_MAX);
}

static rowpart_status apply(rowpart_context *context, const void *checked_job, rp_arena *scratch) {
  rp_apply_job job = *(const rp_apply_job *)checked_job;
  job.compact_nodes = RP_TAKE(scratch, rp_compact_node, job.tree.max_nodes);
  return scratch->base ? RP_BACKEND(context, apply)->apply(context, &job) : ROWPART_OK;
}

rowpart_status rowpart_apply_tree(rowpart_context *context, const rowpart_tree *tree,
                                  const rowpart_matrix *matrix, float *predictions, int64_t stride,
                                  int32_t *leaves) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  rp_apply_job job = {.latch = context->latch,
                      .faults = &faults,
                      .predictions = predictions,
                      .stride = stride,
                      .leaves = leaves};
  RP_TRY(read_tree(context, tree, &job.tree));
  RP_TRY(rp_read_matrix(context, matrix, &job.matrix));
  RP_REQUIRE(context, job.tree.tests_floats == (job.matrix.encoding == ROWPART_FLOAT_32),
             ROWPART_ERROR_ARGUMENT, "the tree's tests_floats is %s",
             job.tree.tests_floats ? "true, but the matrix holds bins"
                                   : "false, but the matrix holds floats");
  const int64_t rows = job.matrix.rows;
  RP_TRY(rp_check_range(context, "the matrix's row count", rows, 0, INT64_MAX / 4));
  RP_TRY(rp_check_range(context, "stride", stride, 1, INT64_MAX / 4 / (rows ? rows : 1)));
  return rp_run_with_scratch(context, apply, &job, NULL);
}
