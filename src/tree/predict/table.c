/* Copying a forest to the host and back. */
#include "common/runtime/error.h"
#include "common/runtime/memory.h"
#include "tree/predict/append.h"

static rowpart_status read_table(rowpart_context *context, const rowpart_forest_table *given,
                                 rowpart_forest_table *table) {
  RP_REQUIRE(context, given, ROWPART_ERROR_ARGUMENT, "table is NULL");
  rowpart_forest_table_init(table);
  return RP_READ_SIZED(context, rowpart_forest_table, table, given, missing_value);
}

static rowpart_status check_room(rowpart_context *context, const char *name, const void *array,
                                 int64_t room, int64_t count) {
  RP_REQUIRE(context, !array || room >= count, ROWPART_ERROR_RANGE,
             "the table's %s is %" PRId64 ", but the forest's is %" PRId64, name, room, count);
  return ROWPART_OK;
}

static rowpart_status copy_if_wanted(rowpart_context *context, void *to, const void *from,
                                     size_t bytes) {
  return to ? rowpart_copy(context, to, from, bytes) : ROWPART_OK;
}

rowpart_status rowpart_forest_download(const rowpart_forest *forest, rowpart_forest_table *table) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(forest);
  rowpart_context *context = forest->context;
  rowpart_forest_table to;
  rp_forest_size size;
  RP_TRY(read_table(context, table, &to));
  RP_TRY(rp_read_forest_size(forest, &size));
  RP_TRY(check_room(context, "tree_count", to.trees, to.tree_count, size.trees));
  RP_TRY(check_room(context, "node_count", to.nodes, to.node_count, size.nodes));
  RP_TRY(check_room(context, "set_word_count", to.set_words, to.set_word_count, size.set_words));
  RP_TRY(check_room(context, "value_count", to.values, to.value_count, size.values));

  const rp_forest *from = &forest->view;
  RP_TRY(copy_if_wanted(context, to.trees, from->trees, size.trees * sizeof *to.trees));
  RP_TRY(copy_if_wanted(context, to.nodes, from->nodes, size.nodes * sizeof *to.nodes));
  RP_TRY(copy_if_wanted(context, to.set_words, from->set_words,
                        size.set_words * sizeof *to.set_words));
  RP_TRY(copy_if_wanted(context, to.values, from->values, size.values * sizeof *to.values));
  table->tree_count = size.trees;
  table->node_count = size.nodes;
  table->set_word_count = size.set_words;
  table->value_count = size.values;
  table->tests_floats = from->tests_floats;
  table->missing_value = forest->missing_value;
  return rowpart_wait(context);
}

/* Puts the tree's number in front of the context's message. */
static rowpart_status name_tree(rowpart_context *context, int64_t number) {
  char reason[sizeof context->message];
  memcpy(reason, context->message, sizeof reason);
  return RP_FAIL(context, ROWPART_ERROR_DATA, "the table's tree %" PRId64 ": %s", number, reason);
}

static rowpart_status check_entry(const rowpart_forest *forest, const rowpart_forest_table *table,
                                  const rowpart_tree_entry *tree, int32_t first_output) {
  rowpart_context *context = forest->context;
  RP_TRY(
      rp_check_range(context, "output", tree->output, 0, forest->view.outputs - 1 - first_output));
  RP_TRY(rp_check_outputs(forest, first_output + tree->output, tree->outputs));
  RP_TRY(rp_check_range(
      context, "node_count", tree->node_count, 1,
      table->node_count < ROWPART_MAX_NODES ? table->node_count : ROWPART_MAX_NODES));
  RP_TRY(rp_check_range(context, "first_node", tree->first_node, 0,
                        table->node_count - tree->node_count));
  RP_TRY(rp_check_range(context, "set_word_count", tree->set_word_count, 0, table->set_word_count));
  if (tree->outputs > 1) {
    const int64_t values = rp_value_count(tree->node_count, tree->outputs);
    RP_TRY(rp_check_range(context, "node_count * outputs", values, 0, table->value_count));
    RP_TRY(
        rp_check_range(context, "first_value", tree->first_value, 0, table->value_count - values));
  }
  return rp_check_range(context, "first_set_word", tree->first_set_word, 0,
                        table->set_word_count - tree->set_word_count);
}

