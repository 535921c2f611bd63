#include "model/world.h"
#include "tree/criterion/serial_criterion.h"

namespace rowpart_test {
namespace {

std::vector<int32_t> AnyNodes(Referee &r) {
  std::vector<int32_t> nodes(r.Between(1, 4));
  for (int32_t &node : nodes) node = r.OneIn(5) ? ROWPART_NO_NODE : int32_t(r.Below(99));
  return nodes;
}

}  // namespace

void SumSplits(World &w) {
  Referee &r = w.r;
  const std::vector<int32_t> nodes = AnyNodes(r);
  const int64_t outputs = r.Between(1, 3), planes = outputs + r.OneIn(2);
  const int64_t entries = EntriesOf(w.set.features), length = planes * entries;
  std::vector<rowpart_scale> scales(planes);
  for (int64_t k = 0; k < outputs; ++k)
    scales[k] = {int32_t(r.Between(-9, 40)), int32_t(r.Between(-9, 40))};
  std::vector<rowpart_sums> sums(nodes.size() * length), zeros(length);
  for (rowpart_sums &entry : sums) {
    if (r.OneIn(2)) entry = {r.Between(-2, 2), r.Between(-1, 3)};
  }
  const Buffer<int32_t> device_nodes(r.observer(), nodes);
  const Buffer<rowpart_scale> device_scales(r.observer(), scales);
  const Buffer<rowpart_sums> device_sums(r.observer(), sums);
  const std::vector<rowpart_real_sums> sevens(2 * sums.size(), {7, 7});
  Mirror<rowpart_real_sums> left(r, "the left sums", sevens), right(r, "the right sums", sevens);
  Mirror<uint8_t> flags(r, "is_candidate", std::vector<uint8_t>(sevens.size() / planes, 7));

  rowpart_histograms batch;
  rowpart_histograms_init(&batch, w.layout.get(), r.Needed(device_scales.data()),
                          device_sums.data(), int64_t(nodes.size()));
  batch.nodes = device_nodes.data(), batch.outputs = int32_t(outputs),
  batch.counts_rows = planes > outputs;
  rowpart_real_sums *second =
      r.Spoils(ROWPART_ERROR_ARGUMENT, "overlap") ? left.data() : right.data();
  r.Call(
      "sum_splits", Latch::kHeeds,
      [&] { return rowpart_sum_splits(&batch, left.data(), second, (bool *)flags.data()); },
      [&] {
        SerialSums serial;
        for (size_t i = 0; i < nodes.size(); ++i)
          serial.Add(w.set.features, nodes[i] == ROWPART_NO_NODE ? zeros.data() : &sums[i * length],
                     scales);
        left.model = serial.left, right.model = serial.right, flags.model = serial.is_candidate;
      });
}

void RankGains(World &w) {
  Referee &r = w.r;
  const std::vector<int32_t> nodes = AnyNodes(r);
  const bool shares_gains = r.OneIn(3);
  const int64_t count = int64_t(nodes.size()), k = r.OneIn(2) ? 1 : r.Between(2, 30);
  const int64_t table = 2 * EntriesOf(w.set.features);
  std::vector<float> gains(shares_gains ? table : count * table);
  for (float &gain : gains)
    gain = r.OneIn(3) ? r.AnyOf({NAN, INFINITY, -INFINITY}) : float(r.Between(-3, 9));
  const Buffer<float> device_gains(r.observer(), gains);
  const Buffer<int32_t> device_nodes(r.observer(), nodes);
  Mirror<rowpart_candidate> candidates(r, "the candidates",
                                       std::vector<rowpart_candidate>(count * k));
  Mirror<int32_t> counts(r, "the counts of candidates", std::vector<int32_t>(count, -7)),
      indices(r, "the table indices", std::vector<int32_t>(count * k, -7));
  Mirror<uint32_t> words(r, "the sets",
                         Rows(count * k * rowpart_layout_set_words(w.layout.get()), 7));

  const rowpart_gain_options options{sizeof options, device_nodes.data(), shares_gains,
                                     words.data(),   indices.data(),      nullptr};
  const int64_t passed_k = r.Ranged("k", k, 1, ROWPART_MAX_CANDIDATES);
  const float *passed_gains = r.Needed(device_gains.data());
  r.Call(
      "rank_gains", Latch::kHeeds,
      [&] {
        return rowpart_rank_gains(w.layout.get(), passed_gains, count, passed_k, &options,
                                  candidates.data(), counts.data());
      },
      [&] {
        SerialRanking serial;
        for (int64_t i = 0; i < count; ++i)
          serial.Add(w.set.features, &gains[shares_gains ? 0 : i * table], nodes[i], k);
        candidates.model = serial.candidates, counts.model = serial.counts;
        indices.model = serial.table_indices, words.model = serial.set_words;
      });
}

}  // namespace rowpart_test
