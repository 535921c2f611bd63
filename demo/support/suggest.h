/* "Did you mean" suggestions for a mistyped word. */
#ifndef DEMO_SUPPORT_SUGGEST_H
#define DEMO_SUPPORT_SUGGEST_H

/* Set `typed` and zero the rest. `text` is empty, or `; did you mean "WORD"?`. */
typedef struct suggestion {
  const char *typed;
  int distance;
  char text[120];
} suggestion;

/* Suggests the word if it is close to what was typed, and closer than those before it. */
void consider_suggestion(suggestion *best, const char *word);

#endif
