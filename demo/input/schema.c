#include "input/schema.h"

#include <stdio.h>
#include <string.h>

#include "support/heap.h"

phrase name_of(const schema *columns, int64_t feature) {
  phrase name;
  if (columns->names.count) {
    snprintf(name.text, sizeof name.text, "%s", columns->names.words[feature]);
  } else {
    snprintf(name.text, sizeof name.text, "f%" PRId64, feature);
  }
  return name;
}

schema copy_schema(const schema *columns) {
  schema copy = {.features = columns->features,
                 .labels = columns->labels,
                 .missing = copy_words(&columns->missing),
                 .is_one_based = columns->is_one_based,
                 .names = copy_words(&columns->names),
                 .categories = new_categories(columns->categories.count),
                 .classes = copy_words(&columns->classes),
                 .other_columns = NEW_ARRAY(int64_t, columns->other_count),
                 .other_count = columns->other_count};
  for (int64_t i = 0; i < copy.categories.count; ++i)
    copy.categories.lists[i] = copy_words(&columns->categories.lists[i]);
  for (int64_t i = 0; i < copy.other_count; ++i) copy.other_columns[i] = columns->other_columns[i];
  if (columns->takes_codes) {
    copy.takes_codes =
        memcpy(NEW_ARRAY(bool, copy.features), columns->takes_codes, copy.features * sizeof(bool));
  }
  return copy;
}

void free_schema(schema *columns) {
  free_categories(&columns->categories);
  free(columns->takes_codes);
  free(columns->other_columns);
  free_words(&columns->missing);
  free_words(&columns->names);
  free_words(&columns->classes);
  *columns = (schema){0};
}
