#include "model/json_fields.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "support/heap.h"

/* json-c has no error for a lack of memory, and returns what it has so far. */
json_object *parse_chunk(json_tokener *tokener, const char *bytes, size_t length) {
  errno = 0;
  json_object *json = json_tokener_parse_ex(tokener, bytes, (int)length);
  if (errno == ENOMEM) out_of_memory();
  return json;
}

json_object *field_at(json_object *json, const char *path) {
  for (const char *slash; (slash = strchr(path, '/')); path = slash + 1) {
    char key[64];
    snprintf(key, sizeof key, "%.*s", (int)(slash - path), path);
    json = json_object_object_get(json, key);
  }
  return json_object_object_get(json, path);
}

const char *text_at(json_object *json, const char *path) {
  json_object *field = field_at(json, path);
  return json_object_is_type(field, json_type_string) ? json_object_get_string(field) : "";
}

int64_t length_of(json_object *json) {
  return json_object_is_type(json, json_type_array) ? (int64_t)json_object_array_length(json) : 0;
}

bool get_array(json_object *json, const char *path, int64_t length, json_object **array,
               failure *why) {
  *array = field_at(json, path);
  if (!json_object_is_type(*array, json_type_array))
    return REFUSE(why, DAMAGED "%s is missing", path);
  return length < 0 || length_of(*array) == length ||
         REFUSE(why, DAMAGED "%s has %" PRId64 " elements, not %" PRId64, path, length_of(*array),
                length);
}

bool get_count(json_object *json, const char *path, int64_t lowest, int64_t highest, int64_t *count,
               failure *why) {
  const char *text = text_at(json, path);
  char *end;
  *count = strtoll(text, &end, 10);
  return (end != text && !*end && lowest <= *count && *count <= highest) ||
         REFUSE(why, DAMAGED "%s is \"%.40s\", out of the range %" PRId64 " to %" PRId64, path,
                text, lowest, highest);
}

static json_object *element_of(json_object *json, const char *key, int64_t index) {
  json_object *array = json_object_object_get(json, key);
  return index < length_of(array) ? json_object_array_get_idx(array, index) : NULL;
}

bool get_integer(json_object *json, const char *key, int64_t index, int64_t lowest, int64_t highest,
                 int64_t *value, failure *why) {
  json_object *element = element_of(json, key, index);
  if (!json_object_is_type(element, json_type_int) &&
      !json_object_is_type(element, json_type_boolean)) {
    return REFUSE(why, DAMAGED "%s[%" PRId64 "] is missing, or not a whole number", key, index);
  }
  *value = json_object_get_int64(element);
  return (lowest <= *value && *value <= highest) ||
         REFUSE(why,
                DAMAGED "%s[%" PRId64 "] is %" PRId64 ", out of the range %" PRId64 " to %" PRId64,
                key, index, *value, lowest, highest);
}

bool get_float(json_object *json, const char *key, int64_t index, float *value, failure *why) {
  json_object *element = element_of(json, key, index);
  *value = (float)json_object_get_double(element);
  return json_object_is_type(element, json_type_double) ||
         json_object_is_type(element, json_type_int) ||
         REFUSE(why, DAMAGED "%s[%" PRId64 "] is missing, or not a number", key, index);
}

bool is_version_before(json_object *root, int major, int minor) {
  const int its_major = json_object_get_int(element_of(root, "version", 0));
  const int its_minor = json_object_get_int(element_of(root, "version", 1));
  return its_major < major || (its_major == major && its_minor < minor);
}
