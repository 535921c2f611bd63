/* Checked access to parsed JSON. Each call that fails names the field. */
#ifndef DEMO_MODEL_JSON_FIELDS_H
#define DEMO_MODEL_JSON_FIELDS_H

#include <json-c/json.h>

#include "support/failure.h"

#define DAMAGED "the model is damaged: "

/* json_tokener_parse_ex(), but a lack of memory ends the program. */
json_object *parse_chunk(json_tokener *tokener, const char *bytes, size_t length);

/* Follows keys with slashes between them. NULL if there is no such field. */
json_object *field_at(json_object *json, const char *path);

/* "" if the field is not a string. */
const char *text_at(json_object *json, const char *path);

/* 0 if it is not an array. */
int64_t length_of(json_object *json);

/* Any length will do if `length` is negative. */
bool get_array(json_object *json, const char *path, int64_t length, json_object **array,
               failure *why);

/* A whole number in a string, as XGBoost keeps its parameters. */
bool get_count(json_object *json, const char *path, int64_t lowest, int64_t highest, int64_t *count,
               failure *why);

/* Element `index` of the array `key`. The float may be infinite, or NaN. */
bool get_integer(json_object *json, const char *key, int64_t index, int64_t lowest, int64_t highest,
                 int64_t *value, failure *why);
bool get_float(json_object *json, const char *key, int64_t index, float *value, failure *why);

/* Whether the XGBoost that saved the model was older than major.minor. */
bool is_version_before(json_object *root, int major, int minor);

#endif
