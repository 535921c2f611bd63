#include "command_line.h"

namespace rowpart_test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_F(CommandLine, LabelsAndWeightsTooLargeTogetherAreRefused) {
  std::string text = "y,w,x\n";
  for (int row = 0; row < 400; ++row) text += row % 2 ? "9e13,1e8,1\n" : "-9e13,1e8,0\n";
  folder_.Write("t.csv", text);
  EXPECT_EQ(Run("train t.csv --weight w --objective reg:squarederror"), 1);
  EXPECT_THAT(err_, testing::HasSubstr("scale the labels or the weights down"));
}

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
                 "--multi-strategy one_output_per_tree --min-samples-leaf 1 --colsample-bynode 1 "
                 "--subsample 1 --colsample-bytree 1 --seed 0 --monotone-constraints '(0,0)'"),
      plain);
  for (const char *flag : {"--objective reg:squarederror",
                           "--eta 0.5",
                           "--max-depth 2",
                           "--lambda 9",
                           "--alpha 2",
                           "--gamma 9",
                           "--min-child-weight 9",
                           "--max-delta-step 0.5",
                           "--max-bin 4",
                           "--base-score 0.2",
                           "--label year",
                           "--objective multi:softprob",
                           "--max-leaves 3",
                           "--grow-policy lossguide",
                           "--subsample 0.5",
                           "--colsample-bytree 0.5",
                           "--monotone-constraints -1,-1,0",
                           "--colsample-bylevel 0.5",
                           "--colsample-bynode 0.5",
                           "--min-samples-leaf 30",
                           "--interaction-constraints [[0,1],[2,3]]"}) {
    EXPECT_NE(model_with(flag), plain) << flag;
  }
  EXPECT_NE(model_with("--subsample 0.5 --seed 1"), model_with("--subsample 0.5"));
}

TEST_F(CommandLine, ReadsGzipAndStandardInputAsTheFileItself) {
  ASSERT_EQ(Train("--rounds 2 --model plain.json"), 0);
  for (const auto &[data, before] :
       {std::pair{"-", "cat p.csv | "}, {"-", "gzip <p.csv | "}, {"z", "gzip <p.csv >z && "}}) {
    ASSERT_EQ(Run(std::string("train --device cpu --rounds 2 --model m.json ") + data, before), 0)
        << err_;
    EXPECT_EQ(ReadFile(folder_ / "m.json"), ReadFile(folder_ / "plain.json"));
  }
  EXPECT_EQ(Run("train - --device cpu", "head -c 900 z | "), 1);
  EXPECT_THAT(err_, HasSubstr("standard input: the gzip data is cut short"));
}

TEST_F(CommandLine, EarlyStoppingKeepsTheModelOfTheBestRound) {
  // The validation rows agree with the first step towards the training labels, and no more.
  folder_.Write("p.csv", "y,x\n0,1\n8,2\n");
  folder_.Write("v.csv", "x,y\n1,2\n50,6\n");
  const std::string flags = "--objective reg:squarederror --lambda 0 --eta 0.5 --model m.json ";
  ASSERT_EQ(Train(flags + "--valid v.csv --early-stopping 3"), 0) << err_;
  EXPECT_THAT(err_, HasSubstr("round 2: rmse 1, validation 1\n"));
  EXPECT_THAT(err_,
              HasSubstr("stopped early after round 4, and kept the trees up to the best, round 1"));
  EXPECT_THAT(err_, HasSubstr("on the validation rows: RMSE 0\n"));
  const std::string stopped = ReadFile(folder_ / "m.json");
  ASSERT_EQ(Train(flags + "--rounds 1"), 0);
  EXPECT_EQ(ReadFile(folder_ / "m.json"), stopped);
}

TEST_F(CommandLine, ValidationLabelsHaveToBeTrainingClasses) {
  folder_.Write("p.csv", "y,x\nno,1\nyes,2\n");
  folder_.Write("v.csv", "y,x\nyes,1\nyes.,2\n");
  EXPECT_EQ(Train("--valid v.csv"), 1);
  EXPECT_THAT(err_, HasSubstr("v.csv: line 3, column 0 (y): \"yes.\" is not a class"));
}

TEST_F(CommandLine, SummarisesAndExplainsByName) {
  folder_.Write("p.csv", "y,size,kind\n0,1,a\n0,2,b\n3,3,b\n3,4,b\n");
  ASSERT_EQ(Train("--objective reg:squarederror --base-score 0 --eta 1 --rounds 1 --explain 2"), 0);
  EXPECT_THAT(out_, HasSubstr("1. gain 4.7999997   size < 3, missing right\n"));
  EXPECT_EQ(std::count(out_.begin(), out_.end(), '\n'), 3);
  EXPECT_THAT(err_, HasSubstr("features by gain:\n  100.0%  size\n"));
  EXPECT_THAT(err_,
              testing::ContainsRegex("reading [0-9.]+ s, binning [0-9.]+ s, boosting [0-9.]+ s"));
}

TEST_F(CommandLine, PrintsHelpAndVersion) {
  EXPECT_EQ(Run("train --help"), 0);
  EXPECT_THAT(out_, HasSubstr("--min-child-weight X"));
  EXPECT_EQ(Run("--version"), 0);
  EXPECT_EQ(out_, "rowpart-gbdt " + std::string(rowpart_version()) + "\n");
}

