#include "partition.h"

#include <LightGBM/utils/openmp_wrapper.h>

#include <algorithm>

#include "sparse_column.h"

namespace LightGBM {
namespace {

constexpr int kMostThreads = 1024;  // that a context takes

// Where a feature's codes are stored. Features that are bundled share a column.
struct Column {
  Column(const Dataset &data, int feature) {
    const int group = data.Feature2Group(feature);
    const int member = data.IsMultiGroup(group) ? data.Feature2SubFeature(feature) : -1;
    bool is_sparse;
    BinIterator *iterator = nullptr;
    dense = data.GetColWiseData(group, member, &bits, &is_sparse, &iterator);
    sparse.reset(iterator);
  }

  uint8_t bits;
  const void *dense;  // one of these two is null
  std::unique_ptr<BinIterator> sparse;
};

// Restates a test on a feature's bins as a set of its column's codes, and returns the flags for it.
//
// The feature's bins have consecutive codes, and every other code means its most frequent bin. So
// the set holds the codes that go the other way than that bin does. With bins 0 to 4 at codes 6 to
// 10, of which bin 1 is the most frequent, "bin <= 2" becomes "codes 9 and 10 go right".
uint32_t StateAsSet(const Dataset &data, int feature, const uint32_t *test, int test_words,
                    bool missing_left, std::vector<uint32_t> *set) {
  const BinMapper &bins = *data.FeatureBinMapper(feature);
  const uint32_t last_bin = bins.num_bin() - 1, last_code = data.feature_max_bin(feature);
  const bool is_categorical = bins.bin_type() == BinType::CategoricalBin;
  const uint32_t missing_bin = bins.missing_type() == MissingType::Zero  ? bins.GetDefaultBin()
                               : bins.missing_type() == MissingType::NaN ? last_bin
                                                                         : UINT32_MAX;
  const auto goes_left = [&](uint32_t bin) {
    if (is_categorical) return Common::FindInBitset(test, test_words, bin);
    return bin == missing_bin ? missing_left : bin <= *test;
  };

  const bool others_left = goes_left(bins.GetMostFreqBin());
  set->assign(last_code / 32 + 1, 0);
  for (uint32_t code = data.feature_min_bin(feature); code <= last_code; ++code) {
    const uint32_t is_member = goes_left(last_bin - (last_code - code)) != others_left;
    (*set)[code / 32] |= is_member << code % 32;
  }
  return ROWPART_SPLIT_CATEGORICAL | (others_left ? 0 : ROWPART_SPLIT_SET_LEFT);
}

rowpart_status SplitByDenseColumn(rowpart_partitioner *partitioner, const rowpart_batch &batch,
                                  const Column &column, data_size_t rows) {
  const rowpart_encoding encoding = column.bits == 4    ? ROWPART_BINS_PACKED
                                    : column.bits == 8  ? ROWPART_BINS_8
                                    : column.bits == 16 ? ROWPART_BINS_16
                                                        : ROWPART_BINS_32;
  rowpart_matrix matrix;
  rowpart_matrix_init(&matrix, column.dense, encoding, rows, 1);
  matrix.packed_bits = column.bits;
  return rowpart_partitioner_split(partitioner, &batch, &matrix);
}

}  // namespace

RowpartPartition::RowpartPartition(data_size_t rows, int leaves) {
  rowpart_context *context;
  char why[ROWPART_MESSAGE_SIZE];
  rowpart_context_options context_options;
  rowpart_context_options_init(&context_options);
  context_options.device = ROWPART_DEVICE_CPU;
  if (rowpart_context_create(&context_options, &context, why)) Log::Fatal("rowpart: %s", why);
  context_.reset(context);

  rowpart_partitioner *partitioner;
  rowpart_partitioner_options options;
  rowpart_partitioner_options_init(&options);
  options.positions = false;
  options.max_nodes = leaves;
  options.test_order = ROWPART_TEST_BY_SLOT;
  Check(rowpart_partitioner_create(context, 0, &options, &partitioner));
  partitioner_.reset(partitioner);
  ResetLeaves(leaves);
  ResetNumData(rows);
}

void RowpartPartition::ResetLeaves(int leaves) {
  Check(rowpart_partitioner_reserve(partitioner_.get(), leaves));
  Check(rowpart_partitioner_device_view(partitioner_.get(), &view_));
  leaves_ = leaves;
}

void RowpartPartition::ResetNumData(data_size_t rows) {
  Check(rowpart_partitioner_reserve_rows(partitioner_.get(), rows));
  Check(rowpart_partitioner_device_view(partitioner_.get(), &view_));
  rows_ = rows;
}

void RowpartPartition::Init() {
  FollowThreadCount();
  if (bag_) {
    Check(rowpart_partitioner_reset_to_bag(partitioner_.get(),
                                           reinterpret_cast<const uint32_t *>(bag_), bag_count_,
                                           ROWPART_MEMORY_HOST, 0));
    Log::Debug("rowpart started from a bag");
  } else {
    Check(rowpart_partitioner_reset_stored(partitioner_.get(), rows_, 0));
    Log::Debug("rowpart started from %d rows", rows_);
  }
}

void RowpartPartition::ResetByLeafPred(const std::vector<int> &row_leaves, int leaves) {
  FollowThreadCount();
  ResetLeaves(leaves);
  Check(rowpart_partitioner_reset_to_leaves(partitioner_.get(), row_leaves.data(),
                                            row_leaves.size(), leaves, 0));
  Log::Debug("rowpart started from given leaves");
}

void RowpartPartition::Split(int leaf, const Dataset *data, int feature, const uint32_t *test,
                             int test_words, bool missing_left, int right_leaf) {
  rowpart_split split{};
  split.node = split.left = leaf;
  split.right = right_leaf;
  split.flags = StateAsSet(*data, feature, test, test_words, missing_left, &set_words_);
  split.set = {0, static_cast<uint32_t>(set_words_.size())};

  rowpart_batch batch;
  rowpart_batch_init(&batch, &split, 1, ROWPART_MEMORY_HOST);
  batch.set_words = set_words_.data();
  batch.set_word_count = set_words_.size();

  const Column column(*data, feature);
  Check(column.dense ? SplitByDenseColumn(partitioner_.get(), batch, column, data->num_data())
                     : SplitBySparseColumn(partitioner_.get(), batch, *column.sparse, column.bits));
  Log::Debug("rowpart split a leaf by a %s %d-bit column", column.dense ? "dense" : "sparse",
             column.bits);
}

const data_size_t *RowpartPartition::indices() const {
  Check(rowpart_partitioner_gather(partitioner_.get()));
  return buffer(0);
}

// The work is already done on a CPU, so the wait only collects a latched error.
void RowpartPartition::Check(rowpart_status status) const {
  if (status || rowpart_wait(context_.get()))
    Log::Fatal("rowpart: %s", rowpart_context_error(context_.get()));
}

void RowpartPartition::FollowThreadCount() {
  Check(rowpart_context_set_threads(context_.get(), std::min(OMP_NUM_THREADS(), kMostThreads)));
}

}  // namespace LightGBM
