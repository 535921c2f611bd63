#include "input/dialect.h"

#include <math.h>
#include <string.h>

#include "input/number.h"
#include "input/records.h"
#include "support/dictionary.h"

enum { SAMPLE_RECORDS = 200, FEWEST_NUMBERED_COLUMNS = 4, FEWEST_ROWS_OF_DECIMALS = 10 };

typedef struct record_summary {
  int64_t line, cells;
  int64_t numbers, texts, missing, known_names;
  int64_t first_filled, extent; /* the first cell that is not empty, and one past the last */
  float first_number;           /* in the first of those cells; NaN if it holds no number */
  int64_t consecutive;          /* the cells that count up by 1 from there, with no decimal mark */
  bool starts_with_text, has_decimals, is_comment;
} record_summary;

/* The first records that are not blank, when split at one delimiter. */
typedef struct sample {
  const dictionary *known_names;
  int64_t header_names;
  const missing_values *missing;
  record_summary records[SAMPLE_RECORDS];
  int count;
} sample;

static void scan_head(const source *input, char delimiter, record_reader reader) {
  failure ignored;  // the full reading will meet the same error, and report it
  reader.why = &ignored;
  start_records(&reader, delimiter);
  feed_records(&reader, input->bytes, input->length, input->is_last);
  free_records(&reader);
}

static bool summarise_cell(record_reader *reader, const char *text, size_t length) {
  sample *seen = reader->state;
  record_summary *record = &seen->records[seen->count];
  const cell_value cell = read_cell_or_missing(seen->missing, text, length);
  if (cell.kind == CELL_EMPTY) return true;
  if (record->extent == 0) {
    record->starts_with_text = cell.kind == CELL_TEXT;
    record->first_filled = reader->column;
    record->first_number = cell.number;
  }
  record->extent = reader->column + 1;
  record->numbers += cell.kind == CELL_NUMBER;
  record->texts += cell.kind == CELL_TEXT;
  record->missing += cell.kind == CELL_MISSING;
  record->known_names += find_word(seen->known_names, text) != NOT_FOUND;
  record->consecutive += !cell.mark && cell.number - record->first_number ==
                                           (float)(reader->column - record->first_filled);
  record->has_decimals |= cell.mark != 0;
  return true;
}

static bool summarise_record(record_reader *reader) {
  sample *seen = reader->state;
  record_summary *record = &seen->records[seen->count];
  record->line = reader->line;
  record->cells = reader->column;
  record->is_comment = reader->is_comment;
  seen->count += record->extent > 0;
  return seen->count < SAMPLE_RECORDS;
}

static sample take_sample(const source *input, const read_request *request, char delimiter,
                          const dictionary *known_names) {
  sample seen = {.known_names = known_names,
                 .header_names = request->header_names,
                 .missing = &request->missing};
  scan_head(
      input, delimiter,
      (record_reader){.on_cell = summarise_cell, .on_record = summarise_record, .state = &seen});
  return seen;
}

/* The records that blanks split into cells with a number among them. */
static int64_t count_split_by_blanks(const source *input, const read_request *request) {
  if (request->may_be_one_column_with_blanks) return 0;
  // In `1 | 2` the delimiter is the bar, which the user has to name.
  const sample barred = take_sample(input, request, '|', &(dictionary){0});
  if (barred.count > 0 && barred.records[barred.count - 1].cells > 1) return 0;
  const sample seen = take_sample(input, request, ' ', &(dictionary){0});
  int64_t count = 0;
  for (const record_summary *record = seen.records; record < seen.records + seen.count; ++record) {
    count += record->cells > 1 && record->numbers > 0;
  }
  return count;
}

/* Picks a delimiter in two steps. First it keeps those that split more than two thirds as many
 * records as the best one does. Among them it takes the one that gives the most numbers and missing
 * values. The comma loses ties, because it also finds two numbers in `1,5;2,5`. Blanks are chosen
 * only if they split more records than any of the others. */
