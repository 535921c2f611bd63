// Which arrays and arguments scan, select and sort refuse, and which odd ones they take.
#include <algorithm>
#include <set>

#include "support/backend.h"
#include "support/device_array.h"

namespace rowpart_test {
namespace {

constexpr rowpart_status kArgument = ROWPART_ERROR_ARGUMENT, kRange = ROWPART_ERROR_RANGE;

// A sound top-k for a test to spoil, in memory that must stay as it is.
struct Arguments {
  explicit Arguments(int32_t *memory)
      : input(rowpart_array_2d(memory, ROWPART_I32, 2, 3000)),
        values(rowpart_array_2d(memory + 6000, ROWPART_I32, 2, 3)),
        indices(rowpart_array_2d(memory + 12000, ROWPART_I32, 2, 3)) {
    rowpart_topk_options_init(&options);
  }
  rowpart_array input, values, indices;
  int64_t k = 3;
  rowpart_topk_options options;
};

class RefusalTest : public BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    memory_ = std::make_unique<DeviceArray>(context(), ROWPART_I32, Shape{18000}, 0, RowMajor());
  }
  void TearDown() override {
    EXPECT_TRUE(!memory_ || memory_->IsUntouched()) << "a refused call wrote";
  }

  int32_t *memory() const { return static_cast<int32_t *>(memory_->get()->data); }

  void TopkRefuses(void (*spoil)(Arguments &), rowpart_status status, const std::string &words) {
    Arguments a(memory());
    spoil(a);
    EXPECT_TRUE(Refused(rowpart_topk(context(), &a.input, a.k, &a.options, &a.values, &a.indices),
                        status, words));
  }

 private:
  std::unique_ptr<DeviceArray> memory_;
};
RUN_ON(RefusalTest, kCpuOneThread, kCuda);

TEST_P(RefusalTest, ArraysThatCannotBeAddressed) {
  TopkRefuses([](auto &a) { a.input.type = rowpart_type(13); }, kArgument, "input.type 13");
  TopkRefuses([](auto &a) { a.input.dims = 17; }, kRange, "input.dims is 17");
  TopkRefuses([](auto &a) { a.input.shape[0] = -1; }, kRange, "input.shape[0] is -1");
  TopkRefuses([](auto &a) { a.input.shape[0] = INT64_MAX; }, kRange, "2^60 elements");
  TopkRefuses([](auto &a) { a.values.strides[1] = INT64_MIN; }, kRange, "values.strides[1]");
  TopkRefuses([](auto &a) { a.values.data = nullptr; }, kArgument, "values.data is NULL");
  TopkRefuses([](auto &a) { a.input.data = (char *)a.input.data + 2; }, kArgument, "not aligned");
}

TEST_P(RefusalTest, ArgumentsThatDoNotFit) {
  TopkRefuses([](auto &a) { a.options.axis = 2; }, kRange, "axis is 2");
  TopkRefuses([](auto &a) { a.options.axis = -3; }, kRange, "axis is -3");
  TopkRefuses([](auto &a) { a.k = 3001; }, kRange, "k is 3001");
  TopkRefuses([](auto &a) { a.k = -1; }, kRange, "k is -1");
  TopkRefuses([](auto &a) { a.k = 2; }, kArgument, "values.shape[1] is 3, but must be 2");
  TopkRefuses([](auto &a) { a.indices.dims = 1; }, kArgument, "indices.dims is 1");
  TopkRefuses([](auto &a) { a.values.type = ROWPART_F32; }, kArgument, "values.type is f32");
  TopkRefuses([](auto &a) { a.indices.type = ROWPART_U32; }, kArgument, "indices.type is u32");
  TopkRefuses([](auto &a) { a.options.carried_indices = &a.values; }, kArgument,
              "carried_indices.shape");
  TopkRefuses([](auto &a) { a.input.shape[1] = (1LL << 31) + 1; }, kRange, "hold 2147483648");
  TopkRefuses([](auto &a) { a.options.size = 8; }, kArgument, "rowpart_topk_options_init");
}

