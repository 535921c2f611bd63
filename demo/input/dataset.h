/* A data file as features, labels and weights. */
#ifndef DEMO_INPUT_DATASET_H
#define DEMO_INPUT_DATASET_H

#include "input/column_flags.h"
#include "input/schema.h"

/* As many as a feature can have bins. */
enum { MAX_CATEGORIES = 65534 };

#define LARGEST_WEIGHT 1e9f

/* A label column or the weight column. */
typedef struct special_column {
  int64_t column; /* or NO_COLUMN */
  char *name;     /* NULL without a header */
} special_column;

typedef struct dataset {
  table features; /* only the rows that have all their labels */
  /* After drop_empty_features(): the feature that each of the table's columns holds, rising. */
  int32_t *column_features;
  schema columns; /* set only for a training file; code_labels() adds classes that are numbers */
  /* The labels are in the order of --label. Several are never classes. */
  special_column label[MAX_LABELS], weight;
  int64_t label_count;    /* 0 if they were not wanted */
  missing_values missing; /* those that the file was read with */
  bool has_word_labels;
  float *labels;  /* by label, then row */
  float *weights; /* may be NULL */
  /* Each row's number among the labelled rows of all ranks; NULL if there is only one rank. */
  uint32_t *row_numbers;
  int64_t unlabelled_rows; /* on all ranks */
  int64_t unseen_words;    /* cells, on all ranks, with a category that training never saw */
  int64_t unseen_feature;  /* the feature of one such cell */
  phrase unseen_word;      /* and its word */
} dataset;

/* Reads a training file. Free the data set whether or not this succeeds. */
bool load_dataset(const char *path, text_options text, column_flags flags, dataset *data,
                  failure *why);

/* Makes the table's distinct labels the classes, and replaces each label with its class's index. */
void make_labels_classes(dataset *data);

/* Whether two of the table's distinct labels round to the same float. */
bool floats_merge_labels(const dataset *data);

/* Copies out the label and weight columns, and drops the rows that lack a label. Every rank must
 * call this. */
bool take_labels(dataset *data, failure *why);

/* Takes the features that have no value in training out of both tables, so that they cost nothing,
 * and stores each table in the way that is faster. `validation` may be NULL. Every rank must call
 * this. */
void drop_empty_features(dataset *training, dataset *validation);

static inline int32_t feature_in_column(const dataset *data, int64_t column) {
  return data->column_features ? data->column_features[column] : (int32_t)column;
}

/* NO_COLUMN if it was dropped. */
int64_t column_of_feature(const dataset *data, int64_t feature);

void free_dataset(dataset *data);

#endif
