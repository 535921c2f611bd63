/* The calls that predict: from a forest, or from one tree, as a forest in scratch memory. */
#include "tree/predict/predict.h"

#include "common/array/array.h"
#include "common/runtime/error.h"
#include "tree/data/float_rows.h"
#include "tree/data/matrix.h"
#include "tree/predict/append.h"

static const rp_range_faults range_faults = {
    .first_tree = {ROWPART_ERROR_DATA, "forest", "first_tree", "is outside its tree count,"},
    .tree_count = {ROWPART_ERROR_DATA, "forest", "tree_count",
                   "is more than the trees from first_tree on,"},
    .leaf_columns = {ROWPART_ERROR_DATA, "leaves", "column count",
                     "is not the count of trees in the range,"}};

static const rp_test_faults test_faults =
    RP_TEST_FAULTS(ROWPART_ERROR_DATA, "tree node", "matrix", "tree");

static rowpart_status read_matrix(rowpart_context *context, const rowpart_matrix *matrix,
                                  rp_predict_job *job) {
  RP_TRY(rp_read_matrix(context, matrix, &job->matrix));
  const rowpart_encoding encoding = job->matrix.encoding;
  job->format = job->matrix.row_offsets        ? RP_ROWS_OTHER
                : encoding == ROWPART_BINS_8   ? RP_ROWS_BINS_8
                : encoding == ROWPART_BINS_16  ? RP_ROWS_BINS_16
                : encoding == ROWPART_FLOAT_32 ? RP_ROWS_FLOATS
                                               : RP_ROWS_OTHER;
  return ROWPART_OK;
}

static rowpart_status check_rows(rowpart_context *context, const rowpart_matrix *matrix,
                                 const char *tester, bool tests_floats) {
  RP_REQUIRE(
      context, tests_floats == (matrix->encoding == ROWPART_FLOAT_32), ROWPART_ERROR_ARGUMENT,
      "the %s's tests_floats is %s", tester,
      tests_floats ? "true, but the matrix holds bins" : "false, but the matrix holds floats");
  return rp_check_range(context, "the matrix's row count", matrix->rows, 0, INT64_MAX / 4);
}

/* ---- From a forest ---- */

static int64_t columns_of(const rowpart_array *array) {
  return array->dims == 2 ? array->shape[1] : 1;
}

/* `columns` is negative if the host cannot know it. */
static rowpart_status read_result(rowpart_context *context, rp_argument result, rowpart_type type,
                                  int64_t rows, int64_t columns, int64_t *strides) {
  const rowpart_array *array = result.array;
  if (!array) return ROWPART_OK;
  RP_TRY(rp_check_array(context, result));
  RP_REQUIRE(context, array->type == type, ROWPART_ERROR_ARGUMENT, "%s.type is %s, but must be %s",
             result.name, rp_type_name(array->type), rp_type_name(type));
  if (array->dims != 1) RP_TRY(rp_check_dims(context, result, 2));
  if (columns < 0) columns = columns_of(array);
  RP_REQUIRE(context, array->shape[0] == rows && columns_of(array) == columns,
             ROWPART_ERROR_ARGUMENT,
             "%s is %" PRId64 " x %" PRId64 ", but must be %" PRId64 " x %" PRId64, result.name,
             array->shape[0], columns_of(array), rows, columns);
  strides[0] = array->strides[0];
  strides[1] = array->dims == 2 ? array->strides[1] : 0;
  return ROWPART_OK;
}

/* The job has its rows. `values` is their array, if they came as one. */
static rowpart_status predict(const rowpart_forest *forest, rp_predict_job *job,
                              const rowpart_array *values, const rowpart_predict_options *given,
                              const rowpart_array *predictions, const rowpart_array *leaves) {
  rowpart_context *context = forest->context;
  const rp_forest *view = &forest->view;
  rowpart_predict_options options;
  rowpart_predict_options_init(&options);
  RP_TRY(RP_READ_SIZED(context, rowpart_predict_options, &options, given, missing_value));
  RP_TRY(rp_check_range(context, "first_tree", options.first_tree, -INT32_MAX, INT32_MAX));
  RP_TRY(rp_check_range(context, "tree_count", options.tree_count, ROWPART_ALL_TREES, INT32_MAX));
  RP_TRY(check_rows(context, &job->matrix, "forest", view->tests_floats));
  RP_REQUIRE(context, job->matrix.features >= view->features, ROWPART_ERROR_ARGUMENT,
             "too few columns: the rows have %" PRId64 " features, but the forest has %d",
             job->matrix.features, view->features);
  const rp_argument input = {"values", values},
                    results[] = {{"predictions", predictions}, {"leaves", leaves}};
  const int64_t rows = job->matrix.rows;
  RP_TRY(
      read_result(context, results[0], ROWPART_F32, rows, view->outputs, job->prediction_strides));
  RP_TRY(
      read_result(context, results[1], ROWPART_I32, rows, options.tree_count, job->leaf_strides));
  RP_TRY(rp_check_overlap(context, &input, 1, results, 2));

  if (values) job->matrix.missing_value = options.missing_value;
  if (isnan(job->matrix.missing_value)) job->matrix.missing_value = forest->missing_value;
  job->latch = context->latch;
  job->faults = &range_faults;
  job->forest = *view;
  job->first_tree = options.first_tree;
  job->tree_count = options.tree_count;
  job->predictions = predictions ? predictions->data : NULL;
  job->leaves = leaves ? leaves->data : NULL;
  job->leaf_columns = leaves ? columns_of(leaves) : -1;
  job->most_trees = options.tree_count != ROWPART_ALL_TREES ? options.tree_count
                    : options.first_tree < 0                ? -options.first_tree
                                             : forest->bound.trees - options.first_tree;
  return rp_run_with_scratch(context, RP_BACKEND(context, predict)->predict, job, NULL);
}

