#include "support/device_array.h"

#include <algorithm>
#include <memory>
#include <numeric>

namespace rowpart_test {
namespace {

constexpr uint8_t kPoison = Buffer<uint8_t>::kPoison;

// How many elements the strides of one sign reach from element 0.
int64_t Reach(const Shape &shape, const Shape &strides, int sign) {
  int64_t reach = 0;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    reach += std::max<int64_t>(sign * strides[dim], 0) * std::max<int64_t>(shape[dim] - 1, 0);
  }
  return reach;
}

template <class Bits>
void Scatter(const Line &line, uint8_t *first, int64_t stride) {
  for (const uint64_t element : line) {
    const auto bits = Bits(element);
    memcpy(first, &bits, sizeof bits);
    first += stride * int64_t{sizeof bits};
  }
}

}  // namespace

Layout RowMajor(int64_t step, int64_t gap, int64_t misalignment) {
  return [=](const Shape &shape) {
    Shape strides(shape.size(), step);
    for (size_t dim = shape.size() - 1; dim > 0; --dim) {
      strides[dim - 1] = strides[dim] * shape[dim] + (step < 0 ? -gap : gap);
    }
    return Placement{strides, misalignment};
  };
}

Layout Scrambled(uint64_t seed) {
  return [random = std::make_shared<Random>(seed)](const Shape &shape) {
    const auto sometimes = [&] { return (*random)() % 3 == 0; };
    std::vector<size_t> inner_to_outer(shape.size());
    std::iota(inner_to_outer.rbegin(), inner_to_outer.rend(), 0);
    if (sometimes()) std::shuffle(inner_to_outer.begin(), inner_to_outer.end(), *random);

    Placement placement{shape, Between(*random, 0, 3)};
    int64_t stride = sometimes() ? Between(*random, 2, 3) : 1;
    for (const size_t dim : inner_to_outer) {
      placement.strides[dim] = sometimes() ? -stride : stride;
      stride = stride * shape[dim] + sometimes();
    }
    return placement;
  };
}

std::pair<Shape, int> AnyShape(int64_t count, int64_t length, Random &random) {
  Shape shape;
  for (int64_t splits = Between(random, 0, 3); splits > 0; --splits) {
    shape.push_back(std::gcd(count, Between(random, 1, 12)));
    count /= shape.back();
  }
  if (count > 1) shape.push_back(count);
  const auto axis = int(random() % 2 ? shape.size() : random() % (shape.size() + 1));
  shape.insert(shape.begin() + axis, length);
  return {shape, axis};
}

DeviceArray::DeviceArray(rowpart_context *context, rowpart_type type, const Shape &shape, int axis,
                         const Layout &layout)
    : DeviceArray(context, type, shape, axis, layout(shape)) {}

DeviceArray::DeviceArray(rowpart_context *context, rowpart_type type, const Line &line,
                         const Layout &layout)
    : DeviceArray(context, type, {int64_t(line.size())}, 0, layout) {
  Write([&](int64_t) -> const Line & { return line; });
}

DeviceArray::DeviceArray(rowpart_context *context, rowpart_type type, const Shape &shape, int axis,
                         const Placement &placement)
    : context_(context),
      axis_(axis),
      bytes_(int64_t(rowpart_type_bytes(type))),
      memory_(context, bytes_ * (placement.misalignment + Reach(shape, placement.strides, -1) +
                                 Reach(shape, placement.strides, 1) + 1)) {
  array_.data =
      memory_.data() + bytes_ * (placement.misalignment + Reach(shape, placement.strides, -1));
  array_.type = type;
  array_.dims = int32_t(shape.size());
  std::copy(shape.begin(), shape.end(), array_.shape);
  std::copy(placement.strides.begin(), placement.strides.end(), array_.strides);
}

std::string DeviceArray::Describe() const {
  const auto list = [&](const int64_t *numbers) {
    return testing::PrintToString(Shape(numbers, numbers + array_.dims));
  };
  return std::string(Name(array_.type)) + " " + list(array_.shape) + ", strides " +
         list(array_.strides) + ", axis " + std::to_string(axis_) + ", " +
         std::to_string(uintptr_t(array_.data) % 16) + " bytes off alignment";
}

int64_t DeviceArray::RowCount() const {
  int64_t count = 1;
  for (int dim = 0; dim < array_.dims; ++dim) count *= dim == axis_ ? 1 : array_.shape[dim];
  return count;
}

int64_t DeviceArray::ByteOfRow(int64_t row) const {
  int64_t element = 0;
  for (int dim = array_.dims - 1; dim >= 0; --dim) {
    if (dim == axis_) continue;
    element += row % array_.shape[dim] * array_.strides[dim];
    row /= array_.shape[dim];
  }
  return static_cast<uint8_t *>(array_.data) - memory_.data() + element * bytes_;
}

std::vector<uint8_t> DeviceArray::Image(const Lines &lines) const {
  std::vector<uint8_t> image(memory_.size(), kPoison);
  const auto scatter = bytes_ == 1   ? Scatter<uint8_t>
                       : bytes_ == 2 ? Scatter<uint16_t>
                       : bytes_ == 4 ? Scatter<uint32_t>
                                     : Scatter<uint64_t>;
  for (int64_t row = 0, count = RowCount(); row < count; ++row) {
    const Line &line = lines(row);
    if (int64_t(line.size()) != array_.shape[axis_])
      throw std::length_error("a line of another length");
    scatter(line, image.data() + ByteOfRow(row), array_.strides[axis_]);
  }
  return image;
}

void DeviceArray::Write(const Lines &lines) { memory_.Write(Image(lines)); }

void DeviceArray::Poison() {
  Must(context_, rowpart_fill(context_, memory_.data(), kPoison, memory_.size()));
}

testing::AssertionResult DeviceArray::Holds(const Lines &lines) const {
  const std::vector<uint8_t> actual = memory_.Read(), expected = Image(lines);
  if (actual == expected) return testing::AssertionSuccess();
  for (int64_t row = 0; row < RowCount(); ++row) {
    for (int64_t slot = 0; slot < array_.shape[axis_]; ++slot) {
      const int64_t byte = ByteOfRow(row) + slot * array_.strides[axis_] * bytes_;
      uint64_t got = 0, wanted = 0;
      memcpy(&got, &actual[byte], bytes_);
      memcpy(&wanted, &expected[byte], bytes_);
      if (got == wanted) continue;
      return testing::AssertionFailure()
             << (testing::Message()
                 << Describe() << "\n  row " << row << ", slot " << slot << ": got " << got
                 << ", wanted " << wanted << std::hex << " (0x" << got << ", 0x" << wanted << ")");
    }
  }
  return testing::AssertionFailure() << Describe() << "\n  written between its elements";
}

testing::AssertionResult DeviceArray::Holds(const Line &line) const {
  return Holds([&](int64_t) -> const Line & { return line; });
}

testing::AssertionResult DeviceArray::IsUntouched() const {
  return Holds(Line(array_.shape[axis_], kPoison * uint64_t{0x0101010101010101}));
}

}  // namespace rowpart_test
