#include "model/read_schema.h"

#include "model/xgboost_json.h"
#include "support/dictionary.h"
#include "support/heap.h"
#include "support/smaller.h"

static bool are_distinct(const word_list *list) {
  dictionary distinct = dictionary_of(list);
  const bool is_all = distinct.list.count == list->count;
  free_dictionary(&distinct);
  return is_all;
}

/* An array of `count` distinct strings, or of any number if that is negative; or an empty one. */
static bool read_words(json_object *array, int64_t count, word_list *list) {
  for (int64_t i = 0; i < length_of(array); ++i) {
    json_object *word = json_object_array_get_idx(array, i);
    if (!json_object_is_type(word, json_type_string)) return false;
    add_word(list, json_object_get_string(word), json_object_get_string_len(word));
  }
  return (count < 0 || list->count == 0 || list->count == count) && are_distinct(list);
}

static bool read_classes(json_object *array, model *loaded) {
  return read_words(array, loaded->goal == LOGISTIC ? 2 : loaded->outputs,
                    &loaded->columns.classes);
}

static bool read_categories(json_object *array, model *loaded) {
  bool ok = length_of(array) == loaded->columns.features;
  if (ok) loaded->columns.categories = new_categories(loaded->columns.features);
  for (int64_t feature = 0; ok && feature < loaded->columns.features; ++feature) {
    ok = read_words(json_object_array_get_idx(array, feature), -1,
                    &loaded->columns.categories.lists[feature]);
  }
  return ok;
}

static bool read_missing_words(json_object *array, model *loaded) {
  return read_words(array, -1, &loaded->columns.missing);
}

static bool read_other_columns(json_object *array, model *loaded) {
  schema *columns = &loaded->columns;
  columns->other_count = length_of(array);
  int64_t *indices = columns->other_columns = NEW_ARRAY(int64_t, columns->other_count);
  for (int64_t i = 0; i < columns->other_count; ++i) {
    indices[i] = json_object_get_int64(json_object_array_get_idx(array, i));
    if (indices[i] < (i ? indices[i - 1] + 1 : 0) || indices[i] > columns->features + i)
      return false;
  }
  return true;
}

static bool read_attribute(json_object *learner, const char *name,
                           bool (*read)(json_object *array, model *loaded), model *loaded,
                           failure *why) {
  const char *text = text_at(field_at(learner, "attributes"), name);
  if (!*text) return true;
  json_tokener *tokener = allocated(json_tokener_new());
  json_object *array = parse_chunk(tokener, text, strlen(text));
  json_tokener_free(tokener);
  const bool ok = json_object_is_type(array, json_type_array) && read(array, loaded);
  json_object_put(array);
  return ok || REFUSE(why, DAMAGED "the attribute %s does not fit it", name);
}

static bool read_text_categories(json_object *encoding, frame_categories *stored, failure *why) {
  json_object *bytes = field_at(encoding, "utf8_bytes");  // its name from XGBoost 3.5 on
  if (!bytes) bytes = field_at(encoding, "values");
  stored->length = length_of(bytes);
  stored->bytes = NEW_ARRAY(char, stored->length + 1);
  for (int64_t i = 0; i < stored->length; ++i) {
    stored->bytes[i] = (char)json_object_get_int(json_object_array_get_idx(bytes, i));
  }
  stored->count = length_of(field_at(encoding, "offsets")) - 1;
  int64_t *offsets = stored->offsets = NEW_ARRAY(int64_t, stored->count + 1);
  for (int64_t i = 1; i <= stored->count; ++i) {
    if (!get_integer(encoding, "offsets", i, offsets[i - 1], stored->length, &offsets[i], why))
      return false;
  }
  return true;
}

static bool read_number_categories(json_object *numbers, word_list *list, failure *why) {
  for (int64_t i = 0; i < length_of(numbers); ++i) {
    json_object *value = json_object_array_get_idx(numbers, i);
    const char *number = value ? json_object_get_string(value) : "";
    add_word(list, number, strlen(number));
  }
  return are_distinct(list) || REFUSE(why, DAMAGED "a feature has the same category twice");
}

/* What XGBoost 3.1 and later keep of a data frame's categorical columns. */
static bool read_frame_categories(json_object *root, model *loaded, failure *why) {
  json_object *encodings = field_at(root, "learner/gradient_booster/model/cats/enc");
  const int64_t features = smaller(length_of(encodings), loaded->columns.features);
  if (features == 0) return true;
  loaded->columns.categories = new_categories(features);
  loaded->frame = NEW_ARRAY(frame_categories, features);
  bool ok = true;
  for (int64_t i = 0; ok && i < features; ++i) {
    json_object *encoding = json_object_array_get_idx(encodings, i);
    word_list *words = &loaded->columns.categories.lists[i];
    loaded->frame[i].is_before_3_4 = is_version_before(root, 3, 4);
    ok = length_of(field_at(encoding, "offsets")) == 0
             ? read_number_categories(field_at(encoding, "values"), words, why)
             : read_text_categories(encoding, &loaded->frame[i], why) &&
                   decode_categories(&loaded->frame[i], &(word_list){0}, words, why);
  }
  return ok;
}

static void find_features_of_codes(json_object *types, schema *columns) {
  columns->takes_codes = NEW_ARRAY(bool, columns->features);
  for (int64_t i = 0; i < length_of(types) && i < columns->features; ++i) {
    const char *type = json_object_get_string(json_object_array_get_idx(types, i));
    columns->takes_codes[i] =
        type && !strcmp(type, "c") && words_of(&columns->categories, i)->count == 0;
  }
}

bool read_schema(json_object *root, model *loaded, failure *why) {
  json_object *learner = field_at(root, "learner");
  schema *columns = &loaded->columns;
  int64_t features;
  if (!get_count(learner, "learner_model_param/num_feature", 1, MAX_INDEX + 1, &features, why))
    return false;
  columns->features = features;
  if (!read_words(field_at(learner, "feature_names"), features, &columns->names)) {
    return REFUSE(why, DAMAGED "feature_names are not %" PRId64 " distinct strings", features);
  }
  const bool ok = *text_at(learner, "attributes/" CATEGORIES_ATTRIBUTE)
                      ? read_attribute(learner, CATEGORIES_ATTRIBUTE, read_categories, loaded, why)
                      : read_frame_categories(root, loaded, why);
  find_features_of_codes(field_at(learner, "feature_types"), columns);
  columns->is_one_based = !strcmp(text_at(learner, "attributes/" FIRST_INDEX_ATTRIBUTE), "1");
  return ok && read_attribute(learner, CLASSES_ATTRIBUTE, read_classes, loaded, why) &&
         read_attribute(learner, MISSING_ATTRIBUTE, read_missing_words, loaded, why) &&
         read_attribute(learner, OTHER_COLUMNS_ATTRIBUTE, read_other_columns, loaded, why);
}
