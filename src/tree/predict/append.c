#include "tree/predict/append.h"

#include "common/runtime/error.h"

const rp_tree_faults rp_tree_fault_kinds = {
    .node_count = {ROWPART_ERROR_DATA, "tree", "node count", "is not from 1 to"},
    .left = {ROWPART_ERROR_DATA, "tree node", "left", "is not between its own id and the last,"},
    .right = {ROWPART_ERROR_DATA, "tree node", "right", "is not one more than left"},
    .shared_child = {ROWPART_ERROR_DATA, "tree node", "child", "has another parent,"},
    .trees_full = {ROWPART_ERROR_RANGE, "forest", "tree count", "is past the room reserved,"},
    .nodes_full = {ROWPART_ERROR_RANGE, "tree", "node count",
                   "is more than the forest's reserved room has left,"},
    .set_words_full = {ROWPART_ERROR_RANGE, "tree", "set word count",
                       "is more than the forest's reserved room has left,"},
    .values_full = {ROWPART_ERROR_RANGE, "tree", "value count",
                    "is more than the forest's reserved room has left,"},
    .outputs = {ROWPART_ERROR_DATA, "tree", "output count", "is not that of the values,"},
    .no_tree = {ROWPART_ERROR_DATA, "forest", "tree", "is outside its tree count,"},
    .leaf_id = {ROWPART_ERROR_DATA, "tree", "leaf id", "is outside id_count,"}};

static const rp_test_faults test_faults =
    RP_TEST_FAULTS(ROWPART_ERROR_DATA, "tree node", "forest", "tree");

rowpart_status rp_read_tree(rowpart_context *context, const rowpart_tree *given,
                            rowpart_tree *tree) {
  RP_REQUIRE(context, given, ROWPART_ERROR_ARGUMENT, "tree is NULL");
  rowpart_tree_init(tree);
  RP_TRY(RP_READ_SIZED(context, rowpart_tree, tree, given, set_word_count));
  RP_REQUIRE_POINTER(context, tree->nodes);
  RP_REQUIRE_POINTER(context, tree->node_count);
  if (tree->set_word_count > 0) RP_REQUIRE_POINTER(context, tree->set_words);
  RP_TRY(rp_check_range(context, "the tree's outputs", tree->outputs, 1, ROWPART_MAX_OUTPUTS));
  if (tree->outputs > 1) RP_REQUIRE_POINTER(context, tree->values);
  RP_TRY(rp_check_range(context, "max_nodes", tree->max_nodes, 1, ROWPART_MAX_NODES));
  return rp_check_range(context, "set_word_count", tree->set_word_count, 0, UINT32_MAX);
}

rowpart_status rp_check_missing_value(const rowpart_forest *forest, const char *owner,
                                      float value) {
  RP_REQUIRE(forest->context, !islessgreater(value, forest->missing_value), ROWPART_ERROR_ARGUMENT,
             "the missing value of the %s is %.9g, but the forest's is %.9g", owner, value,
             forest->missing_value);
  return ROWPART_OK;
}

rowpart_status rp_check_tests(const rowpart_forest *forest, const rp_append_job *job,
                              const char *owner, bool tests_floats) {
  const bool has_cuts = job->cuts.values, expects_floats = forest->view.tests_floats && !has_cuts;
  RP_REQUIRE(forest->context, tests_floats == expects_floats, ROWPART_ERROR_ARGUMENT,
             "the %s's tests_floats is %s", owner,
             expects_floats ? "false, but the forest tests floats and no cuts are given"
             : has_cuts     ? "true, but cuts are given"
                            : "true, but the forest tests bins");
  return ROWPART_OK;
}

