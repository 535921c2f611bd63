#include "input/format.h"

#include <ctype.h>
#include <string.h>

#include "input/npy.h"

enum { SAMPLE_LINES = 200 };

/* What the first lines have in common with LibSVM. A pair is `index:value`. Blank lines and
 * comments are not counted. A line that holds only a number is neither a pair line nor an other
 * line. */
typedef struct libsvm_evidence {
  int64_t lines;
  int64_t pair_lines, other_lines; /* a pair line is pairs alone, perhaps after a label */
  int64_t first_pair_line;
  int64_t tabs;        /* in the first line; -1 before it */
  bool is_not_tabular; /* a pair line has spaces, or the number of tabs varies */
  bool has_non_times;  /* some pair could not be a time, as 10:15 could */
  bool has_fractions;  /* some value is more than digits */
  bool has_several_pairs, has_falling_indices; /* within a line */
} libsvm_evidence;

static bool is_blank(char c) { return c == ' ' || c == '\t'; }

static const char *skip_digits(const char *at, const char *end) {
  while (at < end && isdigit((unsigned char)*at)) ++at;
  return at;
}

static bool is_number(const char *text, const char *end) {
  const cell_kind kind = read_cell_or_missing(&(missing_values){0}, text, end - text).kind;
  return kind == CELL_NUMBER || kind == CELL_MISSING;
}

/* Returns whether the token is a pair. `*index` is the line's previous index, or -1. */
static bool sample_pair(libsvm_evidence *found, const char *token, const char *end, float *index) {
  if (end - token > 4 && !memcmp(token, "qid:", 4)) return found->is_not_tabular = true;
  const char *colon = skip_digits(token, end), *value = colon + 1;
  if (colon == token || colon == end || *colon != ':' || !is_number(value, end)) return false;
  const bool is_whole = skip_digits(value, end) == end;
  const float previous = *index;
  *index = read_cell(token, colon - token).number;
  found->has_fractions |= !is_whole;
  found->has_non_times |= !is_whole || colon - token > 2 || end - value != 2 || *value > '5';
  found->has_several_pairs |= previous >= 0;
  found->has_falling_indices |= *index <= previous;
  return true;
}

static void sample_line(libsvm_evidence *found, int64_t line, const char *start, const char *end) {
  int64_t tokens = 0, pairs = 0, tabs = 0;
  bool has_label = false;
  float index = -1;
  for (const char *at = start; at < end;) {
    const char *token = at;
    while (at < end && !is_blank(*at)) ++at;
    if (at == token) {
      tabs += *at++ == '\t';
    } else if (tokens++ == 0 && is_number(token, at)) {
      has_label = true;
    } else if (has_label || !memchr(token, ',', at - token)) {  // 10:15,3 is two cells of CSV
      pairs += sample_pair(found, token, at, &index);
    }
  }
  if (tokens == 0) return;
  ++found->lines;
  const bool is_pair_line = pairs > 0 && has_label + pairs == tokens;
  found->is_not_tabular |=
      (found->tabs >= 0 && tabs != found->tabs) || (is_pair_line && tokens > tabs + 1);
  if (found->tabs < 0) found->tabs = tabs;
  if (is_pair_line && found->pair_lines++ == 0) found->first_pair_line = line;
  found->other_lines += has_label + pairs < tokens;
}

static libsvm_evidence sample_lines(const source *input) {
  libsvm_evidence found = {.tabs = -1};
  const char *at = input->bytes, *end = at + input->length;
  for (int64_t line = 1; at < end && found.lines < SAMPLE_LINES; ++line) {
    const char *start = at;
    while (at < end && *at != '\n' && *at != '\r') ++at;
    const char *comment = memchr(start, '#', at - start), *stop = comment ? comment : at;
    // The head may end within a token.
    const bool is_cut = stop == end && !input->is_last;
    while (is_cut && stop > start && !is_blank(stop[-1])) --stop;
    sample_line(&found, line, start, stop);
    if (at < end) at += 1 + (*at == '\r' && at + 1 < end && at[1] == '\n');
  }
  return found;
}

/* Lines such as `1<tab>10:15` fit both formats, and then the pairs themselves have to decide. */
static bool choose_text_format(const source *input, file_format *format, failure *why) {
  const libsvm_evidence found = sample_lines(input);
  *format = DELIMITED;
  if (found.pair_lines == 0 || found.pair_lines < found.other_lines) return true;
  const bool is_tabular = !found.is_not_tabular;
  if (is_tabular && (found.other_lines > 0 || !found.has_non_times)) return true;
  *format = LIBSVM;
  if (!is_tabular || found.tabs == 0 || found.has_fractions) return true;
  return (found.has_several_pairs && !found.has_falling_indices) ||
         REFUSE(why,
                "line %" PRId64 " could be LibSVM or a table; pass --format libsvm or --format tsv",
                found.first_pair_line);
}

static bool check_signature(const source *input, failure *why) {
  static const char *const unsupported[][2] = {
      {"PK\3\4", "a zip archive, such as .xlsx or .npz; save one table as CSV or .npy"},
      {"PAR1\x15", "a Parquet file; save it as CSV or .npy"},
      {"BZh91AY&SY", "compressed with bzip2; pipe it through bzcat, and give - as the file"},
      {"\xfd\x37zXZ", "compressed with xz; pipe it through xzcat, and give - as the file"},
      {"\x28\xb5\x2f\xfd",
       "compressed with zstd; pipe it through zstdcat, and give - as the file"}};
  for (size_t i = 0; i < sizeof unsupported / sizeof *unsupported; ++i) {
    const size_t length = strlen(unsupported[i][0]);
    if (input->length >= length && !memcmp(input->bytes, unsupported[i][0], length)) {
      return REFUSE(why, "it is %s", unsupported[i][1]);
    }
  }
  return true;
}

bool find_format(const source *input, const text_options *options, file_format *format,
                 failure *why) {
  if (!check_signature(input, why)) return false;
  *format = options->format ? options->format : is_npy(input) ? NPY : DELIMITED;
  if (options->format == NPY && !is_npy(input)) return REFUSE(why, "it is not a .npy file");
  return options->format || *format == NPY || options->delimiter ||
         choose_text_format(input, format, why);
}
