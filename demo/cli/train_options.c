#include "cli/train_options.h"

#include <float.h>

#include "cli/flags.h"

enum { UNSET = -1, MAX_FLAGS = 32 };

static const char *const device_names[] = {[ROWPART_DEVICE_AUTO] = "auto",
                                           [ROWPART_DEVICE_CPU] = "cpu",
                                           [ROWPART_DEVICE_CUDA] = "cuda",
                                           NULL};
static const char *const decimal_marks[] = {".", ",", NULL};

/* The options, and the flags that are converted on their way into them. */
typedef struct settings {
  train_options options;
  int goal, device, decimal_mark;
  int64_t threads;
} settings;

typedef struct flag_table {
  flag flags[MAX_FLAGS];
} flag_table;

#define WHOLE(target, from, to) .integer = &(target), .lowest = (from), .highest = (to)
#define NOT_NEGATIVE(target) .real = &(target), .highest = FLT_MAX

static flag_table flags_into(settings *set) {
  train_options *options = &set->options;
  boost_options *boosting = &options->boosting;
  rowpart_rank_options *ranking = &boosting->tree.ranking;
  return (flag_table){{
      {"--label", "COLUMN", "the label's name, or its index from 0 (default 0)",
       .text = &options->label},
      {"--model", "FILE", "where to write the model, as XGBoost's JSON",
       .text = &options->model_path},
      {"--objective", "NAME", "binary:logistic or reg:squarederror (default: by the labels)",
       .choice = &set->goal, .choices = objective_names},
      {"--rounds", "N", "trees to grow (default 100)", WHOLE(boosting->rounds, 1, 1e6)},
      {"--device", "NAME", "cpu, cuda or auto (default auto)", .choice = &set->device,
       .choices = device_names},
      {"--threads", "N", "CPU threads (default 0: all)", WHOLE(set->threads, 0, 1024)},
      {"--eta", "X", "learning rate (default 0.3)", NOT_NEGATIVE(boosting->tree.eta)},
      {"--max-depth", "N", "deepest level; 0 is unlimited (default 6)",
       WHOLE(boosting->tree.max_depth, 0, 1e6)},
      {"--lambda", "X", "L2 penalty on leaf weights (default 1)", NOT_NEGATIVE(ranking->lambda)},
      {"--alpha", "X", "L1 penalty on leaf weights (default 0)", NOT_NEGATIVE(ranking->alpha)},
      {"--gamma", "X", "least gain of a split (default 0)", NOT_NEGATIVE(boosting->tree.gamma)},
      {"--min-child-weight", "X", "least hessian sum of a child (default 1)",
       NOT_NEGATIVE(ranking->min_child_weight)},
      {"--max-delta-step", "X", "largest leaf weight (default 0: no limit)",
       NOT_NEGATIVE(ranking->max_delta_step)},
      {"--max-bin", "N", "most bins of a feature (default 256)",
       WHOLE(boosting->max_bin, 2, HIGHEST_MAX_BIN)},
      {"--base-score", "X", "starting prediction (default: the mean label)",
       .real = &boosting->base_score, .lowest = -LARGEST_LABEL, .highest = LARGEST_LABEL},
      {"--header", "LINE", "the header's line, or 0 for none (default: detected)",
       WHOLE(options->text.header_line, 0, 1e6)},
      {"--decimal", "MARK", "the decimal mark, '.' or ',' (default: detected)",
       .choice = &set->decimal_mark, .choices = decimal_marks},
  }};
}

bool parse_train_options(int count, char *const *arguments, train_options *options, failure *why) {
  settings set = {
      .options = {.text.header_line = HEADER_UNKNOWN, .boosting = default_boost_options()},
      .goal = UNSET,
      .device = ROWPART_DEVICE_AUTO,
      .decimal_mark = UNSET};
  const flag_table known = flags_into(&set);
  if (!parse_flags(known.flags, count, arguments, &set.options.data_path, why)) return false;
  if (!set.options.data_path) return REFUSE(why, "train needs a data file");

  *options = set.options;
  options->has_objective = set.goal != UNSET;
  if (options->has_objective) options->boosting.goal = (objective)set.goal;
  if (set.decimal_mark != UNSET) options->text.decimal_mark = *decimal_marks[set.decimal_mark];
  rowpart_context_options_init(&options->context);
  options->context.device = (rowpart_device)set.device;
  options->context.threads = (int32_t)set.threads;
  return true;
}

void print_train_flags(void) {
  settings unused;
  const flag_table known = flags_into(&unused);
  print_flags(known.flags);
}
