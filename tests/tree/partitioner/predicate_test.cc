#include <cmath>

#include "support/serial_partitioner.h"

namespace rowpart_test {
namespace {

using testing::ElementsAre;

constexpr int64_t kRows = 4500, kFeatures = 3;
constexpr uint32_t kBase = 1000;
constexpr int64_t kAbsent = -1;

uint32_t BitsOf(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

float FloatOf(int64_t code) {
  float value;
  const auto bits = uint32_t(code);
  memcpy(&value, &bits, sizeof value);
  return value;
}

class Predicates : public PartitionerTest {
 protected:
  void SetUp() override {
    PartitionerTest::SetUp();
    if (!IsSkipped() && !HasFailure()) Create(kRows);
  }

  // Few distinct codes, so that thresholds, missing codes and sets all get hit.
  void DrawCodes(rowpart_encoding encoding, int bits) {
    encoding_ = encoding;
    bits_ = bits;
    pool_.clear();
    if (encoding == ROWPART_FLOAT_32) {
      for (const float value : {0.f, -0.f, 1.f, 2.7f, 31.f, 32.f, 300.f, -1.f, -0.5f, 1e-42f, 5e9f,
                                INFINITY, -INFINITY, NAN, -NAN}) {
        pool_.push_back(BitsOf(value));
      }
    } else {
      for (const uint32_t bin : {0u, 1u, 31u, 32u, 200u, 300u, 70000u, 0x80000001u, ~1u, ~0u}) {
        pool_.push_back(bin & (~0u >> (32 - bits)));
      }
    }
    codes_.resize(kRows * kFeatures);
    for (int64_t &code : codes_) code = Draw();
  }

  int64_t Draw() { return pool_[random_() % pool_.size()]; }

  void Store(std::vector<uint8_t> &bytes, int64_t element, int64_t code) const {
    for (int bit = 0; bit < bits_; ++bit) {
      const int64_t at = element * bits_ + bit;
      if (bytes.size() <= size_t(at / 8)) bytes.resize(at / 8 + 1);
      bytes[at / 8] |= highest_bit_first_ ? uint8_t((code >> (bits_ - 1 - bit) & 1) << (7 - at % 8))
                                          : uint8_t((code >> bit & 1) << at % 8);
    }
  }

  void Describe(const std::vector<uint8_t> &bytes, int64_t first_element) {
    device_bins_ = std::make_unique<Buffer<uint8_t>>(context(), bytes);
    rowpart_matrix_init(&matrix_, device_bins_->data() + first_element * bits_ / 8, encoding_,
                        kRows, kFeatures);
    matrix_.packed_bits = bits_;
    matrix_.highest_bit_first = highest_bit_first_;
    missing_.assign(kFeatures, ROWPART_NO_MISSING_BIN);
  }

  void StoreDense(int64_t row_stride, int64_t feature_stride) {
    const int64_t first = 8 * (row_stride < 0 ? -row_stride * kRows : 0);
    std::vector<uint8_t> bytes;
    for (int64_t i = 0; i < kRows * kFeatures; ++i) {
      Store(bytes, first + i / kFeatures * row_stride + i % kFeatures * feature_stride, codes_[i]);
    }
    Describe(bytes, first);
    matrix_.row_stride = row_stride;
    matrix_.feature_stride = feature_stride;
  }

  bool GoesLeftPlainly(const rowpart_split &split, uint32_t row) const {
    int64_t code = codes_[(row - kBase) * kFeatures + split.feature];
    if (code == kAbsent && matrix_.absent_is_zero) code = 0;
    const bool is_float = encoding_ == ROWPART_FLOAT_32;
    const double value = is_float ? double(FloatOf(code)) : double(code);
    const double missing =
        is_float ? float(matrix_.missing_value) : double(missing_[split.feature]);
    if (code == kAbsent || std::isnan(value) || value == missing) {
      return split.flags & ROWPART_SPLIT_MISSING_LEFT;
    }
    if (split.flags & ROWPART_SPLIT_CATEGORICAL) {
      const bool member = value >= 0 && value < 32.0 * split.set.words &&
                          words_[split.set.offset + size_t(value) / 32] >> size_t(value) % 32 & 1;
      return member == bool(split.flags & ROWPART_SPLIT_SET_LEFT);
    }
    if (!is_float) return code <= split.bin;
    return split.flags & ROWPART_SPLIT_OR_EQUAL ? value <= split.threshold
                                                : value < split.threshold;
  }

  void CheckRandomTree() {
    for (const rowpart_test_order order : {ROWPART_TEST_BY_SLOT, ROWPART_TEST_BY_ROW}) {
      test_order_ = order;
      Create(kRows);
      ASSERT_NO_FATAL_FAILURE(CheckFourLevels()) << "order " << order;
    }
  }

  // Every kind of test, but only thresholds in the second level. The last level has too many
  // records for a single launch.
  void CheckFourLevels() {
    Reset(kRows, kBase);
    words_.resize(2500);
    for (int level = 0; level < 4; ++level) {
      for (uint32_t &word : words_) word = uint32_t(random_());
      Splits splits = RandomBatch(1);
      for (rowpart_split &split : splits) {
        split.flags = random_() % (level == 1 ? ROWPART_SPLIT_CATEGORICAL : 16);
        split.bin = Draw() - int64_t(random_() % 4 == 0);
        if (encoding_ == ROWPART_FLOAT_32) split.threshold = FloatOf(Draw());
        if (split.flags & ROWPART_SPLIT_CATEGORICAL) {
          const uint32_t lengths[] = {0, 1, 2, 10, 2400};
          split.set = {uint32_t(random_() % 100), lengths[random_() % 5]};
        }
      }
      if (level == 3) splits.resize(200, SplitAt(ROWPART_NO_NODE, 0, 0));
      SplitBy(
          [&](auto *batch) { return rowpart_partitioner_split(partitioner(), batch, &matrix_); },
          [&](auto &split, uint32_t row) { return GoesLeftPlainly(split, row); }, splits,
          rowpart_memory(random_() % 2), words_);
    }
    ASSERT_TRUE(Matches()) << "encoding " << encoding_ << ", " << bits_ << " bits";
  }

  void CheckWithEachKindOfMissing() {
    CheckRandomTree();
    matrix_.missing_value = 2.7;
    missing_.assign(kFeatures, matrix_.missing_bin = Draw());
    CheckRandomTree();
    missing_ = {Draw(), ROWPART_NO_MISSING_BIN, pool_.back()};
    const Buffer<int64_t> per_feature(context(), missing_);
    matrix_.missing_bins = per_feature.data();
    CheckRandomTree();
    matrix_.missing_bins = nullptr;
  }

  static constexpr std::pair<rowpart_encoding, int> kEncodings[] = {{ROWPART_BINS_8, 8},
                                                                    {ROWPART_BINS_16, 16},
                                                                    {ROWPART_BINS_32, 32},
                                                                    {ROWPART_BINS_PACKED, 9},
                                                                    {ROWPART_FLOAT_32, 32}};
  bool highest_bit_first_ = false;
  rowpart_encoding encoding_{};
  int bits_ = 0;
  std::vector<int64_t> pool_, codes_, missing_;
  Rows words_;
};
RUN_ON(Predicates, kCpuThreeThreads, kCuda);

TEST_P(Predicates, ReadEveryEncodingInEveryLayout) {
  for (const auto &[encoding, bits] : kEncodings) {
    DrawCodes(encoding, bits);
    for (const auto &[by_row, by_feature] :
         {std::pair{kFeatures, 1L}, {1, kRows + 7}, {11, 2}, {-5, 1}}) {
      StoreDense(by_row, by_feature);
      ASSERT_NO_FATAL_FAILURE(CheckWithEachKindOfMissing()) << by_row << ", " << by_feature;
    }
  }
}

TEST_P(Predicates, ReadPackedBinsOfEveryWidth) {
  for (int bits = 1; bits <= 32; ++bits) {
    for (const bool highest_bit_first : {false, true}) {
      highest_bit_first_ = highest_bit_first;
      DrawCodes(ROWPART_BINS_PACKED, bits);
      StoreDense(kFeatures, 1);
      ASSERT_NO_FATAL_FAILURE(CheckRandomTree());
    }
  }
}

TEST_P(Predicates, ReadSparseRows) {
  for (const auto &[encoding, bits] : kEncodings) {
    DrawCodes(encoding, bits);
    std::vector<uint8_t> bytes;
    std::vector<int32_t> columns, offsets = {0};
    for (int64_t i = 0; i < kRows * kFeatures; ++i) {
      if (random_() % 2) {
        codes_[i] = kAbsent;
      } else {
        Store(bytes, int64_t(columns.size()), codes_[i]);
        columns.push_back(int32_t(i % kFeatures));
      }
      if (i % kFeatures == kFeatures - 1) offsets.push_back(int32_t(columns.size()));
    }
    const Buffer<int32_t> device_columns(context(), columns), narrow(context(), offsets);
    const Buffer<int64_t> wide(context(), std::vector<int64_t>(offsets.begin(), offsets.end()));
    for (const bool like_scipy : {false, true}) {
      Describe(bytes, 0);
      matrix_.columns = device_columns.data();
      matrix_.row_offsets = like_scipy ? static_cast<void *>(narrow.data()) : wide.data();
      matrix_.offset_type = like_scipy ? ROWPART_I32 : ROWPART_I64;
      matrix_.absent_is_zero = like_scipy;
      ASSERT_NO_FATAL_FAILURE(CheckWithEachKindOfMissing());
    }
  }
}

TEST_P(Predicates, BinMinusOneSendsOnlyMissingValuesLeft) {
  UseBins({0, 255, 7, 255});
  matrix_.missing_bin = 255;
  Reset(4);
  rowpart_split split = SplitAt(0, 1, 2, -1);
  split.flags = ROWPART_SPLIT_MISSING_LEFT;
  ASSERT_OK(TrySplit({split}));
  EXPECT_THAT(NodeRows(1), ElementsAre(1, 3));
}

TEST_P(Predicates, TakeTheCallersFlags) {
  Reset(kRows, kBase);
  for (int level = 0; level < 10; ++level) {
    std::vector<uint8_t> flags(kRows);
    for (uint8_t &flag : flags) flag = uint8_t(random_() % 2 * random_());
    const Buffer<uint8_t> device(context(), flags);
    Splits splits = RandomBatch(1);
    for (rowpart_split &split : splits) split.feature = -9, split.flags = ~0u;
    SplitBy(
        [&](auto *batch) {
          return rowpart_partitioner_split_by_flags(partitioner(), batch, device.data(), kRows);
        },
        [&](auto &, uint32_t row) { return flags[row - kBase] != 0; }, splits);
  }
  EXPECT_TRUE(Matches());
}

TEST_P(Predicates, TakeABlockCallbackOnTheCpuAlone) {
  const rowpart_block_callback by_bit = [](void *, const rowpart_split *split, const uint32_t *rows,
                                           uint32_t count, uint8_t *goes_left) {
    if (split->tag > 7 || count == 0 || count > 4096) return -1;
    for (uint32_t i = 0; i < count; ++i) goes_left[i] = uint8_t(rows[i] & 1 << split->tag);
    return 0;
  };
  const auto call = [&](const rowpart_batch *batch) {
    return rowpart_partitioner_split_by_blocks(partitioner(), batch, by_bit, nullptr);
  };
  Reset(kRows, kBase);
  rowpart_split gives_up = SplitAt(0, 1, 2);
  gives_up.tag = 8;
  rowpart_batch batch;
  rowpart_batch_init(&batch, &gives_up, 1, ROWPART_MEMORY_HOST);
  EXPECT_TRUE(
      Refused(call(&batch), on_gpu() ? ROWPART_ERROR_UNSUPPORTED : ROWPART_ERROR_DATA, "callback"));
  for (uint32_t level = 0; level < 8 && !on_gpu(); ++level) {
    Splits splits = RandomBatch(1);
    for (rowpart_split &split : splits) split.tag = level;
    SplitBy(
        call, [](auto &split, uint32_t row) { return row >> split.tag & 1; }, splits);
  }
  EXPECT_TRUE(Matches());
}

TEST_P(Predicates, TakeACallbackOnTheCpuAlone) {
  uint32_t salt = 2654435761;
  const rowpart_split_callback callback = [](void *state, const rowpart_split *split,
                                             uint32_t row) {
    return int(row * *static_cast<uint32_t *>(state) >> split->tag & 1);
  };
  const auto call = [&](const rowpart_batch *batch) {
    return rowpart_partitioner_split_by_callback(partitioner(), batch, callback, &salt);
  };
  if (on_gpu()) {
    rowpart_batch batch;
    rowpart_batch_init(&batch, nullptr, 0, ROWPART_MEMORY_HOST);
    EXPECT_TRUE(Refused(call(&batch), ROWPART_ERROR_UNSUPPORTED, "predicate.cuh"));
    return;
  }
  Reset(kRows, kBase);
  for (int level = 0; level < 6; ++level) {
    Splits splits = RandomBatch(1);
    for (rowpart_split &split : splits) split.tag = random_() % 32;
    SplitBy(
        call, [&](auto &split, uint32_t row) { return callback(&salt, &split, row); }, splits);
  }
  EXPECT_TRUE(Matches());

  const Splits splits = RandomBatch(1);
  rowpart_batch batch;
  rowpart_batch_init(&batch, splits.data(), int64_t(splits.size()), ROWPART_MEMORY_HOST);
  const auto gives_up = [](void *, const rowpart_split *, uint32_t row) {
    return row == kBase ? -1 : 1;
  };
  EXPECT_TRUE(
      Refused(rowpart_partitioner_split_by_callback(partitioner(), &batch, gives_up, nullptr),
              ROWPART_ERROR_DATA, "callback"));
  EXPECT_TRUE(Matches());
}

}  // namespace
}  // namespace rowpart_test
