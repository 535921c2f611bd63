/* How the demo reports an error: a function returns false, and leaves a message for the user. */
#ifndef DEMO_SUPPORT_FAILURE_H
#define DEMO_SUPPORT_FAILURE_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct failure {
  char message[1024];
} failure;

__attribute__((format(printf, 2, 3))) void set_failure(failure *why, const char *format, ...);

/* Sets the message and yields false. */
#define REFUSE(why, ...) (set_failure(why, __VA_ARGS__), false)

/* Puts the file's name before the message, and returns false. */
bool prefix_path(const char *path, failure *why);

#endif
