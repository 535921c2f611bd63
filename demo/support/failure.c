#include "support/failure.h"

#include <stdarg.h>
#include <stdio.h>

void set_failure(failure *why, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(why->message, sizeof why->message, format, arguments);
  va_end(arguments);
}

bool blame(const char *path, failure *why) {
  const failure cause = *why;
  return REFUSE(why, "%s: %s", path, cause.message);
}

void say(const char *format, ...) {
  unsigned char line[2 * sizeof(failure)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf((char *)line, sizeof line, format, arguments);
  va_end(arguments);
  for (unsigned char *c = line; *c; ++c) {
    const bool starts_c1_control = c[0] == 0xc2 && 0x80 <= c[1] && c[1] <= 0x9f;
    if (starts_c1_control) c[0] = c[1] = '?';
    if (*c < ' ' || *c == 0x7f) *c = '?';
  }
  fprintf(stderr, "%s\n", (char *)line);
}