static char find_delimiter(const source *input, const read_request *request) {
  static const char delimiters[] = "\t;,";
  enum { COUNT = sizeof delimiters - 1 };
  const dictionary no_names = {0};
  int64_t split_records[COUNT] = {0}, non_text_cells[COUNT] = {0}, most_split = 0,
          most_non_text = -1;
  for (int i = 0; i < COUNT; ++i) {
    const sample seen = take_sample(input, request, delimiters[i], &no_names);
    for (const record_summary *record = seen.records; record < seen.records + seen.count;
         ++record) {
      split_records[i] += record->cells > 1;
      if (record->cells > 1) non_text_cells[i] += record->cells - record->texts;
    }
    if (split_records[i] > most_split) most_split = split_records[i];
  }
  if (most_split < SAMPLE_RECORDS && count_split_by_blanks(input, request) > most_split) return ' ';
  char best = ',';
  for (int i = 0; i < COUNT; ++i) {
    if (3 * split_records[i] <= 2 * most_split || non_text_cells[i] <= most_non_text) continue;
    most_non_text = non_text_cells[i];
    best = delimiters[i];
  }
  return best;
}

/* The commonest number of cells. Records that hold a number count double, as they are less likely
 * to be titles. */
static int64_t usual_width(const sample *seen) {
  int64_t width = 0, most_votes = 0;
  for (int i = 0; i < seen->count; ++i) {
    int votes = 0;
    for (const record_summary *other = seen->records; other < seen->records + seen->count;
         ++other) {
      if (other->cells == seen->records[i].cells && !other->is_comment)
        votes += 1 + (other->numbers > 0);
    }
    if (votes >= most_votes) {
      most_votes = votes;
      width = seen->records[i].cells;
    }
  }
  return width;
}

/* Whether the record could be a title or a header. A title may hold a number, as in "Census, 2024",
 * but then it does not reach the last column. */
static bool could_be_above_data(const record_summary *record, int64_t width) {
  return record->is_comment ||
         (record->starts_with_text && (record->numbers == 0 || record->extent < width));
}

/* The record, if any, that holds enough of the names that the model or --label leads us to expect.
 */
static const record_summary *record_of_known_names(const sample *seen, int64_t width) {
  for (const record_summary *record = seen->records; record < seen->records + seen->count;
       ++record) {
    const bool could_be_values = record->known_names == record->numbers && record->texts == 0 &&
                                 record->known_names < seen->known_names->list.count;
    if (record->known_names >= seen->header_names && 2 * record->extent > width &&
        !could_be_values) {
      return record;
    }
    if (!could_be_above_data(record, width)) break;
  }
  return NULL;
}

/* Of the records above the data, the first that comes closest to naming each column. */
static const record_summary *likeliest_header(const sample *seen, int64_t width) {
  const record_summary *best = NULL;
  int64_t least_mismatch = INT64_MAX;
  for (int i = 0; i < seen->count && could_be_above_data(&seen->records[i], width); ++i) {
    const record_summary *record = &seen->records[i];
    const int64_t mismatch = imaxabs(record->texts + record->missing - width);
    if (record->is_comment && mismatch > 0) continue;
    if (record->numbers == 0 && (record->texts > 1 || width == 1) && mismatch < least_mismatch) {
      least_mismatch = mismatch;
      best = record;
    }
  }
  return best;
}

/* A candidate for the header, compared with the records below it. */
typedef struct header_evidence {
  const missing_values *missing;
  int64_t line, last_line;
  word_list cells; /* empty where the line has no text */
  bool has_number_below;
  dictionary repeated; /* its cells that appear again lower in the same column */
} header_evidence;

static bool compare_cell(record_reader *reader, const char *text, size_t length) {
  header_evidence *found = reader->state;
  const cell_kind kind = read_cell_or_missing(found->missing, text, length).kind;
  if (reader->line == found->line) add_word(&found->cells, text, kind == CELL_TEXT ? length : 0);
  if (reader->line <= found->line || reader->column >= found->cells.count) return true;
  const char *above = found->cells.words[reader->column];
  found->has_number_below |= *above && kind == CELL_NUMBER;
  if (*above && !strcmp(above, text)) enter_word(&found->repeated, text, length);
  return !found->has_number_below;
}

static bool is_within_sample(record_reader *reader) {
  return reader->line < ((const header_evidence *)reader->state)->last_line;
}

typedef enum line_kind { IS_DATA, IS_HEADER, IS_UNCLEAR } line_kind;

/* A line of text is a header if some column has a number below it, or if its cells are distinct and
 * none appears again in its column. It is data if most of them appear again. */
