// C++ only because std::to_chars is.
#include "support/float_text.h"

#include <charconv>
#include <cmath>

float_text spell(float value) {
  float_text spelled{};
  char *const end = spelled.text + sizeof spelled.text - 1;
  // Whole numbers name classes and categories, where 100000 is expected rather than 1e+05.
  if (std::abs(value) < 1e9f && value == std::trunc(value)) {
    std::to_chars(spelled.text, end, value, std::chars_format::fixed);
  } else {
    std::to_chars(spelled.text, end, value);
  }
  return spelled;
}
