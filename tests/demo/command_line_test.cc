#include <sys/wait.h>

#include "demo_fixture.h"

namespace rowpart_test {
namespace {

using testing::HasSubstr;
using testing::Not;

class CommandLine : public testing::Test {
 protected:
  void SetUp() override { folder_.Write("p.csv", ReadFile(BesideTheTests("penguins.csv"))); }

  // Runs the program in the folder, and returns its exit code.
  int Run(const std::string &arguments, const std::string &shell_set_up = "true") {
    const Folder logs;
    const std::string command = "cd '" + folder_.path() + "' && " + shell_set_up + " && '" +
                                BesideTheTests("rowpart-gbdt") + "' " + arguments + " >'" +
                                logs / "out" + "' 2>'" + logs / "err" + "'";
    const int status = std::system(command.c_str());
    out_ = ReadFile(logs / "out");
    err_ = ReadFile(logs / "err");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  int Train(const std::string &flags) {
    return Run("train p.csv --device cpu --threads 1 " + flags);
  }

  double LossAfter(int round) const {
    const std::string line = "round " + std::to_string(round) + ": logloss ";
    return std::stod(err_.substr(err_.find(line) + line.size()));
  }

  auto FileCount() const {
    return std::distance(std::filesystem::directory_iterator(folder_.path()), {});
  }

  Folder folder_;
  std::string out_, err_;
};

TEST_F(CommandLine, TrainsOnTheSampleWithAFallingLoss) {
  ASSERT_EQ(Train("--label is_male --rounds=20 --model m.json"), 0) << err_;
  EXPECT_EQ(out_, "");
  EXPECT_THAT(err_, HasSubstr("333 rows, 5 features"));
  EXPECT_THAT(err_, HasSubstr("no label: 11"));
  EXPECT_NEAR(LossAfter(0), std::log(2), 1e-3);
  for (int round = 1; round <= 20; ++round) EXPECT_LT(LossAfter(round), LossAfter(round - 1));
  EXPECT_THAT(ReadFile(folder_ / "m.json"), HasSubstr(R"("num_trees":"20")"));
  EXPECT_EQ(FileCount(), 2);
}

TEST_F(CommandLine, EveryTrainingFlagChangesTheModel) {
  const auto model_with = [&](const std::string &flags) {
    EXPECT_EQ(Train("--rounds 2 --model m.json " + flags), 0) << err_;
    return ReadFile(folder_ / "m.json");
  };
  const std::string plain = model_with("");
  EXPECT_EQ(
      model_with("--threads 3 --label 0 --objective binary:logistic --eta 0.3 --max-depth 6 "
                 "--lambda 1 --alpha 0 --gamma 0 --min-child-weight 1 --max-delta-step 0 "
                 "--max-bin 256 --header 1 --decimal . --max-leaves 0 --grow-policy depthwise "
                 "--subsample 1 --colsample-bytree 1 --seed 0 --monotone-constraints '(0,0)'"),
      plain);
  for (const char *flag :
       {"--objective reg:squarederror", "--eta 0.5", "--max-depth 2", "--lambda 9", "--alpha 2",
        "--gamma 9", "--min-child-weight 9", "--max-delta-step 0.5", "--max-bin 4",
        "--base-score 0.2", "--label year", "--objective multi:softprob", "--max-leaves 3",
        "--grow-policy lossguide", "--subsample 0.5", "--colsample-bytree 0.5",
        "--monotone-constraints -1,-1,0"}) {
    EXPECT_NE(model_with(flag), plain) << flag;
  }
  EXPECT_NE(model_with("--subsample 0.5 --seed 1"), model_with("--subsample 0.5"));
}

TEST_F(CommandLine, PrintsHelpAndVersion) {
  EXPECT_EQ(Run("train --help"), 0);
  EXPECT_THAT(out_, HasSubstr("--min-child-weight X"));
  EXPECT_EQ(Run("--version"), 0);
  EXPECT_EQ(out_, "rowpart-gbdt " + std::string(rowpart_version()) + "\n");
}

TEST_F(CommandLine, AMistakeInTheCommandExitsWithTwo) {
  for (const auto &[arguments, words] : {std::pair{"", "a command is needed"},
                                         {"fit p.csv", "no command fit"},
                                         {"train", "needs a data file"},
                                         {"train a b", "two files"},
                                         {"train p.csv --depth 3", "no flag --depth"},
                                         {"train p.csv --model --eta 1", "--model needs a value"},
                                         {"train p.csv --eta nan", "--eta is \"nan\""},
                                         {"train p.csv --rounds 1.5", "whole number"},
                                         {"train p.csv --max-bin 65536", "2 to 65534"},
                                         {"train p.csv --monotone-constraints 1,2", "like 1,-1,0"},
                                         {"train p.csv --device tpu", "'cpu' or 'cuda'"}}) {
    EXPECT_EQ(Run(arguments), 2) << arguments;
    EXPECT_THAT(err_, HasSubstr(words));
  }
}

TEST_F(CommandLine, AFailureComesBeforeTheTrainingAndKeepsTheOldModel) {
  folder_.Write("m.json", "old");
  for (const auto &[flags, words] :
       {std::pair{"--model nowhere/m.json", "cannot write nowhere/m.json"},
        {"--model .", "not a regular file"},
        {"--model ./p.csv", "would overwrite the data"},
        {"--model m.json --label mass", "\"mass\" is not a column"},
        {"--model m.json --label year --objective binary:logistic", "line 2, column 5: the label"},
        {"--model m.json --base-score 1", "strictly between 0 and 1"}}) {
    EXPECT_EQ(Train(flags), 1) << flags;
    EXPECT_THAT(err_, HasSubstr(words));
    EXPECT_THAT(err_, Not(HasSubstr("round 0")));
  }
  EXPECT_EQ(ReadFile(folder_ / "m.json"), "old");
  EXPECT_EQ(FileCount(), 2);
}

TEST_F(CommandLine, AFullDiskKeepsTheOldModel) {
  folder_.Write("m.json", "old");
  EXPECT_EQ(
      Run("train p.csv --device cpu --rounds 20 --model m.json", "trap '' XFSZ && ulimit -f 8"), 1);
  EXPECT_THAT(err_, HasSubstr("cannot write m.json"));
  EXPECT_EQ(ReadFile(folder_ / "m.json"), "old");
  EXPECT_EQ(FileCount(), 2);
}

TEST_F(CommandLine, AFileCannotDriveTheTerminal) {
  folder_.Write("p.csv", "y,a\n1,2\n0,\x1b[2J\n");
  EXPECT_EQ(Train(""), 1);
  EXPECT_THAT(err_, HasSubstr("p.csv: line 3, column 1 (a): \"?[2J\" is not a number"));
}

}  // namespace
}  // namespace rowpart_test
