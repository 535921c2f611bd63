#include "support/replace_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/heap.h"

typedef struct replacement {
  char *target, *temporary;
  FILE *file;
  bool is_pending; /* the temporary file exists */
} replacement;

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
  self->target = exists ? realpath(path, NULL) : strdup(path);
  if (!self->target) return cannot_write(path, why);

  const size_t size = strlen(self->target) + sizeof ".XXXXXX";
  self->temporary = NEW_ARRAY(char, size);
  snprintf(self->temporary, size, "%s.XXXXXX", self->target);
  const int descriptor = mkstemp(self->temporary);
  if (descriptor < 0) return cannot_write(path, why);
  self->is_pending = true;
  self->file = allocated(fdopen(descriptor, "w"));
  // Some file systems have no modes, and that is no reason to lose the model.
  (void)fchmod(descriptor, exists ? old.st_mode & 0777 : mode_of_new_files());
  return true;
}

static bool commit(replacement *self) {
  self->is_pending = fflush(self->file) != 0 || ferror(self->file) ||
                     fsync(fileno(self->file)) != 0 || rename(self->temporary, self->target) != 0;
  return !self->is_pending;
}

static void clean_up(replacement *self) {
  if (self->file) fclose(self->file);
  if (self->is_pending) unlink(self->temporary);
  free(self->temporary);
  free(self->target);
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
