#include "cli/summary.h"

#include "cli/describe.h"
#include "model/metrics.h"
#include "model/predict.h"
#include "support/float_text.h"
#include "support/heap.h"
#include "support/say.h"

enum { FEATURES_SHOWN = 10 };

rowpart_status say_quality(rowpart_context *context, const dataset *data, boost_result *result) {
  const model *trained = &result->trained;
  const bool is_validated = !isnan(result->kept.validation);
  listing figures = {0};
  list_item(&figures, "%s %.6g",
            trained->goal == SQUARED_ERROR ? "RMSE" : metric_names[trained->goal],
            is_validated ? result->kept.validation : result->kept.training);
  link_margins(trained->goal, trained->outputs, data->features.rows, result->margins);
  if (!is_regression(trained->goal)) {
    list_item(&figures, "accuracy %.4f", accuracy_of(data, trained->outputs, result->margins));
  }
  double auc = NAN;
  if (trained->goal == LOGISTIC && trained->outputs == 1)
    TRY(find_auc(context, data, result->margins, &auc));
  if (!isnan(auc)) list_item(&figures, "AUC %.4f", auc);
  say("on the %s rows: %s", is_validated ? "validation" : "training", figures.text);
  return ROWPART_OK;
}

void say_features_by_gain(const model *trained, const dataset *data) {
  double *gains = NEW_ARRAY(double, data->features.columns), total = 0;
  for (int64_t id = 0; id < trained->forest.tree_count; ++id) {
    const tree grown = tree_of(trained, id);
    for (const rowpart_node *node = grown.nodes; node < grown.nodes + grown.count; ++node) {
      if (is_leaf(node)) continue;
      gains[column_of_feature(data, node->split.feature)] += node->gain;
      total += node->gain;
    }
  }
  say(total > 0 ? "features by gain:" : "no tree has a split; see --min-child-weight and --gamma");
  for (int shown = 0; shown < FEATURES_SHOWN; ++shown) {
    int64_t best = 0;
    for (int64_t column = 1; column < data->features.columns; ++column) {
      if (gains[column] > gains[best]) best = column;
    }
    if (gains[best] == 0) break;
    say("  %5.1f%%  %s", 100 * gains[best] / total,
        name_of(&data->columns, feature_in_column(data, best)).text);
    gains[best] = 0;
  }
  free(gains);
}

void print_candidates(const root_candidates *found, const binned_table *binned,
                      const dataset *data) {
  say_to(stdout,
         "the %d best splits of the first tree's root, each by what goes left:", found->count);
  for (int32_t i = 0; i < found->count; ++i) {
    const rowpart_split *split = &found->best[i].split;
    const int64_t feature = feature_in_column(data, split->feature);
    const word_list *words = words_of(&data->columns.categories, feature);
    listing test = {0};
    for (int64_t code = 0; code < words->count; ++code) {
      if (is_in_set(found->set_words, split->set, code)) list_item(&test, "%s", words->words[code]);
    }
    if (!words->count)
      list_item(&test, "%s", format_float(threshold_of(binned, split->feature, split->bin)).text);
    const char *relation = !words->count                           ? "< "
                           : split->flags & ROWPART_SPLIT_SET_LEFT ? "in {"
                                                                   : "not in {";
    say_to(stdout, "%3d. gain %-11s %s %s%s%s, missing %s", i + 1,
           format_float(found->best[i].gain).text, name_of(&data->columns, feature).text, relation,
           test.text, words->count ? "}" : "",
           split->flags & ROWPART_SPLIT_MISSING_LEFT ? "left" : "right");
  }
}
