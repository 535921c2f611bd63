#include "input/match_schema.h"

#include <math.h>
#include <string.h>

#include "input/categories.h"
#include "input/dialect.h"
#include "input/name_index.h"
#include "input/read.h"
#include "support/heap.h"

/* A float counts exactly up to here. */
enum { MOST_WORDS = 1 << 24 };

typedef struct matching {
  const schema *columns;
  column_flags flags;
  bool is_header_guessed;
  const dataset *training; /* if labels are wanted */
  dataset *data;
  int64_t *sources; /* by feature: its column in this file */
} matching;

static bool match_name(const table *all, const name_index *names, const char *name, int64_t *column,
                       failure *why) {
  *column = column_named(names, name);
  if (*column == NO_COLUMN) {
    const suggestion meant = suggest_column(all, name);
    return REFUSE(why, "the header on line %" PRId64 " has no column \"%.80s\"%s", all->header_line,
                  name, *meant.text ? meant.text : "; if that line is no header, see --header");
  }
  const int64_t both[] = {*column, second_column_named(names, name)};
  return both[1] == NO_COLUMN || check_names(all, both, 2, why);
}

static bool match_by_name(matching *self, const table *all, failure *why) {
  const name_index names = index_names(all);
  bool ok = true;
  for (int64_t feature = 0; ok && feature < self->columns->features; ++feature) {
    ok = match_name(all, &names, self->columns->names.words[feature], &self->sources[feature], why);
  }
  const dataset *training = self->training;
  if (ok && training)
    ok = match_name(all, &names, training->label.name, &self->data->label.column, why);
  if (ok && training && training->weight.name) {
    ok = match_name(all, &names, training->weight.name, &self->data->weight.column, why);
  }
  free(names.sorted);
  return ok;
}

/* Marks what the training file did not use, if this one is as wide. */
static bool skip_other_columns(const matching *self, const table *all, column_use *uses,
                               failure *why) {
  const schema *columns = self->columns;
  // A model from elsewhere does not say, and then a label is taken to come first.
  const int64_t others = columns->other_count ? columns->other_count : 1;
  const int64_t bare = columns->features, full = bare + others;
  const int64_t filled = all->columns - all->unfilled_columns;
  const bool could_be_bare = !self->training && filled <= bare && bare <= all->columns;
  const bool could_be_full = all->format == LIBSVM || (filled <= full && full <= all->columns);
  if (all->format != LIBSVM && could_be_bare == could_be_full) {
    return REFUSE(
        why,
        "it has %" PRId64 " columns%s, but the model takes %" PRId64 " features, or %" PRId64
        " columns with the label%s",
        all->columns, could_be_bare ? ", the last of them empty" : "", bare, full,
        self->training ? "" : "; name those that are no features with --label or --ignore");
  }
  for (int64_t i = 0; could_be_full && i < others; ++i) {
    const int64_t column = columns->other_count ? columns->other_columns[i] : 0;
    if (column < all->columns) uses[column] = SKIPPED;
  }
  return true;
}

static bool match_by_position(matching *self, const table *all, column_use *uses, failure *why) {
  const dataset *training = self->training;
  const bool is_told = self->flags.label || self->flags.ignore;
  const bool is_libsvm = all->format == LIBSVM;
  if (is_libsvm && self->columns->other_count && self->columns->other_columns[0] != 0) {
    return REFUSE(why, "it is a LibSVM file, but the training file did not have its label first");
  }
  if (!is_told && !skip_other_columns(self, all, uses, why)) return false;
  if (is_libsvm) uses[0] = SKIPPED;

  int64_t column = 0, found = 0;
  for (int64_t feature = 0; feature < self->columns->features; ++feature) {
    while (column < all->columns && uses[column] == SKIPPED) ++column;
    found += column < all->columns;
    self->sources[feature] = column < all->columns ? column++ : NO_COLUMN;
  }
  for (; column < all->columns - all->unfilled_columns; ++column) found += uses[column] != SKIPPED;
  // LibSVM leaves out what is missing, and what training never saw decides nothing.
  if (found != self->columns->features && !is_libsvm) {
    return REFUSE(why,
                  "--label and --ignore leave %" PRId64 " columns, but the model takes %" PRId64,
                  found, self->columns->features);
  }
  if (!training) return true;
  self->data->label.column = training->label.column;
  self->data->weight.column = training->weight.column;
  return training->weight.column < all->columns || REFUSE(why, "it lacks the --weight column");
}

