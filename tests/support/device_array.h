// An N-dimensional array in device memory, with any strides, whose holes are watched too.
#pragma once

#include <functional>

#include "support/buffer.h"
#include "support/rows.h"

namespace rowpart_test {

using Shape = std::vector<int64_t>;

struct Placement {
  Shape strides;
  int64_t misalignment = 0;  // in elements
};

// Chooses where the elements of each array of a call go.
using Layout = std::function<Placement(const Shape &)>;

// Row-major, with `step` between a row's elements and `gap` more between rows.
Layout RowMajor(int64_t step = 1, int64_t gap = 0, int64_t misalignment = 0);

// Another mix of transposed, reversed, holed and misaligned for each array.
Layout Scrambled(uint64_t seed);

// A shape of up to five dimensions, and an axis along which it has `count` rows of `length`.
std::pair<Shape, int> AnyShape(int64_t count, int64_t length, Random &random);

class DeviceArray {
 public:
  using Lines = std::function<const Line &(int64_t row)>;

  DeviceArray(rowpart_context *context, rowpart_type type, const Shape &shape, int axis,
              const Layout &layout);
  // A vector, with its contents.
  DeviceArray(rowpart_context *context, rowpart_type type, const Line &line,
              const Layout &layout = RowMajor());

  const rowpart_array *get() const { return &array_; }
  std::string Describe() const;

  void Write(const Lines &lines);
  void Poison();
  // The rows are these, and every byte between them is still poison.
  testing::AssertionResult Holds(const Lines &lines) const;
  testing::AssertionResult Holds(const Line &line) const;
  testing::AssertionResult IsUntouched() const;

 private:
  DeviceArray(rowpart_context *context, rowpart_type type, const Shape &shape, int axis,
              const Placement &placement);
  int64_t RowCount() const;
  int64_t ByteOfRow(int64_t row) const;
  std::vector<uint8_t> Image(const Lines &lines) const;

  rowpart_context *context_;
  rowpart_array array_{};
  int axis_;
  int64_t bytes_;
  Buffer<uint8_t> memory_;
};

// Row after row takes the next of `lines`, which it borrows, and then starts over.
inline DeviceArray::Lines Cycle(const std::vector<Line> &lines) {
  return [&lines](int64_t row) -> const Line & { return lines[row % lines.size()]; };
}

}  // namespace rowpart_test
