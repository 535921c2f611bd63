#include "input/source.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "ranks/ranks.h"
#include "support/heap.h"

enum { STEP_BYTES = 1 << 18 };

/* zlib passes on what is not zipped. */
static bool read_bytes(source *input, char *to, size_t wanted, size_t *taken, failure *why) {
  *taken = gzfread(to, 1, wanted, input->file);
  if (this_process().ranks > 1)
    input->checksum = (uint32_t)crc32_z(input->checksum, (const Bytef *)to, *taken);
  int error;
  gzerror(input->file, &error);
  if (error == Z_ERRNO) return REFUSE(why, "cannot read it: %s", strerror(errno));
  return error == Z_OK ||
         REFUSE(why, "the gzip data is %s", error == Z_BUF_ERROR ? "cut short" : "damaged");
}

static bool decode_piece(source *input, failure *why) {
  char *next = input->buffer;
  size_t room = SOURCE_HEAD_BYTES;
  int error = 0;
  while (error != E2BIG && error != EILSEQ && !input->is_last) {
    memmove(input->encoded, input->undecoded, input->undecoded_length);
    input->undecoded = input->encoded;
    size_t taken;
    if (!read_bytes(input, input->encoded + input->undecoded_length,
                    STEP_BYTES - input->undecoded_length, &taken, why)) {
      return false;
    }
    input->undecoded_length += taken;
    const size_t result =
        iconv(input->decoder, &input->undecoded, &input->undecoded_length, &next, &room);
    error = result == (size_t)-1 ? errno : 0;
    input->is_last = error != E2BIG && gzeof(input->file);
  }
  input->length = next - input->buffer;
  for (const char *at = input->buffer; at < next; ++at) input->decoded_lines += *at == '\n';
  return !error || error == E2BIG ||
         REFUSE(why, "line %" PRId64 " is not %s text; name the file's encoding with --encoding",
                input->decoded_lines + 1, input->encoding);
}

bool advance_source(source *input, failure *why) {
  input->bytes = input->buffer;
  if (input->encoding) return decode_piece(input, why);
  const bool ok = read_bytes(input, input->buffer, SOURCE_HEAD_BYTES, &input->length, why);
  input->is_last = input->length < SOURCE_HEAD_BYTES;
  return ok;
}

bool open_source(source *input, const char *path, const char *encoding, failure *why) {
  *input = (source){.buffer = allocated(malloc(SOURCE_HEAD_BYTES))};
  if (encoding) {
    input->decoder = iconv_open("UTF-8", encoding);
    if ((intptr_t)input->decoder == -1) {
      return REFUSE(why, "--encoding %s is not known; `iconv -l` lists those that are", encoding);
    }
    input->encoding = encoding;
    input->undecoded = input->encoded = NEW_ARRAY(char, STEP_BYTES);
  }
  input->file = strcmp(path, "-") ? gzopen(path, "rb") : gzdopen(dup(STDIN_FILENO), "rb");
  if (!input->file) return REFUSE(why, "cannot open it: %s", strerror(errno));
  gzbuffer(input->file, STEP_BYTES / 4);
  if (!advance_source(input, why)) return false;
  if (input->length >= 3 && !memcmp(input->bytes, "\xef\xbb\xbf", 3)) {
    input->bytes += 3;
    input->length -= 3;
  }
  return true;
}

bool take_bytes_of(source *input, void *to, size_t wanted, size_t *taken, failure *why) {
  const size_t held = wanted < input->length ? wanted : input->length;
  memcpy(to, input->bytes, held);
  input->bytes += held;
  input->length -= held;
  const bool ok = read_bytes(input, (char *)to + held, wanted - held, taken, why);
  *taken += held;
  return ok;
}

bool refuse_long_line(int64_t line, failure *why) {
  return REFUSE(why, "line %" PRId64 " is longer than %d MiB", line, MAX_LINE_BYTES >> 20);
}

void close_source(source *input) {
  if (input->file) gzclose(input->file);
  if (input->encoding) iconv_close(input->decoder);
  free(input->encoded);
  free(input->buffer);
}
