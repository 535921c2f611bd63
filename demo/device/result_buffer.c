#include "device/result_buffer.h"

static rowpart_status grow(result_buffer *self, size_t capacity) {
  void *larger;
  TRY(rowpart_allocate(self->context, capacity, &larger));
  const rowpart_status status = rowpart_copy(self->context, larger, self->bytes, self->size);
  rowpart_free(self->context, self->bytes);
  self->bytes = larger;
  self->capacity = capacity;
  return status;
}

rowpart_status append_result(result_buffer *self, const void *from, size_t bytes) {
  enum { LEAST_CAPACITY = 1 << 20 };
  if (bytes == 0) return ROWPART_OK;
  const size_t end = self->size + bytes;
  if (end > self->capacity) TRY(grow(self, LEAST_CAPACITY + 2 * end));
  TRY(rowpart_copy(self->context, self->bytes + self->size, from, bytes));
  self->size = end;
  return ROWPART_OK;
}

void free_result_buffer(result_buffer *self) { rowpart_free(self->context, self->bytes); }
