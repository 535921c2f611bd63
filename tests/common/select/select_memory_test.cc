// What select and sort promise about the caller's memory and stream.
#include <thread>

#include "support/backend.h"
#include "support/select_call.h"

namespace rowpart_test {
namespace {

class SelectMemoryTest : public BackendTest {};
RUN_ON_EVERY_BACKEND(SelectMemoryTest);

std::vector<Request> EachOperation() {
  return {Largest(16), Smallest(100, false), KthValue({-1, 50}), Partition({12, 90}), Sort()};
}

TEST_P(SelectMemoryTest, TouchesOnlyTheNamedSlots) {
  const Rows rows(ROWPART_F32, Kind::kRandom, 3, 4099);
  for (const Layout &layout : {RowMajor(4), RowMajor(1, 5), RowMajor(-1), RowMajor(-3, 2),
                               RowMajor(1, 0, 1), RowMajor(1, 0, 2), RowMajor(1, 0, 3)}) {
    const Input input(context(), rows, layout);
    for (const Request &request : EachOperation()) ASSERT_TRUE(input.Answers(request));
  }
}

TEST_P(SelectMemoryTest, EmptyShapesSucceed) {
  const Input vector(context(), Rows(ROWPART_F32, Kind::kRandom, 1, 0), {{0}, 0}, RowMajor());
  const Input empty_rows(context(), Rows(ROWPART_F32, Kind::kRandom, 3, 0));
  const Input no_rows(context(), Rows(ROWPART_F32, Kind::kRandom, 0, 5));
  for (const Input *input : {&vector, &empty_rows, &no_rows}) {
    for (const Request &request : {Largest(0), Partition({0}), Sort()})
      ASSERT_TRUE(input->Answers(request));
  }
  ASSERT_TRUE(no_rows.Answers(Largest(5)));
  ASSERT_TRUE(no_rows.Answers(KthValue({4})));
}

TEST_P(SelectMemoryTest, AGraphReplaysOnNewData) {
  for (const auto &[count, length] : {std::pair(501, 128), std::pair(2, 70000)}) {
    const Rows first(ROWPART_F32, Kind::kRandom, count, length);
    const Rows second(ROWPART_F32, Kind::kNarrowRange, count, length);
    Input input(context(), first);
    for (const Request &request : EachOperation()) {
      Call call(input, request);
      for (const rowpart_topk_algorithm algorithm : AlgorithmsFor(request)) {
        ASSERT_OK(call.Run(algorithm));
        const auto replay = Capture([&] { EXPECT_OK(call.Run(algorithm)); });
        for (const Rows *rows : {&second, &first}) {
          input.Replace(*rows);
          call.Expect();
          replay();
          ASSERT_TRUE(call.IsRight()) << Describe(request) << ", algorithm " << algorithm;
        }
      }
    }
  }
}

TEST_P(SelectMemoryTest, WritesNothingWithoutItsScratchAndNeedsNoMoreThanMeasured) {
  const Rows rows(ROWPART_F32, Kind::kRandom, 2, 70000);
  for (const Request &request : EachOperation()) {
    for (const rowpart_topk_algorithm algorithm : AlgorithmsFor(request)) {
      SCOPED_TRACE(Describe(request) + ", algorithm " + std::to_string(algorithm));
      Context fresh(GetParam());
      const Input input(fresh, rows);
      const Call call(input, request);
      size_t bytes = SIZE_MAX;
      ASSERT_EQ(call.Run(algorithm, &bytes), ROWPART_OK);
      if (bytes > 0) {
        fresh.FailAllocation(1);  // the block itself comes after the context's note of it
        ASSERT_EQ(call.Run(algorithm), ROWPART_ERROR_MEMORY);
      }
      ASSERT_TRUE(call.WroteNothing());
      ASSERT_EQ(rowpart_reserve_scratch(fresh, bytes), ROWPART_OK);
      const int allocations = fresh.allocations();
      ASSERT_EQ(call.Run(algorithm), ROWPART_OK);
      ASSERT_EQ(fresh.allocations(), allocations);
      ASSERT_TRUE(call.IsRight());
    }
  }
}

TEST_P(SelectMemoryTest, TopkOfLongRowsNeedsUnderATwentiethOfTheInput) {
  for (const auto &[count, length] : {std::pair(1, 1 << 23), std::pair(16, 1 << 20)}) {
    const Buffer<float> elements(context(), size_t(count) * length);
    const rowpart_array input = rowpart_array_2d(elements.data(), ROWPART_F32, count, length);
    for (const int64_t k : {1, 256, 2048}) {
      const DeviceArray indices(context(), ROWPART_I64, {count, k}, 1, RowMajor());
      size_t bytes = SIZE_MAX;
      rowpart_topk_options options;
      rowpart_topk_options_init(&options);
      options.measure_scratch = &bytes;
      ASSERT_OK(rowpart_topk(context(), &input, k, &options, nullptr, indices.get()));
      EXPECT_LT(bytes, elements.size() * sizeof(float) / 20) << count << " rows, k " << k;
    }
  }
}

class TwoContextsTest : public BackendTest {};
RUN_ON(TwoContextsTest, kCpuOneThread, kCuda);

TEST_P(TwoContextsTest, RunSideBySideWithTheSameResultEachTime) {
  constexpr int64_t kCalls = 10000, k = 8;
  const auto run = [](const Backend &backend, uint64_t seed) {
    const Context own(backend);
    const Rows rows(ROWPART_F32, Kind::kRandom, 1, 40000, seed);
    const DeviceArray input(own, rows.type, rows[0].bits);
    const DeviceArray results(own, ROWPART_I32, {kCalls, k}, 1, RowMajor());
    rowpart_topk_options options;
    rowpart_topk_options_init(&options);
    for (int64_t call = 0; call < kCalls; ++call) {
      options.algorithm = rowpart_topk_algorithm(call % 4);
      const rowpart_array indices =
          rowpart_array_1d(static_cast<int32_t *>(results.get()->data) + call * k, ROWPART_I32, k);
      ASSERT_EQ(rowpart_topk(own, input.get(), k, &options, nullptr, &indices), ROWPART_OK)
          << own.error();
    }
    const Positions answer = Answer(Largest(k), rows[0]);
    ASSERT_TRUE(results.Holds(Line(answer.begin(), answer.end())));
  };
  std::thread other(run, GetParam(), 1);
  run(GetParam(), 2);
  other.join();
}

}  // namespace
}  // namespace rowpart_test
