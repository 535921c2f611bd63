#include "input/match_schema.h"

#include <math.h>
#include <string.h>

#include "input/category_codes.h"
#include "input/dialect.h"
#include "input/name_index.h"
#include "input/read.h"
#include "support/heap.h"

/* A word's number is stored in a float, which holds whole numbers exactly up to here. */
enum { MOST_WORDS = 1 << 24 };

typedef struct schema_matcher {
  const schema *columns;
  column_flags flags;
  bool is_header_guessed;
  const dataset *training; /* if labels are wanted */
  dataset *data;
  int32_t *sources; /* by feature: its column in this file */
  bool *is_extra;   /* by column, for LibSVM: its index lies outside those of the training file */
} schema_matcher;

static bool match_name(const table *all, const name_index *names, const char *name, int64_t *column,
                       failure *why) {
  // A header's names are trimmed, but those of a data frame need not have been.
  size_t length = strlen(name);
  const char *start = trim_cell(name, &length);
  char *trimmed = allocated(strndup(start, length));
  *column = column_named(names, trimmed);
  const int32_t both[] = {(int32_t)*column, (int32_t)second_column_named(names, trimmed)};
  free(trimmed);
  if (*column == NO_COLUMN) {
    const suggestion meant = suggest_name(&all->names, name);
    return REFUSE(why, "the header on line %" PRId64 " has no column \"%.80s\"%s", all->header_line,
                  name, *meant.text ? meant.text : "; if that line is no header, see --header");
  }
  return both[1] == NO_COLUMN || check_names(all, both, 2, why);
}

static bool match_by_name(schema_matcher *self, const table *all, failure *why) {
  const name_index names = index_names(&all->names);
  bool ok = true;
  for (int64_t feature = 0; ok && feature < self->columns->features; ++feature) {
    int64_t column;
    ok = match_name(all, &names, self->columns->names.words[feature], &column, why);
    self->sources[feature] = (int32_t)column;
  }
  const dataset *training = self->training;
  for (int64_t k = 0; ok && k < self->data->label_count; ++k)
    ok = match_name(all, &names, training->label[k].name, &self->data->label[k].column, why);
  if (ok && training && training->weight.name) {
    ok = match_name(all, &names, training->weight.name, &self->data->weight.column, why);
  }
  free(names.sorted);
  return ok;
}

/* The file must hold either the features alone, or all the training file's columns. In the second
 * case, this marks the label and the other columns that were not features as SKIPPED. */
static bool skip_other_columns(const schema_matcher *self, const table *all, column_use *uses,
                               failure *why) {
  const schema *columns = self->columns;
  // XGBoost's models do not list those columns, so assume that the labels come first.
  const int64_t labels = all->format == LIBSVM ? 1 : columns->labels;
  const int64_t others = columns->other_count ? columns->other_count : labels;
  const int64_t feature_width = columns->features, training_width = feature_width + others;
  const int64_t first = has_row_index(all), width = all->columns - first;
  const int64_t filled = width - all->unfilled_columns;
  const bool could_be_features_only =
      !self->training && filled <= feature_width && feature_width <= width;
  const bool could_be_like_training =
      all->format == LIBSVM || (filled <= training_width && training_width <= width);
  if (all->format != LIBSVM && could_be_features_only == could_be_like_training) {
    return REFUSE(why,
                  "it has %" PRId64 " columns%s, but the model takes %" PRId64
                  " features, or %" PRId64 " columns with the label%s",
                  width,
                  could_be_features_only ? ", the last of them empty"
                  : first                ? " besides the row index"
                                         : "",
                  feature_width, training_width,
                  self->training ? "" : "; name the extra columns with --label or --ignore");
  }
  for (int64_t i = 0; could_be_like_training && i < others; ++i) {
    const int64_t column = first + (columns->other_count ? columns->other_columns[i] : i);
    if (column < all->columns) uses[column] = SKIPPED;
  }
  return true;
}

