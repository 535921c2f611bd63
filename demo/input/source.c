#include "input/source.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "ranks/ranks.h"
#include "support/heap.h"

enum { STEP_BYTES = 1 << 18 };

enum { GZIP_FIRST_BYTE = 0x1f, GZIP_SECOND_BYTE = 0x8b, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

/* Returns whether any raw bytes are waiting, after reading more if none were. */
static bool refill(source *input) {
  z_stream *stream = input->stream;
  if (stream->avail_in > 0) return true;
  stream->next_in = input->raw;
  stream->avail_in = (uInt)fread(input->raw, 1, STEP_BYTES, input->file);
  return stream->avail_in > 0;
}

static size_t copy_bytes(source *input, char *to, size_t wanted) {
  z_stream *stream = input->stream;
  const size_t held = wanted < stream->avail_in ? wanted : stream->avail_in;
  memcpy(to, stream->next_in, held);
  stream->next_in += held;
  stream->avail_in -= (uInt)held;
  return held + fread(to + held, 1, wanted - held, input->file);
}

/* A gzip file is one or more members, perhaps padded with zeros. gzread() would be shorter, but it
 * silently drops anything else that follows them. */
static bool unzip_bytes(source *input, char *to, size_t wanted, size_t *taken, failure *why) {
  z_stream *stream = input->stream;
  stream->next_out = (Bytef *)to;
  stream->avail_out = (uInt)wanted;
  while (stream->avail_out > 0 && refill(input)) {
    if (input->is_between_members && *stream->next_in == 0) {
      ++stream->next_in;
      --stream->avail_in;
      continue;
    }
    if (input->is_between_members && *stream->next_in != GZIP_FIRST_BYTE) {
      return REFUSE(why,
                    "uncompressed bytes follow the gzip data; compress all of the file or none");
    }
    const int status = inflate(stream, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) out_of_memory();
    if (status != Z_OK && status != Z_STREAM_END) return REFUSE(why, "the gzip data is damaged");
    input->is_between_members = status == Z_STREAM_END;
    if (input->is_between_members) inflateReset(stream);
  }
  *taken = wanted - stream->avail_out;
  return *taken == wanted || input->is_between_members || REFUSE(why, "the gzip data is cut short");
}

static bool read_bytes(source *input, char *to, size_t wanted, size_t *taken, failure *why) {
  *taken = input->is_gzip ? 0 : copy_bytes(input, to, wanted);
  const bool ok = !input->is_gzip || unzip_bytes(input, to, wanted, taken, why);
  if (ferror(input->file)) return REFUSE(why, "cannot read it: %s", strerror(errno));
  input->is_at_end |= *taken < wanted;
  if (this_process().ranks > 1) {
    input->checksum = (uint32_t)crc32_z(input->checksum, (const Bytef *)to, *taken);
  }
  return ok;
}

static bool decode_next_bytes(source *input, failure *why) {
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
    size_t result =
        iconv(input->decoder, &input->undecoded, &input->undecoded_length, &next, &room);
    // Some decoders hold a letter back until they know that no accent follows it.
    if (result != (size_t)-1 && input->is_at_end) {
      result = iconv(input->decoder, NULL, NULL, &next, &room);
    }
    error = result == (size_t)-1 ? errno : 0;
    input->is_last = error != E2BIG && input->is_at_end;
  }
  input->length = next - input->buffer;
  for (const char *at = input->buffer; at < next; ++at) input->decoded_lines += *at == '\n';
  return !error || error == E2BIG ||
         REFUSE(why, "line %" PRId64 " is not %s text; name the file's encoding with --encoding",
                input->decoded_lines + 1, input->encoding);
}

bool advance_source(source *input, failure *why) {
  input->bytes = input->buffer;
  if (input->encoding) return decode_next_bytes(input, why);
  const bool ok = read_bytes(input, input->buffer, SOURCE_HEAD_BYTES, &input->length, why);
  input->is_last = input->is_at_end;
  return ok;
}

static bool open_file(source *input, const char *path, failure *why) {
  input->file = strcmp(path, "-") ? fopen(path, "rb") : stdin;
  if (!input->file) return REFUSE(why, "cannot open it: %s", strerror(errno));
  input->raw = NEW_ARRAY(unsigned char, STEP_BYTES);
  input->stream = NEW_ARRAY(z_stream, 1);
  input->is_gzip =
      refill(input) && input->raw[0] == GZIP_FIRST_BYTE && input->raw[1] == GZIP_SECOND_BYTE;
  if (input->is_gzip && inflateInit2(input->stream, GZIP_WINDOW_BITS) != Z_OK) out_of_memory();
  return true;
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
  if (!open_file(input, path, why) || !advance_source(input, why)) return false;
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
  if (input->file && input->file != stdin) fclose(input->file);
  if (input->is_gzip) inflateEnd(input->stream);
  free(input->stream);
  free(input->raw);
  if (input->encoding) iconv_close(input->decoder);
  free(input->encoded);
  free(input->buffer);
}
