// The tree updater grow_rowpart: XGBoost's cuts and gradients in, and its trees and leaves out.
#include <algorithm>
#include <map>
#include <optional>

#include <collective/communicator-inl.h>
#include <common/categorical.h>
#include <common/cuda_rt_utils.h>
#include <common/random.h>
#include <xgboost/gradient.h>
#include <xgboost/tree_updater.h>
#include "copy_tree.h"

namespace rowpart_xgboost {

using xgboost::GradientPair;
using xgboost::tree::TrainParam;
using Positions = xgboost::HostDeviceVector<xgboost::bst_node_t>;

static_assert(sizeof(GradientPair) == sizeof(rowpart_pair), "gradients are read where they lie");

void Refuse(bool is_asked_for, const char *what) {
  if (is_asked_for) LOG(FATAL) << "grow_rowpart does not support " << what;
}

void RefuseUnsupported(const TrainParam &param, const xgboost::GradientContainer &gradients,
                       const xgboost::DMatrix &data) {
  Refuse(param.subsample < 1 && param.sampling_method != TrainParam::kUniform,
         "sampling_method=gradient_based");
  Refuse(!data.Info().feature_weights.Empty() &&
             (param.colsample_bylevel < 1 || param.colsample_bynode < 1),
         "feature_weights with colsample_bylevel or colsample_bynode");
  Refuse(gradients.HasValueGrad(), "reduced gradients (an objective's split_grad)");
  Refuse(!data.SingleColBlock(), "external memory");
  Refuse(xgboost::collective::IsDistributed(), "distributed training");
}

std::shared_ptr<rowpart_layout> NewLayout(const Device &device, const TrainParam &param,
                                          const xgboost::MetaInfo &info, const Bins &bins) {
  const size_t count = info.num_col_;
  CHECK_LE(param.monotone_constraints.size(), count)
      << "grow_rowpart: monotone_constraints has more elements than there are features";
  std::vector<int8_t> monotone(param.monotone_constraints.begin(),
                               param.monotone_constraints.end());
  monotone.resize(count);
  std::vector<int32_t> bin_counts(count);
  const auto categorical = std::make_unique<bool[]>(count);
  for (uint32_t feature = 0; feature < count; ++feature) {
    bin_counts[feature] = std::max(1u, bins.first_cut[feature + 1] - bins.first_cut[feature]);
    categorical[feature] = xgboost::common::IsCat(info.feature_types.ConstHostSpan(), feature);
  }
  rowpart_features features;
  rowpart_features_init(&features, bin_counts.data(), int64_t(count));
  features.categorical = categorical.get();
  features.monotone = monotone.data();
  if (bins.matrix.row_offsets)
    features.row_entries = std::max<int64_t>(1, bins.matrix.entries / bins.matrix.rows);
  rowpart_layout *layout;
  device.Check(rowpart_layout_create(device.context(), &features, &layout));
  return {layout, rowpart_layout_destroy};
}

std::shared_ptr<rowpart_grower> NewGrower(const Device &device, const TrainParam &param,
                                          const rowpart_layout *layout, int64_t rows,
                                          int32_t outputs) {
  rowpart_grower_options options;
  rowpart_grower_options_init(&options);
  options.rules.lambda = param.reg_lambda;
  options.rules.alpha = param.reg_alpha;
  options.rules.gamma = param.min_split_loss;
  options.rules.min_child_weight = param.min_child_weight;
  options.rules.max_delta_step = param.max_delta_step;
  options.rules.max_cat_to_onehot = std::min<int64_t>(param.max_cat_to_onehot, INT32_MAX);
  options.rules.max_cat_threshold = param.max_cat_threshold;
  options.rules.plain_category_order = 1;
  if (param.grow_policy == TrainParam::kLossGuide) options.policy = ROWPART_GROW_LEAFWISE;
  options.negligible_gain = 0;
  options.max_depth = param.max_depth;
  options.max_leaves = param.max_leaves;
  options.outputs = outputs;
  options.colsample_bylevel = param.colsample_bylevel;
  options.colsample_bynode = param.colsample_bynode;
  // A GPU walks the tree faster than it partitions its last level.
  options.lends_partition = device.host()->IsCPU();
  options.may_wait = true;  // each tree goes to the host anyway
  constexpr size_t kFewestHistograms = 16;
  const size_t bytes_each = rowpart_layout_entries(layout) * outputs * sizeof(rowpart_sums);
  options.histogram_bytes = std::max(options.histogram_bytes, kFewestHistograms * bytes_each);

  std::vector<std::vector<xgboost::bst_feature_t>> groups;
  if (!param.interaction_constraints.empty()) {
    xgboost::ParseInteractionConstraint(param.interaction_constraints, &groups);
    groups.emplace_back();  // so that "[]" lets no features interact, as in `hist`
  }
  std::vector<int64_t> offsets = {0};
  std::vector<int32_t> members;
  for (const auto &group : groups) {
    members.insert(members.end(), group.begin(), group.end());
    offsets.push_back(int64_t(members.size()));
  }
  options.interaction_group_count = int32_t(groups.size());
  options.interaction_offsets = offsets.data();
  options.interaction_features = members.data();

  rowpart_grower *grower;
  device.Check(rowpart_grower_create(layout, rows, &options, &grower));
  return {grower, rowpart_grower_destroy};
}

// A tree's rows. As in XGBoost's own updaters, the others stay in the tree with zero gradients.
struct RowSample {
  uint64_t seed;
  float share;

