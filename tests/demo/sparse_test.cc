// LibSVM files, which stay sparse, against the same data in CSV.
#include "command_line.h"

namespace rowpart_test {
namespace {

using testing::HasSubstr;

class Sparse : public CommandLine {
 protected:
  // The splits that it explains, the model, and the predictions for the validation rows.
  std::string Results(const std::string &type, const std::string &flags) {
    const std::string common = " --device cpu --threads 1 ";
    EXPECT_EQ(Run("train t." + type + " --valid v." + type + " --rounds 3 --model m.json" + common +
                  flags),
              0)
        << err_;
    const size_t losses = err_.find("round 0");
    const std::string said = out_ + err_.substr(losses, err_.find("time:") - losses);
    EXPECT_EQ(Run("predict m.json v." + type + common), 0) << err_;
    return said + ReadFile(folder_ / "m.json") + out_;
  }

  void WriteTwins(const std::string &name, const SparseTwins &twins) {
    folder_.Write(name + ".svm", twins.libsvm);
    folder_.Write(name + ".csv", twins.csv);
  }
};

TEST_F(Sparse, GivesTheResultsOfTheSameDataInCsv) {
  for (const int columns : {8, 300}) {  // the first is full enough to be made dense
    WriteTwins("t", SparseTwins(600, columns, 1));
    WriteTwins("v", SparseTwins(100, columns, 2));
    for (const char *flags :
         {"--explain 4", "--objective reg:absoluteerror --max-bin 4 --missing 2,nan",
          "--subsample 0.6 --colsample-bytree 0.7 --monotone-constraints 0,1,0,0,-1",
          "--colsample-bylevel 0.8 --colsample-bynode 0.8 --grow-policy lossguide --max-leaves 9",
          "--multi-strategy multi_output_tree --min-samples-leaf 7 --explain 4",
          "--interaction-constraints [[0,1,3],[3],[2,4,7]]"}) {
      const std::string dense = Results("csv", flags);
      EXPECT_THAT(dense, HasSubstr("\"left_children\":[1,"));
      EXPECT_EQ(Results("svm", flags), dense) << columns << " columns, " << flags;
    }
    // LibSVM's indices do not count the label.
    EXPECT_EQ(Results("svm", "--categorical 1,4 --ignore 2"),
              Results("csv", "--categorical 2,5 --ignore 3"));
  }
}

TEST_F(Sparse, ARepeatedIndexIsNamedWhereverItIs) {
  for (const char *line : {"1 9:1 4:1 7:1 4:2", "1 4:1 4:1", "4:nan 900:1 04:1"}) {
    folder_.Write("p.csv", "0 4:1 9:1\n\n" + std::string(line));
    EXPECT_EQ(Train(""), 1);
    EXPECT_THAT(err_, HasSubstr("line 3 has index 4 twice"));
  }
}

TEST_F(Sparse, AFileWithNoValueGivesAConstant) {
  folder_.Write("p.csv", "1.5 3:nan\n2.5\n");
  ASSERT_EQ(Train("--format libsvm --model m.json"), 0) << err_;
  ASSERT_EQ(Run("predict m.json p.csv --format libsvm --device cpu"), 0) << err_;
  EXPECT_EQ(out_, "2\n2\n");
}

}  // namespace
}  // namespace rowpart_test
