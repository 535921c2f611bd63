#include <algorithm>

#include "model/world.h"
#include "tree/grow_fixture.h"

namespace rowpart_test {
namespace {

// The length to claim for an array by row.
int64_t RowsPassed(World &w) {
  const int64_t rows = w.r.OneIn(16) ? w.r.Between(0, w.rows()) : w.rows();
  if (!w.IsCoveredBy(rows)) w.r.Finds(ROWPART_ERROR_DATA, "partitioner: row");
  return rows;
}

void DrawTests(World &w, Splits &splits, size_t word_count) {
  Referee &r = w.r;
  for (rowpart_split &split : splits) {
    if (split.node == ROWPART_NO_NODE) continue;
    split.flags = uint32_t(r.Below(16));
    split.bin = r.Between(-1, w.set.features[split.feature].bins);
    if (r.OneIn(16)) split.bin = r.AnyOf({INT64_MIN, INT64_MAX, int64_t{1} << 32});
    if (!(split.flags & ROWPART_SPLIT_CATEGORICAL)) continue;
    split.set.offset = uint32_t(r.Below(word_count + 1));
    split.set.words = uint32_t(r.Below(word_count + 1 - split.set.offset));
  }
}

void CorruptRecord(World &w, Splits &splits, bool reads_tests) {
  Referee &r = w.r;
  const size_t at = r.Below(splits.size());
  rowpart_split &split = splits[at];
  if (split.node == ROWPART_NO_NODE) return;
  const auto corrupts = [&](size_t record, const std::string &field) {
    return r.OneIn(2) &&
           r.Corrupts(ROWPART_ERROR_BATCH, "split record " + std::to_string(record) + ": " + field);
  };
  const int32_t outside = r.AnyOf({-2, int32_t(w.max_nodes), INT32_MIN, INT32_MAX});
  const auto &[other, other_node] =
      *std::next(w.serial.nodes.begin(), r.Below(w.serial.nodes.size()));

  if (corrupts(at, "node")) split.node = other_node.is_leaf ? outside : other;
  if (corrupts(at, "left")) split.left = other == split.node ? outside : other;
  if (corrupts(at, "right")) split.right = r.OneIn(2) ? outside : split.left;
  if (reads_tests && corrupts(at, "flags")) split.flags |= 16u << r.Below(28);
  if (reads_tests && corrupts(at, "feature"))
    split.feature = r.AnyOf({-1, int32_t(w.set.features.size()), INT32_MAX});
  if (reads_tests && corrupts(at, "the set's end")) {
    split.flags = ROWPART_SPLIT_CATEGORICAL;
    split.set = {UINT32_MAX, 1};
  }
  if (int64_t(splits.size()) < w.max_nodes && corrupts(splits.size(), "node"))
    splits.push_back(splits[at]);
}

using BatchCall = std::function<rowpart_status(const rowpart_batch *)>;

void SplitBy(World &w, const std::string &name, const BatchCall &call, const Splits &splits,
             const Rows &words, const std::function<void()> &effect) {
  Referee &r = w.r;
  const Buffer<rowpart_split> device_splits(r.observer(), splits);
  const Buffer<uint32_t> device_words(r.observer(), words);
  const bool on_host = r.OneIn(2);
  rowpart_batch batch;
  rowpart_batch_init(&batch, on_host ? splits.data() : device_splits.data(), 0,
                     on_host ? ROWPART_MEMORY_HOST : ROWPART_MEMORY_DEVICE);
  batch.set_words = on_host ? words.data() : device_words.data();
  batch.set_word_count = int64_t(words.size());
  batch.count = r.Ranged("count", int64_t(splits.size()), 0, w.max_nodes);
  if (r.Spoils(ROWPART_ERROR_ARGUMENT, "rowpart_batch.size")) batch.size += 8;
  r.Call(
      name, splits.empty() ? Latch::kIgnores : Latch::kHeeds, [&] { return call(&batch); }, effect);
}

// The world's bins as floats, dense or with the missing ones left out.
struct FloatMatrix {
  FloatMatrix(const World &w, bool is_sparse) {
    const size_t features = w.set.features.size();
    Floats values;
    std::vector<int32_t> entry_columns, row_offsets = {0};
    for (size_t i = 0; i < w.set.bins.size(); ++i) {
      const bool is_missing = w.set.bins[i] == kMissing;
      if (!is_sparse || !is_missing) {
        values.push_back(is_missing ? NAN : float(w.set.bins[i]));
        entry_columns.push_back(int32_t(i % features));
      }
      if ((i + 1) % features == 0) row_offsets.push_back(int32_t(values.size()));
    }
    rowpart_matrix_init(&matrix, elements.emplace(w.r.observer(), values).data(), ROWPART_FLOAT_32,
                        w.rows(), int64_t(features));
    if (!is_sparse) return;
    matrix.row_offsets = offsets.emplace(w.r.observer(), row_offsets).data();
    matrix.columns = columns.emplace(w.r.observer(), entry_columns).data();
    matrix.offset_type = ROWPART_I32;
  }

