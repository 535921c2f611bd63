#ifndef DEMO_SUPPORT_FLOAT_TEXT_H
#define DEMO_SUPPORT_FLOAT_TEXT_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct float_text {
  char text[24];
} float_text;

/* The shortest text that reads back as the same float. */
float_text spell(float value);

#ifdef __cplusplus
}
#endif

#endif
