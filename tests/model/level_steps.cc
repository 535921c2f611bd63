#include <algorithm>
#include <numeric>

#include "model/world.h"
#include "tree/grow_fixture.h"

namespace rowpart_test {
namespace {

using Counts = rowpart_exponent_counts;
using Records = std::vector<rowpart_candidate>;

// Each counted magnitude, rounded down to a power of two, the least first.
std::vector<double> Magnitudes(const int64_t *counts) {
  std::vector<double> magnitudes(counts[0]);
  for (int i = 1; i < ROWPART_EXPONENTS; ++i)
    magnitudes.insert(magnitudes.end(), counts[i], std::ldexp(1.0, i - ROWPART_EXPONENT_BIAS));
  return magnitudes;
}

int32_t HighestSafeShift(const std::vector<double> &magnitudes) {
  const double most = 2 * std::accumulate(magnitudes.begin(), magnitudes.end(), 0.0);
  return most > 0 ? 62 - int32_t(std::ceil(std::log2(most))) : ROWPART_MAX_SHIFT;
}

int32_t BestShift(const std::vector<double> &magnitudes) {
  if (magnitudes.empty() || magnitudes.back() == 0) return 0;
  const auto ordinary = int64_t(magnitudes.size() - magnitudes.size() / 64);
  const double sum = std::accumulate(magnitudes.begin(), magnitudes.begin() + ordinary, 0.0);
  return sum > 0 ? 22 - std::ilogb(sum / double(ordinary)) : HighestSafeShift(magnitudes);
}

class Level {
 public:
  explicit Level(World &world)
      : w(world),
        r(world.r),
        nodes_(SomeLeaves()),
        count_(int64_t(nodes_.size())),
        entries_(rowpart_layout_entries(w.layout.get())),
        device_nodes_(r.observer(), nodes_),
        scale_(r, "the scale", {{int32_t(r.Between(2, 8)), int32_t(r.Between(20, 36))}}),
        sums_(r, "the histograms", Sums(count_ * entries_, {7, 7})) {}

  void Run() {
    if (IsRootWhole() || r.OneIn(8)) Scale();
    Build();
    if (r.OneIn(2)) Subtract();
    Rank(r.OneIn(2) ? 1 : r.Between(2, 12));
  }

 private:
  std::vector<int32_t> SomeLeaves() {
    std::vector<int32_t> leaves = w.serial.Leaves();
    leaves.push_back(ROWPART_NO_NODE);
    std::shuffle(leaves.begin(), leaves.end(), r.random);
    leaves.resize(std::min({int64_t(leaves.size()), r.Between(2, 5), w.max_nodes}));
    return leaves;
  }

  bool IsRootWhole() const {
    const SerialPartitioner::Node root = w.serial.nodes.at(0);
    return root.is_leaf && root.count == w.serial.rows.size();
  }

  // Less the base.
  Rows RowsOf(int32_t node) const {
    Rows rows = node == ROWPART_NO_NODE ? Rows{} : w.serial.RowsOf(node);
    for (uint32_t &row : rows) row -= w.serial.base_row;
    return rows;
  }

  rowpart_histograms Batch(rowpart_sums *sums) {
    rowpart_histograms batch;
    rowpart_histograms_init(&batch, w.layout.get(), scale_.data(), sums,
                            r.Ranged("count", count_, 0, ROWPART_MAX_NODES));
    batch.nodes = device_nodes_.data();
    return batch;
  }

  void Count(Mirror<Counts> &counts) {
    if (!IsRootWhole()) r.Finds(ROWPART_ERROR_DATA, "already split");
    if (!w.IsCoveredBy(w.rows())) r.Finds(ROWPART_ERROR_DATA, "outside their count");
    const Rows rows = RowsOf(0);
    Pairs pairs = w.set.pairs;
    if (!rows.empty() && r.Corrupts(ROWPART_ERROR_DATA, "is NaN or infinite"))
      pairs[rows.back()].hessian = INFINITY;
    const Buffer<rowpart_pair> device(r.observer(), pairs);
    const rowpart_pair *passed = r.Needed(device.data());
    const auto index = [](float x) { return x == 0 ? 0 : std::ilogb(x) + ROWPART_EXPONENT_BIAS; };
    r.Call(
        "count_exponents", Latch::kHeeds,
        [&] {
          return rowpart_count_exponents(w.partitioner.get(), passed, w.rows(), counts.data());
        },
        [&] {
          for (const uint32_t row : rows) {
            ++counts.model[0].gradients[index(pairs[row].gradient)];
            ++counts.model[0].hessians[index(pairs[row].hessian)];
          }
        });
  }