  XGBOOST_DEVICE bool Has(uint64_t row) const {
    uint64_t bits = seed + row * 0x9e3779b97f4a7c15;  // SplitMix64
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return float(bits >> 40) * 0x1p-24f < share;
  }

  void Copy(const Device &device, rowpart_gradients from, rowpart_pair *to) const {
    device.ForEach(from.rows * from.outputs, [=, *this] XGBOOST_DEVICE(size_t i) {
      const size_t row = i / from.outputs, output = i % from.outputs;
      to[i] = Has(row) ? from.pairs[row * from.row_stride + output * from.output_stride]
                       : rowpart_pair{};
    });
  }

  void MarkOthers(const Device &device, int32_t *leaves, size_t rows) const {
    device.ForEach(rows, [=, *this] XGBOOST_DEVICE(size_t row) {
      if (!Has(row)) leaves[row] = ~leaves[row];
    });
  }
};

class Updater : public xgboost::TreeUpdater {
 public:
  using TreeUpdater::TreeUpdater;

  const char *Name() const override { return "grow_rowpart"; }
  std::set<std::string> Configure(const xgboost::Args &) override { return {}; }
  void LoadConfig(const xgboost::Json &) override {}
  void SaveConfig(xgboost::Json *) const override {}

  void Update(const TrainParam *param, xgboost::GradientContainer *container,
              xgboost::DMatrix *data, xgboost::common::Span<Positions> positions,
              const std::vector<xgboost::RegTree *> &trees) override {
    RefuseUnsupported(*param, *container, *data);
    const auto pairs = std::as_const(container->gpair).View(ctx_->Device());
    rowpart_gradients gradients;
    rowpart_gradients_init(&gradients,
                           reinterpret_cast<const rowpart_pair *>(pairs.Values().data()),
                           int64_t(pairs.Shape(0)), int32_t(pairs.Shape(1)));
    gradients.row_stride = int64_t(pairs.Stride(0));
    gradients.output_stride = int64_t(pairs.Stride(1));
    Prepare(*param, data, gradients.outputs);
    for (size_t i = 0; i < trees.size(); ++i)
      Grow(*param, data->Info(), gradients, positions[i], trees[i]);
  }

 private:
  // What lasts from tree to tree. The order is that of creation.
  struct State {
    Device device;
    xgboost::DeviceOrd ordinal;
    std::shared_ptr<const Bins> bins = {};
    std::map<std::string, std::string> settings = {};
    std::shared_ptr<rowpart_layout> layout = {};
    std::shared_ptr<rowpart_grower> grower = {};
    DeviceArray<rowpart_pair> sampled_pairs = {};
    DeviceArray<uint8_t> feature_mask = {};
    DeviceArray<uint64_t> seed = {};
  };