static bool match_by_position(schema_matcher *self, table *all, column_use *uses, failure *why) {
  const dataset *training = self->training;
  const bool has_column_flags = self->flags.label || self->flags.ignore;
  const bool is_libsvm = all->format == LIBSVM;
  if (is_libsvm && self->columns->other_count && self->columns->other_columns[0] != 0) {
    return REFUSE(why, "it is a LibSVM file, but the training file did not have its label first");
  }
  if (is_libsvm && self->columns->labels > 1 && self->columns->other_count) {
    return REFUSE(why, "it is a LibSVM file, with one label, but the training file had several");
  }
  skip_row_index(all, uses);
  if (!has_column_flags && !skip_other_columns(self, all, uses, why)) return false;
  if (is_libsvm) uses[0] = SKIPPED;

  int64_t column = 0, found = 0;
  for (int64_t feature = 0; feature < self->columns->features; ++feature) {
    while (column < all->columns && uses[column] == SKIPPED) ++column;
    found += column < all->columns;
    self->sources[feature] = column < all->columns ? (int32_t)column++ : NO_COLUMN;
  }
  // A LibSVM file may be narrower, as it omits missing values, or wider, with unused indices.
  for (; !is_libsvm && column < all->columns - all->unfilled_columns; ++column)
    found += uses[column] != SKIPPED;
  if (found != self->columns->features && !is_libsvm) {
    return REFUSE(why,
                  "--label and --ignore leave %" PRId64 " columns, but the model takes %" PRId64,
                  found, self->columns->features);
  }
  if (!training) return true;
  dataset *data = self->data;
  const int64_t first = has_row_index(all), weight = training->weight.column;
  for (int64_t k = 0; k < data->label_count; ++k)
    data->label[k].column = first + training->label[k].column;
  data->weight.column = weight == NO_COLUMN ? NO_COLUMN : first + weight;
  return data->weight.column < all->columns || REFUSE(why, "it lacks the --weight column");
}

/* Header detection can be wrong on a few rows of words. This catches a supposed header that holds
 * one of the model's categories. */
static bool is_header_data(const schema_matcher *self, const table *all) {
  for (int64_t feature = 0; all->names.count && feature < self->columns->features; ++feature) {
    const word_list *known = words_of(&self->columns->categories, feature);
    for (int64_t code = 0; code < known->count; ++code) {
      if (!strcmp(known->words[code], all->names.words[self->sources[feature]])) return true;
    }
  }
  return false;
}

static void find_extra_indices(schema_matcher *self, const table *all, const column_use *uses) {
  self->is_extra = NEW_ARRAY(bool, all->columns);
  const int64_t last = self->sources[self->columns->features - 1];
  for (int64_t column = last + 1; last != NO_COLUMN && column < all->columns; ++column) {
    self->is_extra[column] = uses[column] != SKIPPED;
  }
  if (self->columns->is_one_based && self->sources[0] != NO_COLUMN) {
    self->is_extra[self->sources[0]] = true;
  }
}

static bool plan(void *state, table *all, column_plan *columns, failure *why) {
  column_use *uses = columns->uses;
  schema_matcher *self = state;
  const bool has_names = all->names.count && self->columns->names.count;
  const char *label = all->format == LIBSVM ? NULL : self->flags.label;
  if (has_names ? !match_by_name(self, all, why)
                : !(mark_columns(all, "--label", label, SKIPPED, uses, why) &&
                    mark_columns(all, "--ignore", self->flags.ignore, SKIPPED, uses, why) &&
                    match_by_position(self, all, uses, why))) {
    return false;
  }
  if (!has_names && self->is_header_guessed && is_header_data(self, all)) {
    return refuse_unclear_header(all->header_line, why);
  }
  if (all->format == LIBSVM && !columns->is_provisional) find_extra_indices(self, all, uses);
  memset(uses, SKIPPED, all->columns);
  for (int64_t feature = 0; feature < self->columns->features; ++feature) {
    const int64_t column = self->sources[feature];
    if (column == NO_COLUMN) continue;
    if (uses[column] != SKIPPED) {
      return REFUSE(why, "%s: it matches two features that differ only in case",
                    place_of(all, all->header_line, column).text);
    }
    const bool takes_codes = self->columns->takes_codes && self->columns->takes_codes[feature];
    uses[column] = words_of(&self->columns->categories, feature)->count ? AS_WORDS
                   : takes_codes                                        ? AS_CODES
                                                                        : AS_NUMBERS;
  }
  const dataset *data = self->data;
  if (data->label_count == 1) columns->label = data->label->column;
  for (int64_t k = 0; k < data->label_count; ++k) {
    uses[data->label[k].column] = data->label_count > 1          ? AS_ONE_OF_THE_LABELS
                                  : self->columns->classes.count ? AS_WORDS
                                                                 : AS_NUMBERS;
  }
  if (data->weight.column != NO_COLUMN) uses[data->weight.column] = AS_NUMBERS;
  columns->weight = data->weight.column;
  return true;
}

/* The usual cause is that one file counts its indices from 0, and the other from 1. */
static void note_extra_indices(table *all, const bool *is_extra) {
  int64_t total = 0, filled_count, indices = 0, example = 0;
  for (int64_t at = 0; at < stored_values(all); ++at) total += is_extra[all->value_columns[at]];
  total = sum_over_ranks(total);
  if (total == 0) return;
  int32_t *filled = find_filled_columns(all, &filled_count);
  for (int64_t i = 0; i < filled_count; ++i) {
    if (is_extra[filled[i]] && indices++ == 0) example = flag_index_of(all, filled[i]);
  }
  free(filled);
  add_note(all,
           "indices that training never saw: %" PRId64 ", such as %" PRId64 ", with %" PRId64
           " values that are ignored; check that both files count from 0, or both from 1",
           indices, example, total);
}