  void Scale() {
    Mirror<Counts> counts(r, "the exponent counts", {Counts{}});
    Count(counts);
    const auto gradients = Magnitudes(counts.model[0].gradients),
               hessians = Magnitudes(counts.model[0].hessians);
    rowpart_scale *scale = r.Needed(scale_.data());
    if (r.OneIn(2)) {
      r.Call(
          "choose_scale", Latch::kHeeds,
          [&] { return rowpart_choose_scale(r.context(), counts.data(), scale); },
          [&] {
            scale_.model[0] = {BestShift(gradients), BestShift(hessians)};
          });
      return;
    }
    rowpart_scale wanted = {int32_t(r.Between(0, 40)), int32_t(r.Between(0, 40))};
    const int32_t safe = HighestSafeShift(hessians);
    if (safe < ROWPART_MAX_SHIFT && r.OneIn(4)) wanted.hessian_shift = safe + int32_t(r.Below(2));
    if (wanted.hessian_shift > safe) r.Finds(ROWPART_ERROR_DATA, "hessian_shift");
    r.Call(
        "set_scale", Latch::kHeeds,
        [&] { return rowpart_set_scale(r.context(), counts.data(), wanted, scale); },
        [&] { scale_.model[0] = wanted; });
  }

  void Build() {
    std::vector<int32_t> nodes = nodes_;
    const bool has_bad_node = r.Corrupts(ROWPART_ERROR_BATCH, "is not a leaf");
    if (has_bad_node) nodes.back() = r.AnyOf({-2, int32_t(w.max_nodes), INT32_MAX});
    const Buffer<int32_t> device_nodes(r.observer(), nodes);
    if (!w.IsCoveredBy(w.rows())) r.Finds(ROWPART_ERROR_DATA, "outside their count");

    // A bad pair latches too, but the rest is summed.
    const Rows first_rows = RowsOf(nodes_[0]);
    const bool has_bad_pair = !first_rows.empty() && r.Corrupts(ROWPART_ERROR_DATA, "is NaN");
    TrainingSet set = w.set;
    if (has_bad_pair) set.pairs[first_rows[0]].gradient = NAN;
    const Buffer<rowpart_pair> pairs(r.observer(), set.pairs);
    if (has_bad_pair) set.pairs[first_rows[0]] = {};

    rowpart_histograms batch = Batch(sums_.data());
    batch.nodes = device_nodes.data();
    const rowpart_matrix *matrix = r.OneIn(4) ? &w.device_set->columns : &w.device_set->matrix;
    r.Call(
        "build_histograms", Latch::kHeeds,
        [&] { return rowpart_build_histograms(&batch, w.partitioner.get(), matrix, pairs.data()); },
        [&] {
          for (int64_t i = 0; i < count_; ++i) {
            if (nodes_[i] == ROWPART_NO_NODE) continue;
            const Sums histogram = HistogramOf(set, RowsOf(nodes_[i]), scale_.model[0]);
            std::copy(histogram.begin(), histogram.end(), &sums_.model[i * entries_]);
          }
        },
        has_bad_pair ? kLatched : kDone);
  }

  void Subtract() {
    Sums children(count_ * entries_);
    for (rowpart_sums &sums : children) sums = {r.Between(-999, 999), r.Between(0, 999)};
    std::vector<int32_t> parents(count_);
    for (int32_t &parent : parents) parent = int32_t(r.Below(count_));
    if (nodes_[0] != ROWPART_NO_NODE &&
        r.Corrupts(ROWPART_ERROR_BATCH, "histogram 0: parent index"))
      parents[0] = r.AnyOf({-1, int32_t(count_), INT32_MIN});
    const Buffer<int32_t> indices(r.observer(), parents);
    Mirror<rowpart_sums> siblings(r, "the siblings", children);
    const bool overlaps = r.Spoils(ROWPART_ERROR_ARGUMENT, "overlap the parents");
    const rowpart_histograms batch = Batch(overlaps ? sums_.data() : siblings.data());
    r.Call(
        "subtract_histograms", Latch::kHeeds,
        [&] {
          return rowpart_subtract_histograms(&batch, sums_.data(), count_, indices.data(),
                                             siblings.data());
        },
        [&] {
          for (int64_t at = 0; at < count_ * entries_; ++at) {
            const int64_t i = at / entries_;
            if (nodes_[i] == ROWPART_NO_NODE) continue;
            siblings.model[at] = sums_.model[parents[i] * entries_ + at % entries_] - children[at];
          }
        });
  }

  // Checks the places of histogram i, and returns how many are real.
  int32_t RequireRanked(const BruteForce &judge, int64_t i, int64_t k, const Records &got,
                        const Rows &words) {
    const bool is_skipped = nodes_[i] == ROWPART_NO_NODE;
    const rowpart_sums *histogram = &sums_.model[i * entries_];
    Candidates ranked =
        is_skipped ? Candidates{} : judge.Rank(nodes_[i], histogram, w.set.features);
    const auto real = int32_t(std::min(int64_t(ranked.size()), k));
    ranked.resize(k, judge.Unsplit(is_skipped ? rowpart_sums{} : *histogram));
    for (int64_t place = 0; place < k; ++place)
      r.Require(Candidate::From(got[i * k + place], words) == ranked[place], "a candidate");
    return real;
  }

