#include "support/failure.h"

#include <stdarg.h>

void set_failure(failure *why, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(why->message, sizeof why->message, format, arguments);
  va_end(arguments);
}

bool prefix_path(const char *path, failure *why) {
  const failure cause = *why;
  return REFUSE(why, "%s: %s", path, cause.message);
}
