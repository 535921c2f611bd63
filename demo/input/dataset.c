#include "input/dataset.h"

#include <math.h>
#include <string.h>

#include "input/npy.h"
#include "rowpart/rowpart.h"
#include "support/heap.h"

static bool find_column(const table *all, const char *wanted, int64_t *column, failure *why) {
  for (*column = 0; all->names && *column < all->columns; ++*column) {
    if (!strcmp(all->names[*column], wanted)) return true;
  }
  char *end;
  *column = strtoll(wanted, &end, 10);
  if (end != wanted && !*end && 0 <= *column && *column < all->columns) return true;
  if (!all->names) {
    return REFUSE(why,
                  "--label \"%.80s\" is not from 0 to %" PRId64
                  ", and there is no header to name a column",
                  wanted, all->columns - 1);
  }
  return REFUSE(why,
                "--label \"%.80s\" is not a column; they run from 0 (%.80s) to %" PRId64 " (%.80s)",
                wanted, all->names[0], all->columns - 1, all->names[all->columns - 1]);
}

static void take_out_labels(dataset *data) {
  table *all = &data->features;
  data->labels = NEW_ARRAY(float, all->rows);
  int64_t kept = 0;
  for (int64_t row = 0; row < all->rows; ++row) {
    const float *values = all->values + row * all->columns;
    if (isnan(values[data->label_column])) continue;
    data->labels[kept] = values[data->label_column];
    if (all->lines) all->lines[kept] = all->lines[row];
    memmove(all->values + kept++ * all->columns, values, all->columns * sizeof *values);
  }
  data->unlabelled_rows = all->rows - kept;
  all->rows = kept;

  bool *is_feature = NEW_ARRAY(bool, all->columns);
  memset(is_feature, true, all->columns);
  is_feature[data->label_column] = false;
  keep_columns(all, is_feature);
  free(is_feature);
}

bool load_dataset(const char *path, text_options options, const char *label, dataset *data,
                  failure *why) {
  *data = (dataset){0};
  table *all = &data->features;
  source input;
  const bool is_read =
      open_source(&input, path, why) &&
      (is_npy(&input) ? read_npy(&input, all, why) : read_delimited(&input, options, all, why));
  close_source(&input);
  if (!is_read) return false;
  if (all->columns < 2) {
    return REFUSE(why,
                  "it has one column; a label and a feature are needed, with a comma, tab or "
                  "semicolon between them");
  }
  if (label && !find_column(all, label, &data->label_column, why)) return false;

  take_out_labels(data);
  if (all->rows == 0)
    return REFUSE(why, "no row has a label in column %" PRId64, data->label_column);
  return all->rows <= ROWPART_MAX_ROWS ||
         REFUSE(why, "it has more than %" PRId64 " rows", ROWPART_MAX_ROWS);
}

void free_dataset(dataset *data) {
  free_table(&data->features);
  free(data->labels);
  free(data->weights);
  free_words(&data->classes);
}
