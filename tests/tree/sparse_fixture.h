// A sparse matrix in device memory, made from its dense twin.
#pragma once

#include "support/backend.h"
#include "support/buffer.h"

namespace rowpart_test {

template <class T>
struct Csr {
  std::vector<int64_t> offsets{0};
  std::vector<int32_t> columns;
  std::vector<T> elements;
  int64_t features = 0;

  void Add(int64_t column, T element) {
    columns.push_back(int32_t(column));
    elements.push_back(element);
  }
  void EndRow() { offsets.push_back(int64_t(columns.size())); }
};

template <class T>
class DeviceCsr {
 public:
  DeviceCsr(rowpart_context *context, const Csr<T> &host, bool absent_is_zero,
            rowpart_type offset_type = ROWPART_I64)
      : offsets_(context, host.offsets),
        short_offsets_(context, std::vector<int32_t>(host.offsets.begin(), host.offsets.end())),
        columns_(context, host.columns),
        elements_(context, host.elements) {
    const rowpart_encoding encoding = sizeof(T) == 1   ? ROWPART_BINS_8
                                      : sizeof(T) == 2 ? ROWPART_BINS_16
                                                       : ROWPART_FLOAT_32;
    rowpart_matrix_init(&matrix, elements_.data(), encoding, int64_t(host.offsets.size()) - 1,
                        host.features);
    matrix.row_offsets = offsets_.data();
    if (offset_type == ROWPART_I32) matrix.row_offsets = short_offsets_.data();
    matrix.offset_type = offset_type;
    matrix.columns = columns_.data();
    matrix.entries = int64_t(host.columns.size());
    matrix.absent_is_zero = absent_is_zero;
  }

  rowpart_matrix matrix;

 private:
  Buffer<int64_t> offsets_;
  Buffer<int32_t> short_offsets_, columns_;
  Buffer<T> elements_;
};

}  // namespace rowpart_test
