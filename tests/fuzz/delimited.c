/* Two bytes choose the flags, and the rest is the file. Two zeros leave all to be detected. */
#include "checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  static const char *const encodings[] = {NULL, NULL, "CP1252", "UTF-16"};
  if (size < 2) return 0;
  const text_options text = {.header_line = HEADER_UNKNOWN + (bytes[0] & 3),
                             .delimiter = "\0;\t "[bytes[0] >> 2 & 3],
                             .decimal_mark = "\0\0.,"[bytes[0] >> 4 & 3],
                             .encoding = encodings[bytes[0] >> 6],
                             .missing = missing_flag_from(bytes[1])};
  check_table(bytes + 2, size - 2, text, column_flags_from(bytes[1]));
  return 0;
}
