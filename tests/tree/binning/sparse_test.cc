// Checking and binning CSR matrices. The dense twin of each gives the expected result.
#include <future>

#include "tree/binning/binning_fixture.h"
#include "tree/meeting.h"
#include "tree/sparse_fixture.h"

namespace rowpart_test {
namespace {

using Bins = std::unique_ptr<rowpart_bins, void (*)(rowpart_bins *)>;

struct Table {
  Columns values;
  std::vector<bool> has_missing;

  explicit Table(const Cuts &cuts) : values(ValuesOf(cuts)) {
    has_missing.assign(TableOf(cuts).has_missing, TableOf(cuts).has_missing + values.size());
  }
};

void ExpectEqual(const Table &got, const Table &expected) {
  EXPECT_EQ(got.values, expected.values);
  EXPECT_EQ(got.has_missing, expected.has_missing);
}

// Stores a few of the values that it could leave out.
Csr<float> CsrOf(const Columns &twin, bool absent_is_zero, size_t begin, size_t end) {
  Csr<float> csr;
  csr.features = int64_t(twin.size());
  for (size_t row = begin; row < end; ++row, csr.EndRow()) {
    for (size_t f = 0; f < twin.size(); ++f) {
      const float value = twin[f][row];
      const bool may_be_absent = absent_is_zero ? value == 0 : std::isnan(value);
      if (!may_be_absent || (f % 5 == 1 && row % 7 == 0)) csr.Add(int64_t(f), value);
    }
  }
  return csr;
}

Csr<float> CsrOf(const Columns &twin, bool absent_is_zero) {
  return CsrOf(twin, absent_is_zero, 0, twin[0].size());
}

rowpart_status TryFindSparse(rowpart_context *context, const rowpart_matrix &values,
                             rowpart_cuts_options options, const Floats &weights, Cuts &cuts) {
  const Buffer<float> on_device(context, weights);
  if (!weights.empty()) options.weights = on_device.data();
  rowpart_cuts *found;
  const rowpart_status status = rowpart_cuts_find_sparse(context, &values, &options, &found);
  cuts.reset(found);
  return status;
}

class SparseBinningTest : public BinningTest {
 protected:
  // The features run from full to empty.
  Columns RandomTwin(size_t rows, size_t features, bool absent_is_zero) {
    Columns twin = RandomColumns(rows, features);
    const double shares[] = {1, 0.9, 0.3, 0.05, 0.002, 0, 0.5};
    for (size_t f = 0; f < features; ++f) {
      std::bernoulli_distribution is_present(shares[f % std::size(shares)]);
      for (float &value : twin[f]) value = is_present(random_) ? value : absent_is_zero ? 0 : NAN;
    }
    return twin;
  }

  Floats RandomWeights(size_t rows) {
    Floats weights(rows);
    for (float &weight : weights) weight = float(random_() % 5) * float(random_() % 1000) / 7;
    return weights;
  }

  Cuts FindSparse(const Csr<float> &csr, bool absent_is_zero,
                  const rowpart_cuts_options &options = CutOptions(), const Floats &weights = {}) {
    const DeviceCsr values(context(), csr, absent_is_zero, NextOffsetType());
    Cuts cuts = NoCuts();
    Must(context(), TryFindSparse(context(), values.matrix, options, weights, cuts));
    return cuts;
  }

  static rowpart_status TryEncode(const Cuts &cuts, const rowpart_matrix &values, Bins &bins) {
    rowpart_bins *made;
    const rowpart_status status = rowpart_bins_create_sparse(cuts.get(), &values, nullptr, &made);
    bins.reset(made);
    return status;
  }