static line_kind classify_text_line(const source *input, char delimiter, const sample *seen,
                                    const record_summary *record) {
  header_evidence found = {.missing = seen->missing,
                           .line = record->line,
                           .last_line = seen->records[seen->count - 1].line};
  scan_head(
      input, delimiter,
      (record_reader){.on_cell = compare_cell, .on_record = is_within_sample, .state = &found});
  dictionary distinct = dictionary_of(&found.cells);
  const int64_t words = distinct.list.count - (find_word(&distinct, "") != NOT_FOUND);
  const int64_t repeated = found.repeated.list.count;
  const bool are_valid_names = words == record->texts && record->missing == 0;
  free_dictionary(&distinct);
  free_dictionary(&found.repeated);
  free_words(&found.cells);
  if (found.has_number_below || (repeated == 0 && are_valid_names)) return IS_HEADER;
  return 2 * repeated > words ? IS_DATA : IS_UNCLEAR;
}

/* The first row of a file without a header. Only comments and lines with a single cell of text are
 * skipped as a title, since anything else could be data. */
static const record_summary *first_data(const sample *seen, int64_t width) {
  const record_summary *record = seen->records, *end = seen->records + seen->count;
  while (record + 1 < end &&
         (record->is_comment || (record->extent == 1 && record->starts_with_text &&
                                 (record->cells != width || !end[-1].starts_with_text)))) {
    ++record;
  }
  return record;
}

/* Whether the records from `first` on start with distinct whole numbers, as a row index does. */
static bool start_with_an_index(const record_summary *first, const record_summary *end) {
  for (const record_summary *record = first; record < end; ++record) {
    const float index = record->first_number;
    if (record->first_filled > 0 || index != truncf(index)) return false;
    for (const record_summary *earlier = first; earlier < record; ++earlier) {
      if (earlier->first_number == index) return false;
    }
  }
  return end - first >= 2;
}

static bool all_have_decimals(const record_summary *first, const record_summary *end) {
  for (const record_summary *record = first; record < end; ++record) {
    if (!record->has_decimals) return false;
  }
  return end - first >= FEWEST_ROWS_OF_DECIMALS;
}

/* The first record that looks like data may be a header of numbers. pandas writes 0,1,2... above
 * columns that have no names, after an empty cell if it also writes the row index. */
static line_kind classify_number_line(const sample *seen, const record_summary *record,
                                      int64_t width) {
  const record_summary *below = record + 1, *end = seen->records + seen->count;
  const int64_t names = width - record->first_filled;
  if (record->first_filled > 1 || record->numbers + record->texts != names) return IS_DATA;
  const bool counts_up = names > 1 && record->consecutive == names;
  const bool counts_from_0 = counts_up && record->first_number == 0;
  if (record->first_filled == 1 && start_with_an_index(below, end)) {
    return counts_from_0 ? IS_HEADER : IS_UNCLEAR;
  }
  return (counts_from_0 && width >= FEWEST_NUMBERED_COLUMNS) ||
                 (counts_up && all_have_decimals(below, end))
             ? IS_UNCLEAR
             : IS_DATA;
}

static bool find_header(const source *input, const sample *seen, dialect *found, failure *why) {
  const int64_t width = usual_width(seen);
  const record_summary *record = record_of_known_names(seen, width);
  line_kind outcome = record ? IS_HEADER : IS_DATA;
  if (!record && (record = likeliest_header(seen, width))) {
    outcome = classify_text_line(input, found->delimiter, seen, record);
  }
  if (outcome == IS_DATA) {
    record = first_data(seen, width);
    outcome = classify_number_line(seen, record, width);
  }
  found->header_line = outcome == IS_HEADER ? record->line : NO_HEADER;
  found->first_line = outcome == IS_HEADER || record != seen->records ? record->line : 0;
  return outcome != IS_UNCLEAR || refuse_unclear_header(record->line, why);
}

bool refuse_unclear_header(int64_t line, failure *why) {
  return REFUSE(why,
                "line %" PRId64 " could be a header or data; pass --header %" PRId64
                " if it names the columns, or else --header 0",
                line, line);
}

bool find_dialect(const source *input, const read_request *request, dialect *found, failure *why) {
  const text_options *options = &request->text;
  *found = (dialect){options->delimiter, options->header_line, options->header_line, 0};
  if (!found->delimiter) found->delimiter = find_delimiter(input, request);
  dictionary known_names = dictionary_of(&request->known_names);
  const sample seen = take_sample(input, request, found->delimiter, &known_names);
  const bool ok = options->header_line != HEADER_UNKNOWN || find_header(input, &seen, found, why);
  free_dictionary(&known_names);
  for (const record_summary *record = seen.records; record < seen.records + seen.count; ++record) {
    if (record->line >= found->first_line && !record->is_comment &&
        record->extent > found->filled_columns) {
      found->filled_columns = record->extent;
    }
  }
  return ok;
}