  std::optional<Buffer<float>> elements;
  std::optional<Buffer<int32_t>> offsets, columns;
  rowpart_matrix matrix;
};

// Thresholds that divide the floats as the records divide the bins.
void TestFloats(Splits &splits) {
  for (rowpart_split &split : splits) {
    if (split.flags & ROWPART_SPLIT_CATEGORICAL) continue;
    split.threshold = float(split.bin) + (split.flags & ROWPART_SPLIT_OR_EQUAL ? 0.0f : 1.0f);
  }
}

void SplitByMatrix(World &w, Splits splits) {
  Referee &r = w.r;
  Rows words(r.Below(4));
  for (uint32_t &word : words) word = uint32_t(r.random());
  DrawTests(w, splits, words.size());
  Splits sent = splits;
  rowpart_matrix matrix = r.OneIn(2) ? w.device_set->matrix : w.device_set->columns;
  std::optional<FloatMatrix> floats;
  if (r.OneIn(3)) {
    matrix = floats.emplace(w, r.OneIn(2)).matrix;
    TestFloats(sent);
  }
  matrix.rows = RowsPassed(w);
  if (!sent.empty()) CorruptRecord(w, sent, true);
  matrix.missing_bin = r.Ranged("missing_bin", matrix.missing_bin, -1, UINT32_MAX);
  SplitBy(
      w, "split",
      [&](auto *batch) { return rowpart_partitioner_split(w.partitioner.get(), batch, &matrix); },
      sent, words, [&] { w.serial.Split(splits, w.BinsGoLeft(words)); });
}

bool Coin(uint32_t salt, uint32_t row) { return (row ^ salt) * 0x9E3779B1u >> 31; }

void SplitByFlags(World &w, Splits splits) {
  Referee &r = w.r;
  const auto salt = uint32_t(r.random());
  const GoesLeft goes_left = [&](auto &, uint32_t row) { return Coin(salt, row); };
  std::vector<uint8_t> flags(RowsPassed(w));
  for (uint32_t i = 0; i < flags.size(); ++i) flags[i] = Coin(salt, w.serial.base_row + i) << i % 8;
  const Buffer<uint8_t> device(r.observer(), flags);
  if (!splits.empty()) CorruptRecord(w, splits, false);
  const int64_t rows = r.Ranged("rows", int64_t(flags.size()), 0, INT64_MAX);
  SplitBy(
      w, "split_by_flags",
      [&](auto *batch) {
        return rowpart_partitioner_split_by_flags(w.partitioner.get(), batch, device.data(), rows);
      },
      splits, {}, [&] { w.serial.Split(splits, goes_left); });
}

// A callback that gives up, or on a GPU any callback, must leave the tree as it is.
void SplitByFailingCallback(World &w, const rowpart_split &split) {
  Referee &r = w.r;
  r.on_gpu() ? r.Refuses(ROWPART_ERROR_UNSUPPORTED, "needs a CPU context")
             : r.Refuses(ROWPART_ERROR_DATA, "negative");
  uint32_t last_row = w.serial.RowsOf(split.node).back();
  const rowpart_split_callback give_up = [](void *state, const rowpart_split *, uint32_t row) {
    return row == *static_cast<uint32_t *>(state) ? -1 : int(row % 2);
  };
  rowpart_batch batch;
  rowpart_batch_init(&batch, &split, 1, ROWPART_MEMORY_HOST);
  r.Call("split_by_callback", Latch::kHeeds, [&] {
    return rowpart_partitioner_split_by_callback(w.partitioner.get(), &batch, give_up, &last_row);
  });
}

// On a GPU, flags stand in for the callback, so that the rest of the sequence stays the same.
void SplitByCallback(World &w, Splits splits) {
  Referee &r = w.r;
  if (splits.empty() || !w.IsCoveredBy(w.rows())) return;
  if (splits[0].node != ROWPART_NO_NODE && w.serial.nodes.at(splits[0].node).count > 0 &&
      !r.is_latched() && r.OneIn(4)) {
    return SplitByFailingCallback(w, splits[0]);
  }
  std::vector<uint8_t> flags(w.rows());
  for (uint32_t i = 0; i < flags.size(); ++i) flags[i] = Coin(0, w.serial.base_row + i);
  const Buffer<uint8_t> device(r.observer(), flags);
  const rowpart_split_callback coin = [](void *, const rowpart_split *, uint32_t row) {
    return int(Coin(0, row));
  };
  const rowpart_block_callback coins = [](void *, const rowpart_split *, const uint32_t *rows,
                                          uint32_t count, uint8_t *goes_left) {
    for (uint32_t i = 0; i < count; ++i) goes_left[i] = Coin(0, rows[i]) << i % 8;
    return 0;
  };
  const bool by_blocks = r.OneIn(2);
  const BatchCall call = [&](const rowpart_batch *batch) {
    rowpart_partitioner *partitioner = w.partitioner.get();
    return r.on_gpu()
               ? rowpart_partitioner_split_by_flags(partitioner, batch, device.data(), w.rows())
           : by_blocks ? rowpart_partitioner_split_by_blocks(partitioner, batch, coins, nullptr)
                       : rowpart_partitioner_split_by_callback(partitioner, batch, coin, nullptr);
  };
  CorruptRecord(w, splits, false);
  SplitBy(w, by_blocks ? "split_by_blocks" : "split_by_callback", call, splits, {},
          [&] { w.serial.Split(splits, [](auto &, uint32_t row) { return Coin(0, row); }); });
}

void ResetToBag(World &w, int64_t base_row) {
  Referee &r = w.r;
  Rows bag(r.Between(0, w.max_rows));
  for (uint32_t &row : bag) row = uint32_t(base_row + r.Below(w.rows()));
  if (r.OneIn(3)) {
    std::sort(bag.begin(), bag.end());
    if (r.OneIn(2)) bag.erase(std::unique(bag.begin(), bag.end()), bag.end());
  }
  if (!bag.empty() && r.OneIn(16))
    bag.back() = uint32_t(base_row + r.AnyOf<int64_t>({-1, w.rows()}));
  const Buffer<uint32_t> device(r.observer(), bag);
  const bool on_host = r.OneIn(2);
  const uint32_t *rows = on_host ? bag.data() : device.data();
  if (!bag.empty()) rows = r.Needed(rows);
  const int64_t count = r.Ranged("count", int64_t(bag.size()), 0, w.max_rows);
  r.Call(
      on_host ? "reset_to_bag on the host" : "reset_to_bag",
      on_host ? Latch::kReports : Latch::kIgnores,
      [&] {
        return rowpart_partitioner_reset_to_bag(
            w.partitioner.get(), rows, count, on_host ? ROWPART_MEMORY_HOST : ROWPART_MEMORY_DEVICE,
            base_row);
      },
      [&] { w.serial.Reset(bag, uint32_t(base_row)); });
}

void ResetToLeaves(World &w, int64_t base_row) {
  Referee &r = w.r;
  const auto leaf_count = int32_t(r.Between(1, std::min<int64_t>(w.max_nodes, 9)));
  std::vector<int32_t> leaves(r.Between(0, std::min(w.rows(), w.max_rows)));
  for (int32_t &leaf : leaves) leaf = int32_t(r.Between(-1, leaf_count - 1));
  if (!leaves.empty() && r.Corrupts(ROWPART_ERROR_DATA, "leaf_count is"))
    leaves[r.Below(leaves.size())] = r.AnyOf({-2, leaf_count, INT32_MIN});
  const Buffer<int32_t> device(r.observer(), leaves);
  const int64_t count = r.Ranged("leaf_count", leaf_count, 1, w.max_nodes);
  r.Call(
      "reset_to_leaves", Latch::kHeeds,
      [&] {
        return rowpart_partitioner_reset_to_leaves(w.partitioner.get(), device.data(),
                                                   int64_t(leaves.size()), count, base_row);
      },
      [&] { w.serial.ResetToLeaves(leaves, leaf_count, uint32_t(base_row)); });
}

// By row id less the base.
std::map<uint32_t, int32_t> LeafOfEachRow(const SerialPartitioner &serial) {
  const std::vector<int32_t> positions = serial.Positions();
  std::map<uint32_t, int32_t> leaves;
  for (size_t slot = 0; slot < positions.size(); ++slot)
    leaves[serial.rows[slot] - serial.base_row] = positions[slot];
  return leaves;
}

void RowLeaves(World &w) {
  Mirror<int32_t> leaves(w.r, "the rows' leaves", std::vector<int32_t>(RowsPassed(w), -7));
  const int64_t rows = w.r.Ranged("rows", int64_t(leaves.model.size()), 0, ROWPART_MAX_ROWS + 1);
  w.r.Call(
      "row_leaves", Latch::kHeeds,
      [&] { return rowpart_partitioner_row_leaves(w.partitioner.get(), leaves.data(), rows); },
      [&] {
        leaves.model.assign(rows, ROWPART_NO_NODE);
        for (const auto &[row, leaf] : LeafOfEachRow(w.serial)) leaves.model[row] = leaf;
      });
}

void AddLeafValues(World &w) {
  Referee &r = w.r;
  const int64_t rows = RowsPassed(w), step = r.Between(1, 3);
  Floats values(w.serial.Leaves().back() + 1);
  if (values.size() > 1 && r.Corrupts(ROWPART_ERROR_DATA, "has no value")) values.pop_back();
  for (float &value : values) value = float(r.Between(-99, 99)) / 7;
  const Buffer<float> device(r.observer(), values);
  Mirror<float> predictions(r, "the predictions", Floats(rows * step, 0.3f));
  const int64_t stride = r.Ranged("stride", step, 1, INT64_MAX / 4);
  r.Call(
      "add_leaf_values", Latch::kHeeds,
      [&] {
        return rowpart_partitioner_add_leaf_values(w.partitioner.get(), device.data(),
                                                   int64_t(values.size()), predictions.data(), rows,
                                                   stride);
      },
      [&] {
        for (const auto &[row, leaf] : LeafOfEachRow(w.serial))
          predictions.model[row * step] += values[leaf];
      });
}

void AddLeafVectors(World &w) {
  Referee &r = w.r;
  const int64_t rows = RowsPassed(w), width = r.Between(1, 5),
                leaves = w.serial.Leaves().back() + 1;
  const bool by_output = r.OneIn(2);
  const int64_t stride = by_output ? 1 : width, output_stride = by_output ? rows + 1 : 1;
  Floats values(leaves * width);
  for (float &value : values) value = float(r.Between(-99, 99)) / 7;
  const Buffer<float> device(r.observer(), values);
  Mirror<float> predictions(r, "the predictions", Floats((rows + 1) * width, 0.3f));
  const int64_t outputs = r.Ranged("outputs", width, 1, INT32_MAX);
  r.Call(
      "add_leaf_vectors", Latch::kHeeds,
      [&] {
        return rowpart_partitioner_add_leaf_vectors(w.partitioner.get(), device.data(), leaves,
                                                    outputs, predictions.data(), rows, stride,
                                                    output_stride);
      },
      [&] {
        for (const auto &[row, leaf] : LeafOfEachRow(w.serial)) {
          for (int64_t k = 0; k < width; ++k)
            predictions.model[row * stride + k * output_stride] += values[leaf * width + k];
        }
      });
}

// For the calls that point into device memory.
template <class T>
void ViewOnDevice(World &w, const char *name, const std::vector<T> &expected,
                  const std::function<rowpart_status(const T **, int64_t *)> &call) {
  const T *view = nullptr;
  int64_t count = -1, *count_passed = w.r.Needed(&count);
  if (w.r.Call(name, Latch::kReports, [&] { return call(&view, count_passed); }) == kDone)
    w.r.Require(Download(w.r.observer(), view, count) == expected, name);
}

// For those that copy to the host.
template <class T>
void ViewOnHost(World &w, const char *name, const std::vector<T> &expected,
                const std::function<rowpart_status(T *, int64_t, int64_t *)> &call) {
  int64_t capacity = int64_t(expected.size()) + w.r.AnyOf<int64_t>({0, w.max_nodes});
  if (!expected.empty() && w.r.Corrupts(ROWPART_ERROR_RANGE, "capacity"))
    capacity = int64_t(expected.size()) - 1;
  std::vector<T> got(capacity + 1, 77), wanted = got;
  int64_t count = -1, *count_passed = w.r.Needed(&count);
  if (w.r.Call(name, Latch::kReports, [&] { return call(got.data(), capacity, count_passed); }) ==
      kDone) {
    w.r.Require(count == int64_t(expected.size()), "the count");
    std::copy(expected.begin(), expected.end(), wanted.begin());
  }
  w.r.Require(got == wanted, name);
}

void ViewNode(World &w) {
  Referee &r = w.r;
  const auto &nodes = w.serial.nodes;
  const auto node = int32_t(r.OneIn(8) ? r.Below(w.max_nodes)
                                       : std::next(nodes.begin(), r.Below(nodes.size()))->first);
  if (!nodes.count(node)) r.Finds(ROWPART_ERROR_ARGUMENT, "is not in the tree");
  const Rows rows = nodes.count(node) ? w.serial.RowsOf(node) : Rows{};
  if (r.OneIn(2)) {
    return ViewOnDevice<uint32_t>(w, "node_rows", rows, [&](auto... outputs) {
      return rowpart_partitioner_node_rows(w.partitioner.get(), node, outputs...);
    });
  }
  ViewOnHost<uint32_t>(w, "copy_node_rows", rows, [&](auto... outputs) {
    return rowpart_partitioner_copy_node_rows(w.partitioner.get(), node, outputs...);
  });
}

void CopySegments(World &w) {
  Referee &r = w.r;
  const auto first = int32_t(r.Below(w.max_nodes));
  std::vector<rowpart_segment> segments(r.Between(0, w.max_nodes - first));
  const int64_t count = r.Ranged("count", int64_t(segments.size()), 0, w.max_nodes - first);
  const auto call = [&] {
    return rowpart_partitioner_copy_segments(w.partitioner.get(), first, count, segments.data());
  };
  if (r.Call("copy_segments", Latch::kReports, call) != kDone) return;
  for (int32_t i = 0; i < count; ++i) {
    const auto found = w.serial.nodes.find(first + i);
    r.Require(found == w.serial.nodes.end() ? segments[i].state == ROWPART_NODE_UNUSED
                                            : segments[i].begin == found->second.begin &&
                                                  segments[i].count == found->second.count,
              "a segment");
  }
}

void Gather(World &w) {
  w.r.Call("gather", Latch::kIgnores,
           [&] { return rowpart_partitioner_gather(w.partitioner.get()); });
  rowpart_device_view view;
  Must(w.r.context(), rowpart_partitioner_device_view(w.partitioner.get(), &view));
  w.r.Require(Download(w.r.observer(), view.rows[0], w.serial.rows.size()) == w.serial.rows,
              "buffer 0");
}

}  // namespace

bool World::IsCoveredBy(int64_t count) const {
  return std::all_of(serial.rows.begin(), serial.rows.end(), [&](uint32_t row) {
    return row >= serial.base_row && row - serial.base_row < count;
  });
}

GoesLeft World::BinsGoLeft(const Rows &set_words) const {
  return [this, set_words](const rowpart_split &split, uint32_t row) -> bool {
    const uint32_t bin = set.bins[(row - serial.base_row) * set.features.size() + split.feature];
    if (bin == kMissing) return split.flags & ROWPART_SPLIT_MISSING_LEFT;
    if (!(split.flags & ROWPART_SPLIT_CATEGORICAL)) return bin <= split.bin;
    const bool is_member =
        bin / 32 < split.set.words && set_words[split.set.offset + bin / 32] >> bin % 32 & 1;
    return is_member == bool(split.flags & ROWPART_SPLIT_SET_LEFT);
  };
}

void NewPartitioner(World &w) {
  Referee &r = w.r;
  rowpart_partitioner_options options;
  rowpart_partitioner_options_init(&options);
  options.positions = !r.OneIn(3);
  options.test_order =
      r.AnyOf({ROWPART_TEST_AUTO, ROWPART_TEST_BY_SLOT, ROWPART_TEST_BY_ROW, ROWPART_TEST_BY_ROW});
  options.shares_buffer = r.OneIn(4);
  options.max_nodes =
      r.Ranged("max_nodes", r.Between(1, r.OneIn(16) ? 3000 : 100), 1, ROWPART_MAX_NODES);
  const int64_t rows = r.OneIn(4) ? r.Between(0, 2 * w.rows()) : w.rows();
  const int64_t max_rows = r.Ranged("max_rows", rows, 0, ROWPART_MAX_ROWS);
  rowpart_partitioner *made = w.partitioner.get();
  const Watch watch(r, [&] { r.Require(!made || made == w.partitioner.get(), "the handle"); });
  r.Call(
      "partitioner_create", Latch::kIgnores,
      [&] { return rowpart_partitioner_create(r.context(), max_rows, &options, &made); },
      [&] {
        w.partitioner.reset(made, rowpart_partitioner_destroy);
        w.serial.Reset(Range(max_rows), 0);
        w.max_rows = max_rows;
        w.max_nodes = options.max_nodes;
        w.has_positions = options.positions;
      });
}

void ReserveRows(World &w) {
  const int64_t max_rows =
      w.r.Ranged("max_rows", w.r.Between(w.max_rows / 2, w.max_rows + 40), 0, ROWPART_MAX_ROWS);
  w.r.Call(
      "reserve_rows", max_rows > w.max_rows ? Latch::kReports : Latch::kIgnores,
      [&] { return rowpart_partitioner_reserve_rows(w.partitioner.get(), max_rows); },
      [&] { w.max_rows = std::max(w.max_rows, max_rows); });
}

void SetThreads(World &w) {
  auto threads = int32_t(w.r.Between(1, 3));
  if (w.r.Spoils(ROWPART_ERROR_RANGE, "threads is")) threads = w.r.AnyOf({-1, 1025});
  w.r.Call("set_threads", Latch::kIgnores,
           [&] { return rowpart_context_set_threads(w.r.context(), threads); });
}

void Reserve(World &w) {
  const int64_t max_nodes = w.r.Ranged(
      "max_nodes", w.r.Between(1, w.max_nodes + 40) + w.r.Below(2) * 40, 1, ROWPART_MAX_NODES);
  w.r.Call(
      "reserve", max_nodes > w.max_nodes ? Latch::kReports : Latch::kIgnores,
      [&] { return rowpart_partitioner_reserve(w.partitioner.get(), max_nodes); },
      [&] { w.max_nodes = std::max(w.max_nodes, max_nodes); });
}

void Reset(World &w) {
  Referee &r = w.r;
  const int64_t base_row = r.AnyOf<int64_t>({0, 0, 1000, ROWPART_MAX_ROWS + 1 - w.rows()});
  if (r.OneIn(2)) return ResetToBag(w, base_row);
  if (r.OneIn(3)) return ResetToLeaves(w, base_row);
  const bool stores = r.OneIn(3);
  const int64_t most = std::min(w.rows(), w.max_rows);
  const int64_t rows = r.Ranged("rows", r.OneIn(2) ? most : r.Between(0, most), 0, w.max_rows);
  r.Call(
      stores ? "reset_stored" : "reset", Latch::kIgnores,
      [&] {
        return (stores ? rowpart_partitioner_reset_stored : rowpart_partitioner_reset)(
            w.partitioner.get(), rows, base_row);
      },
      [&] { w.serial.Reset(Range(rows, uint32_t(base_row)), uint32_t(base_row)); });
}

void Split(World &w) {
  const double share = w.r.AnyOf({0.3, 0.8, 1.0});
  const Splits splits =
      w.serial.RandomBatch(w.max_nodes, int64_t(w.set.features.size()), share, w.r.random);
  w.r.AnyOf({SplitByMatrix, SplitByMatrix, SplitByFlags, SplitByCallback})(w, splits);
}

void WriteByRow(World &w) { w.r.AnyOf({RowLeaves, AddLeafValues, AddLeafVectors})(w); }

void View(World &w) {
  rowpart_partitioner *partitioner = w.partitioner.get();
  switch (w.r.Below(7)) {
    case 0: return Gather(w);
    case 1: return CopySegments(w);
    case 2:
      return ViewOnDevice<uint32_t>(w, "all_rows", w.serial.rows, [&](auto... outputs) {
        return rowpart_partitioner_all_rows(partitioner, outputs...);
      });
    case 3:
      if (!w.has_positions) w.r.Refuses(ROWPART_ERROR_UNSUPPORTED, "positions off");
      return ViewOnDevice<int32_t>(w, "positions", w.serial.Positions(), [&](auto... outputs) {
        return rowpart_partitioner_positions(partitioner, outputs...);
      });
    case 4:
      return ViewOnHost<int32_t>(w, "copy_leaves", w.serial.Leaves(), [&](auto... outputs) {
        return rowpart_partitioner_copy_leaves(partitioner, outputs...);
      });
    default: return ViewNode(w);
  }
}

}  // namespace rowpart_test
