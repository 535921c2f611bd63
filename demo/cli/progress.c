#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "support/clock.h"
#include "support/say.h"

#define SECONDS_BETWEEN_DRAWS 0.1
#define CLEAR_LINE "\r\033[K"

static phrase losses_of(const progress *self) {
  phrase losses;
  const int length = snprintf(losses.text, sizeof losses.text, "%s %.6g",
                              metric_names[self->options->goal], self->latest.training);
  if (!isnan(self->latest.validation)) {
    snprintf(losses.text + length, sizeof losses.text - length, ", validation %.6g",
             self->latest.validation);
  }
  return losses;
}

static void say_latest(const progress *self) {
  say("round %" PRId64 ": %s", self->latest.round, losses_of(self).text);
}

static void show_round(void *state, const round_report *report) {
  progress *self = state;
  self->latest = *report;
  if (!self->is_terminal) {
    say_latest(self);
    return;
  }
  const double now = seconds_now();
  if (report->round == 0) self->started = now;
  if (report->round == 0 || now - self->drawn < SECONDS_BETWEEN_DRAWS) return;
  self->drawn = now;
  const int64_t rounds = self->options->rounds;
  const int64_t left =
      llround((now - self->started) / (double)report->round * (double)(rounds - report->round));
  fprintf(stderr, CLEAR_LINE "round %" PRId64 "/%" PRId64 ": %s, %s%" PRId64 ":%02" PRId64 " left",
          report->round, rounds, losses_of(self).text, self->options->patience ? "at most " : "",
          left / 60, left % 60);
}

progress_callback start_progress(progress *self, const boost_options *options) {
  *self = (progress){.options = options,
                     .is_terminal = this_process().rank == 0 && isatty(STDERR_FILENO)};
  return (progress_callback){show_round, self};
}

void end_progress(const progress *self) {
  if (self->drawn == 0) return;
  fputs(CLEAR_LINE, stderr);
  say_latest(self);
}