/* The index of the first unknown code, or `count` if there is none. */
static int64_t first_unknown(const float *codes, int64_t count) {
  int64_t i = 0;
  while (i < count && codes[i] != UNKNOWN_CODE) ++i;
  return i;
}

/* Returns how many values had an unknown code. Those become missing. */
static int64_t recode(table *data, int64_t column, const float *codes) {
  int64_t unseen = 0;
  for (int64_t row = 0; row < data->rows; ++row) {
    float *value = value_at(data, row, column);
    if (isnan(*value)) continue;
    const float code = codes[(int64_t)*value];
    unseen += code == UNKNOWN_CODE;
    *value = code == UNKNOWN_CODE ? NAN : code;
  }
  return unseen;
}

void recode_features(dataset *data, const schema *columns) {
  for (int64_t feature = 0; feature < data->features.categories.count; ++feature) {
    const word_list *own = &data->features.categories.lists[feature];
    if (own->count == 0) continue;
    float *codes = find_codes(own, words_of(&columns->categories, feature), &data->missing);
    const int64_t unseen = sum_over_ranks(recode(&data->features, feature, codes));
    if (unseen && !data->unseen_words) {
      data->unseen_feature = feature;
      snprintf(data->unseen_word.text, sizeof data->unseen_word.text, "%s",
               own->words[first_unknown(codes, own->count)]);
    }
    free(codes);
    data->unseen_words += unseen;
  }
}

static bool recode_labels(const schema_matcher *self, failure *why) {
  table *all = &self->data->features;
  const int64_t column = self->data->label->column;
  if (self->columns->classes.count == 0) return true;
  const word_list *own = words_of(&all->categories, column);
  float *codes = find_codes(own, &self->columns->classes, &self->data->missing);
  const int64_t known = first_unknown(codes, own->count);
  if (known == own->count) recode(all, column, codes);
  free(codes);
  return known == own->count ||
         REFUSE(why, "%s: \"%.60s\" is not a class of the training data",
                first_place_of(all, column, (float)known).text, own->words[known]);
}

/* pandas keeps the spaces round a cell, so "a" and "a " may be two of a model's categories. */
static bool has_padded_category(const schema *columns) {
  for (int64_t feature = 0; feature < columns->categories.count; ++feature) {
    const word_list *known = &columns->categories.lists[feature];
    for (int64_t code = 0; code < known->count; ++code) {
      size_t length = strlen(known->words[code]);
      if (trim_cell(known->words[code], &length) != known->words[code] ||
          known->words[code][length])
        return true;
    }
  }
  return false;
}

static bool is_one_feature_with_blanks(const schema *columns) {
  const word_list *known = words_of(&columns->categories, 0);
  for (int64_t code = 0; columns->features == 1 && code < known->count; ++code) {
    if (strchr(known->words[code], ' ')) return true;
  }
  return false;
}

static bool load(const char *path, text_options text, schema_matcher self, failure *why) {
  dataset *data = self.data;
  *data = (dataset){.weight.column = NO_COLUMN};
  self.is_header_guessed = text.header_line == HEADER_UNKNOWN;
  self.sources = NEW_ARRAY(int32_t, self.columns->features);
  data->missing = choose_missing_values(text.missing, &self.columns->missing);
  const read_request request = {
      .text = text,
      .missing = data->missing,
      .known_names = self.columns->names,
      .header_names = self.columns->names.count / 2 + 1,
      .most_words = MOST_WORDS,
      .keeps_empty_rows = !self.training,
      .keeps_spaces = has_padded_category(self.columns),
      .may_be_one_column_with_blanks = !self.training && is_one_feature_with_blanks(self.columns),
      .plan = plan,
      .state = &self};
  if (self.training) data->label_count = self.training->label_count;
  const bool ok = read_table(path, &request, &data->features, why) &&
                  (!self.training || (recode_labels(&self, why) && take_labels(data, why)));
  if (ok) {
    if (self.is_extra) note_extra_indices(&data->features, self.is_extra);
    select_columns(&data->features, self.sources, self.columns->features);
  }
  free(self.is_extra);
  free(self.sources);
  return ok;
}

bool load_features(const char *path, text_options text, column_flags flags, const schema *columns,
                   dataset *data, failure *why) {
  return load(path, text, (schema_matcher){.columns = columns, .flags = flags, .data = data}, why);
}

bool load_validation(const char *path, text_options text, const dataset *training, dataset *data,
                     failure *why) {
  const schema_matcher self = {.columns = &training->columns, .training = training, .data = data};
  if (!load(path, text, self, why)) return false;
  recode_features(data, &training->columns);
  return true;
}
