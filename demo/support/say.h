/* Printing messages for the user. */
#ifndef DEMO_SUPPORT_SAY_H
#define DEMO_SUPPORT_SAY_H

#include <stdbool.h>
#include <stdio.h>

/* Prints control characters as '?', so that text from a file cannot control the terminal. */
void print_sanitized(FILE *file, const char *text);

/* Prints a line, sanitized in the same way. */
__attribute__((format(printf, 2, 3))) void say_to(FILE *file, const char *format, ...);

/* While muted, no line is printed. */
void mute(bool is_wanted);

#define say(...) say_to(stderr, __VA_ARGS__)

#endif