  void Prepare(const TrainParam &param, xgboost::DMatrix *data, int32_t outputs) {
    void *stream = nullptr;
#ifdef __CUDACC__
    if (ctx_->IsCUDA()) {
      xgboost::curt::SetDevice(ctx_->Ordinal());  // for Device::ForEach()
      stream = cudaStream_t{ctx_->CUDACtx()->Stream()};
    }
#endif
    if (!state_ || state_->ordinal != ctx_->Device())
      state_.emplace(State{Device(ctx_, stream), ctx_->Device()});
    State &state = *state_;
    const Device &device = state.device;
    device.Check(rowpart_context_set_threads(device.context(), ctx_->Threads()));

    const auto bins = BinsOf(device, data, param, state.bins);
    auto settings = param.__DICT__();
    settings.erase("learning_rate");  // callbacks change it every round, and the grower has no use
    settings.erase("eta");
    if (state.grower && bins == state.bins && settings == state.settings) return;
    state.grower.reset();
    state.bins = bins;
    state.settings = settings;
    state.layout = NewLayout(device, param, data->Info(), *bins);
    const int64_t rows = bins->matrix.rows;
    state.sampled_pairs = device.Allocate<rowpart_pair>(param.subsample < 1 ? rows * outputs : 0);
    state.feature_mask = device.Allocate<uint8_t>(bins->matrix.features);
    state.seed = device.Allocate<uint64_t>(1);
    state.grower = NewGrower(device, param, state.layout.get(), rows, outputs);
  }

  uint64_t NewSeed() const { return std::uniform_int_distribution<uint64_t>()(ctx_->Rng()); }

  // The tree's own sample is XGBoost's, which honours feature_weights.
  void SampleFeatures(const TrainParam &param, const xgboost::MetaInfo &info,
                      rowpart_training_set &set) {
    const Device &device = state_->device;
    if (param.colsample_bytree < 1) {
      features_.Init(ctx_, int64_t(info.num_col_), info.feature_weights, 1, 1,
                     param.colsample_bytree);
      std::vector<uint8_t> mask(info.num_col_);
      for (const auto feature : features_.GetFeatureSet(ctx_, 0)->ConstHostVector())
        mask[feature] = 1;
      device.Check(
          rowpart_upload(device.context(), state_->feature_mask.get(), mask.data(), mask.size()));
      set.feature_mask = state_->feature_mask.get();
    }
    if (param.colsample_bylevel < 1 || param.colsample_bynode < 1) {
      const uint64_t seed = NewSeed();
      device.Check(rowpart_upload(device.context(), state_->seed.get(), &seed, sizeof seed));
      set.seed = state_->seed.get();
    }
  }

  void Grow(const TrainParam &param, const xgboost::MetaInfo &info, rowpart_gradients gradients,
            Positions &positions, xgboost::RegTree *tree) {
    const Device &device = state_->device;
    const Bins &bins = *state_->bins;
    rowpart_training_set set;
    rowpart_training_set_init(&set, &bins.matrix, nullptr);
    if (!bins.matrix.row_offsets) set.column_major = &bins.column_major;
    set.gradients = &gradients;
    SampleFeatures(param, info, set);
    std::optional<RowSample> sample;
    if (param.subsample < 1) {
      sample = RowSample{NewSeed(), param.subsample};
      sample->Copy(device, gradients, state_->sampled_pairs.get());
      rowpart_gradients_init(&gradients, state_->sampled_pairs.get(), gradients.rows,
                             gradients.outputs);
    }
    rowpart_tree grown;
    rowpart_tree_init(&grown);
    device.Check(rowpart_grow_tree(state_->grower.get(), &set, &grown));

    // From these XGBoost updates its cache of predictions.
    positions.SetDevice(ctx_->Device());
    positions.Resize(gradients.rows);
    int32_t *leaves = ctx_->IsCUDA() ? positions.DevicePointer() : positions.HostPointer();
    rowpart_partitioner *partition = rowpart_grower_partitioner(state_->grower.get());
    device.Check(partition ? rowpart_partitioner_row_leaves(partition, leaves, gradients.rows)
                           : rowpart_apply_tree(device.context(), &grown, &bins.column_major,
                                                nullptr, 1, leaves));
    if (sample) sample->MarkOthers(device, leaves, gradients.rows);
    CopyTree(device, grown, bins, param.learning_rate, tree);
  }

  std::optional<State> state_;
  xgboost::common::ColumnSampler features_;
};

}  // namespace rowpart_xgboost

namespace xgboost {

XGBOOST_REGISTER_TREE_UPDATER(Rowpart, "grow_rowpart")
    .describe("Grow trees with rowpart.")
    .set_body([](const Context *ctx, const ObjInfo *) {
      return new rowpart_xgboost::Updater(ctx);
    });

}  // namespace xgboost
