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

// Most cells are a few digits. Up to seven, they and the power of ten are exact in a float, so one
// division rounds as fast_float would, at half the cost.
bool read_short_number(const char *text, size_t length, cell_value *cell) {
  static const float signed_powers[2][8] = {{1, 1e1f, 1e2f, 1e3f, 1e4f, 1e5f, 1e6f, 1e7f},
                                            {-1, -1e1f, -1e2f, -1e3f, -1e4f, -1e5f, -1e6f, -1e7f}};
  if (length == 0 || length > 9) return false;
  const bool is_negative = *text == '-';
  const char *const first = text + is_negative, *const end = text + length, *at = first;
  int32_t number = 0;
  for (; at < end && is_digit(*at); ++at) number = 10 * number + (*at - '0');
  const ptrdiff_t whole = at - first;
  const char mark = at < end && (*at == '.' || *at == ',') ? *at++ : '\0';
  const ptrdiff_t decimals = end - at;
  if (whole == 0 || whole + decimals > 7) return false;
  for (; at < end && is_digit(*at); ++at) number = 10 * number + (*at - '0');
  if (at < end) return false;
  *cell = {CELL_NUMBER, float(number) / signed_powers[is_negative][decimals], mark,
           bool((decimals == 3) & (whole <= 3) & (*first != '0'))};
  return true;
}

cell_value read_any_cell(const char *text, size_t length) {
  const std::string_view cell = trimmed({text, length});
  if (cell.empty()) return {CELL_EMPTY, NAN, 0, false};

  const std::string_view minus =
      cell[0] == '-' ? "-" : "\u2212";  // as typeset, and in some locales
  const bool is_negative = cell.substr(0, minus.size()) == minus;
  const std::string_view digits = cell.substr(is_negative ? minus.size() : cell[0] == '+');
  const size_t at = std::find_if_not(digits.begin(), digits.end(), is_digit) - digits.begin();
  const char next = at < digits.size() ? digits[at] : '\0';
  const char mark = next == '.' || next == ',' ? next : '\0';

  float magnitude = NAN;
  const char *end = digits.data() + digits.size();
  const fast_float::parse_options options(fast_float::chars_format::general, mark ? mark : '.');
  const char *stop = fast_float::from_chars_advanced(digits.data(), end, magnitude, options).ptr;
  if (stop != end || std::isnan(magnitude) || std::signbit(magnitude)) {
    return {means_missing(cell) ? CELL_MISSING : CELL_TEXT, NAN, 0, false};
  }
  return {CELL_NUMBER, is_negative ? -magnitude : magnitude, mark,
          mark && could_be_thousands(digits, at)};
}

}  // namespace

const char *trim_cell(const char *text, size_t *length) {
  const std::string_view cell = trimmed({text, *length});
  *length = cell.size();
  return cell.data();
}

void read_cell_into(const char *text, size_t length, cell_value *cell) {
  if (!read_short_number(text, length, cell)) *cell = read_any_cell(text, length);
}
