#include "cli/flags.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool set_choice(const flag *option, const char *value, failure *why) {
  char listed[256] = "";
  for (int i = 0; option->choices[i]; ++i) {
    if (!strcmp(option->choices[i], value)) {
      *option->choice = i;
      return true;
    }
    const size_t used = strlen(listed);
    snprintf(listed + used, sizeof listed - used, "%s'%s'", i ? " or " : "", option->choices[i]);
  }
  return REFUSE(why, "%s is \"%s\", but must be %s", option->name, value, listed);
}

static bool set_number(const flag *option, const char *value, failure *why) {
  char *end;
  const double number = option->real ? strtof(value, &end) : (double)strtoll(value, &end, 10);
  if (*end || !(option->lowest <= number && number <= option->highest)) {
    return REFUSE(why, "%s is \"%s\", but must be a %s from %.7g to %.7g", option->name, value,
                  option->real ? "number" : "whole number", option->lowest, option->highest);
  }
  if (option->real) *option->real = (float)number;
  if (option->integer) *option->integer = (int64_t)number;
  return true;
}

static bool set_flag(const flag *option, const char *value, failure *why) {
  if (!value || !*value) return REFUSE(why, "%s needs a value", option->name);
  if (option->choice) return set_choice(option, value, why);
  if (!option->text) return set_number(option, value, why);
  *option->text = value;
  return true;
}

static const flag *find_flag(const flag *flags, const char *name, size_t length) {
  for (; flags->name; ++flags) {
    if (strlen(flags->name) == length && !strncmp(flags->name, name, length)) return flags;
  }
  return NULL;
}

bool parse_flags(const flag *flags, int count, char *const *arguments, const char **operand,
                 failure *why) {
  for (int i = 0; i < count; ++i) {
    const char *argument = arguments[i];
    if (argument[0] != '-') {
      if (*operand) return REFUSE(why, "two files are named: %s and %s", *operand, argument);
      *operand = argument;
      continue;
    }
    const size_t length = strcspn(argument, "=");
    const flag *option = find_flag(flags, argument, length);
    if (!option) return REFUSE(why, "there is no flag %.*s", (int)length, argument);
    const char *value = argument[length] ? argument + length + 1 : NULL;
    if (!value && i + 1 < count && strncmp(arguments[i + 1], "--", 2) != 0) value = arguments[++i];
    if (!set_flag(option, value, why)) return false;
  }
  return true;
}

void print_flags(const flag *flags) {
  enum { WIDTH = 26 };
  for (; flags->name; ++flags) {
    printf("  %s %-*s %s\n", flags->name, WIDTH - (int)strlen(flags->name), flags->value_name,
           flags->help);
  }
}
