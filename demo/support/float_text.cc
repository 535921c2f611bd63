// C++ only because std::to_chars is.
#include "support/float_text.h"

#include <charconv>
#include <cmath>
#include <cstdint>

float_text format_float(float value) {
  float_text result{};
  char *const end = result.text + sizeof result.text - 1;
  // Whole numbers name classes and categories, where 100000 is expected rather than 1e+05.
  if (std::abs(value) < 1e9f && value == std::trunc(value)) {
    std::to_chars(result.text, end, value, std::chars_format::fixed);
  } else {
    std::to_chars(result.text, end, value);
  }
  return result;
}

float_text format_exact(long double value) {
  float_text result{};
  char *const end = result.text + sizeof result.text - 1;
  const long double magnitude = std::abs(value);
  if (magnitude < 0x1p64L && magnitude == std::trunc(magnitude)) {
    result.text[0] = '-';
    std::to_chars(result.text + (value < 0), end, uint64_t(magnitude));
  } else {
    std::to_chars(result.text, end, double(value));
  }
  return result;
}
