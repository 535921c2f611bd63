/* A file's bytes, decompressed and decoded, one buffer at a time. The file is read only once, so a
 * pipe works too. The first buffer is called the head. It is large, so that the format and layout
 * can be detected from it before the parsing starts. */
#ifndef DEMO_INPUT_SOURCE_H
#define DEMO_INPUT_SOURCE_H

#include <iconv.h>
#include <stddef.h>

#include "input/size_limits.h"
#include "support/failure.h"

typedef struct source {
  const char *bytes; /* the current buffer; at first the head, without any byte-order mark */
  size_t length;
  bool is_last;

  FILE *file;
  char *buffer;
  unsigned char *raw;        /* bytes as they are in the file */
  struct z_stream_s *stream; /* holds the position in `raw`, whether or not it is gzip */
  bool is_gzip, is_between_members, is_at_end;
  const char *encoding; /* if set, it and the next five fields convert the text to UTF-8 */
  iconv_t decoder;
  char *encoded, *undecoded;
  size_t undecoded_length;
  int64_t decoded_lines;
  uint32_t checksum; /* of all that has been read, if there are other ranks to compare with */
} source;

/* The path "-" is standard input. `encoding` may be NULL, which leaves the bytes as they are. Close
 * the source whether or not this succeeds. */
bool open_source(source *input, const char *path, const char *encoding, failure *why);

/* Replaces the current buffer with the next. */
bool advance_source(source *input, failure *why);

/* Consumes up to `wanted` bytes into `to`. Fewer are taken only at the end of the file. */
bool take_bytes_of(source *input, void *to, size_t wanted, size_t *taken, failure *why);

/* Sets the message for a line longer than MAX_LINE_BYTES, and returns false. */
bool refuse_long_line(int64_t line, failure *why);

void close_source(source *input);

#endif
