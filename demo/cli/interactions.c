#include "cli/interactions.h"

#include "cli/describe.h"
#include "input/name_index.h"
#include "support/heap.h"
#include "support/say.h"

#define FLAG "--interaction-constraints"

/* The features as they were typed. */
typedef struct typed_groups {
  word_list features;
  bool *is_quoted;
  int64_t *offsets; /* into `features`, by group */
  int32_t count;
} typed_groups;

/* Moves past `mark`, and the spaces around it, if it comes next. */
static bool take_mark(const char **text, char mark) {
  *text += strspn(*text, " \t\r\n");
  if (**text != mark) return false;
  *text += 1 + strspn(*text + 1, " \t\r\n");
  return true;
}

/* A shell may well have removed the quotes round a name, so it needs none. */
static bool parse_feature(const char **text, typed_groups *groups) {
  const char *const quote = **text == '"' ? "\"" : **text == '\'' ? "'" : NULL;
  const char *start = *text + (quote != NULL);
  size_t length = strcspn(start, quote ? quote : ",[]");
  if (!start[length]) return false;
  *text = start + length + (quote != NULL);
  start = trim_cell(start, &length);
  groups->is_quoted[groups->features.count] = quote;
  add_word(&groups->features, start, length);
  return length > 0;
}

static bool parse_group(const char **text, typed_groups *groups) {
  if (!take_mark(text, '[')) return false;
  do {
    if (!parse_feature(text, groups)) return false;
  } while (take_mark(text, ','));
  groups->offsets[++groups->count] = groups->features.count;
  return take_mark(text, ']');
}

static bool parse_groups(const char *text, typed_groups *groups, failure *why) {
  *groups = (typed_groups){.is_quoted = NEW_ARRAY(bool, strlen(text)),
                           .offsets = NEW_ARRAY(int64_t, strlen(text))};
  const char *rest = text;
  bool ok = take_mark(&rest, '[') && parse_group(&rest, groups);
  while (ok && take_mark(&rest, ',')) ok = parse_group(&rest, groups);
  return (ok && take_mark(&rest, ']') && !*rest) ||
         REFUSE(why,
                FLAG
                " is \"%.200s\", but must be groups of features, like '[[0,1],[2,3]]' or "
                "'[[age,dose],[town]]'",
                text);
}

static void free_groups(typed_groups *groups) {
  free_words(&groups->features);
  free(groups->is_quoted);
  free(groups->offsets);
}

bool check_interactions(const char *text, failure *why) {
  typed_groups groups;
  const bool ok = parse_groups(text, &groups, why);
  free_groups(&groups);
  return ok;
}

/* As in XGBoost, a bare number counts the features. Without a header, f3 and "3" are feature 3. */
static bool find_feature(const schema *columns, const name_index *names, const char *typed,
                         bool is_quoted, int64_t *feature, failure *why) {
  const char *digits = typed + (!names->count && *typed == 'f');
  char *end;
  *feature = strtoll(digits, &end, 10);
  const bool is_index = end != digits && !*end && 0 <= *feature && *feature < columns->features;
  if (is_index && !(is_quoted && names->count)) return true;
  *feature = column_named(names, typed);
  if (*feature != NO_COLUMN) return true;
  return REFUSE(why,
                FLAG " has \"%.80s\", which is not a feature; they run from 0 (%.80s) to %" PRId64
                     " (%.80s)%s",
                typed, name_of(columns, 0).text, columns->features - 1,
                name_of(columns, columns->features - 1).text,
                suggest_name(&columns->names, typed).text);
}

bool find_interactions(const char *text, const dataset *data, rowpart_grower_options *tree,
                       failure *why) {
  typed_groups typed;
  bool ok = parse_groups(text, &typed, why);
  int64_t *offsets = NEW_ARRAY(int64_t, typed.count + 1), count = 0;
  int32_t *columns = NEW_ARRAY(int32_t, typed.features.count);
  const name_index names = index_names(&data->columns.names);
  listing report = {0};
  for (int32_t group = 0; ok && group < typed.count; ++group) {
    const int64_t first = typed.offsets[group], last = typed.offsets[group + 1] - 1;
    for (int64_t i = first, feature; i <= last; ++i) {
      ok = find_feature(&data->columns, &names, typed.features.words[i], typed.is_quoted[i],
                        &feature, why);
      if (!ok) break;
      list_item(&report, "%s%.40s%s", i == first ? "[" : "", name_of(&data->columns, feature).text,
                i == last ? "]" : "");
      columns[count] = (int32_t)column_of_feature(data, feature);
      count += columns[count] != NO_COLUMN;
    }
    offsets[group + 1] = count;
  }
  if (ok) say("features that may interact: %s", report.text);
  tree->interaction_group_count = typed.count;
  tree->interaction_offsets = offsets;
  tree->interaction_features = columns;
  free(names.sorted);
  free_groups(&typed);
  return ok;
}

void free_interactions(const rowpart_grower_options *tree) {
  free((void *)tree->interaction_offsets);
  free((void *)tree->interaction_features);
}
