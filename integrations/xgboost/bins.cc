// XGBoost numbers its bins across all features, and rowpart within each. Both of XGBoost's stores
// are read here as *rows*: Length(row) places, each with such a number or, if it is empty, -1.
#include "bins.h"

#include <algorithm>

#include <data/gradient_index.h>
#ifdef __CUDACC__
#include <data/ellpack_page.h>
#include <data/ellpack_page.cuh>
#endif

namespace rowpart_xgboost {

// With more cells than this for each value, the matrix stays sparse.
constexpr double kMostCellsPerDenseValue = 10;

struct IndexRows {
  const size_t *offsets;
  const uint8_t *codes;
  int code_bytes;
  const uint32_t *first_bins;  // if the matrix is dense, its codes count from these

  XGBOOST_DEVICE size_t Length(size_t row) const { return offsets[row + 1] - offsets[row]; }
  XGBOOST_DEVICE int32_t Bin(size_t row, size_t place) const {
    const size_t at = offsets[row] + place;
    const uint32_t code = code_bytes == 1   ? codes[at]
                          : code_bytes == 2 ? reinterpret_cast<const uint16_t *>(codes)[at]
                                            : reinterpret_cast<const uint32_t *>(codes)[at];
    return int32_t(first_bins ? first_bins[place] + code : code);
  }
};

template <class Accessor>
struct EllpackRows {
  Accessor page;

  XGBOOST_DEVICE size_t Length(size_t) const { return page.row_stride; }
  XGBOOST_DEVICE int32_t Bin(size_t row, size_t place) const {
    return page.GetEntryBin(row, place);
  }
};

struct Cell {
  int32_t feature;
  uint16_t code;
};

template <class Rows>
struct CellReader {
  Rows rows;
  const Cell *cell_of_bin;

