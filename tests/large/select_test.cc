// Rows past 2^31 and 2^32 elements. Each is one byte repeated, with a few others planted in it, so
// that the answer at any slot follows from arithmetic.
#include <algorithm>

#include "support/backend.h"
#include "support/buffer.h"

namespace rowpart_test {
namespace {

using testing::ElementsAre;

constexpr int64_t kPast31Bits = (int64_t{1} << 31) + 1000, kPast32Bits = (int64_t{1} << 32) + 1000;
constexpr uint8_t kFiller = 100;

struct Element {
  int64_t position;
  uint8_t value;
};

struct PlantedRow {
  PlantedRow(rowpart_context *context, int64_t length)
      : lesser{{length - 500, 1}, {17, 2}},
        greater{{length / 2, 200}, {length - 900, 200}, {length - 1, 255}},
        bytes(context, length),
        array(rowpart_array_1d(bytes.data(), ROWPART_U8, length)) {
    Must(context, rowpart_fill(context, bytes.data(), kFiller, length));
    for (const auto *group : {&lesser, &greater}) {
      for (const Element &element : *group) {
        Must(context, rowpart_upload(context, bytes.data() + element.position, &element.value, 1));
        planted.push_back(element.position);
      }
    }
    std::sort(planted.begin(), planted.end());
  }

  // The element at a slot when `lesser` come first, then the filler, then `greater`.
  Element At(int64_t slot) const {
    const auto fillers = int64_t(bytes.size() - planted.size());
    int64_t position = slot - int64_t(lesser.size());
    if (position < 0) return lesser[slot];
    if (position >= fillers) return greater[position - fillers];
    for (const int64_t taken : planted) position += taken <= position;
    return {position, kFiller};
  }

  std::vector<Element> lesser, greater;  // in sorted order
  Buffer<uint8_t> bytes;
  rowpart_array array;
  std::vector<int64_t> planted;  // their positions, rising
};

struct Outputs {
  Outputs(rowpart_context *context, int64_t length)
      : value_memory(context, length),
        index_memory(context, length),
        values(rowpart_array_1d(value_memory.data(), ROWPART_U8, length)),
        indices(rowpart_array_1d(index_memory.data(), ROWPART_I64, length)) {}

  Buffer<uint8_t> value_memory;
  Buffer<int64_t> index_memory;
  rowpart_array values, indices;
};

class LargeSelectTest : public BackendTest {
 protected:
  // Looks at a window around every eighth of the row's power of two, the last reaching its end.
  void ExpectArranged(const PlantedRow &row, const Outputs &outputs) {
    const int64_t length = row.array.shape[0], eighth = (length - 1000) / 8;
    for (int64_t middle = 0; middle < length; middle += eighth) {
      const int64_t first = std::max<int64_t>(middle - 1000, 0), count = middle + 1000 - first;
      const auto values = Download(context(), outputs.value_memory.data() + first, count);
      const auto indices = Download(context(), outputs.index_memory.data() + first, count);
      for (int64_t i = 0; i < count; ++i) {
        ASSERT_EQ(indices[i], row.At(first + i).position) << "slot " << first + i;
        ASSERT_EQ(values[i], row.At(first + i).value) << "slot " << first + i;
      }
    }
  }
};
RUN_ON(LargeSelectTest, kCuda);

TEST_P(LargeSelectTest, TopkPast32Bits) {
  const PlantedRow row(context(), kPast32Bits);
  rowpart_topk_options options;
  rowpart_topk_options_init(&options);
  for (const auto algorithm : {ROWPART_TOPK_AUTO, ROWPART_TOPK_WARP_SORT, ROWPART_TOPK_BLOCK_SELECT,
                               ROWPART_TOPK_RADIX_SELECT}) {
    SCOPED_TRACE("algorithm " + std::to_string(algorithm));
    options.algorithm = algorithm;
    const Outputs top(context(), 5);
    ASSERT_OK(rowpart_topk(context(), &row.array, 5, &options, &top.values, &top.indices));
    EXPECT_THAT(top.value_memory.Read(), ElementsAre(255, 200, 200, kFiller, kFiller));
    EXPECT_THAT(top.index_memory.Read(),
                ElementsAre(kPast32Bits - 1, kPast32Bits / 2, kPast32Bits - 900, 0, 1));
  }
}

TEST_P(LargeSelectTest, KthValuePast32Bits) {
  const PlantedRow row(context(), kPast32Bits);
  const int64_t ranks[] = {-1, 0, kPast32Bits - 10};
  const Outputs found(context(), 3);
  ASSERT_OK(
      rowpart_kth_value(context(), &row.array, ranks, 3, nullptr, &found.values, &found.indices));
  EXPECT_THAT(found.value_memory.Read(), ElementsAre(255, 1, kFiller));
  EXPECT_THAT(found.index_memory.Read(),
              ElementsAre(kPast32Bits - 1, kPast32Bits - 500, row.At(ranks[2]).position));
}

TEST_P(LargeSelectTest, PartitionPast32Bits) {
  PlantedRow row(context(), kPast32Bits);
  const Outputs outputs(context(), kPast32Bits);
  const int64_t rank = kPast32Bits - 10;
  ASSERT_OK(rowpart_partition(context(), &row.array, &rank, 1, nullptr, &outputs.values,
                              &outputs.indices));
  std::swap(row.lesser[0], row.lesser[1]);  // into input order, which `greater` is in already
  ExpectArranged(row, outputs);
}

TEST_P(LargeSelectTest, SortPast31Bits) {
  const PlantedRow row(context(), kPast31Bits);
  const Outputs outputs(context(), kPast31Bits);
  ASSERT_OK(rowpart_sort(context(), &row.array, nullptr, &outputs.values, &outputs.indices));
  ExpectArranged(row, outputs);
}

}  // namespace
}  // namespace rowpart_test
