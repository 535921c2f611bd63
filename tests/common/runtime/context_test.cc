#include "support/backend.h"
#include "support/buffer.h"

namespace rowpart_test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class ContextTest : public BackendTest {};
RUN_ON(ContextTest, kCpuThreeThreads, kCuda);

TEST_P(ContextTest, ReportsItsDevice) {
  EXPECT_EQ(rowpart_context_device(context()), GetParam().device);
  EXPECT_EQ(std::string(rowpart_context_device_name(context())) == "CPU", !on_gpu());
  EXPECT_EQ(rowpart_context_gpu(context()), on_gpu() ? 0 : -1);
  EXPECT_EQ(context().error(), "");
}

TEST_P(ContextTest, CopiesAndFills) {
  Buffer<int> from(context(), {1, 2, 3}), to(context(), 3);
  ASSERT_OK(rowpart_copy(context(), to.data(), from.data(), 3 * sizeof(int)));
  ASSERT_OK(rowpart_fill(context(), from.data(), 0xff, 3 * sizeof(int)));
  EXPECT_THAT(to.Read(), ElementsAre(1, 2, 3));
  EXPECT_THAT(from.Read(), Each(-1));
  EXPECT_TRUE(Refused(rowpart_copy(context(), nullptr, from.data(), 4), ROWPART_ERROR_ARGUMENT,
                      "destination"));
}

TEST_P(ContextTest, SurvivesAnImpossibleAllocation) {
  void *block = &block;
  EXPECT_TRUE(Refused(rowpart_allocate(context(), SIZE_MAX, &block), ROWPART_ERROR_MEMORY,
                      std::to_string(SIZE_MAX)));
  EXPECT_EQ(block, nullptr);
  EXPECT_OK(rowpart_wait(context()));
}

TEST_P(ContextTest, LeaksNothingWhicheverAllocationFails) {
  ASSERT_GT(context().allocations(), 0);
  for (int nth = 0; nth < context().allocations(); ++nth) {
    const Context failing(GetParam(), nth);
    EXPECT_EQ(failing.status(), ROWPART_ERROR_MEMORY);
    EXPECT_THAT(failing.error(), HasSubstr("cannot allocate"));
  }
}

TEST_P(ContextTest, ScratchOnlyGrows) {
  const size_t before = context().device_bytes();
  for (const size_t bytes : {1000, 5000, 2000})
    ASSERT_OK(rowpart_reserve_scratch(context(), bytes));
  EXPECT_EQ(context().device_bytes() - before, 5000u);
  EXPECT_EQ(rowpart_reserve_scratch(context(), SIZE_MAX), ROWPART_ERROR_MEMORY);
  EXPECT_EQ(context().device_bytes() - before, 5000u);
}

class CaptureTest : public BackendTest {};
RUN_ON(CaptureTest, kCuda);

TEST_P(CaptureTest, NeitherWaitingNorAllocatingNorFreeingBreaksACapture) {
  void *block = nullptr;
  ASSERT_OK(rowpart_allocate(context(), 64, &block));
  Buffer<uint8_t> bytes(context(), 4);
  Capture([&] {
    EXPECT_TRUE(Refused(rowpart_wait(context()), ROWPART_ERROR_UNSUPPORTED, "captured"));
    EXPECT_TRUE(Refused(rowpart_reserve_scratch(context(), 1), ROWPART_ERROR_UNSUPPORTED, "once"));
    rowpart_free(context(), block);
    EXPECT_OK(rowpart_fill(context(), bytes.data(), 7, 4));
  })();
  EXPECT_THAT(bytes.Read(), Each(7));
}

std::string Refusal(const std::function<void(rowpart_context_options &)> &change,
                    rowpart_status expected) {
  rowpart_context_options options;
  rowpart_context_options_init(&options);
  change(options);
  rowpart_context *context = nullptr;
  char message[ROWPART_MESSAGE_SIZE];
  EXPECT_EQ(rowpart_context_create(&options, &context, message), expected);
  EXPECT_EQ(context, nullptr);
  return message;
}

TEST(ContextOptions, BadValuesAreNamed) {
  EXPECT_THAT(Refusal([](auto &o) { o.threads = -3; }, ROWPART_ERROR_RANGE),
              HasSubstr("threads is -3"));
  EXPECT_THAT(Refusal([](auto &o) { o.max_shared_bytes = 100; }, ROWPART_ERROR_RANGE),
              HasSubstr("max_shared_bytes is 100"));
  EXPECT_THAT(Refusal([](auto &o) { o.size = 0; }, ROWPART_ERROR_ARGUMENT),
              HasSubstr("rowpart_context_options_init"));
  EXPECT_THAT(Refusal([](auto &o) { o.size += 8; }, ROWPART_ERROR_ARGUMENT), HasSubstr("newer"));
  EXPECT_THAT(
      Refusal([](auto &o) { o.allocator.release = [](auto...) {}; }, ROWPART_ERROR_ARGUMENT),
      HasSubstr("one of its two hooks"));
}

TEST(ContextOptions, AGpuThatIsNotThereIsAnError) {
  for (const rowpart_device device : {ROWPART_DEVICE_CUDA, ROWPART_DEVICE_AUTO}) {
    const auto far_gpu = [&](auto &o) {
      o.device = device;
      o.gpu = 999;
    };
    EXPECT_THAT(Refusal(far_gpu, ROWPART_ERROR_NO_DEVICE), HasSubstr("GPU"));
  }
}

TEST(ContextOptions, TheDefaultsTakeAGpuIfThereIsOne) {
  rowpart_context *context = nullptr;
  ASSERT_EQ(rowpart_context_create(nullptr, &context, nullptr), ROWPART_OK);
  const bool has_gpu = Context(kCuda).status() == ROWPART_OK;
  EXPECT_EQ(rowpart_context_device(context), has_gpu ? ROWPART_DEVICE_CUDA : ROWPART_DEVICE_CPU);
  EXPECT_STREQ(rowpart_context_error(context), "");
  EXPECT_THAT(Buffer<int>(context, {4, 5}).Read(), ElementsAre(4, 5));
  rowpart_context_destroy(context);
}

TEST(Status, KeepsItsNames) {
  std::vector<std::string> names;
  for (int status = ROWPART_OK; status <= ROWPART_ERROR_WORKERS; ++status)
    names.emplace_back(rowpart_status_name(rowpart_status(status)));
  EXPECT_THAT(names, ElementsAre("success", "bad argument", "out of range", "out of memory",
                                 "no usable GPU", "unsupported", "bad batch", "bad data",
                                 "CUDA error", "failure among the workers"));
}

TEST(Version, MatchesTheBuild) { EXPECT_STREQ(rowpart_version(), ROWPART_PROJECT_VERSION); }

}  // namespace
}  // namespace rowpart_test