  // By row, with -1 for missing.
  std::vector<int> CodesOf(const rowpart_matrix &matrix) {
    const auto load = [&](size_t count) {
      std::vector<int> codes;
      const auto copy = [&](const auto &from) { codes.assign(from.begin(), from.end()); };
      if (matrix.encoding == ROWPART_BINS_8) {
        copy(Download(context(), static_cast<const uint8_t *>(matrix.elements), count));
      } else {
        copy(Download(context(), static_cast<const uint16_t *>(matrix.elements), count));
      }
      return codes;
    };
    std::vector<int> codes;
    if (!matrix.row_offsets) {
      const auto stored = load(matrix.rows * matrix.row_stride);
      const auto missing = Download(context(), matrix.missing_bins, matrix.features);
      for (int64_t row = 0; row < matrix.rows; ++row) {
        for (int64_t f = 0; f < matrix.features; ++f) {
          const int code = stored[row * matrix.row_stride + f];
          codes.push_back(code == missing[f] ? -1 : code);
        }
      }
      return codes;
    }
    const auto stored = load(matrix.entries);
    const auto columns = Download(context(), matrix.columns, matrix.entries);
    const auto offsets =
        Download(context(), static_cast<const int64_t *>(matrix.row_offsets), matrix.rows + 1);
    const auto absent = matrix.absent_is_zero
                            ? Download(context(), matrix.zero_bins, matrix.features)
                            : std::vector<uint32_t>(matrix.features, UINT32_MAX);
    for (int64_t row = 0; row < matrix.rows; ++row) {
      codes.insert(codes.end(), absent.begin(), absent.end());
      for (int64_t e = offsets[row]; e < offsets[row + 1]; ++e) {
        codes[row * matrix.features + columns[e]] =
            stored[e] == matrix.missing_bin ? -1 : stored[e];
      }
    }
    return codes;
  }

  void ExpectTheTwinsCutsAndCodes(const Columns &twin, bool absent_is_zero,
                                  const rowpart_cuts_options &options, const Floats &weights = {}) {
    const Csr<float> csr = CsrOf(twin, absent_is_zero);
    const Cuts cuts = FindSparse(csr, absent_is_zero, options, weights);
    ExpectEqual(Table(cuts), Table(Find(twin, options, weights)));

    rowpart_bins *made;
    ASSERT_OK(rowpart_bins_create(cuts.get(), int64_t(twin[0].size()), nullptr, &made));
    const Bins dense(made, rowpart_bins_destroy);
    const DeviceColumns dense_values(context(), twin);
    ASSERT_OK(rowpart_bins_encode(made, &dense_values.array, 0));
    Bins sparse(nullptr, rowpart_bins_destroy);
    ASSERT_OK(TryEncode(cuts, DeviceCsr(context(), csr, absent_is_zero).matrix, sparse));
    EXPECT_EQ(CodesOf(*rowpart_bins_matrix(sparse.get())), CodesOf(*rowpart_bins_matrix(made)));
    EXPECT_EQ(rowpart_bins_column_major(sparse.get()), nullptr);
  }

  // All three calls must refuse it.
  void ExpectMalformed(const Csr<float> &csr, const std::string &words) {
    const DeviceCsr values(context(), csr, false, NextOffsetType());
    EXPECT_TRUE(
        Refused(rowpart_check_sparse(context(), &values.matrix), ROWPART_ERROR_DATA, words));
    Cuts cuts = NoCuts();
    EXPECT_TRUE(Refused(TryFindSparse(context(), values.matrix, CutOptions(), {}, cuts),
                        ROWPART_ERROR_DATA, words));
    cuts = Find(Columns(csr.features, Floats{1}));
    Bins bins(nullptr, rowpart_bins_destroy);
    EXPECT_TRUE(Refused(TryEncode(cuts, values.matrix, bins), ROWPART_ERROR_DATA, words));
    EXPECT_EQ(bins, nullptr);
  }

  rowpart_type NextOffsetType() { return ++matrices_ % 2 ? ROWPART_I32 : ROWPART_I64; }

