#include "input/categories.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "input/number.h"
#include "support/heap.h"

static const char digits[] = "0123456789";

const char *trim_word(const char *text, size_t *length) {
  text = trim_cell(text, length);
  if (*length < 3 || text[*length - 2] != '.' || text[*length - 1] != '0') return text;
  const size_t sign = *text == '-', whole = sign + strspn(text + sign, digits);
  if (whole > sign && whole + 2 == *length) *length = whole;
  return text;
}

bool enter_cell(const read_request *request, const table *data, int64_t line, int64_t column,
                const char *text, size_t length, dictionary *words, float *value, failure *why) {
  if (request->is_training) text = trim_word(text, &length);
  const int64_t known = words->list.count, most_words = request->most_words;
  const int64_t number = enter_word(words, text, length);
  *value = (float)number;
  if (number < known) return true;
  if (!is_utf8(words->list.words[number])) {
    return REFUSE(why, "%s: the text is not UTF-8; name the encoding, as in --encoding CP1252",
                  place_of(data, line, column).text);
  }
  return number < most_words || REFUSE(why, "%s: the column " TOO_MANY_WORDS,
                                       place_of(data, line, column).text, most_words, column);
}

bool are_all_numbers(const word_list *list) {
  for (int64_t i = 0; i < list->count; ++i) {
    if (read_cell(list->words[i], strlen(list->words[i])).kind != CELL_NUMBER) return false;
  }
  return true;
}

typedef struct ranked_word {
  long double value;
  const char *text;
  int64_t number;
} ranked_word;

static int compare_words(const void *a, const void *b) {
  const ranked_word *x = a, *y = b;
  return x->value == y->value ? strcmp(x->text, y->text) : x->value < y->value ? -1 : 1;
}

void rank_words(table *data, int64_t column, const dictionary *words) {
  const int64_t count = words->list.count;
  if (count <= 0) return;
  const bool are_numbers = are_all_numbers(&words->list);
  ranked_word *order = NEW_ARRAY(ranked_word, count);
  for (int64_t i = 0; i < count; ++i) {
    const char *text = words->list.words[i];
    order[i] = (ranked_word){are_numbers ? exact_value(text, strlen(text)) : 0, text, i};
  }
  qsort(order, count, sizeof *order, compare_words);

  float *ranks = NEW_ARRAY(float, count);
  for (int64_t rank = 0; rank < count; ++rank) {
    ranks[order[rank].number] = (float)rank;
    add_word(&data->categories.lists[column], order[rank].text, strlen(order[rank].text));
  }
  for (int64_t row = 0; row < data->rows; ++row) {
    float *value = value_at(data, row, column);
    if (!isnan(*value)) *value = ranks[(int64_t)*value];
  }
  free(ranks);
  free(order);
}

/* True for 12%, $1,200, (3.50) or 1 234,5. False for dates such as 31.01.2024 or 2024-01-31. */
static bool looks_like_amount(const char *word) {
  static const char marks[] = "0123456789.,' ()%$€£¥−’\u00a0\u202f";
  const char *body = word + strspn(word, "+-$(");
  if (body[strspn(body, marks)] || !strpbrk(body, digits)) return false;
  const char *dot = strchr(body, '.');
  return !dot || !strchr(dot + 1, '.') || strspn(dot + 1, digits) == 3;
}

/* What follows the number that a word starts with, as in "3.5 kg"; NULL if there is none. */
static const char *unit_of(const char *word) {
  const char *number = word + (*word == '-');
  const char *unit = number + strspn(number, "0123456789.,");
  return isdigit((unsigned char)*number) && *unit ? unit : NULL;
}

static bool are_formatted_numbers(const word_list *list) {
  enum { FEWEST_MEASURES = 20 };  // fewer may be grades, such as "36 months" and "60 months"
  const char *first_unit = unit_of(list->words[0]);
  bool are_amounts = true, share_a_unit = first_unit && list->count >= FEWEST_MEASURES;
  for (int64_t i = 0; i < list->count && (are_amounts || share_a_unit); ++i) {
    const char *unit = unit_of(list->words[i]);
    are_amounts = are_amounts && looks_like_amount(list->words[i]);
    share_a_unit = share_a_unit && unit && !strcmp(unit, first_unit);
  }
  return are_amounts || share_a_unit;
}

bool check_categories(const table *data, int64_t column, const word_list *words, int64_t first_line,
                      failure *why) {
  return !are_formatted_numbers(words) ||
         REFUSE(why,
                "%s: \"%.60s\" is not a number as it stands; save the column without units, signs "
                "of currency or thousands separators, or pass --categorical %" PRId64,
                place_of(data, first_line, column).text, words->words[0], column);
}

bool is_word_for_total(const char *word) {
  return !strcasecmp(word, "total") || !strcasecmp(word, "totals") ||
         !strcasecmp(word, "grand total") || !strcasecmp(word, "sum");
}

bool find_near_duplicates(const word_list *list, const char *pair[2]) {
  dictionary plain = {0};
  bool is_found = false;
  for (int64_t i = 0; i < list->count && !is_found; ++i) {
    char *folded = allocated(strdup(list->words[i]));
    size_t length = 0;
    for (const char *next = list->words[i]; *next; ++next) {
      const bool is_no_break_space = !strncmp(next, "\u00a0", 2);
      next += is_no_break_space;
      folded[length++] = (char)(is_no_break_space ? ' ' : tolower((unsigned char)*next));
    }
    const int64_t first =
        enter_word(&plain, folded, length - (length && folded[length - 1] == '.'));
    free(folded);
    is_found = first < i;
    pair[0] = list->words[first];
    pair[1] = list->words[i];
  }
  free_dictionary(&plain);
  return is_found;
}
