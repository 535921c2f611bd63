// The handles that outlive a step, each beside its serial model, and the steps that use them.
#pragma once

#include "model/referee.h"
#include "support/serial_grower.h"
#include "support/serial_partitioner.h"

namespace rowpart_test {

struct DeviceSet;
struct Forest;

struct World {
  explicit World(Referee &referee);  // with data and a partitioner

  int64_t rows() const { return int64_t(set.pairs.size()); }
  // Whether arrays of `count` rows hold every row of the partitioner.
  bool IsCoveredBy(int64_t count) const;
  // The test of a record, on the bins of `set`.
  GoesLeft BinsGoLeft(const Rows &set_words) const;

  Referee &r;

  TrainingSet set;
  std::shared_ptr<DeviceSet> device_set;
  std::shared_ptr<rowpart_layout> layout;

  std::shared_ptr<rowpart_partitioner> partitioner;
  SerialPartitioner serial;
  int64_t max_rows = 0, max_nodes = 0;
  bool has_positions = false;

  std::shared_ptr<rowpart_grower> grower;
  rowpart_grower_options grower_options{};
  int64_t grower_rows = 0;
  rowpart_tree view{};
  Nodes tree;

  std::shared_ptr<Forest> forest;

  Watch watch;
};

// partitioner_steps.cc
void NewPartitioner(World &world);
void Reserve(World &world);
void ReserveRows(World &world);
void SetThreads(World &world);
void Reset(World &world);
void Split(World &world);
void WriteByRow(World &world);
void View(World &world);

// level_steps.cc: the calls from the scale to the split, each fed by the device's last output.
void GrowALevel(World &world);

// bootstrap_steps.cc
void DrawBag(World &world);

// criterion_steps.cc
void SumSplits(World &world);
void RankGains(World &world);

// forest_steps.cc
void NewForest(World &world);
void ChangeForest(World &world);
void Predict(World &world);

// vector_steps.cc
void GrowVectorTree(World &world);

// grower_steps.cc
void NewData(World &world);
void NewGrower(World &world);
void GrowTree(World &world);
void ApplyTree(World &world);
rowpart_split_rules AnyRules(Referee &referee);
void SpoilRules(Referee &referee, rowpart_split_rules &rules);

}  // namespace rowpart_test
