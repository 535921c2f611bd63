#include "support/say.h"

#include <stdarg.h>
#include <string.h>

#include "support/failure.h"
#include "support/heap.h"

static void replace_control_characters(unsigned char *text) {
  for (unsigned char *c = text; *c; ++c) {
    const bool starts_c1_control = c[0] == 0xc2 && 0x80 <= c[1] && c[1] <= 0x9f;
    if (starts_c1_control) c[0] = c[1] = '?';
    if (*c < ' ' || *c == 0x7f) *c = '?';
  }
}

void print_sanitized(FILE *file, const char *text) {
  char *copy = allocated(strdup(text));
  replace_control_characters((unsigned char *)copy);
  fputs(copy, file);
  free(copy);
}

static bool is_muted;

void mute(bool is_wanted) { is_muted = is_wanted; }

void say_to(FILE *file, const char *format, ...) {
  if (is_muted) return;
  char line[2 * sizeof(failure)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  replace_control_characters((unsigned char *)line);
  fprintf(file, "%s\n", line);
}
