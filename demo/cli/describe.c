#include "cli/describe.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "input/categories.h"
#include "support/say.h"

const char *file_name(const char *path) { return strcmp(path, "-") ? path : "standard input"; }

void list_item(listing *list, const char *format, ...) {
  enum { MOST_ITEMS = 12 };
  char item[sizeof list->text / MOST_ITEMS - 4] = "...";
  if (++list->count > MOST_ITEMS + 1) return;
  if (list->count <= MOST_ITEMS) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item, sizeof item, format, arguments);
    va_end(arguments);
  }
  const size_t used = strlen(list->text);
  snprintf(list->text + used, sizeof list->text - used, "%s%s", used ? ", " : "", item);
}

static void warn_of_unnamed_categories(const schema *columns) {
  listing names = {0};
  for (int64_t feature = 0; columns->takes_codes && feature < columns->features; ++feature) {
    if (columns->takes_codes[feature]) list_item(&names, "%.40s", name_of(columns, feature).text);
  }
  if (names.count == 0) return;
  say("warning: the model does not store the categories of %s, so values are taken as their codes "
      "0, 1, 2...; if it was trained on a data frame, pass the column's .cat.codes",
      names.text);
}

void describe_file(const char *path, const dataset *data, const schema *columns) {
  const table *features = &data->features;
  listing facts = {0};
  list_item(&facts, "%" PRId64 " rows, %" PRId64 " features", rows_in_all(features),
            features->columns);
  list_item(&facts, "%s",
            features->format == LIBSVM ? "LibSVM"
            : features->header_line    ? "a header"
                                       : "no header");
  for (int64_t k = 0; k < data->label_count && features->format != LIBSVM; ++k) {
    const char *start = data->label_count > 1 ? "the labels in columns " : "the label in column ";
    list_item(&facts, "%s%" PRId64, k == 0 ? start : "", data->label[k].column);
  }
  say("%s: %s", file_name(path), facts.text);
  if (features->title_lines) say("title lines skipped: %" PRId64, features->title_lines);
  if (features->empty_rows)
    say("rows with only delimiters, taken as all missing: %" PRId64, features->empty_rows);
  if (data->unlabelled_rows) {
    say("rows skipped for %s: %" PRId64,
        data->label_count > 1 ? "lacking one of the labels" : "having no label",
        data->unlabelled_rows);
  }
  if (data->unseen_words) {
    say("categories not seen in training, taken as missing: %" PRId64 ", such as \"%.60s\" in %s",
        data->unseen_words, data->unseen_word.text, name_of(columns, data->unseen_feature).text);
  }
  for (int64_t i = 0; i < features->notes.count; ++i) say("note: %s", features->notes.words[i]);
  warn_of_unnamed_categories(columns);
}

static void warn_of_near_duplicates(const char *name, const word_list *words) {
  const char *pair[2];
  if (!find_near_duplicates(words, pair)) return;
  say("note: %s has both \"%.60s\" and \"%.60s\", which count as different", name, pair[0],
      pair[1]);
}

void describe_words(const dataset *data) {
  const schema *columns = &data->columns;
  const int64_t rows = rows_in_all(&data->features);
  listing categorical = {0}, classes = {0};
  for (int64_t feature = 0; feature < columns->categories.count; ++feature) {
    const word_list *words = &columns->categories.lists[feature];
    if (words->count == 0) continue;
    const phrase name = name_of(columns, feature);
    list_item(&categorical, "%.40s (%" PRId64 ")", name.text, words->count);
    warn_of_near_duplicates(name.text, words);
    if (words->count >= 100 && 2 * words->count > rows) {
      say("note: %s has %" PRId64 " categories in %" PRId64
          " rows; if it only identifies them, --ignore it",
          name.text, words->count, rows);
    }
  }
  if (categorical.count) say("categorical features: %s", categorical.text);
  for (int64_t k = 0; k < columns->classes.count; ++k)
    list_item(&classes, "%s", columns->classes.words[k]);
  if (classes.count) say("%" PRId64 " classes: %s", classes.count, classes.text);
  if (!classes.count && floats_merge_labels(data)) {
    say("note: float32 merges some of the labels; if they are classes, pass --objective "
        "multi:softprob");
  }
  warn_of_near_duplicates("the label", &columns->classes);
}