/* `more` is the room that its trees take. */
static rowpart_status check_table(const rowpart_forest *forest, const rowpart_forest_table *table,
                                  const rp_append_job *job, rp_forest_size *more) {
  rowpart_context *context = forest->context;
  RP_TRY(rp_check_outputs(forest, job->output, 1));
  RP_TRY(rp_check_tests(forest, job, "table", table->tests_floats));
  RP_TRY(rp_check_range(context, "tree_count", table->tree_count, 0, INT32_MAX));
  RP_TRY(rp_check_range(context, "node_count", table->node_count, 0, INT64_MAX));
  RP_TRY(rp_check_range(context, "set_word_count", table->set_word_count, 0, INT64_MAX));
  RP_TRY(rp_check_range(context, "value_count", table->value_count, 0, INT64_MAX));
  if (table->tree_count > 0) RP_REQUIRE_POINTER(context, table->trees);
  if (table->node_count > 0) RP_REQUIRE_POINTER(context, table->nodes);
  if (table->set_word_count > 0) RP_REQUIRE_POINTER(context, table->set_words);
  if (table->value_count > 0) RP_REQUIRE_POINTER(context, table->values);
  *more = (rp_forest_size){.trees = table->tree_count};
  for (int64_t number = 0; number < table->tree_count; ++number) {
    const rowpart_tree_entry *tree = &table->trees[number];
    if (check_entry(forest, table, tree, job->output)) return name_tree(context, number);
    more->nodes += tree->node_count;
    more->set_words += tree->set_word_count;
    more->values += rp_value_count(tree->node_count, tree->outputs);
  }
  return ROWPART_OK;
}

static rowpart_forest_table lay_out(rowpart_forest_table table, rp_arena *arena) {
  table.trees = RP_TAKE(arena, rowpart_tree_entry, table.tree_count);
  table.nodes = RP_TAKE(arena, rowpart_node, table.node_count);
  table.set_words = RP_TAKE(arena, uint32_t, table.set_word_count);
  table.values = RP_TAKE(arena, float, table.value_count);
  return table;
}

/* Copies the table to `block`, and appends its trees from there. */
static rowpart_status append_trees(rowpart_context *context, rp_append_job *job,
                                   const rowpart_forest_table *table, void *block) {
  const rowpart_forest_table copy = lay_out(*table, &(rp_arena){.base = block});
  RP_TRY(rowpart_copy(context, copy.trees, table->trees, copy.tree_count * sizeof *copy.trees));
  RP_TRY(rowpart_copy(context, copy.nodes, table->nodes, copy.node_count * sizeof *copy.nodes));
  RP_TRY(rowpart_copy(context, copy.set_words, table->set_words,
                      copy.set_word_count * sizeof *copy.set_words));
  RP_TRY(rowpart_copy(context, copy.values, table->values, copy.value_count * sizeof *copy.values));
  const int32_t first_output = job->output;
  for (int64_t number = 0; number < table->tree_count; ++number) {
    const rowpart_tree_entry *tree = &table->trees[number];
    job->output = first_output + tree->output;
    job->tree.nodes = copy.nodes + tree->first_node;
    job->tree.node_count = &copy.trees[number].node_count;
    job->tree.max_nodes = tree->node_count;
    job->tree.set_words = copy.set_words + tree->first_set_word;
    job->tree.set_word_count = tree->set_word_count;
    job->tree.outputs = tree->outputs;
    job->tree.values = tree->outputs > 1 ? copy.values + tree->first_value : NULL;
    RP_TRY(RP_BACKEND(context, append)->append(context, job));
  }
  return rowpart_wait(context);
}

rowpart_status rowpart_forest_upload(rowpart_forest *forest, const rowpart_forest_table *table,
                                     const rowpart_append_options *options) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(forest);
  rowpart_context *context = forest->context;
  rowpart_forest_table from;
  rp_forest_size before, more, after;
  rp_append_job job;
  RP_TRY(read_table(context, table, &from));
  RP_TRY(rp_start_append(forest, options, &job));
  RP_TRY(check_table(forest, &from, &job, &more));
  const float missing_value = job.cuts.values ? job.cuts.missing_value : (float)from.missing_value;
  RP_TRY(rp_check_missing_value(forest, "table", missing_value));
  RP_TRY(rowpart_wait(context));  // an earlier error must not be blamed on the table
  RP_TRY(rp_read_forest_size(forest, &before));
  RP_TRY(rp_grow_forest(forest, before, more));
  job.forest = forest->view;

  rp_arena measured = {0};
  lay_out(from, &measured);
  void *block;
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_DEVICE, measured.used, &block));
  const rowpart_status status = append_trees(context, &job, &from, block);
  rp_release(context, ROWPART_MEMORY_DEVICE, block);
  RP_TRY(rp_read_forest_size(forest, &after));
  if (!status) {
    if (isnan(forest->missing_value)) forest->missing_value = missing_value;
    forest->reserved_appends = 0;  // the table may have taken their room
    return rp_grow_forest(forest, after, (rp_forest_size){0});
  }
  RP_TRY(rowpart_upload(context, forest->view.size, &before, sizeof before));
  return status == ROWPART_ERROR_DATA ? name_tree(context, after.trees - before.trees) : status;
}