 private:
  int matrices_ = 0;
};

TEST_P(SparseBinningTest, CutsAndCodesAreThoseOfTheDenseTwin) {
  for (const bool absent_is_zero : {false, true}) {
    for (const int32_t max_bin : {1, 5, 255, 256}) {
      const Columns twin = RandomTwin(700, 42, absent_is_zero);
      ExpectTheTwinsCutsAndCodes(twin, absent_is_zero, CutOptions(max_bin));
      ExpectTheTwinsCutsAndCodes(twin, absent_is_zero, CutOptions(max_bin), RandomWeights(700));
    }
  }
}

TEST_P(SparseBinningTest, CategoriesAndMissingValuesAreThoseOfTheDenseTwin) {
  for (const bool absent_is_zero : {false, true}) {
    for (const double missing_value : {double(NAN), 0.0, 1.0}) {
      Columns twin = RandomTwin(300, 14, absent_is_zero);
      bool categorical[14] = {};
      for (size_t f = 0; f < 14; f += 2) {
        categorical[f + f / 7] = true;
        for (float &value : twin[f + f / 7])
          value = std::floor(std::min(std::abs(value), 90.f) * 3);
      }
      rowpart_cuts_options options = CutOptions(20);
      options.categorical = categorical;
      options.missing_value = missing_value;
      ExpectTheTwinsCutsAndCodes(twin, absent_is_zero, options, RandomWeights(300));
    }
  }
}

TEST_P(SparseBinningTest, AMatrixMayHaveNoRowsOrNoEntries) {
  for (const bool absent_is_zero : {false, true}) {
    ExpectTheTwinsCutsAndCodes(Columns(3), absent_is_zero, CutOptions());
    ExpectTheTwinsCutsAndCodes({Floats(4, absent_is_zero ? 0 : NAN)}, absent_is_zero, CutOptions());
  }
}

TEST_P(SparseBinningTest, ManyBatchesGiveTheSameCuts) {
  // The first has too many entries for one batch, and the second too many bins.
  for (const auto &[rows, features] : {std::pair{130'000, 21}, std::pair{600, 1800}}) {
    const Columns twin = RandomTwin(rows, features, true);
    const Floats weights = RandomWeights(rows);
    const rowpart_cuts_options options = CutOptions(500);
    ExpectEqual(Table(FindSparse(CsrOf(twin, true), true, options, weights)),
                Table(Find(twin, options, weights)));
  }
}

TEST_P(SparseBinningTest, AnUnusedColumnHasOneBin) {
  Csr<float> csr;
  csr.features = ROWPART_MAX_FEATURES;
  csr.Add(5, -2);
  csr.Add(ROWPART_MAX_FEATURES - 1, 3);
  csr.EndRow();
  csr.EndRow();
  const Cuts cuts = FindSparse(csr, true);
  const rowpart_layout *layout = rowpart_cuts_layout(cuts.get());
  EXPECT_EQ(rowpart_layout_entries(layout), 1 + ROWPART_MAX_FEATURES + 2);
  EXPECT_EQ(TableOf(cuts).values[5], 0);
  EXPECT_EQ(TableOf(cuts).values[ROWPART_MAX_FEATURES], 3);
}

TEST_P(SparseBinningTest, WorkersGetTheCutsOfAllTheirRows) {
  const size_t ends[] = {0, 20, 20, 400};
  for (const bool absent_is_zero : {false, true}) {
    const Columns twin = RandomTwin(400, 14, absent_is_zero);
    const Floats weights = absent_is_zero ? RandomWeights(400) : Floats{};
    Meeting meeting(3, on_gpu());
    const auto work = [&](size_t begin, size_t end) {
      const Context own(GetParam());
      rowpart_cuts_options options = CutOptions(24);
      options.reduce = Meeting::Hook;
      options.reduce_state = &meeting;
      const DeviceCsr values(own, CsrOf(twin, absent_is_zero, begin, end), absent_is_zero);
      const Floats own_weights =
          weights.empty() ? weights : Floats(weights.data() + begin, weights.data() + end);
      Cuts cuts = NoCuts();
      Must(own, TryFindSparse(own, values.matrix, options, own_weights, cuts));
      return Table(cuts);
    };
    std::vector<std::future<Table>> tables;
    for (size_t i = 0; i < 3; ++i) {
      tables.push_back(std::async(std::launch::async, work, ends[i], ends[i + 1]));
    }
    const Table expected(Find(twin, CutOptions(24), weights));
    for (auto &table : tables) ExpectEqual(table.get(), expected);
  }
}

TEST_P(SparseBinningTest, TheFirstMalformedRowIsNamed) {
  const auto csr = [](std::vector<int64_t> offsets, const std::vector<int32_t> &columns) {
    return Csr<float>{std::move(offsets), columns, Floats(columns.size(), 1), 4};
  };
  ExpectMalformed(csr({-1, 1}, {0}), "row 0: its offset -1 is negative");
  ExpectMalformed(csr({0, 2, 1, 0}, {0, 1}), "row 1: it ends at offset 1 but begins at 2");
  ExpectMalformed(csr({0, 1, 1 << 30}, {0, 1}),
                  "row 1: it ends at offset 1073741824 but the count of entries is 2");
  ExpectMalformed(csr({0, 1, 2, 3}, {3, 4, 5}),
                  "row 1: column 4 is out of range: the matrix has 4");
  ExpectMalformed(csr({0, 1}, {-1}), "row 0: column -1 is out of range");
  ExpectMalformed(csr({0, 1, 3}, {2, 2, 2}), "row 1: column 2 is repeated");
  ExpectMalformed(csr({0, 0, 3}, {0, 3, 1}), "row 1: column 1 is out of order: it follows 3");

  Csr<float> long_rows = CsrOf(Columns(70, Floats(2000, 1)), false);
  const DeviceCsr good(context(), long_rows, false);
  EXPECT_OK(rowpart_check_sparse(context(), &good.matrix));
  long_rows.columns[1900 * 70] = 70;
  long_rows.columns[900 * 70 + 64] = 63;
  long_rows.columns[900 * 70 + 69] = 0;
  ExpectMalformed(long_rows, "row 900: column 63 is repeated");
}

TEST_P(SparseBinningTest, BadValuesAndArgumentsAreRefused) {
  Cuts cuts = NoCuts();
  const auto find = [&](const rowpart_matrix &values, const Floats &weights = {}) {
    return TryFindSparse(context(), values, CutOptions(), weights, cuts);
  };
  const DeviceCsr infinite(context(), CsrOf({{0, 0}, {0, 0}, {0, INFINITY}}, true), true);
  EXPECT_TRUE(Refused(find(infinite.matrix), ROWPART_ERROR_DATA, "row 1: feature 2 is infinite"));
  const DeviceCsr good(context(), CsrOf({{0, 1}}, true), true);
  EXPECT_TRUE(Refused(find(good.matrix, {-1, 1}), ROWPART_ERROR_DATA, "row 0: its weight is"));

  const auto refuses = [&](auto change, const std::string &words) {
    rowpart_matrix values = good.matrix;
    change(values);
    return Refused(find(values), ROWPART_ERROR_ARGUMENT, words);
  };
  EXPECT_TRUE(refuses([](auto &m) { m.entries = -1; }, "entries is -1"));
  EXPECT_TRUE(refuses([](auto &m) { m.row_offsets = nullptr; }, "is not sparse"));
  EXPECT_TRUE(refuses([](auto &m) { m.encoding = ROWPART_BINS_8; }, "must be ROWPART_FLOAT_32"));
  EXPECT_TRUE(refuses([](auto &m) { m.missing_value = 3; }, "missing_value is 3, but"));

  ASSERT_OK(find(good.matrix));
  Bins bins(nullptr, rowpart_bins_destroy);
  EXPECT_TRUE(Refused(TryEncode(cuts, infinite.matrix, bins), ROWPART_ERROR_ARGUMENT, "3 columns"));
  EXPECT_TRUE(
      Refused(TryEncode(cuts, DeviceCsr(context(), CsrOf({{0, NAN}}, true), true).matrix, bins),
              ROWPART_ERROR_DATA, "row 1: feature 0 is missing, but has no missing code"));
  ASSERT_OK(TryEncode(cuts, good.matrix, bins));
  const DeviceColumns more(context(), Columns{{1}});
  EXPECT_TRUE(Refused(rowpart_bins_encode(bins.get(), &more.array, 0), ROWPART_ERROR_UNSUPPORTED,
                      "sparse bins"));
}

RUN_ON_EVERY_BACKEND(SparseBinningTest);

}  // namespace
}  // namespace rowpart_test