TEST_F(CommandLine, InteractionsGoByTheFeaturesIndicesOrNames) {
  folder_.Write("p.csv",
                "a,y,empty,\"b [1,2]\",0,2024\n0,1,,0,0,1\n0,2,,1,1,1\n1,4,,0,1,2\n1,9,,1,0,2\n");
  const auto train = [&](const std::string &groups) {
    return Train("--label y --rounds 3 --model m.json --interaction-constraints " + groups);
  };
  ASSERT_EQ(train("[[0,3],[1],[2,4]]"), 0) << err_;
  EXPECT_THAT(err_, HasSubstr("may interact: [a, 0], [empty], [b [1,2], 2024]\n"));
  const std::string by_index = ReadFile(folder_ / "m.json");
  for (const char *groups : {R"('[["a", "0"], ["empty"], ["b [1,2]", "2024"]]')",
                             R"(" [ [A, '0'], [ empty ], ['b [1,2]', 2024] ] ")"}) {
    ASSERT_EQ(train(groups), 0) << err_;
    EXPECT_EQ(ReadFile(folder_ / "m.json"), by_index);
  }
  for (const auto &[groups, words] :
       {std::pair{"[[0,5]]", "\"5\", which is not a feature; they run from 0 (a) to 4 (2024)"},
        {"[[y]]", "\"y\", which is not a feature"},
        {"[[emtpy]]", "did you mean \"empty\"?"}}) {
    EXPECT_EQ(train(groups), 1);
    EXPECT_THAT(err_, HasSubstr(words));
  }
}

TEST_F(CommandLine, WhatVectorLeavesDoNotSupportIsNamed) {
  const std::string vectors = "--multi-strategy multi_output_tree --rounds 1 --label ";
  EXPECT_EQ(Train(vectors + "year,is_male --monotone-constraints 0,1"), 1);
  EXPECT_THAT(err_, HasSubstr("multi_output_tree does not support --monotone-constraints"));
  EXPECT_EQ(Train(vectors + "year,is_male --objective reg:absoluteerror"), 1);
  EXPECT_THAT(err_, HasSubstr("multi_output_tree does not support reg:absoluteerror"));
  EXPECT_EQ(Train(vectors + "year --objective reg:absoluteerror"), 0) << err_;
}

TEST_F(CommandLine, AMistakeInTheCommandExitsWithTwo) {
  for (const auto &[arguments, words] :
       {std::pair{"", "a command is needed"},
        {"fit p.csv", "no command fit"},
        {"train", "needs a data file"},
        {"train a b", "one file too many"},
        {"train p.csv --depth 3", "no flag --depth; did you mean \"--max-depth\"?"},
        {"train p.csv --max_depth 3", "did you mean \"--max-depth\"?"},
        {"trian p.csv", "did you mean \"train\"?"},
        {"train p.csv --early-stopping 3", "--valid"},
        {"train p.csv --ignore 1 --ignore 2", "given twice"},
        {"predict m.json", "a model and a data file"},
        {"train p.csv --model --eta 1", "--model needs a value"},
        {"train p.csv --eta nan", "--eta is \"nan\""},
        {"train p.csv --rounds 1.5", "whole number"},
        {"train p.csv --max-bin 65536", "2 to 65534"},
        {"train p.csv --quantile-alpha 0.9", "needs --objective reg:quantileerror"},
        {"train p.csv --objective reg:quantileerror --quantile-alpha 1.1", "from 0 to 1"},
        {"train p.csv --objective reg:absoluteerror --monotone-constraints 0,1", "cannot hold"},
        {"train p.csv --monotone-constraints 1,2", "like 1,-1,0"},
        {"train p.csv --multi-strategy vector", "'one_output_per_tree' or 'multi_output_tree'"},
        {"train p.csv --explain 1 --colsample-bynode 0.5", "--explain cannot follow"},
        {"train p.csv --interaction-constraints 0,1", "like '[[0,1],[2,3]]'"},
        {"train p.csv --interaction-constraints [0,1]", "like '[[0,1],[2,3]]'"},
        {"train p.csv --interaction-constraints [[0],[]]", "like '[[0,1],[2,3]]'"},
        {"train p.csv --interaction-constraints [[0,1]", "like '[[0,1],[2,3]]'"},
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
        {"--model ./p.csv", "would overwrite an input"},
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

TEST_F(CommandLine, AnOverflowBeforeAnyTreeIsBlamedOnTheData) {
  folder_.Write("p.csv", "y,w,x\n1e14,1e9,1\n-1e14,1e9,2\n");
  EXPECT_EQ(Train("--weight w --objective reg:squarederror"), 1);
  EXPECT_THAT(err_, HasSubstr("round 0; scale the labels or the weights down"));
}

TEST_F(CommandLine, AFullDiskKeepsTheOldModel) {
  folder_.Write("m.json", "old");
  EXPECT_EQ(Run("train p.csv --device cpu --rounds 20 --model m.json", "ulimit -f 8 && "), 1);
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