rowpart_status rowpart_forest_predict(const rowpart_forest *forest, const rowpart_matrix *matrix,
                                      const rowpart_predict_options *options,
                                      const rowpart_array *predictions,
                                      const rowpart_array *leaves) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(forest);
  rp_predict_job job = {0};
  RP_TRY(read_matrix(forest->context, matrix, &job));
  return predict(forest, &job, NULL, options, predictions, leaves);
}

rowpart_status rowpart_forest_predict_array(const rowpart_forest *forest,
                                            const rowpart_array *values,
                                            const rowpart_predict_options *options,
                                            const rowpart_array *predictions,
                                            const rowpart_array *leaves) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(forest);
  rp_float_rows rows;
  RP_TRY(rp_read_float_rows(forest->context, values, NAN, &rows));
  rp_predict_job job = {.format = rows.is_double ? RP_ROWS_DOUBLES : RP_ROWS_FLOATS};
  rowpart_matrix_init(&job.matrix, rows.elements, ROWPART_FLOAT_32, rows.rows, rows.features);
  job.matrix.row_stride = rows.row_stride;
  job.matrix.feature_stride = rows.feature_stride;
  return predict(forest, &job, values, options, predictions, leaves);
}

/* ---- From one tree ---- */

typedef struct apply_call {
  rp_append_job append;
  rp_predict_job predict;
} apply_call;

static rowpart_status append_and_predict(rowpart_context *context, const void *checked_call,
                                         rp_arena *scratch) {
  apply_call call = *(const apply_call *)checked_call;
  const rowpart_tree *tree = &call.append.tree;
  rp_forest forest = {
      .features = (int32_t)call.predict.matrix.features,
      .outputs = tree->outputs,
      .tests_floats = tree->tests_floats,
      .borrows_tree = true,
      .capacity = {1, tree->max_nodes, 0, rp_value_count(tree->max_nodes, tree->outputs)},
      .nodes = (rowpart_node *)tree->nodes,
      .set_words = (uint32_t *)tree->set_words,
      .values = (float *)tree->values};
  struct {
    rp_forest_size size;
    rowpart_tree_entry entry;
    rp_compact_node nodes[];
  } *block = rp_arena_take(scratch, 1, sizeof *block + tree->max_nodes * sizeof *block->nodes);
  if (tree->max_nodes > RP_MOST_UNSURVEYED_NODES)
    forest.surveys = RP_TAKE(scratch, rp_node_survey, RP_MOST_SURVEYS);
  if (!block) return ROWPART_OK;
  forest.size = &block->size;
  forest.trees = &block->entry;
  forest.compact_nodes = block->nodes;
  call.append.forest = call.predict.forest = forest;
  RP_TRY(RP_BACKEND(context, append)->append(context, &call.append));
  return RP_BACKEND(context, predict)->predict(context, &call.predict, scratch);
}

rowpart_status rowpart_apply_tree(rowpart_context *context, const rowpart_tree *tree,
                                  const rowpart_matrix *matrix, float *predictions, int64_t stride,
                                  int32_t *leaves) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  apply_call call = {.append = {.latch = context->latch,
                                .faults = &rp_tree_fault_kinds,
                                .test_faults = &test_faults,
                                .ignores_unknown_flags = true},
                     .predict = {.latch = context->latch,
                                 .faults = &range_faults,
                                 .tree_count = 1,
                                 .most_trees = 1,
                                 .predictions = predictions,
                                 .prediction_strides = {stride, 1},
                                 .leaves = leaves,
                                 .leaf_strides = {1},
                                 .leaf_columns = 1}};
  RP_TRY(rp_read_tree(context, tree, &call.append.tree));
  RP_TRY(read_matrix(context, matrix, &call.predict));
  RP_TRY(check_rows(context, &call.predict.matrix, "tree", call.append.tree.tests_floats));
  const int64_t rows = call.predict.matrix.rows;
  RP_TRY(rp_check_range(context, "stride", stride, predictions ? call.append.tree.outputs : 1,
                        INT64_MAX / 4 / (rows ? rows : 1)));
  return rp_run_with_scratch(context, append_and_predict, &call, NULL);
}
