#include "model/write_recoder.h"

#include <string.h>

#include "model/json_builder.h"

typedef struct category {
  const char *word;
  int64_t number; /* 0 unless all of the feature's words are integers */
  int32_t code;
} category;

/* Only as a program prints one, so that 007 stays text. */
static bool is_integer(const char *word) {
  char printed[24];
  snprintf(printed, sizeof printed, "%lld", strtoll(word, NULL, 10));
  return !strcmp(word, printed);
}

/* XGBoost up to 3.4 compares bytes as signed, and 3.5 as unsigned. This is the
 * older order. */
static int compare_categories(const void *a, const void *b) {
  const category *x = a, *y = b;
  if (x->number != y->number) return x->number < y->number ? -1 : 1;
  const char *p = x->word, *q = y->word;
  while (*p && *p == *q) ++p, ++q;
  return *p && *q ? (int8_t)*p - (int8_t)*q : (*p != 0) - (*q != 0);
}

/* Up to 3.4 the bytes are signed `values`. XGBoost 3.5 warns of those unless it also finds
 * `utf8_bytes`, but then it does not sort again, so they are left out where its order differs. */
static void put_text_categories(json_object *encoding, const word_list *list,
                                const category *sorted) {
  bool orders_agree = true;
  for (int64_t i = 1; i < list->count; ++i) {
    orders_agree = orders_agree && strcmp(sorted[i - 1].word, sorted[i].word) < 0;
  }
  json_object *offsets = put_array(encoding, "offsets"), *values = put_array(encoding, "values");
  json_object *bytes = orders_agree ? put_array(encoding, "utf8_bytes") : NULL;
  if (list->count > 0) push_integer(offsets, 0);
  for (int64_t code = 0; code < list->count; ++code) {
    for (const char *at = list->words[code]; *at; ++at) {
      push_integer(values, (int8_t)*at);
      if (bytes) push_integer(bytes, (uint8_t)*at);
    }
    push_integer(offsets, (int32_t)json_object_array_length(values));
  }
}

static void put_integer_categories(json_object *encoding, const word_list *list) {
  enum { XGBOOST_INT64_ARRAY = 15 };
  put(encoding, "type", json_object_new_int(XGBOOST_INT64_ARRAY));
  json_object *values = put_array(encoding, "values");
  for (int64_t code = 0; code < list->count; ++code) {
    push(values, json_object_new_int64(strtoll(list->words[code], NULL, 10)));
  }
}

/* Also appends the codes, in the order in which XGBoost searches their categories. */
static void put_encoding(json_object *encoding, json_object *sorted_codes, const word_list *list) {
  bool are_integers = list->count > 0;
  for (int64_t i = 0; are_integers && i < list->count; ++i)
    are_integers = is_integer(list->words[i]);
  category *sorted = NEW_ARRAY(category, list->count);
  for (int32_t code = 0; code < list->count; ++code) {
    const char *word = list->words[code];
    sorted[code] = (category){word, are_integers ? strtoll(word, NULL, 10) : 0, code};
  }
  qsort(sorted, list->count, sizeof *sorted, compare_categories);
  for (int64_t i = 0; i < list->count; ++i) push_integer(sorted_codes, sorted[i].code);
  if (are_integers) {
    put_integer_categories(encoding, list);
  } else {
    put_text_categories(encoding, list, sorted);
  }
  free(sorted);
}

void put_recoder(json_object *recoder, const schema *columns) {
  json_object *encodings = put_array(recoder, "enc");
  json_object *starts = put_array(recoder, "feature_segments");
  json_object *sorted_codes = put_array(recoder, "sorted_idx");
  push_integer(starts, 0);
  for (int64_t feature = 0; feature < columns->features; ++feature) {
    put_encoding(push(encodings, json_object_new_object()), sorted_codes,
                 words_of(&columns->categories, feature));
    push_integer(starts, (int32_t)json_object_array_length(sorted_codes));
  }
}
