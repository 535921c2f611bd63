#include "cli/common_options.h"

#include <string.h>

static const char *const device_names[] = {[ROWPART_DEVICE_AUTO] = "auto",
                                           [ROWPART_DEVICE_CPU] = "cpu",
                                           [ROWPART_DEVICE_CUDA] = "cuda",
                                           NULL};
static const char *const decimal_marks[] = {".", ",", NULL};
static const char *const delimiter_names[] = {",", ";", "tab", "space", "|", NULL};
static const char delimiters[] = ",;\t |";
static const char *const format_names[] = {"csv", "tsv", "libsvm", "npy", NULL};
static const file_format formats[] = {DELIMITED, DELIMITED, LIBSVM, NPY};

/* The flags' values as parsed, before they are converted to common_options. */
typedef struct settings {
  text_options text;
  int device, format, decimal_mark, delimiter;
  int64_t threads;
} settings;

static flag_table flags_into(settings *set) {
  return (flag_table){{
      {"--format", "NAME", "csv (with any delimiter), tsv, libsvm or npy (default: detected)",
       .choice = &set->format, .choices = format_names},
      {"--header", "LINE", "the header's line, or 0 for none (default: detected)",
       WHOLE(set->text.header_line, 0, 1e6)},
      {"--delimiter", "MARK", "',', ';', 'tab', 'space' or '|' (default: detected, but for '|')",
       .choice = &set->delimiter, .choices = delimiter_names},
      {"--decimal", "MARK", "the decimal mark, '.' or ',' (default: detected)",
       .choice = &set->decimal_mark, .choices = decimal_marks},
      {"--encoding", "NAME", "of the data, such as CP1252 or UTF-16 (default UTF-8)",
       .text = &set->text.encoding},
      {"--missing", "WORDS",
       "words or numbers that mean missing (default: NA, NaN, ? and the like)",
       .text = &set->text.missing, .may_be_empty = true},
      {"--device", "NAME", "cpu, cuda or auto (default auto)", .choice = &set->device,
       .choices = device_names},
      {"--threads", "N", "CPU threads (default 0: all, or one for a small table)",
       WHOLE(set->threads, 0, 1024)},
  }};
}

bool parse_command_line(const flag *own, int count, char *const *arguments, const char **operands,
                        int operand_count, const char *usage, common_options *options,
                        failure *why) {
  settings set = {.text.header_line = HEADER_UNKNOWN,
                  .format = UNSET,
                  .decimal_mark = UNSET,
                  .delimiter = UNSET};
  const flag_table common = flags_into(&set);
  const flag *const tables[] = {own, common.flags, NULL};
  if (!parse_flags(tables, count, arguments, operands, operand_count, why)) return false;
  if (!operands[operand_count - 1]) return REFUSE(why, "%s", usage);

  options->text = set.text;
  if (set.format != UNSET) options->text.format = formats[set.format];
  if (set.format != UNSET && !strcmp(format_names[set.format], "tsv"))
    options->text.delimiter = '\t';
  if (set.decimal_mark != UNSET) options->text.decimal_mark = *decimal_marks[set.decimal_mark];
  if (set.delimiter != UNSET) options->text.delimiter = delimiters[set.delimiter];
  rowpart_context_options_init(&options->context);
  options->context.device = (rowpart_device)set.device;
  options->context.threads = (int32_t)set.threads;
  return true;
}

void print_common_flags(void) {
  settings unused;
  const flag_table known = flags_into(&unused);
  print_flags(known.flags);
}
