/* A data file as features and labels. */
#ifndef DEMO_INPUT_DATASET_H
#define DEMO_INPUT_DATASET_H

#include "input/delimited.h"
#include "support/words.h"

typedef struct dataset {
  table features; /* only the rows that have a label */
  float *labels;
  float *weights;    /* may be NULL */
  word_list classes; /* what the labels 0, 1... stand for; empty if they are quantities */
  int64_t label_column;
  int64_t unlabelled_rows;
} dataset;

/* `label` is a column's name or, failing that, its index; NULL for the first column. Free the data
 * set whether or not this succeeds. */
bool load_dataset(const char *path, text_options options, const char *label, dataset *data,
                  failure *why);

void free_dataset(dataset *data);

#endif
