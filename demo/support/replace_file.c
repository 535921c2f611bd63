#include "support/replace_file.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/heap.h"

typedef struct replacement {
  char target[PATH_MAX];
  FILE *file;
} replacement;

/* Static, for the signal handler. One file is written at a time. */
static char temporary[PATH_MAX + sizeof ".XXXXXX"];
static atomic_bool has_temporary;

static void remove_temporary(void) {
  if (has_temporary) unlink(temporary);
  has_temporary = false;
}

static void remove_temporary_and_stop(int number) {
  remove_temporary();
  signal(number, SIG_DFL);
  raise(number);
}

static void remove_temporary_at_any_exit(void) {
  static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU};
  static bool is_registered;
  if (!is_registered) is_registered = at_quick_exit(remove_temporary) == 0;
  for (size_t i = 0; i < sizeof signals / sizeof *signals; ++i) {
    struct sigaction action;
    // A signal that is ignored, as under nohup, stays ignored.
    if (sigaction(signals[i], NULL, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = remove_temporary_and_stop;
    sigaction(signals[i], &action, NULL);
  }
}

/* Unlike realpath(), this works when the last link points to a file that does not exist yet. */
static bool follow_links(const char *path, char target[PATH_MAX]) {
  enum { MOST_LINKS = 40 };
  char link[PATH_MAX];
  int length = snprintf(target, PATH_MAX, "%s", path);
  for (int links = 0; length < PATH_MAX && links <= MOST_LINKS; ++links) {
    const int link_length = (int)readlink(target, link, sizeof link);
    if (link_length < 0) return true;
    const char *slash = strrchr(target, '/');
    const int folder = slash && *link != '/' ? (int)(slash + 1 - target) : 0;
    length = folder + snprintf(target + folder, PATH_MAX - folder, "%.*s", link_length, link);
  }
  errno = length < PATH_MAX ? ELOOP : ENAMETOOLONG;
  return false;
}

static bool cannot_write(const char *path, failure *why) {
  return REFUSE(why, "cannot write %s: %s", path, strerror(errno));
}

static mode_t mode_of_new_files(void) {
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

static bool begin(replacement *self, const char *path, failure *why) {
  struct stat old;
  const bool exists = stat(path, &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) return REFUSE(why, "%s is not a regular file", path);
  if (exists && access(path, W_OK) != 0) return cannot_write(path, why);
  if (!follow_links(path, self->target)) return cannot_write(path, why);

  remove_temporary_at_any_exit();
  snprintf(temporary, sizeof temporary, "%s.XXXXXX", self->target);
  has_temporary = true;  // set first, as a signal may arrive while the file is being created
  const int descriptor = mkstemp(temporary);
  has_temporary = descriptor >= 0;
  if (descriptor < 0) return cannot_write(path, why);
  self->file = allocated(fdopen(descriptor, "w"));
  // Some file systems have no modes, and that is no reason to lose the model.
  (void)fchmod(descriptor, exists ? old.st_mode & 0777 : mode_of_new_files());
  return true;
}

static bool commit(replacement *self) {
  has_temporary = fflush(self->file) != 0 || ferror(self->file) || fsync(fileno(self->file)) != 0 ||
                  rename(temporary, self->target) != 0;
  return !has_temporary;
}

static void clean_up(replacement *self) {
  if (self->file) fclose(self->file);
  remove_temporary();
}

static bool is_same_file(const char *a, const char *b) {
  struct stat first, second;
  return stat(a, &first) == 0 &&
         (strcmp(b, "-") ? stat(b, &second) : fstat(STDIN_FILENO, &second)) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool can_replace_file(const char *path, const char *const *inputs, failure *why) {
  for (; *inputs; ++inputs) {
    if (is_same_file(path, *inputs))
      return REFUSE(why, "writing %s would overwrite an input", path);
  }
  replacement trial = {0};
  const bool ok = begin(&trial, path, why);
  clean_up(&trial);
  return ok;
}

bool replace_file(const char *path, file_printer print, const void *state, failure *why) {
  replacement self = {0};
  bool ok = begin(&self, path, why);
  if (ok) print(self.file, state);
  ok = ok && (commit(&self) || cannot_write(path, why));
  clean_up(&self);
  return ok;
}
