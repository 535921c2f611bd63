#include "cli/train_options.h"

#include <float.h>

#include "cli/interactions.h"
#include "support/heap.h"

static const char *const policy_names[] = {
    [ROWPART_GROW_DEPTHWISE] = "depthwise", [ROWPART_GROW_LEAFWISE] = "lossguide", NULL};
static const char *const strategy_names[] = {"one_output_per_tree", "multi_output_tree", NULL};

/* The options, and the flags that are converted on their way into them. */
typedef struct settings {
  train_options options;
  int goal, policy, strategy;
  int64_t max_depth, max_leaves;
  float quantile_alpha;
  const char *monotone;
} settings;

#define NOT_NEGATIVE(target) .real = &(target), .highest = FLT_MAX
#define SHARE(target) .real = &(target), .lowest = 1e-6f, .highest = 1

static flag_table flags_into(settings *set) {
  train_options *options = &set->options;
  boost_options *boosting = &options->boosting;
  rowpart_split_rules *rules = &boosting->tree.rules;
  return (flag_table){{
      {"--label", "COLUMN,...", "what to predict: one column or several (default 0)",
       .text = &options->columns.label},
      {"--weight", "COLUMN", "how much each row counts", .text = &options->columns.weight},
      {"--ignore", "COLUMNS", "columns to leave out", .text = &options->columns.ignore},
      {"--categorical", "COLUMNS", "columns whose numbers are categories, as text is",
       .text = &options->columns.categorical},
      {"--valid", "FILE", "rows to evaluate after each round", .text = &options->validation_path},
      {"--early-stopping", "N", "stop after N rounds without a better --valid loss",
       WHOLE(boosting->patience, 1, 1e6)},
      {"--explain", "K", "print the K best splits of the first tree's root",
       WHOLE(boosting->explained, 1, 1e4)},
      {"--model", "FILE", "where to write the model, as XGBoost's JSON",
       .text = &options->model_path},
      {"--objective", "NAME",
       "reg:squarederror, reg:absoluteerror, reg:quantileerror, binary:logistic or multi:softprob",
       .choice = &set->goal, .choices = objective_names},
      {"--quantile-alpha", "X", "the quantile that reg:quantileerror predicts (default 0.5)",
       .real = &set->quantile_alpha, .highest = 1},
      {"--rounds", "N", "rounds of boosting (default 100)", WHOLE(boosting->rounds, 1, 1e6)},
      {"--eta", "X", "learning rate (default 0.3)", NOT_NEGATIVE(boosting->tree.eta)},
      {"--max-depth", "N", "deepest level; 0 is unlimited (default 6)",
       WHOLE(set->max_depth, 0, 1e6)},
      {"--max-leaves", "N", "most leaves of a tree (default 0: no limit)",
       WHOLE(set->max_leaves, 0, 1e8)},
      {"--grow-policy", "NAME",
       "depthwise, or lossguide for the best leaf first (default depthwise)",
       .choice = &set->policy, .choices = policy_names},
      {"--multi-strategy", "NAME",
       "one_output_per_tree (default), or multi_output_tree for vector leaves",
       .choice = &set->strategy, .choices = strategy_names},
      {"--lambda", "X", "L2 penalty on leaf weights (default 1)", NOT_NEGATIVE(rules->lambda)},
      {"--alpha", "X", "L1 penalty on leaf weights (default 0)", NOT_NEGATIVE(rules->alpha)},
      {"--gamma", "X", "least gain of a split (default 0)", NOT_NEGATIVE(rules->gamma)},
      {"--min-child-weight", "X", "least hessian sum of a child (default 1)",
       NOT_NEGATIVE(rules->min_child_weight)},
      {"--min-samples-leaf", "N", "fewest rows of a leaf (default 1)",
       WHOLE(boosting->tree.min_samples_leaf, 0, ROWPART_MAX_ROWS)},
      {"--max-delta-step", "X", "largest leaf weight (default 0: no limit)",
       NOT_NEGATIVE(rules->max_delta_step)},
      {"--max-bin", "N", "most bins of a feature (default 256)",
       WHOLE(boosting->max_bin, 2, HIGHEST_MAX_BIN)},
      {"--subsample", "X", "fraction of the rows that a tree sees (default 1)",
       SHARE(boosting->subsample)},
      {"--colsample-bytree", "X", "fraction of the features that a tree sees (default 1)",
       SHARE(boosting->colsample)},
      {"--colsample-bylevel", "X", "fraction of the tree's features that a level sees (default 1)",
       SHARE(boosting->tree.colsample_bylevel)},
      {"--colsample-bynode", "X", "fraction of the level's features that a node sees (default 1)",
       SHARE(boosting->tree.colsample_bynode)},
      {"--seed", "N", "seed of the sampling (default 0)", WHOLE(boosting->seed, -9e15, 9e15)},
      {"--monotone-constraints", "LIST", "1, -1 or 0 by feature, as in 1,-1,0 (default: none)",
       .text = &set->monotone},
      {"--interaction-constraints", "LIST",
       "features that may share a path, by index or name, as in '[[0,1],[2,3]]'",
       .text = &options->interactions},
      {"--base-score", "X", "starting prediction (default: the best constant)",
       .real = &boosting->base_score, .lowest = -LARGEST_LABEL, .highest = LARGEST_LABEL},
  }};
}

