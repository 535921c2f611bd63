// C++ only because fast_float is.
#include "input/number.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string_view>

namespace {

bool is_digit(char c) { return '0' <= c && c <= '9'; }

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view no_break_space = "\u00a0";  // as in text copied from a web page
  const auto is_space = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty()) {
    if (is_space(text.front())) {
      text.remove_prefix(1);
    } else if (is_space(text.back())) {
      text.remove_suffix(1);
    } else if (text.size() >= 2 && text.substr(0, 2) == no_break_space) {
      text.remove_prefix(2);
    } else if (text.size() >= 2 && text.substr(text.size() - 2) == no_break_space) {
      text.remove_suffix(2);
    } else {
      break;
    }
  }
  return text;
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
           bool((decimals == 3) & (whole <= 3) & (*first != '0')), decimals == 0};
  return true;
}

// A cell taken apart as if it were a number.
struct number_text {
  bool is_negative;
  std::string_view digits;  // all that follows the sign
  size_t whole_digits;
  char mark;
};

number_text split_number(std::string_view cell) {
  const std::string_view minus =
      cell[0] == '-' ? "-" : "\u2212";  // as typeset, and in some locales
  const bool is_negative = cell.substr(0, minus.size()) == minus;
  const std::string_view digits = cell.substr(is_negative ? minus.size() : cell[0] == '+');
  const size_t at = std::find_if_not(digits.begin(), digits.end(), is_digit) - digits.begin();
  const char next = at < digits.size() ? digits[at] : '\0';
  return {is_negative, digits, at, next == '.' || next == ',' ? next : '\0'};
}

// NaN if the text is not a number.
template <class Real>
Real magnitude_of(const number_text &number) {
  Real magnitude = NAN;
  const char *first = number.digits.data(), *end = first + number.digits.size();
  const fast_float::parse_options options(fast_float::chars_format::general,
                                          number.mark ? number.mark : '.');
  const char *stop = fast_float::from_chars_advanced(first, end, magnitude, options).ptr;
  return stop != end || std::signbit(magnitude) ? NAN : magnitude;
}

cell_value read_any_cell(const char *text, size_t length) {
  const std::string_view cell = trimmed({text, length});
  if (cell.empty()) return {CELL_EMPTY, NAN, 0, false, false};
  // No number starts with a letter, but for "inf". That spares most words the parsing.
  const char letter = char(cell[0] | ('a' ^ 'A'));
  if ('a' <= letter && letter <= 'z' && letter != 'i') return {CELL_TEXT, NAN, 0, false, false};
  const number_text number = split_number(cell);
  const float magnitude = magnitude_of<float>(number);
  if (std::isnan(magnitude)) return {CELL_TEXT, NAN, 0, false, false};
  return {CELL_NUMBER, number.is_negative ? -magnitude : magnitude, number.mark,
          number.mark && could_be_thousands(number.digits, number.whole_digits), false};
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

long double exact_value(const char *text, size_t length) {
  const number_text number = split_number(trimmed({text, length}));
  const char *first = number.digits.data();
  const size_t fraction = number.whole_digits + (number.mark != 0);
  uint64_t whole;
  const bool is_whole =
      number.digits.find_first_not_of('0', fraction) == std::string_view::npos &&
      std::from_chars(first, first + number.whole_digits, whole).ec == std::errc();
  const long double magnitude = is_whole ? (long double)whole : magnitude_of<double>(number);
  return number.is_negative ? -magnitude : magnitude;
}
