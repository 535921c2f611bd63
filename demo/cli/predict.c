#include "cli/predict.h"

#include "cli/describe.h"
#include "device/device.h"
#include "input/match_schema.h"
#include "model/predict.h"
#include "model/xgboost_json.h"
#include "support/float_text.h"
#include "support/heap.h"
#include "support/replace_file.h"
#include "support/say.h"

static flag_table flags_into(predict_options *options, const char **rounds) {
  return (flag_table){{
      {"--output", "FILE", "where to write (default: standard output)",
       .text = &options->output_path},
      {"--classes", "", "print the likeliest class's name, not probabilities",
       .is_given = &options->prints_classes},
      {"--rounds", "N",
       "use the first N rounds, or 'best' for XGBoost's best_iteration (default: all)",
       .text = rounds},
      {"--label", "COLUMN,...", "the labels' columns, in a file without names",
       .text = &options->columns.label},
      {"--ignore", "COLUMNS", "other columns to leave out, in a file without names",
       .text = &options->columns.ignore},
  }};
}

static bool parse_rounds(const char *text, int64_t *rounds, failure *why) {
  *rounds = text ? BEST_ROUNDS : ALL_ROUNDS;
  if (!text || !strcmp(text, "best")) return true;
  char *end;
  *rounds = strtoll(text, &end, 10);
  return (!*end && *rounds > 0) ||
         REFUSE(why, "--rounds is \"%s\", but must be 'best' or a whole number from 1", text);
}

bool parse_predict_options(int count, char *const *arguments, predict_options *options,
                           failure *why) {
  *options = (predict_options){0};
  const char *rounds = NULL;
  const flag_table own = flags_into(options, &rounds);
  const char *files[2] = {NULL, NULL};
  const bool ok =
      parse_command_line(own.flags, count, arguments, files, 2,
                         "predict needs a model and a data file", &options->common, why);
  options->model_path = files[0];
  options->data_path = files[1];
  return ok && parse_rounds(rounds, &options->rounds, why);
}

void print_predict_flags(void) {
  predict_options unused;
  const char *rounds;
  const flag_table own = flags_into(&unused, &rounds);
  print_flags(own.flags);
}

typedef struct prediction {
  const predict_options *options;
  device processor;
  model trained;
  dataset data;
  float *values; /* by output, then row */
} prediction;

/* A name stays text: one line, with nothing that a terminal or a spreadsheet would act on. */
static void print_name(FILE *file, const char *name) {
  const bool is_formula = *name == '=' || (strspn(name, "+-@") && strpbrk(name, "(|!"));
  if (is_formula) fputc('\'', file);
  print_sanitized(file, name);
}

static void print_row(FILE *file, const prediction *self, int64_t row) {
  const model *trained = &self->trained;
  const int64_t rows = self->data.features.rows;
  const bool prints_classes = self->options->prints_classes || trained->predicts_class;
  const int64_t labels = trained->columns.labels;
  const word_list *classes = &trained->columns.classes;
  for (int64_t k = 0; k < (prints_classes ? labels : trained->outputs); ++k) {
    if (k > 0) fputc(',', file);
    const float *values = self->values + k * rows;
    if (prints_classes) {
      const int64_t best = likeliest_class(trained->outputs / labels, rows, values, row);
      print_name(file, classes->count ? classes->words[best] : format_float((float)best).text);
    } else {
      fputs(format_float(values[row]).text, file);
    }
  }
}

static void print_rows(FILE *file, const void *state) {
  const prediction *self = state;
  for (int64_t row = 0; row < self->data.features.rows && !ferror(file); ++row) {
    print_row(file, self, row);
    fputc('\n', file);
  }
}

static bool choose_rounds(model *trained, int64_t wanted, failure *why) {
  const int64_t best = trained->best_rounds;
  if (wanted == ALL_ROUNDS) {
    if (best && best < trained->rounds) {
      say("note: using all %" PRId64 " rounds, though the model's best_iteration is %" PRId64
          "; --rounds best uses the first %" PRId64 ", as XGBoost's scikit-learn models do",
          trained->rounds, best - 1, best);
    }
    return true;
  }
  const int64_t rounds = wanted == BEST_ROUNDS ? best : wanted;
  if (rounds == 0) return REFUSE(why, "--rounds is best, but the model has no best_iteration");
  if (rounds > trained->rounds) {
    return REFUSE(why, "--rounds is %" PRId64 ", but the model has only %" PRId64, rounds,
                  trained->rounds);
  }
  trained->forest.tree_count = trained->round_ends[rounds - 1];
  return true;
}

/* Now that the file's words are known; see frame_categories.h. */
static bool decode_categories_again(model *trained, const table *features, failure *why) {
  for (int64_t i = 0; trained->frame && i < trained->columns.categories.count; ++i) {
    if (trained->frame[i].count > 0 &&
        !decode_categories(&trained->frame[i], words_of(&features->categories, i),
                           &trained->columns.categories.lists[i], why)) {
      return prefix_path(name_of(&trained->columns, i).text, why);
    }
  }
  return true;
}

static bool read_files(prediction *self, failure *why) {
  const predict_options *options = self->options;
  if (!load_model(options->model_path, &self->trained, why))
    return prefix_path(file_name(options->model_path), why);
  if (options->prints_classes && is_regression(self->trained.goal))
    return REFUSE(why, "--classes needs a model of classes, but this one is of regression");
  if (!choose_rounds(&self->trained, options->rounds, why)) return false;
  const schema *columns = &self->trained.columns;
  if (!load_features(options->data_path, options->common.text, options->columns, columns,
                     &self->data, why) ||
      !decode_categories_again(&self->trained, &self->data.features, why)) {
    return prefix_path(file_name(options->data_path), why);
  }
  recode_features(&self->data, columns);
  describe_file(options->data_path, &self->data, columns);
  make_dense_if_full(&self->data.features);
  return true;
}

static bool compute(prediction *self, failure *why) {
  say_why_no_gpu(&self->processor);
  const model *trained = &self->trained;
  const table *features = &self->data.features;
  rowpart_context *context = self->processor.context;
  self->values = NEW_ARRAY(float, trained->outputs * features->rows);
  if (!succeeded(context, predict_margins(context, trained, features, self->values), why))
    return false;
  link_margins(trained->goal, trained->outputs, features->rows, self->values);
  return true;
}

bool predict(const predict_options *options, failure *why) {
  prediction self = {.options = options};
  const char *output = options->output_path;
  if (output && (!strcmp(output, "-") || !strcmp(output, "/dev/stdout"))) output = NULL;
  const char *const inputs[] = {options->model_path, options->data_path, NULL};
  bool ok = (!output || can_replace_file(output, inputs, why)) &&
            open_device(&self.processor, options->common.context, why) && read_files(&self, why) &&
            compute(&self, why);
  if (ok && output) ok = replace_file(output, print_rows, &self, why);
  if (ok && !output) print_rows(stdout, &self);
  free(self.values);
  free_dataset(&self.data);
  free_model(&self.trained);
  close_device(&self.processor);
  return ok;
}
