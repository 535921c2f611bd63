#include "input/read.h"

#include <string.h>
#include <sys/stat.h>

#include "input/categories.h"
#include "input/delimited.h"
#include "input/libsvm.h"
#include "input/npy.h"
#include "support/heap.h"

/* For the formats that hold only numbers, and so can be planned after the reading. */
static bool follow_plan(const request *wanted, table *data, failure *why) {
  data->categories = NEW_ARRAY(word_list, data->columns);
  column_use *uses = NEW_ARRAY(column_use, data->columns);
  bool ok = wanted->plan(wanted->state, data, uses, why);
  for (int64_t column = 0; ok && column < data->columns; ++column) {
    if (uses[column] == AS_WORDS) ok = spell_column(data, column, wanted->most_words, why);
  }
  free(uses);
  return ok;
}

/* Ranks on different machines may have been given different files. */
static bool is_same_everywhere(const source *input, failure *why) {
  const int64_t checksum = input->checksum, highest = max_over_ranks(checksum);
  return highest == -max_over_ranks(-checksum) ||
         REFUSE(why, "it is not the same file on every rank");
}

static bool read_any(source *input, const request *wanted, table *data, failure *why) {
  if (is_npy(input)) return read_npy(input, data, why);
  if (input->length >= 4 && !memcmp(input->bytes, "PK\3\4", 4)) {
    return REFUSE(why, "it is a zip archive, such as .xlsx or .npz; save one table as CSV or .npy");
  }
  if (!wanted->text.delimiter && is_libsvm(input)) {
    return read_libsvm(input, wanted->known_features, data, why);
  }
  return read_delimited(input, wanted, data, why);
}

bool read_table(const char *path, const request *wanted, table *data, failure *why) {
  *data = (table){0};
  struct stat file;
  if (this_process().ranks > 1 &&
      (!strcmp(path, "-") || (stat(path, &file) == 0 && S_ISFIFO(file.st_mode)))) {
    return REFUSE(why, "every rank reads all of the data, so it must be in a file, not a pipe");
  }
  source input;
  const bool ok = open_source(&input, path, wanted->text.encoding, why) &&
                  read_any(&input, wanted, data, why) && is_same_everywhere(&input, why) &&
                  (data->format == DELIMITED || follow_plan(wanted, data, why));
  close_source(&input);
  return ok;
}