/* XGBoost's brackets round the list are allowed. */
static bool parse_constraints(const char *list, boost_options *boosting, failure *why) {
  int8_t *signs = NEW_ARRAY(int8_t, strlen(list));
  boosting->monotone = signs;
  for (const char *next = list + strspn(list, "(["); next[strspn(next, ")]")];) {
    char *end;
    const long sign = strtol(next, &end, 10);
    if (end == next || sign < -1 || sign > 1 || !strchr(",)]", *end)) {
      return REFUSE(why, "--monotone-constraints is \"%s\", but must be a list like 1,-1,0", list);
    }
    if (sign && has_quantile_leaves(boosting->goal)) {
      return REFUSE(why, "--monotone-constraints cannot hold under %s, whose leaves are quantiles",
                    objective_names[boosting->goal]);
    }
    signs[boosting->monotone_count++] = (int8_t)sign;
    next = end + (*end == ',');
  }
  return true;
}

bool parse_train_options(int count, char *const *arguments, train_options *options, failure *why) {
  *options = (train_options){0};
  settings set = {
      .options = {.boosting = default_boost_options()}, .goal = UNSET, .quantile_alpha = UNSET};
  set.max_depth = set.options.boosting.tree.max_depth;
  const flag_table own = flags_into(&set);
  if (!parse_command_line(own.flags, count, arguments, &set.options.data_path, 1,
                          "train needs a data file", &set.options.common, why)) {
    return false;
  }
  *options = set.options;
  if (options->boosting.patience && !options->validation_path) {
    return REFUSE(why, "--early-stopping needs a validation file, given with --valid");
  }
  if (options->boosting.explained && samples_within_trees(&options->boosting)) {
    return REFUSE(why, "--explain cannot follow --colsample-bylevel or --colsample-bynode");
  }
  if (options->interactions && !check_interactions(options->interactions, why)) return false;
  options->boosting.has_vector_leaves = set.strategy;
  options->has_objective = set.goal != UNSET;
  if (options->has_objective) options->boosting.goal = (objective)set.goal;
  options->boosting.tree.policy = (rowpart_grow_policy)set.policy;
  options->boosting.tree.max_depth = (int32_t)set.max_depth;
  options->boosting.tree.max_leaves = (int32_t)set.max_leaves;
  if (set.quantile_alpha != UNSET) {
    if (set.goal != QUANTILE_ERROR)
      return REFUSE(why, "--quantile-alpha needs --objective %s", objective_names[QUANTILE_ERROR]);
    options->boosting.quantile_alpha = set.quantile_alpha;
  }
  return !set.monotone || parse_constraints(set.monotone, &options->boosting, why);
}

void free_train_options(train_options *options) { free((void *)options->boosting.monotone); }

void print_train_flags(void) {
  settings unused;
  const flag_table known = flags_into(&unused);
  print_flags(known.flags);
}
