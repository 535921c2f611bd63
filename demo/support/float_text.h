#ifndef DEMO_SUPPORT_FLOAT_TEXT_H
#define DEMO_SUPPORT_FLOAT_TEXT_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct float_text {
  char text[32];
} float_text;

/* The shortest text that reads back as the same float. */
float_text format_float(float value);

/* All the digits of a whole number of up to 64 bits. Any other number is written as a double. */
float_text format_exact(long double value);

#ifdef __cplusplus
}
#endif

#endif
