#include "cli/flags.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/suggest.h"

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
  if (!value || (!*value && !option->may_be_empty))
    return REFUSE(why, "%s needs a value", option->name);
  if (option->choice) return set_choice(option, value, why);
  if (!option->text) return set_number(option, value, why);
  // Keeping only the last of two lists would train on columns that the user meant to leave out.
  const bool is_list =
      !strcmp(option->value_name, "COLUMNS") || !strcmp(option->value_name, "WORDS");
  if (*option->text && is_list) {
    return REFUSE(why, "%s is given twice; give one list, with commas", option->name);
  }
  *option->text = value;
  return true;
}

static bool find_flag(const flag *const *tables, const char *argument, const flag **found,
                      failure *why) {
  char name[64];
  snprintf(name, sizeof name, "%.*s", (int)strcspn(argument, "="), argument);
  suggestion meant = {.typed = name};
  for (; *tables; ++tables) {
    for (*found = *tables; (*found)->name; ++*found) {
      if (!strcmp((*found)->name, name)) return true;
      consider_suggestion(&meant, (*found)->name);
    }
  }
  return REFUSE(why, "there is no flag %s%s", name, meant.text);
}

bool parse_flags(const flag *const *tables, int count, char *const *arguments,
                 const char **operands, int most_operands, failure *why) {
  for (int i = 0, taken = 0; i < count; ++i) {
    const char *argument = arguments[i];
    if (argument[0] != '-' || !argument[1]) {
      if (taken == most_operands) return REFUSE(why, "%s is one file too many", argument);
      operands[taken++] = argument;
      continue;
    }
    const flag *option;
    if (!find_flag(tables, argument, &option, why)) return false;
    const char *equals = strchr(argument, '='), *value = equals ? equals + 1 : NULL;
    if (option->is_given) {
      if (value) return REFUSE(why, "%s takes no value", option->name);
      *option->is_given = true;
      continue;
    }
    if (!value && i + 1 < count && strncmp(arguments[i + 1], "--", 2) != 0) value = arguments[++i];
    if (!set_flag(option, value, why)) return false;
  }
  return true;
}

void print_flags(const flag *flags) {
  enum { WIDTH = 31 };
  for (; flags->name; ++flags) {
    printf("  %s %-*s %s\n", flags->name, WIDTH - (int)strlen(flags->name), flags->value_name,
           flags->help);
  }
}
