#include "input/schema.h"

#include <stdio.h>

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
  const schema copy = {.features = columns->features,
                       .names = copy_words(&columns->names),
                       .categories = NEW_ARRAY(word_list, columns->features),
                       .classes = copy_words(&columns->classes),
                       .other_columns = NEW_ARRAY(int64_t, columns->other_count),
                       .other_count = columns->other_count};
  for (int64_t i = 0; i < copy.features; ++i)
    copy.categories[i] = copy_words(&columns->categories[i]);
  for (int64_t i = 0; i < copy.other_count; ++i) copy.other_columns[i] = columns->other_columns[i];
  return copy;
}

void free_schema(schema *columns) {
  for (int64_t i = 0; columns->categories && i < columns->features; ++i) {
    free_words(&columns->categories[i]);
  }
  free(columns->categories);
  free(columns->other_columns);
  free_words(&columns->names);
  free_words(&columns->classes);
  *columns = (schema){0};
}