TEST_P(RefusalTest, AnAlgorithmThatCannotTakeK) {
  Arguments a(memory());
  for (const auto &[algorithm, k] :
       {std::pair(ROWPART_TOPK_WARP_SORT, 257), std::pair(ROWPART_TOPK_BLOCK_SELECT, 2049)}) {
    a.options.algorithm = algorithm;
    a.values = rowpart_array_2d(a.values.data, ROWPART_I32, 2, k);
    EXPECT_TRUE(Refused(rowpart_topk(context(), &a.input, k, &a.options, &a.values, nullptr),
                        ROWPART_ERROR_UNSUPPORTED, "k is " + std::to_string(k)));
  }
}

TEST_P(RefusalTest, OutputsThatOverlap) {
  TopkRefuses([](auto &a) { a.values.strides[0] = 2; }, kArgument, "values overlaps itself");
  TopkRefuses([](auto &a) { a.indices.strides[1] = 0; }, kArgument, "indices overlaps itself");
  TopkRefuses([](auto &a) { a.indices = a.values; }, kArgument, "indices overlaps values");
  TopkRefuses([](auto &a) { a.values.strides[0] = -3; }, kArgument, "values overlaps input");
}

TEST_P(RefusalTest, MissingArguments) {
  const Arguments a(memory());
  const int64_t rank = 0;
  EXPECT_EQ(rowpart_topk(nullptr, &a.input, 3, nullptr, &a.values, nullptr), kArgument);
  EXPECT_TRUE(Refused(rowpart_topk(context(), nullptr, 3, nullptr, &a.values, nullptr), kArgument,
                      "input is NULL"));
  EXPECT_TRUE(Refused(rowpart_sort(context(), &a.input, nullptr, nullptr, nullptr), kArgument,
                      "both NULL"));
  EXPECT_TRUE(Refused(rowpart_argpartition(context(), &a.input, &rank, 1, nullptr, nullptr),
                      kArgument, "indices is NULL"));
  EXPECT_TRUE(
      Refused(rowpart_kth_value(context(), &a.input, nullptr, 3, nullptr, &a.values, nullptr),
              kArgument, "kth is NULL"));
  EXPECT_TRUE(
      Refused(rowpart_scan(context(), &a.input, nullptr, nullptr), kArgument, "sums is NULL"));
}

TEST_P(RefusalTest, RanksOutsideTheRow) {
  const Arguments a(memory());
  const auto partition = [&](const Positions &ranks) {
    return rowpart_partition(context(), &a.values, ranks.data(), int64_t(ranks.size()), nullptr,
                             &a.indices, nullptr);
  };
  EXPECT_TRUE(Refused(partition({0, 3}), kRange, "kth[1] is 3"));
  EXPECT_TRUE(Refused(partition({-4}), kRange, "kth[0] is -4"));
  EXPECT_TRUE(Refused(partition({}), kRange, "kth_count is 0"));
}

TEST_P(RefusalTest, TypesThatAScanOrAPayloadCannotHave) {
  const rowpart_array floats = rowpart_array_1d(memory(), ROWPART_F32, 4);
  const rowpart_array integers = rowpart_array_1d(memory() + 4, ROWPART_I32, 4);
  EXPECT_TRUE(
      Refused(rowpart_scan(context(), &floats, nullptr, &floats), kArgument, "type is f32"));
  EXPECT_TRUE(Refused(rowpart_sort_by_key(context(), &floats, &floats, nullptr, nullptr, &integers),
                      kArgument, "sorted_payload.type is i32"));
}

TEST_P(RefusalTest, RaggedRowsThatAreBadlyDescribed) {
  const Arguments a(memory());
  const rowpart_ragged sound = {rowpart_array_1d(memory(), ROWPART_I32, 9),
                                rowpart_array_1d(memory() + 9, ROWPART_I32, 3), 5};
  const auto topk = [&](const rowpart_ragged &input, const rowpart_array *counts = nullptr) {
    return rowpart_topk_ragged(context(), &input, 3, nullptr, &a.values, nullptr, counts);
  };
  const rowpart_array no_offsets = rowpart_array_1d(nullptr, ROWPART_I32, 0);
  const rowpart_array on_offsets = rowpart_array_1d(memory() + 10, ROWPART_I32, 2);
  EXPECT_TRUE(Refused(topk({a.input, sound.offsets, 5}), kArgument, "elements.dims is 2"));
  EXPECT_TRUE(Refused(topk({sound.elements, no_offsets, 5}), kRange, "offsets.shape[0] is 0"));
  EXPECT_TRUE(Refused(topk({sound.elements, sound.offsets, -1}), kRange, "longest is -1"));
  EXPECT_TRUE(Refused(topk(sound, &sound.elements), kArgument, "counts.shape[0] is 9"));
  EXPECT_TRUE(Refused(topk(sound, &on_offsets), kArgument, "counts overlaps offsets"));
}

