/* Adding to JSON objects and arrays. A lack of memory ends the program, so no caller checks. */
#ifndef DEMO_MODEL_JSON_BUILDER_H
#define DEMO_MODEL_JSON_BUILDER_H

#include <json-c/json.h>

#include "support/heap.h"

/* Both return the child, so that it can be filled in next. */
static inline json_object *put(json_object *object, const char *key, json_object *child) {
  if (json_object_object_add(object, key, allocated(child)) != 0) out_of_memory();
  return child;
}

static inline json_object *push(json_object *array, json_object *child) {
  if (json_object_array_add(array, allocated(child)) != 0) out_of_memory();
  return child;
}

static inline json_object *put_object(json_object *object, const char *key) {
  return put(object, key, json_object_new_object());
}

static inline json_object *put_array(json_object *object, const char *key) {
  return put(object, key, json_object_new_array());
}

static inline void push_integer(json_object *array, int32_t value) {
  push(array, json_object_new_int(value));
}

#endif
