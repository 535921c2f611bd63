// C++ only because fast_float is.
#include "input/number.h"

#include <fast_float/fast_float.h>
#include <strings.h>

#include <algorithm>
#include <cmath>
#include <string_view>

namespace {

bool is_digit(char c) { return '0' <= c && c <= '9'; }

std::string_view trimmed(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

bool means_missing(std::string_view text) {
  for (const std::string_view word : {"?", "na", "n/a", "#n/a", "nan", "-nan", "null", "<na>"}) {
    if (text.size() == word.size() && !strncasecmp(text.data(), word.data(), word.size())) {
      return true;
    }
  }
  return false;
}

bool could_be_thousands(std::string_view digits, size_t mark) {
  return 1 <= mark && mark <= 3 && digits.size() == mark + 4 && digits[0] != '0' &&
         std::all_of(digits.begin() + mark + 1, digits.end(), is_digit);
}

}  // namespace

const char *trim_cell(const char *text, size_t *length) {
  const std::string_view cell = trimmed({text, *length});
  *length = cell.size();
  return cell.data();
}

cell_value read_cell(const char *text, size_t length) {
  const std::string_view cell = trimmed({text, length});
  if (cell.empty()) return {CELL_EMPTY, NAN, 0, false};

  const bool is_negative = cell[0] == '-';
  const std::string_view digits = cell.substr(is_negative || cell[0] == '+');
  const size_t at = std::find_if_not(digits.begin(), digits.end(), is_digit) - digits.begin();
  const char next = at < digits.size() ? digits[at] : '\0';
  const char mark = next == '.' || next == ',' ? next : '\0';

  float magnitude = NAN;
  const char *end = digits.data() + digits.size();
  const fast_float::parse_options options(fast_float::general, mark ? mark : '.');
  const char *stop = fast_float::from_chars_advanced(digits.data(), end, magnitude, options).ptr;
  if (stop != end || std::isnan(magnitude) || std::signbit(magnitude)) {
    return {means_missing(cell) ? CELL_MISSING : CELL_TEXT, NAN, 0, false};
  }
  return {CELL_NUMBER, is_negative ? -magnitude : magnitude, mark,
          mark && could_be_thousands(digits, at)};
}