  // As they do where the build was refused, and left the histograms as they started.
  bool BinsExceedATotal() const {
    for (int64_t i = 0; i < count_; ++i) {
      const rowpart_sums *total = &sums_.model[i * entries_], *bin = total + 1;
      for (const Feature &feature : w.set.features) {
        int64_t hessian = 0;
        for (int left = feature.bins; left > 0; --left) hessian += (bin++)->hessian;
        if (nodes_[i] != ROWPART_NO_NODE && hessian > total->hessian) return true;
      }
    }
    return false;
  }

  void Rank(int64_t k) {
    Mirror<rowpart_candidate> candidates(r, "the candidates", Records(count_ * k));
    Mirror<uint32_t> words(r, "the sets",
                           Rows(count_ * k * rowpart_layout_set_words(w.layout.get())));
    Mirror<int32_t> counts(r, "the counts of candidates", std::vector<int32_t>(count_, -7));
    rowpart_rank_options options;
    rowpart_rank_options_init(&options);
    options.rules = AnyRules(r);
    SpoilRules(r, options.rules);
    options.set_words = words.data();
    const rowpart_histograms batch = Batch(sums_.data());
    options.negative_hessians = r.OneIn(2);
    if (!options.negative_hessians && BinsExceedATotal())
      r.Finds(ROWPART_ERROR_DATA, "more than the total");
    const Outcome outcome = r.Call(
        "rank_splits", Latch::kHeeds,
        [&] { return rowpart_rank_splits(&batch, k, &options, candidates.data(), counts.data()); },
        [&] {
          // The reference spells sets out, so the records are checked first and then adopted.
          candidates.model = candidates.device.Read();
          words.model = words.device.Read();
          for (int64_t i = 0; i < count_; ++i)
            counts.model[i] = RequireRanked({options.rules, scale_.model[0]}, i, k,
                                            candidates.model, words.model);
        });
    if (outcome & (kDone | kSkipped))
      k > 1 ? RankAcross(candidates) : MakeSplits(candidates, words);
  }

  void RankAcross(const Mirror<rowpart_candidate> &candidates) {
    const auto count = int64_t(candidates.model.size());
    Mirror<rowpart_candidate> best(r, "the best candidates", Records(r.Between(0, count)));
    const int64_t k = r.Ranged("k", int64_t(best.model.size()), 0, count);
    const auto key = [](const rowpart_candidate &c) {
      return std::tuple(c.split.node == ROWPART_NO_NODE, -c.gain, c.split.node);
    };
    r.Call(
        "rank_across_nodes", Latch::kIgnores,
        [&] {
          return rowpart_rank_across_nodes(r.context(), candidates.data(), count, k, best.data());
        },
        [&] {
          best.model = candidates.model;
          std::stable_sort(best.model.begin(), best.model.end(),
                           [&](auto &a, auto &b) { return key(a) < key(b); });
          best.model.resize(k);
        });
  }

  void MakeSplits(const Mirror<rowpart_candidate> &winners, const Mirror<uint32_t> &words) {
    const rowpart_split none = SplitAt(ROWPART_NO_NODE, ROWPART_NO_NODE, ROWPART_NO_NODE);
    int32_t first_id = w.serial.nodes.rbegin()->first + 1;
    if (r.Corrupts(ROWPART_ERROR_DATA, "node count"))
      first_id = r.AnyOf({0, int32_t(w.max_nodes) + 1, INT32_MIN});
    Mirror<int32_t> node_count(r, "the node count", {first_id});
    Mirror<rowpart_split> splits(r, "the records", Splits(count_, none));
    const int64_t max_nodes = r.Ranged("max_nodes", w.max_nodes, 1, ROWPART_MAX_NODES);
    r.Call(
        "make_splits", Latch::kHeeds,
        [&] {
          return rowpart_make_splits(r.context(), winners.data(), count_, node_count.data(),
                                     max_nodes, splits.data());
        },
        [&] {
          int32_t &next = node_count.model[0];
          for (int64_t i = 0; i < count_ && next + 1 < max_nodes; ++i) {
            if (winners.model[i].gain <= ROWPART_NEGLIGIBLE_GAIN) continue;
            splits.model[i] = winners.model[i].split;
            splits.model[i].left = next++;
            splits.model[i].right = next++;
          }
        });

    rowpart_batch batch;
    rowpart_batch_init(&batch, splits.data(), count_, ROWPART_MEMORY_DEVICE);
    batch.set_words = words.data();
    batch.set_word_count = int64_t(words.model.size());
    if (!w.IsCoveredBy(w.rows())) r.Finds(ROWPART_ERROR_DATA, "partitioner: row");
    r.Call(
        "split", Latch::kHeeds,
        [&] {
          return rowpart_partitioner_split(w.partitioner.get(), &batch, &w.device_set->columns);
        },
        [&] { w.serial.Split(splits.model, w.BinsGoLeft(words.model)); });
  }

  World &w;
  Referee &r;
  const std::vector<int32_t> nodes_;
  const int64_t count_, entries_;
  const Buffer<int32_t> device_nodes_;
  Mirror<rowpart_scale> scale_;
  Mirror<rowpart_sums> sums_;
};

}  // namespace

void GrowALevel(World &w) {
  if (w.r.OneIn(3)) Reset(w);
  Level(w).Run();
}

}  // namespace rowpart_test
