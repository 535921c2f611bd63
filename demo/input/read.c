#include "input/read.h"

#include <string.h>
#include <sys/stat.h>

#include "input/delimited.h"
#include "input/format.h"
#include "input/libsvm.h"
#include "input/npy.h"

/* Ranks on different machines may have been given different files. */
static bool is_same_everywhere(const source *input, failure *why) {
  const int64_t checksum = input->checksum, highest = max_over_ranks(checksum);
  return highest == -max_over_ranks(-checksum) ||
         REFUSE(why, "it is not the same file on every rank");
}

static bool read_any(source *input, const read_request *request, table *data, failure *why) {
  if (!find_format(input, &request->text, &data->format, why)) return false;
  column_reader columns = {.request = request, .data = data};
  const bool ok = data->format == NPY      ? read_npy(input, &columns, why)
                  : data->format == LIBSVM ? read_libsvm(input, &columns, why)
                                           : read_delimited(input, &columns, why);
  free_column_reader(&columns);
  return ok;
}

bool read_table(const char *path, const read_request *request, table *data, failure *why) {
  *data = (table){0};
  struct stat file;
  if (this_process().ranks > 1 &&
      (!strcmp(path, "-") || (stat(path, &file) == 0 && S_ISFIFO(file.st_mode)))) {
    return REFUSE(why, "every rank reads all of the data, so it must be in a file, not a pipe");
  }
  source input;
  const bool ok = open_source(&input, path, request->text.encoding, why) &&
                  read_any(&input, request, data, why) && is_same_everywhere(&input, why);
  close_source(&input);
  return ok;
}
