#include "input/column_flags.h"

#include <string.h>

#include "input/name_index.h"
#include "input/number.h"
#include "support/heap.h"

suggestion suggest_name(const word_list *names, const char *typed) {
  suggestion best = {.typed = typed};
  for (int64_t i = 0; i < names->count; ++i) consider_suggestion(&best, names->words[i]);
  return best;
}

static bool look_up(table *data, const name_index *names, const char *flag,
                    const char *name_or_index, int64_t *column, failure *why) {
  // LibSVM's columns go by their own indices, which leave out the label.
  const int64_t first = data->format == LIBSVM, last = data->columns - 1;
  char *end;
  const int64_t index = strtoll(name_or_index, &end, 10);
  const bool is_index = end != name_or_index && !*end && 0 <= index && index <= last - first;
  *column = column_named(names, name_or_index);
  if (*column != NO_COLUMN && is_index && *column != index) {
    add_note(data, "%s %s is taken as the name of column %" PRId64 ", not as an index", flag,
             name_or_index, *column);
  }
  if (*column != NO_COLUMN) return true;
  if (is_index) {
    *column = first + index;
    return true;
  }
  if (!data->names.count) {
    return REFUSE(
        why, "%s \"%.80s\" is not from 0 to %" PRId64 ", and there is no header to name a column%s",
        flag, name_or_index, last - first, data->format == DELIMITED ? " (see --header)" : "");
  }
  return REFUSE(why,
                "%s \"%.80s\" is not a column; they run from 0 (%.80s) to %" PRId64 " (%.80s)%s",
                flag, name_or_index, data->names.words[0], last, data->names.words[last],
                suggest_name(&data->names, name_or_index).text);
}

bool find_column(table *data, const char *flag, const char *name_or_index, int64_t *column,
                 failure *why) {
  const name_index names = index_names(&data->names);
  const bool ok = look_up(data, &names, flag, name_or_index, column, why);
  free(names.sorted);
  return ok;
}

bool find_columns(table *data, const char *flag, const char *list, int64_t **columns,
                  int64_t *count, failure *why) {
  *columns = NULL;
  *count = 0;
  if (!list) return true;
  *columns = NEW_ARRAY(int64_t, strlen(list));
  const name_index names = index_names(&data->names);
  bool ok = true;
  // A name that itself holds a comma works only as the last of the list.
  for (const char *rest = list; ok && *rest; rest += *rest == ',') {
    size_t length = column_named(&names, rest) != NO_COLUMN ? strlen(rest) : strcspn(rest, ",");
    const char *start = rest;
    rest += length;
    start = trim_cell(start, &length);
    char *name_or_index = allocated(strndup(start, length));
    ok = look_up(data, &names, flag, name_or_index, *columns + (*count)++, why);
    free(name_or_index);
  }
  free(names.sorted);
  return ok;
}

bool mark_columns(table *data, const char *flag, const char *list, column_use use, column_use *uses,
                  failure *why) {
  int64_t *columns, count;
  const bool ok = find_columns(data, flag, list, &columns, &count, why);
  for (int64_t i = 0; ok && i < count; ++i) uses[columns[i]] = use;
  free(columns);
  return ok;
}

void skip_row_index(table *data, column_use *uses) {
  if (!has_row_index(data)) return;
  uses[0] = SKIPPED;
  add_note(data, "column 0 has no name, so it is taken as a row index and left out");
}
