#include "input/source.h"

#include <errno.h>
#include <string.h>

#include "support/heap.h"

bool open_source(source *input, const char *path, failure *why) {
  *input = (source){.buffer = allocated(malloc(SOURCE_HEAD_BYTES))};
  input->file = fopen(path, "rb");
  if (!input->file) return REFUSE(why, "cannot open it: %s", strerror(errno));
  if (!advance_source(input, why)) return false;
  if (input->length >= 3 && !memcmp(input->bytes, "\xef\xbb\xbf", 3)) {
    input->bytes += 3;
    input->length -= 3;
  }
  return true;
}

bool advance_source(source *input, failure *why) {
  input->bytes = input->buffer;
  input->length = fread(input->buffer, 1, SOURCE_HEAD_BYTES, input->file);
  input->is_last = input->length < SOURCE_HEAD_BYTES;
  if (ferror(input->file)) return REFUSE(why, "cannot read it: %s", strerror(errno));
  if (memchr(input->bytes, '\0', input->length)) {
    return REFUSE(why, "it holds zero bytes, so it is not UTF-8 text; save it as CSV in UTF-8");
  }
  return true;
}

void close_source(source *input) {
  if (input->file) fclose(input->file);
  free(input->buffer);
}
