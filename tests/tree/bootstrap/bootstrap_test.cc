#include <cmath>

#include "support/backend.h"
#include "support/buffer.h"
#include "tree/bootstrap/serial_bootstrap.h"

namespace rowpart_test {
namespace {

using Bag = std::vector<uint32_t>;

rowpart_bootstrap Bootstrap(int64_t rows, int64_t draws) {
  rowpart_bootstrap bootstrap;
  rowpart_bootstrap_init(&bootstrap, rows);
  bootstrap.draws = draws;
  return bootstrap;
}

class BootstrapTest : public BackendTest {
 protected:
  // Once for the length, and again into just that much room.
  Bag Draw(rowpart_bootstrap bootstrap, uint64_t seed) {
    const Buffer<uint64_t> device_seed(context(), std::vector{seed});
    const Buffer<int64_t> count(context(), 1);
    if (seed) bootstrap.seed = device_seed.data();
    Must(context(), rowpart_draw_bag(context(), &bootstrap, nullptr, 0, count.data()));
    const Buffer<uint32_t> bag(context(), count.Read()[0]);
    Must(context(),
         rowpart_draw_bag(context(), &bootstrap, bag.data(), int64_t(bag.size()), nullptr));
    return bag.Read();
  }
};
RUN_ON_EVERY_BACKEND(BootstrapTest);

TEST_P(BootstrapTest, GivesTheDrawsInOrder) {
  uint64_t seed = 0;
  for (const int64_t rows : {1, 2, 1000, 100003}) {
    for (const int64_t draws : {int64_t{0}, int64_t{1}, rows, rows / 3, 2 * rows + 500}) {
      const rowpart_bootstrap bootstrap = Bootstrap(rows, draws);
      const Bag bag = Draw(bootstrap, seed);
      ASSERT_EQ(int64_t(bag.size()), draws);
      ASSERT_EQ(bag, SerialBag(bootstrap, seed++));
    }
  }
}

// Within 5 standard deviations.
TEST_P(BootstrapTest, RepeatsRowsAsIndependentDrawsDo) {
  constexpr int rows = 100000;
  std::vector<int> first(rows), second(rows);
  for (const uint32_t row : Draw(Bootstrap(rows, rows), 1)) ++first[row];
  for (const uint32_t row : Draw(Bootstrap(rows, rows), 2)) ++second[row];
  double expected = rows / std::exp(1.0);
  for (int copies = 0; copies < 6; expected /= ++copies) {
    EXPECT_NEAR(double(std::count(first.begin(), first.end(), copies)), expected,
                5 * std::sqrt(expected));
  }
  int in_neither = 0;
  for (int row = 0; row < rows; ++row) in_neither += !first[row] && !second[row];
  EXPECT_NEAR(in_neither, rows / std::exp(2.0), 5 * std::sqrt(rows / std::exp(2.0)));
}

TEST_P(BootstrapTest, GivesEachWorkerItsPartOfOneBag) {
  rowpart_bootstrap part = Bootstrap(9000, 9000);
  const Bag whole = Draw(part, 5);
  Bag joined;
  for (const int64_t rows : {0, 1, 4999, 0, 4000, 0}) {
    part.row_count = rows;
    for (const uint32_t row : Draw(part, 5)) joined.push_back(uint32_t(part.first_row + row));
    part.first_row += rows;
  }
  EXPECT_EQ(joined, whole);

  rowpart_bootstrap last = Bootstrap(ROWPART_MAX_ROWS, 300000);
  last.row_count = 300000, last.first_row = ROWPART_MAX_ROWS - last.row_count;
  const Bag bag = Draw(last, 5);
  EXPECT_FALSE(bag.empty());
  EXPECT_EQ(bag, SerialBag(last, 5));
}

TEST_P(BootstrapTest, DrawsAnotherBagOnEachReplay) {
  Buffer<uint64_t> seed(context(), std::vector<uint64_t>{0});
  const Buffer<uint32_t> bag(context(), 5000);
  rowpart_bootstrap bootstrap = Bootstrap(5000, 5000);
  bootstrap.seed = seed.data();
  const auto draw = [&] {
    EXPECT_OK(rowpart_draw_bag(context(), &bootstrap, bag.data(), 5000, nullptr));
  };
  draw();
  const auto replay = Capture(draw);
  for (const uint64_t next : {uint64_t{7}, UINT64_MAX}) {
    seed.Write({next});
    replay();
    EXPECT_EQ(bag.Read(), SerialBag(bootstrap, next));
  }
}

TEST_P(BootstrapTest, RefusesWhatDoesNotFitAndWritesNothing) {
  const Buffer<uint32_t> bag(context(), Bag(9, 77));
  const Buffer<int64_t> count(context(), std::vector<int64_t>{77});
  const auto refused = [&](rowpart_bootstrap bootstrap, int64_t capacity, const char *words) {
    const rowpart_status status =
        rowpart_draw_bag(context(), &bootstrap, bag.data(), capacity, count.data());
    return Refused(status ? status : rowpart_wait(context()), ROWPART_ERROR_RANGE, words);
  };
  rowpart_bootstrap bootstrap = Bootstrap(10, 10);
  EXPECT_TRUE(refused(bootstrap, 9, "bag: length 10 is more than its capacity, 9"));
  EXPECT_TRUE(refused(bootstrap, -1, "capacity is -1"));
  EXPECT_TRUE(refused(Bootstrap(0, 0), 9, "rows is 0"));
  EXPECT_TRUE(refused(Bootstrap(1, ROWPART_MAX_ROWS + 1), 9, "draws is 4294967296"));
  bootstrap.first_row = 1;
  EXPECT_TRUE(refused(bootstrap, 9, "row_count is 10"));
  bootstrap.first_row = 11;
  EXPECT_TRUE(refused(bootstrap, 9, "first_row is 11"));
  EXPECT_TRUE(Refused(rowpart_draw_bag(context(), nullptr, nullptr, 0, nullptr),
                      ROWPART_ERROR_ARGUMENT, "bootstrap is NULL"));
  EXPECT_THAT(bag.Read(), testing::Each(77));
  EXPECT_THAT(count.Read(), testing::Each(77));
}

}  // namespace
}  // namespace rowpart_test
