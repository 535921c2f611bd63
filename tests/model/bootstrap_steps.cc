#include "model/world.h"
#include "tree/bootstrap/serial_bootstrap.h"

namespace rowpart_test {

void DrawBag(World &w) {
  Referee &r = w.r;
  const uint64_t seed = r.random();
  const Buffer<uint64_t> device_seed(r.observer(), std::vector{seed});
  rowpart_bootstrap bootstrap;
  rowpart_bootstrap_init(&bootstrap, r.Size());
  bootstrap.seed = device_seed.data();
  if (r.OneIn(2)) bootstrap.draws = r.Size() - 1;
  if (r.OneIn(2)) {
    bootstrap.first_row = r.Between(0, bootstrap.rows);
    bootstrap.row_count = r.Between(0, bootstrap.rows - bootstrap.first_row);
  }
  const Rows serial = SerialBag(bootstrap, seed);
  const auto length = int64_t(serial.size());
  const bool is_short = length > 0 && r.OneIn(8);
  if (is_short) r.Finds(ROWPART_ERROR_RANGE, "length " + std::to_string(length));
  const int64_t capacity = is_short ? length - 1 : length + r.Below(3);
  bootstrap.draws = r.Ranged("draws", bootstrap.draws, 0, ROWPART_MAX_ROWS);
  Mirror<uint32_t> bag(r, "the bag", Rows(capacity, 7));
  Mirror<int64_t> count(r, "the bag's length", {-7});
  r.Call(
      "draw_bag", Latch::kHeeds,
      [&] { return rowpart_draw_bag(r.context(), &bootstrap, bag.data(), capacity, count.data()); },
      [&] {
        std::copy(serial.begin(), serial.end(), bag.model.begin());
        count.model = {length};
      });
}

}  // namespace rowpart_test
