#include "input/npy.h"

#include <math.h>
#include <string.h>

#include "input/number.h"
#include "support/heap.h"
#include "support/smaller.h"

static const char magic[] = "\x93NUMPY";

enum { MAGIC_BYTES = sizeof magic - 1, LONGEST_HEADER = UINT16_MAX, CHUNK_VALUES = 1 << 16 };

enum { NATIVE_ORDER = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>' };

typedef struct array_header {
  char byte_order, kind;
  int64_t bytes_each;
  bool is_column_major;
  int64_t rows, columns;
} array_header;

bool is_npy(const source *input) {
  return input->length >= MAGIC_BYTES && !memcmp(input->bytes, magic, MAGIC_BYTES);
}

static bool take_exactly(source *input, void *to, size_t bytes, failure *why) {
  size_t taken;
  return take_bytes_of(input, to, bytes, &taken, why) &&
         (taken == bytes || REFUSE(why, "the array is cut short"));
}

static const char *skip_spaces(const char *text) { return text + strspn(text, " \t\r\n"); }

static bool is_quote(char c) { return c == '\'' || c == '"'; }

/* The header is a Python dictionary. Returns where the key's value starts, or "". */
static const char *value_of(const char *header, const char *key) {
  for (const char *at = header; (at = strstr(at, key)); ++at) {
    const char *end = at + strlen(key);
    if (at == header || !is_quote(at[-1]) || *end != at[-1]) continue;
    const char *colon = skip_spaces(end + 1);
    if (*colon == ':') return skip_spaces(colon + 1);
  }
  return "";
}

/* As in '<f4'. Without '<' or '>', the byte order is the machine's. */
static bool parse_type(const char *type, array_header *array) {
  if (!is_quote(*type) || !type[1]) return false;
  const char *code = type + 1 + (strchr("<>|=", type[1]) != NULL);
  if (strlen(code) < 3 || code[2] != *type) return false;
  array->byte_order = (char)(type[1] == '<' || type[1] == '>' ? type[1] : NATIVE_ORDER);
  array->kind = code[0];
  array->bytes_each = code[1] - '0';
  return strchr("fiub", code[0]) && strchr(array->kind == 'f' ? "248" : "1248", code[1]);
}

/* Reads a size and the comma after it, if any. Python 2 wrote sizes as 600L. */
static bool parse_size(const char **text, int64_t *size) {
  char *end;
  *size = strtoll(*text, &end, 10);
  if (end == *text || *size < 0) return false;
  const char *next = skip_spaces(end + (*end == 'L'));
  *text = skip_spaces(next + (*next == ','));
  return *next == ',' || *next == ')';
}

static bool parse_shape(const char *shape, array_header *array) {
  return *shape++ == '(' && parse_size(&shape, &array->rows) &&
         parse_size(&shape, &array->columns) && *shape == ')';
}

static bool read_header(source *input, array_header *array, failure *why) {
  unsigned char start[MAGIC_BYTES + 2], size[4] = {0};
  if (!take_exactly(input, start, sizeof start, why) ||
      !take_exactly(input, size, start[MAGIC_BYTES] == 1 ? 2 : 4, why)) {
    return false;
  }
  char header[LONGEST_HEADER + 1] = "";
  const size_t length = size[0] + 256 * size[1];
  const bool is_short = length <= LONGEST_HEADER && !size[2] && !size[3];
  if (is_short && !take_exactly(input, header, length, why)) return false;

  const char *type = value_of(header, "descr"), *shape = value_of(header, "shape");
  const char *order = value_of(header, "fortran_order");
  if (!*type || !*shape || (*order != 'T' && *order != 'F')) {
    return REFUSE(why, "the array's header is damaged: it needs descr, fortran_order and shape");
  }
  if (!parse_type(type, array)) {
    return REFUSE(why, "the array's type is %.*s, not a plain number; save it .astype('float32')",
                  (int)strcspn(type, ","), type);
  }
  if (!parse_shape(shape, array)) {
    return REFUSE(why, "the array's shape is %.*s), but it must be (rows, columns)",
                  (int)strcspn(shape, ")"), shape);
  }
  array->is_column_major = *order == 'T';
  if (array->rows == 0 || array->columns == 0) return REFUSE(why, "it has no rows of data");
  return (array->rows <= MAX_ROWS && array->columns <= MAX_COLUMNS) ||
         REFUSE(why, "it has more than %" PRId64 " rows or %d columns", MAX_ROWS, MAX_COLUMNS);
}

static float from_half(uint64_t bits) {
  const int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
  const float magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                          : exponent     ? ldexpf((float)(1024 + fraction), exponent - 25)
                                         : ldexpf((float)fraction, -24);
  return bits >> 15 ? -magnitude : magnitude;
}

static uint64_t bits_of(const array_header *array, const unsigned char *element) {
  const int64_t size = array->bytes_each;
  uint64_t bits = 0;
  if (size == sizeof bits && array->byte_order == NATIVE_ORDER) {  // NumPy's default types
    memcpy(&bits, element, sizeof bits);
    return bits;
  }
  for (int64_t i = 0; i < size; ++i) {
    bits = bits << 8 | element[array->byte_order == '>' ? i : size - 1 - i];
  }
  return bits;
}

static int64_t signed_value(const array_header *array, uint64_t bits) {
  const uint64_t sign = UINT64_C(1) << (8 * array->bytes_each - 1);
  return (int64_t)((bits ^ sign) - sign);
}

static double real_value(const array_header *array, uint64_t bits) {
  const union {
    uint64_t bits;
    double value;
  } wide = {bits};
  const union {
    uint32_t bits;
    float value;
  } narrow = {(uint32_t)bits};
  return array->bytes_each == 8   ? wide.value
         : array->bytes_each == 4 ? narrow.value
                                  : from_half(bits);
}

static float rounded_element(const array_header *array, const unsigned char *element) {
  const uint64_t bits = bits_of(array, element);
  if (array->kind == 'f') return (float)real_value(array, bits);
  return array->kind == 'i' ? (float)signed_value(array, bits) : (float)bits;
}

static long double exact_element(const array_header *array, const unsigned char *element) {
  const uint64_t bits = bits_of(array, element);
  if (array->kind == 'f') return real_value(array, bits);
  return array->kind == 'i' ? (long double)signed_value(array, bits) : (long double)bits;
}

/* A run of elements that follow one another in the file. */
typedef struct chunk {
  const array_header *array;
  int64_t first, count;          /* `first` counts from the start of the array */
  const unsigned char *elements; /* as in the file; NULL if `values` is that already */
  float *values;
} chunk;

static bool read_chunk(source *input, chunk *part, unsigned char *buffer, failure *why) {
  const array_header *array = part->array;
  const bool is_native = array->byte_order == NATIVE_ORDER && array->kind == 'f';
  if (is_native && array->bytes_each == sizeof(float)) {
    return take_exactly(input, part->values, part->count * sizeof(float), why);
  }
  part->elements = buffer;
  if (!take_exactly(input, buffer, part->count * array->bytes_each, why)) return false;
  for (int64_t i = 0; i < part->count; ++i) {
    part->values[i] = rounded_element(array, buffer + i * array->bytes_each);
  }
  return true;
}

static int64_t row_of(const array_header *array, int64_t element) {
  return array->is_column_major ? element % array->rows : element / array->columns;
}

static int64_t column_of(const array_header *array, int64_t element) {
  return array->is_column_major ? element / array->rows : element % array->columns;
}

static inline bool take_element(column_reader *columns, const chunk *part, int64_t at, int64_t row,
                                int64_t column, failure *why) {
  float *value = &part->values[at];
  if (isnan(*value)) return true;
  const long double exact =
      part->elements ? exact_element(part->array, part->elements + at * part->array->bytes_each)
                     : *value;
  if ((!part->elements || exact == *value) && take_common_label(columns, row, column, *value))
    return true;
  return take_exact_number(columns, row, column, exact, value, why) &&
         (!isinf(*value) ||
          REFUSE(why, "element [%" PRId64 ", %" PRId64 "] " TOO_LARGE, row, column));
}

/* Visits the values that are large or listed in --missing, in the columns that take_column() does
 * not visit. Most chunks have none. */
static bool take_special_values(column_reader *columns, const chunk *part, failure *why) {
  int has_any = columns->request->missing.number_count > 0;
  for (int64_t at = 0; at < part->count; ++at) {
    has_any |= fabsf(part->values[at]) >= columns->large_magnitude;
  }
  for (int64_t at = 0; has_any && at < part->count; ++at) {
    if (is_plain_value(columns, part->values[at])) continue;
    const int64_t element = part->first + at, column = column_of(part->array, element);
    if (is_plain_column(columns, column) &&
        !take_element(columns, part, at, row_of(part->array, element), column, why)) {
      return false;
    }
  }
  return true;
}

/* Visits only the elements of one column. */
static bool take_column(column_reader *columns, const chunk *part, int64_t column, failure *why) {
  const array_header *array = part->array;
  const int64_t stride = array->is_column_major ? 1 : array->columns;
  const int64_t top = (array->is_column_major ? column * array->rows : column) - part->first;
  for (int64_t row = top < 0 ? (stride - 1 - top) / stride : 0;
       row < array->rows && top + row * stride < part->count; ++row) {
    if (!take_element(columns, part, top + row * stride, row, column, why)) return false;
  }
  return true;
}

static bool take_chunk(column_reader *columns, const chunk *part, failure *why) {
  const int64_t label = columns->collected_column;
  bool ok = take_special_values(columns, part, why) &&
            (label == NO_COLUMN || take_column(columns, part, label, why));
  for (int64_t column = 0; ok && column < columns->word_columns; ++column) {
    if (columns->plan.uses[column] == AS_WORDS && column != label) {
      ok = take_column(columns, part, column, why);
    }
  }
  return ok;
}

/* Moves this rank's values to the front, and returns how many they are. */
static int64_t keep_my_rows(const array_header *array, float *values, int64_t first,
                            int64_t count) {
  if (this_process().ranks == 1) return count;
  int64_t kept = 0;
  for (int64_t at = 0; at < count; ++at) {
    if (is_my_row(row_of(array, first + at))) values[kept++] = values[at];
  }
  return kept;
}

static void make_row_major(table *data) {
  float *by_row = NEW_ARRAY(float, data->rows * data->columns);
  for (int64_t row = 0; row < data->rows; ++row) {
    for (int64_t column = 0; column < data->columns; ++column) {
      by_row[row * data->columns + column] = data->values[column * data->rows + row];
    }
  }
  free(data->values);
  data->values = by_row;
}

static bool append_declared_shape(const array_header *array, failure *why) {
  const failure cause = *why;
  return REFUSE(why, "%s; its header declares %" PRId64 " rows of %" PRId64 " columns",
                cause.message, array->rows, array->columns);
}

static bool check_end(source *input, failure *why) {
  char next;
  size_t taken;
  return take_bytes_of(input, &next, 1, &taken, why) &&
         (taken == 0 || REFUSE(why, "more follows the array, such as a second one"));
}

static bool read_values(source *input, const array_header *array, column_reader *columns,
                        failure *why) {
  table *data = columns->data;
  unsigned char *buffer = NEW_ARRAY(unsigned char, CHUNK_VALUES * array->bytes_each);
  // Allocate as the data arrives, since a damaged header may claim any size.
  const int64_t total = array->rows * array->columns;
  int64_t kept = 0;
  bool ok = true;
  for (int64_t first = 0, capacity = 0; ok && first < total; first += CHUNK_VALUES) {
    const int64_t count = smaller(total - first, CHUNK_VALUES);
    data->values = reserve_array(data->values, &capacity, kept + count, sizeof(float));
    chunk part = {array, first, count, NULL, data->values + kept};
    ok = (read_chunk(input, &part, buffer, why) || append_declared_shape(array, why)) &&
         take_chunk(columns, &part, why);
    if (ok) kept += keep_my_rows(array, part.values, first, count);
  }
  free(buffer);
  data->rows = kept / array->columns;
  return ok && (check_end(input, why) || append_declared_shape(array, why));
}

bool read_npy(source *input, column_reader *columns, failure *why) {
  table *data = columns->data;
  array_header array;
  if (!read_header(input, &array, why)) return false;
  data->columns = array.columns;
  columns->is_float32 = array.kind == 'f' && array.bytes_each <= 4;
  if (!plan_columns(columns, false, why) || !read_values(input, &array, columns, why)) return false;
  if (array.is_column_major) make_row_major(data);
  finish_columns(columns);
  return true;
}