  template <class Visit>
  XGBOOST_DEVICE void ForEachCell(size_t row, Visit visit) const {
    for (size_t place = 0, length = rows.Length(row); place < length; ++place) {
      const int32_t bin = rows.Bin(row, place);
      if (bin >= 0) visit(cell_of_bin[bin]);
    }
  }
};

template <class T>
T *Keep(DeviceArray<T> array, Bins &bins) {
  bins.memory.push_back(array);
  return array.get();
}

// A cell that no value fills keeps the highest code, which is the missing one if any is needed.
template <class Code, class Rows>
void FillDense(const Device &device, CellReader<Rows> reader, Bins &bins) {
  const size_t rows = bins.matrix.rows, features = bins.matrix.features;
  // A GPU sums rows fastest if they start on its 32-byte sectors. Very short ones stay packed.
  constexpr size_t kSector = 32 / sizeof(Code);
  const bool pads = !device.host()->IsCPU() && features > kSector / 2;
  const size_t stride = pads ? (features + kSector - 1) / kSector * kSector : features;
  Code *by_row = Keep(device.Allocate<Code>(rows * stride), bins);
  Code *by_column = Keep(device.Allocate<Code>(rows * features), bins);
  device.Check(rowpart_fill(device.context(), by_row, 0xff, rows * stride * sizeof(Code)));
  device.Check(rowpart_fill(device.context(), by_column, 0xff, rows * features * sizeof(Code)));
  device.ForEach(rows, [=] XGBOOST_DEVICE(size_t row) {
    reader.ForEachCell(row, [=](Cell cell) {
      by_row[row * stride + cell.feature] = by_column[cell.feature * rows + row] = Code(cell.code);
    });
  });
  bins.column_major = bins.matrix;
  bins.matrix.elements = by_row;
  bins.matrix.row_stride = int64_t(stride);
  bins.column_major.elements = by_column;
  bins.column_major.row_stride = 1;
  bins.column_major.feature_stride = int64_t(rows);
}

template <class Code, class Rows>
void FillSparse(const Device &device, CellReader<Rows> reader, Bins &bins) {
  rowpart_matrix &matrix = bins.matrix;
  const DeviceArray<int64_t> counted = device.Allocate<int64_t>(matrix.rows + 1);
  int64_t *counts = counted.get(), *offsets = Keep(device.Allocate<int64_t>(matrix.rows + 1), bins);
  device.ForEach(matrix.rows + 1, [=] XGBOOST_DEVICE(size_t next_row) {
    counts[next_row] = 0;
    if (next_row) reader.ForEachCell(next_row - 1, [=](Cell) { ++counts[next_row]; });
  });
  const rowpart_array input = rowpart_array_1d(counts, ROWPART_I64, matrix.rows + 1);
  const rowpart_array output = rowpart_array_1d(offsets, ROWPART_I64, matrix.rows + 1);
  device.Check(rowpart_scan(device.context(), &input, nullptr, &output));
  matrix.entries = device.Download(offsets + matrix.rows, 1)[0];

  Code *codes = Keep(device.Allocate<Code>(matrix.entries), bins);
  int32_t *columns = Keep(device.Allocate<int32_t>(matrix.entries), bins);
  // An insertion sort, since a QuantileDMatrix keeps the order of the caller's columns.
  device.ForEach(matrix.rows, [=] XGBOOST_DEVICE(size_t row) {
    int64_t end = offsets[row];
    reader.ForEachCell(row, [&](Cell cell) {
      int64_t at = end++;
      for (; at > offsets[row] && columns[at - 1] > cell.feature; --at) {
        columns[at] = columns[at - 1];
        codes[at] = codes[at - 1];
      }
      columns[at] = cell.feature;
      codes[at] = Code(cell.code);
    });
  });
  matrix.elements = codes;
  matrix.columns = columns;
  matrix.row_offsets = offsets;
  matrix.missing_bin = ROWPART_NO_MISSING_BIN;
  device.Check(rowpart_check_sparse(device.context(), &matrix));
  bins.column_major = matrix;
}

template <class Rows>
void Fill(const Device &device, const xgboost::MetaInfo &info,
          const xgboost::common::HistogramCuts &cuts, Rows rows, bool is_full, Bins &bins) {
  bins.first_cut = cuts.Ptrs();
  bins.cuts = cuts.Values();
  std::vector<Cell> cells;
  uint32_t most_bins = 0;
  for (int32_t feature = 0; feature < int32_t(info.num_col_); ++feature) {
    const uint32_t count = cuts.FeatureBins(feature);
    CHECK_LE(count, ROWPART_MAX_CUTS)
        << "grow_rowpart: feature " << feature << " has too many bins";
    for (uint32_t code = 0; code < count; ++code) cells.push_back({feature, uint16_t(code)});
    most_bins = std::max(most_bins, count);
  }
  const DeviceArray<Cell> cell_of_bin = device.Upload(cells);
  const CellReader<Rows> reader{rows, cell_of_bin.get()};

  const bool is_sparse =
      double(info.num_row_) * info.num_col_ > kMostCellsPerDenseValue * info.num_nonzero_;
  const bool is_narrow = most_bins + !(is_full || is_sparse) <= 256;
  rowpart_matrix_init(&bins.matrix, nullptr, is_narrow ? ROWPART_BINS_8 : ROWPART_BINS_16,
                      int64_t(info.num_row_), int64_t(info.num_col_));
  if (!is_full) bins.matrix.missing_bin = is_narrow ? UINT8_MAX : UINT16_MAX;
  if (is_sparse) {
    (is_narrow ? FillSparse<uint8_t, Rows> : FillSparse<uint16_t, Rows>)(device, reader, bins);
  } else {
    (is_narrow ? FillDense<uint8_t, Rows> : FillDense<uint16_t, Rows>)(device, reader, bins);
  }
}

std::shared_ptr<const Bins> BinsOf(const Device &device, xgboost::DMatrix *data,
                                   const xgboost::tree::TrainParam &param,
                                   std::shared_ptr<const Bins> known) {
  const xgboost::Context *host = device.host();
  const xgboost::BatchParam binning{param.max_bin, param.sparse_threshold};
  const auto unless_known = [&](const auto &page, auto fill) -> std::shared_ptr<const Bins> {
    if (known && known->page.lock() == page) return known;
    const auto bins = std::make_shared<Bins>();
    bins->page = page;
    fill(*bins);
    return bins;
  };
#ifdef __CUDACC__
  if (host->IsCUDA()) {
    const auto page = data->GetBatches<xgboost::EllpackPage>(host, binning).begin().Page();
    const xgboost::EllpackPageImpl &ellpack = *page->Impl();
    return unless_known(page, [&](Bins &bins) {
      ellpack.Visit(host, {}, [&](auto accessor) {
        Fill(device, data->Info(), ellpack.Cuts(), EllpackRows<decltype(accessor)>{accessor},
             ellpack.IsDense(), bins);
      });
    });
  }
#endif
  const auto page = data->GetBatches<xgboost::GHistIndexMatrix>(host, binning).begin().Page();
  const xgboost::common::Index &index = page->index;
  const IndexRows rows{page->row_ptr.data(), index.data<uint8_t>(), index.GetBinTypeSize(),
                       index.OffsetSize() ? index.Offset() : nullptr};
  return unless_known(page, [&](Bins &bins) {
    Fill(device, data->Info(), page->cut, rows, page->IsDense(), bins);
  });
}

}  // namespace rowpart_xgboost