static rowpart_status check_cuts(const rowpart_forest *forest, const rowpart_cuts *cuts) {
  rowpart_context *context = forest->context;
  RP_REQUIRE(context, cuts->context == context, ROWPART_ERROR_ARGUMENT,
             "the cuts belong to another context than the forest");
  RP_REQUIRE(context, forest->view.tests_floats, ROWPART_ERROR_ARGUMENT,
             "cuts are given, but the forest tests bins");
  RP_REQUIRE(context, cuts->view.layout.features == forest->view.features, ROWPART_ERROR_ARGUMENT,
             "the cuts have %d features, but the forest has %d", cuts->view.layout.features,
             forest->view.features);
  return rp_check_missing_value(forest, "cuts", cuts->view.missing_value);
}

rowpart_status rp_start_append(const rowpart_forest *forest, const rowpart_append_options *options,
                               rp_append_job *job) {
  rowpart_context *context = forest->context;
  rowpart_append_options checked;
  rowpart_append_options_init(&checked);
  RP_TRY(RP_READ_SIZED(context, rowpart_append_options, &checked, options, cuts));
  *job = (rp_append_job){.latch = context->latch,
                         .faults = &rp_tree_fault_kinds,
                         .test_faults = &test_faults,
                         .forest = forest->view,
                         .tree.tests_floats = forest->view.tests_floats && !checked.cuts,
                         .output = checked.output};
  if (!checked.cuts) return ROWPART_OK;
  job->cuts = checked.cuts->view;
  return check_cuts(forest, checked.cuts);
}

rowpart_status rp_check_outputs(const rowpart_forest *forest, int32_t output, int32_t outputs) {
  rowpart_context *context = forest->context;
  RP_TRY(rp_check_range(context, "output", output, 0, forest->view.outputs - 1));
  RP_TRY(rp_check_range(context, "outputs", outputs, 1, ROWPART_MAX_OUTPUTS));
  RP_REQUIRE(context, outputs <= forest->view.outputs - output, ROWPART_ERROR_RANGE,
             "the tree has %d outputs from output %d on, but the forest has %d in all", outputs,
             output, forest->view.outputs);
  return ROWPART_OK;
}

rowpart_status rp_finish_append(rowpart_forest *forest, rp_append_job *job) {
  const rowpart_tree *tree = &job->tree;
  RP_TRY(rp_make_room(forest, (rp_forest_size){1, tree->max_nodes, tree->set_word_count,
                                               rp_value_count(tree->max_nodes, tree->outputs)}));
  job->forest = forest->view; /* it may have grown */
  if (job->cuts.values && isnan(forest->missing_value))
    forest->missing_value = job->cuts.missing_value;
  return RP_BACKEND(forest->context, append)->append(forest->context, job);
}

rowpart_status rowpart_forest_append(rowpart_forest *forest, const rowpart_tree *tree,
                                     const rowpart_append_options *options) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(forest);
  rp_append_job job;
  RP_TRY(rp_start_append(forest, options, &job));
  RP_TRY(rp_read_tree(forest->context, tree, &job.tree));
  RP_TRY(rp_check_outputs(forest, job.output, job.tree.outputs));
  RP_TRY(rp_check_tests(forest, &job, "tree", job.tree.tests_floats));
  return rp_finish_append(forest, &job);
}

rowpart_status rowpart_forest_set_leaf_values(rowpart_forest *forest, int64_t tree,
                                              const float *values, int64_t id_count,
                                              int32_t outputs) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(forest);
  rowpart_context *context = forest->context;
  RP_REQUIRE_POINTER(context, values);
  RP_TRY(rp_check_range(context, "tree", tree, -INT32_MAX, INT32_MAX));
  RP_TRY(rp_check_range(context, "id_count", id_count, 1, ROWPART_MAX_NODES));
  RP_TRY(rp_check_range(context, "outputs", outputs, 1, ROWPART_MAX_OUTPUTS));
  const rp_leaf_values_job job = {
      context->latch, &rp_tree_fault_kinds, forest->view, tree, values, id_count, outputs};
  return RP_BACKEND(context, append)->set_leaf_values(context, &job);
}