/* A few rows of words are too few to tell a header by, but the model knows its categories. */
static bool is_header_data(const matching *self, const table *all) {
  for (int64_t feature = 0; all->names.count && feature < self->columns->features; ++feature) {
    const word_list *known = &self->columns->categories[feature];
    for (int64_t code = 0; code < known->count; ++code) {
      if (!strcmp(known->words[code], all->names.words[self->sources[feature]])) return true;
    }
  }
  return false;
}

static bool plan(void *state, const table *all, column_use *uses, failure *why) {
  matching *self = state;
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
  for (int64_t column = 0; column < all->columns; ++column) uses[column] = SKIPPED;
  for (int64_t feature = 0; feature < self->columns->features; ++feature) {
    const int64_t column = self->sources[feature];
    if (column == NO_COLUMN) continue;
    if (uses[column] != SKIPPED) {
      return REFUSE(why, "%s: it matches two features that differ only in case",
                    place_of(all, all->header_line, column).text);
    }
    uses[column] = self->columns->categories[feature].count ? AS_WORDS : AS_NUMBERS;
  }
  const dataset *data = self->data;
  if (self->training)
    uses[data->label.column] = self->training->has_word_labels ? AS_WORDS : AS_NUMBERS;
  if (data->weight.column != NO_COLUMN) uses[data->weight.column] = AS_NUMBERS;
  return true;
}

/* For each of a column's own categories, its code among `known`, or NaN. The caller frees them. */
static float *codes_among(const word_list *own, const word_list *known) {
  dictionary lookup = dictionary_of(known);
  float *codes = NEW_ARRAY(float, own->count);
  for (int64_t i = 0; i < own->count; ++i) {
    const int64_t code = find_word(&lookup, own->words[i]);
    codes[i] = code == NOT_FOUND ? NAN : (float)code;
  }
  free_dictionary(&lookup);
  return codes;
}

/* `count` if all are known. */
static int64_t first_unknown(const float *codes, int64_t count) {
  int64_t i = 0;
  while (i < count && !isnan(codes[i])) ++i;
  return i;
}

/* Returns how many values had no code. */
static int64_t recode(table *data, int64_t column, const float *codes) {
  int64_t unseen = 0;
  for (int64_t row = 0; row < data->rows; ++row) {
    float *value = value_at(data, row, column);
    if (isnan(*value)) continue;
    *value = codes[(int64_t)*value];
    unseen += isnan(*value) != 0;
  }
  return unseen;
}

void recode_features(dataset *data, const schema *columns) {
  for (int64_t feature = 0; feature < columns->features; ++feature) {
    const word_list *own = &data->features.categories[feature];
    if (own->count == 0) continue;
    float *codes = codes_among(own, &columns->categories[feature]);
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

static bool recode_labels(dataset *data, const dataset *training, failure *why) {
  table *all = &data->features;
  const int64_t column = data->label.column;
  if (training->columns.classes.count == 0) return true;
  if (!training->has_word_labels && !spell_column(all, column, MOST_WORDS, why)) return false;
  const word_list *own = &all->categories[column];
  float *codes = codes_among(own, &training->columns.classes);
  const int64_t known = first_unknown(codes, own->count);
  if (known == own->count) recode(all, column, codes);
  free(codes);
  return known == own->count ||
         REFUSE(why, "%s: \"%.60s\" is not a class of the training data",
                first_place_of(all, column, (float)known).text, own->words[known]);
}

static bool load(const char *path, text_options text, matching self, failure *why) {
  dataset *data = self.data;
  *data = (dataset){.label.column = NO_COLUMN, .weight.column = NO_COLUMN};
  self.is_header_guessed = text.header_line == HEADER_UNKNOWN;
  self.sources = NEW_ARRAY(int64_t, self.columns->features);
  const request wanted = {.text = text,
                          .known_names = self.columns->names,
                          .known_features = self.columns->features,
                          .most_words = MOST_WORDS,
                          .keeps_empty_rows = !self.training,
                          .plan = plan,
                          .state = &self};
  const bool ok =
      read_table(path, &wanted, &data->features, why) &&
      (!self.training || (recode_labels(data, self.training, why) && take_labels(data, why)));
  if (ok) {
    select_columns(&data->features, self.sources, self.columns->features);
    if (self.training) recode_features(data, self.columns);
  }
  free(self.sources);
  return ok;
}

bool load_features(const char *path, text_options text, column_flags flags, const schema *columns,
                   dataset *data, failure *why) {
  return load(path, text, (matching){.columns = columns, .flags = flags, .data = data}, why);
}

bool load_validation(const char *path, text_options text, const dataset *training, dataset *data,
                     failure *why) {
  const matching self = {.columns = &training->columns, .training = training, .data = data};
  return load(path, text, self, why);
}
