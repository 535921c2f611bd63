#include "input/npy.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "input/number.h"
#include "support/heap.h"

static const char magic[] = "\x93NUMPY";

enum { MAGIC_BYTES = sizeof magic - 1, LONGEST_HEADER = 4096, STEP_VALUES = 1 << 16 };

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

/* The header is a Python dictionary. Returns where the key's value starts. */
static const char *value_of(const char *header, const char *key) {
  const char *at = strstr(header, key);
  return at ? at + strlen(key) + strspn(at + strlen(key), " :") : "";
}

static bool parse_type(const char *type, array_header *array) {
  if (strlen(type) < 5 || type[0] != '\'' || type[4] != '\'') return false;
  array->byte_order = type[1];
  array->kind = type[2];
  array->bytes_each = type[3] - '0';
  return strchr("<>|", type[1]) && strchr("fiub", type[2]) &&
         strchr(array->kind == 'f' ? "248" : "1248", type[3]);
}

static bool parse_shape(const char *shape, array_header *array) {
  if (*shape != '(') return false;
  char *end;
  array->rows = strtoll(shape + 1, &end, 10);
  if (*end != ',') return false;
  shape = end + 1;
  array->columns = strtoll(shape, &end, 10);
  return end != shape && *end == ')' && array->rows >= 0 && array->columns >= 0;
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

  const char *type = value_of(header, "'descr'"), *shape = value_of(header, "'shape'");
  if (!parse_type(type, array)) {
    return REFUSE(why, "the array's type is %.*s, not a plain number; save it .astype('float32')",
                  (int)strcspn(type, ","), type);
  }
  if (!parse_shape(shape, array)) {
    return REFUSE(why, "the array's shape is %.*s), but it must be (rows, columns)",
                  (int)strcspn(shape, ")"), shape);
  }
  array->is_column_major = *value_of(header, "'fortran_order'") == 'T';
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

static float convert(const array_header *array, const unsigned char *element) {
  const int64_t size = array->bytes_each;
  uint64_t bits = 0;
  for (int64_t i = 0; i < size; ++i) {
    bits = bits << 8 | element[array->byte_order == '>' ? i : size - 1 - i];
  }
  const uint64_t sign = UINT64_C(1) << (8 * size - 1);
  if (array->kind == 'i') return (float)(int64_t)((bits ^ sign) - sign);
  if (array->kind != 'f') return (float)bits;
  const union {
    uint64_t bits;
    double value;
  } wide = {bits};
  const union {
    uint32_t bits;
    float value;
  } narrow = {(uint32_t)bits};
  return size == 8 ? (float)wide.value : size == 4 ? narrow.value : from_half(bits);
}

static bool read_step(source *input, const array_header *array, float *values, int64_t count,
                      failure *why) {
  const char native_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';
  if (array->kind == 'f' && array->bytes_each == 4 && array->byte_order == native_order) {
    return take_exactly(input, values, count * sizeof *values, why);
  }
  unsigned char *elements = NEW_ARRAY(unsigned char, count * array->bytes_each);
  const bool ok = take_exactly(input, elements, count * array->bytes_each, why);
  for (int64_t i = 0; i < count; ++i) values[i] = convert(array, elements + i * array->bytes_each);
  free(elements);
  return ok;
}

static int64_t row_of(const array_header *array, int64_t element) {
  return array->is_column_major ? element % array->rows : element / array->columns;
}

/* `first` is the number of values[0] in the file. */
static bool check_step(const array_header *array, const float *values, int64_t first, int64_t count,
                       failure *why) {
  int too_large = 0;
  for (int64_t at = 0; at < count; ++at) too_large |= fabsf(values[at]) >= FLT_MAX;
  if (!too_large) return true;
  for (; !(fabsf(*values) >= FLT_MAX); ++values) ++first;
  return REFUSE(why, "element [%" PRId64 ", %" PRId64 "] " TOO_LARGE, row_of(array, first),
                array->is_column_major ? first / array->rows : first % array->columns);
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

static bool add_promise(const array_header *array, failure *why) {
  const failure cause = *why;
  return REFUSE(why, "%s; its header promises %" PRId64 " rows of %" PRId64 " columns",
                cause.message, array->rows, array->columns);
}

static bool check_end(source *input, failure *why) {
  char next;
  size_t taken;
  return take_bytes_of(input, &next, 1, &taken, why) &&
         (taken == 0 || REFUSE(why, "more follows the array, such as a second one"));
}

bool read_npy(source *input, table *data, failure *why) {
  *data = (table){.format = NPY};
  array_header array;
  if (!read_header(input, &array, why)) return false;
  // Memory follows what has been read, as a damaged header may claim any size.
  const int64_t total = array.rows * array.columns;
  int64_t kept = 0;
  for (int64_t first = 0, capacity = 0; first < total; first += STEP_VALUES) {
    const int64_t count = total - first < STEP_VALUES ? total - first : STEP_VALUES;
    data->values = with_room(data->values, &capacity, kept + count, sizeof(float));
    float *step = data->values + kept;
    if (!read_step(input, &array, step, count, why)) return add_promise(&array, why);
    if (!check_step(&array, step, first, count, why)) return false;
    kept += keep_my_rows(&array, step, first, count);
  }
  if (!check_end(input, why)) return add_promise(&array, why);
  data->rows = kept / array.columns;
  data->columns = array.columns;
  if (array.is_column_major) make_row_major(data);
  return true;
}