TEST_P(RefusalTest, ExactlyTheLayoutsThatShareAnElement) {
  Random random(1);
  size_t bytes;
  rowpart_sort_options options;
  rowpart_sort_options_init(&options);
  options.measure_scratch = &bytes;
  for (int turn = 0; turn < 3000; ++turn) {
    const Shape shape = {Between(random, 1, 4), Between(random, 1, 4), Between(random, 1, 3)};
    rowpart_array arrays[2];
    std::multiset<int64_t> used[2];
    for (int which = 0; which < 2; ++which) {
      const int64_t first = Between(random, 300, 320);
      rowpart_array &array = arrays[which] = rowpart_array_1d(memory() + first, ROWPART_I32, 0);
      Positions elements = {first};
      for (array.dims = 0; array.dims < 3; ++array.dims) {
        const int64_t length = array.shape[array.dims] = shape[array.dims];
        const int64_t stride = array.strides[array.dims] = Between(random, -25, 25);
        for (size_t i = 0, end = elements.size() * (length - 1); i < end; ++i)
          elements.push_back(elements[i] + stride);
      }
      used[which].insert(elements.begin(), elements.end());
    }
    const bool overlaps = std::any_of(used[1].begin(), used[1].end(), [&](int64_t element) {
      return used[0].count(element) + used[1].count(element) > 1;
    });
    ASSERT_EQ(rowpart_sort(context(), &arrays[0], &options, &arrays[1], nullptr),
              overlaps ? kArgument : ROWPART_OK)
        << "turn " << turn;
  }
}

class InterleavingTest : public BackendTest {};
RUN_ON(InterleavingTest, kCpuOneThread, kCuda);

TEST_P(InterleavingTest, OutputsMayBeFieldsOfOneStruct) {
  const DeviceArray input(context(), ROWPART_I32, Line{30, 10, 20});
  const Buffer<int32_t> pairs(context(), 6);
  rowpart_array values = rowpart_array_1d(pairs.data(), ROWPART_I32, 3);
  rowpart_array indices = rowpart_array_1d(pairs.data() + 1, ROWPART_I32, 3);
  values.strides[0] = indices.strides[0] = 2;
  ASSERT_OK(rowpart_sort(context(), input.get(), nullptr, &values, &indices));
  EXPECT_THAT(pairs.Read(), testing::ElementsAre(10, 1, 20, 2, 30, 0));
}

TEST_P(InterleavingTest, InputAndOutputsMayBeColumnsOfOneMatrix) {
  const Buffer<int32_t> matrix(context(), {4, 9, 0, 0, 7, 5, 0, 0});
  const auto columns = [&](int first, int count) {
    rowpart_array array = rowpart_array_2d(matrix.data() + first, ROWPART_I32, 2, count);
    array.strides[0] = 4;
    return array;
  };
  const rowpart_array input = columns(0, 2), values = columns(2, 1), indices = columns(3, 1);
  ASSERT_OK(rowpart_topk(context(), &input, 1, nullptr, &values, &indices));
  EXPECT_THAT(matrix.Read(), testing::ElementsAre(4, 9, 9, 1, 7, 5, 7, 0));
}

TEST_P(InterleavingTest, AnInputMayRepeatItself) {
  const Buffer<int32_t> column(context(), {2, 5}), output(context(), 6);
  rowpart_array input = rowpart_array_2d(column.data(), ROWPART_I32, 2, 3);
  input.strides[0] = 1;
  input.strides[1] = 0;
  const rowpart_array matrix = rowpart_array_2d(output.data(), ROWPART_I32, 2, 3);
  ASSERT_OK(rowpart_scan(context(), &input, nullptr, &matrix));
  EXPECT_THAT(output.Read(), testing::ElementsAre(2, 4, 6, 5, 10, 15));
  ASSERT_OK(rowpart_topk(context(), &input, 3, nullptr, nullptr, &matrix));
  EXPECT_THAT(output.Read(), testing::ElementsAre(0, 1, 2, 0, 1, 2));
}

}  // namespace
}  // namespace rowpart_test
