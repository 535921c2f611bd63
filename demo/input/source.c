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
  return true;
}

bool take_bytes_of(source *input, void *to, size_t wanted, size_t *taken, failure *why) {
  *taken = wanted < input->length ? wanted : input->length;
  memcpy(to, input->bytes, *taken);
  input->bytes += *taken;
  input->length -= *taken;
  *taken += fread((char *)to + *taken, 1, wanted - *taken, input->file);
  return !ferror(input->file) || REFUSE(why, "cannot read it: %s", strerror(errno));
}

void close_source(source *input) {
  if (input->file) fclose(input->file);
  free(input->buffer);
}
