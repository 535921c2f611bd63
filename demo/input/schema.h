/* What a model keeps of its training file, so that other files can be read the same way. */
#ifndef DEMO_INPUT_SCHEMA_H
#define DEMO_INPUT_SCHEMA_H

#include "input/table.h"

typedef struct schema {
  int64_t features, labels;
  word_list names;           /* by feature; may be empty */
  category_lists categories; /* by feature */
  /* By feature, or NULL: the model splits it as categorical, but does not name its categories. */
  bool *takes_codes;
  word_list missing; /* the --missing list of training; empty for the default list */
  bool is_one_based; /* the training file was LibSVM, and never had index 0 */
  word_list classes; /* what the labels 0, 1... stand for; may be empty */
  /* The indices, rising, of the file's columns that were not features. */
  int64_t *other_columns, other_count;
} schema;

/* The feature's name, or else XGBoost's for it: f0, f1... */
phrase name_of(const schema *columns, int64_t feature);

schema copy_schema(const schema *columns);

void free_schema(schema *columns);

#endif
