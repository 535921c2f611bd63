/* Parsing a cell of text as a number. */
#ifndef DEMO_INPUT_NUMBER_H
#define DEMO_INPUT_NUMBER_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum cell_kind { CELL_EMPTY, CELL_MISSING, CELL_NUMBER, CELL_TEXT } cell_kind;

typedef struct cell_value {
  cell_kind kind;
  float number;            /* the nearest float, which may be infinite; NaN for the other kinds */
  char mark;               /* a number's decimal mark, '.' or ','; 0 if it has none */
  bool could_be_thousands; /* as in 1,234 or 1.234 */
  bool is_exact;           /* if set, `number` is a whole number that has not been rounded */
} cell_value;

#define TOO_LARGE "is infinite, or too large for a 32-bit float (see --missing)"

/* Returns where the text starts without its spaces, and shortens *length to leave them out. */
const char *trim_cell(const char *text, size_t *length);

/* Accepts either decimal mark, whatever the locale; the caller checks that it fits the file. Words
 * that mean missing come out as CELL_TEXT; read_cell_or_missing() tells them apart. */
void read_cell_into(const char *text, size_t length, cell_value *cell);

/* Inline, because returning the struct from a call takes as long as parsing a short number. */
static inline cell_value read_cell(const char *text, size_t length) {
  cell_value cell;
  read_cell_into(text, length, &cell);
  return cell;
}

/* The value of a CELL_NUMBER before it is rounded to a float. A whole number of up to 64 bits is
 * exact, and any other is the nearest double. */
long double exact_value(const char *text, size_t length);

#ifdef __cplusplus
}
#endif

#endif
