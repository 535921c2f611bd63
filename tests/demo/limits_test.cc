// Past a limit the program refuses, and below it works, within caps on memory and processor time.
#include <dlfcn.h>

#include "command_line.h"

namespace rowpart_test {
namespace {

using testing::HasSubstr;

// AddressSanitizer reserves terabytes of addresses.
bool CanCapMemory() { return !dlsym(RTLD_DEFAULT, "__asan_init"); }

// `before` 0 `after`, `before` 1 `after`, and so on.
std::string Numbered(const std::string &before, int count, const std::string &after) {
  std::string text;
  for (int i = 0; i < count; ++i) text.append(before).append(std::to_string(i)).append(after);
  return text;
}

// Shell text that prints a word for ever.
std::string Endless(const std::string &word) {
  return "yes -- '" + Repeated(word, 64) + "' | tr -d '\\n'";
}

class Limits : public CommandLine {
 protected:
  // Standard input is what the shell text `feeder` prints.
  int RunCapped(const std::string &arguments, const std::string &feeder = ":") {
    const std::string caps =
        CanCapMemory() ? "ulimit -v " + std::to_string(megabytes_ << 10) + " && ulimit -t 10"
                       : "ulimit -t 60";
    return Run(arguments + " --device cpu --threads 1", caps + " && { " + feeder + "; } | ");
  }

  void ExpectRefusal(const std::string &arguments, const std::string &feeder,
                     const std::string &cause) {
    EXPECT_EQ(RunCapped(arguments, feeder), 1) << arguments << " after " << feeder;
    EXPECT_THAT(err_, HasSubstr(cause));
  }

  void ExpectFileRefused(const std::string &text, const std::string &cause,
                         const std::string &flags = "") {
    folder_.Write("data", text);
    ExpectRefusal("train data " + flags, ":", cause);
  }

  int megabytes_ = 512;
};

TEST_F(Limits, ALineOrCellWithoutEndIsRefused) {
  const std::string table = "printf 'y,x\\n1,2\\n'; ", libsvm = "printf '1 0:1\\n1 '; ";
  const std::pair<std::string, const char *> cases[] = {
      {Endless("1"), "line 1, column 0: the cell is longer than 1 MiB"},
      {table + "printf '1,\"'; yes", "line 3, column 1: the cell is longer than 1 MiB"},
      {table + Endless("1,"), "line 3 has more than 1048576 columns"},
      {table + Endless(","), "line 3 has more than 1048576 columns"},
      {table + Endless(" "), "line 3 is longer than 64 MiB"},
      {table + Endless(std::string(99, '0') + ","), "line 3 is longer than 64 MiB"},
      {libsvm + Endless("1"), "line 2 is longer than 64 MiB"},
      {libsvm + Endless("#note"), "line 2 is longer than 64 MiB"},
      {libsvm + Endless("1:1 "), "line 2 has index 1 twice"},
  };
  for (const auto &[feeder, cause] : cases) ExpectRefusal("train -", feeder, cause);
}

TEST_F(Limits, AGzipBombIsNeverHeldWhole) {
  ExpectRefusal("train -", "gzip -1 </dev/zero", "a zero byte is not UTF-8");
  ExpectRefusal("predict - p.csv", "gzip -1 </dev/zero", "not a JSON model");
  ExpectRefusal("train -", Endless("a") + " | gzip -1", "longer than 1 MiB");
}

TEST_F(Limits, ASmallFileDoesNotBecomeAHugeTable) {
  ExpectFileRefused("1 0:1\n0 2147483648:1\n", "line 2: \"2147483648:1\" has an index above");
  ExpectFileRefused("1 0:1\n0 16777217:1\n", "has an index above 16,777,216");
  for (const char *flag : {"--categorical 0", "--categorical 16777216"})
    ExpectFileRefused("1 0:1\n0 16777216:1\n", "with --categorical, LibSVM indices go only", flag);
  ExpectFileRefused("y,x" + std::string(100000, ',') + "\n" + Repeated("1,2\n", 10000),
                    "line 2 has 2 cells, but the header has 100002");
  ExpectFileRefused(Npy("<f4", "(2500000000, 100)", "1234"),
                    "cut short; its header declares 2500000000 rows of 100 columns");
  ExpectFileRefused(Npy("<f4", "(4294967296, 2)", ""), "more than 4294967295 rows");
  ExpectFileRefused(Npy("<f4", "(2, 1048577)", ""), "or 1048576 columns");
}

TEST_F(Limits, UnusedIndicesCostNextToNothing) {
  megabytes_ = 256;
  folder_.Write("t.svm", Repeated("2 0:1 16777216:1\n4 16777216:2 0:1\n", 10000));
  ASSERT_EQ(RunCapped("train t.svm --valid t.svm --objective reg:squarederror --rounds 200 --eta 1 "
                      "--lambda 0 --colsample-bytree 0.5 --model m.json"),
            0)
      << err_;
  EXPECT_THAT(err_, HasSubstr("100.0%  f16777216"));
  ASSERT_EQ(RunCapped("predict m.json t.svm"), 0) << err_;
  EXPECT_EQ(out_, Repeated("2\n4\n", 10000));
}

TEST_F(Limits, AWideSparseFileTakesUnder500Megabytes) {
  megabytes_ = 476;  // in MiB, and of all its addresses
  std::string text;
  for (int row = 0; row < 30000; ++row) {
    text += std::to_string(row % 2) + " 0:" + std::to_string(row % 2 + row % 3);
    for (int i = 0; i < 39; ++i) {
      const uint64_t hash = draw(row, i);
      text += " " + std::to_string(1 + 7692 * i + hash % 7692) + ":" + std::to_string(hash >> 48);
    }
    text += "\n";
  }
  folder_.Write("t.svm", text);
  ASSERT_EQ(RunCapped("train t.svm --rounds 3 --max-depth 8 --model m.json"), 0) << err_;
  EXPECT_THAT(err_, HasSubstr("30000 rows, 299989 features"));
  EXPECT_LT(LossAfter(3), 0.8 * LossAfter(0));
  EXPECT_EQ(RunCapped("predict m.json t.svm"), 0) << err_;
}

// Each histogram takes 122 MB, so the default budget of 512 MiB would not hold the five needed.
TEST_F(Limits, VectorLeavesOfAThousandClassesFitTheHistogramBudget) {
  megabytes_ = 1536;
  std::string text;
  for (int row = 0; row < 2000; ++row) {
    text += "k" + std::to_string(row / 2);
    for (int i = 0; i < 30; ++i) text += "," + std::to_string(i ? draw(row, i) % 254 : row / 8);
    text += "\n";
  }
  folder_.Write("t.csv", text);
  ASSERT_EQ(RunCapped("train t.csv --multi-strategy multi_output_tree --min-child-weight 0 "
                      "--rounds 1 --max-depth 3 --model m.json"),
            0)
      << err_;
  EXPECT_THAT(ReadFile(folder_ / "m.json"),
              HasSubstr(R"("num_nodes":"15","num_feature":"30","size_leaf_vector":"1000")"));
}

TEST_F(Limits, IdentifiersAreNotTakenAsClasses) {
  ExpectRefusal("train -", "echo id,x; seq -f k%.0f,1 inf", "if it is the label choose another");
  ExpectFileRefused("id,x\n" + Numbered("k", 1001, ",1\n"), "more than 1000 classes; see --label");
  ExpectFileRefused("id,x\n" + Numbered("", 100000, ",1\n"), "more than 1000 classes",
                    "--objective multi:softprob");
  ExpectFileRefused("id,x\n" + Numbered("k", 20, ",1\n"), "20 classes in 20 rows, so it may only");
  EXPECT_EQ(RunCapped("train data --rounds 1 --objective multi:softprob"), 0) << err_;
}

TEST_F(Limits, ManyColumnsAreMatchedByNameWithoutComparingAllPairs) {
  constexpr int kColumns = 100000;
  const std::string zeros = Repeated("0,", kColumns), ones = Repeated("1,", kColumns);
  folder_.Write("t.csv", Numbered("c", kColumns, ",") + "y\n" + zeros + "2\n" + ones + "6\n");
  ASSERT_EQ(RunCapped("train t.csv --label y --objective reg:squarederror --rounds 1 --eta 1 "
                      "--lambda 0 --max-depth 1 --model m.json --ignore $(seq -s, 80000 99999)"),
            0)
      << err_;
  folder_.Write("new.csv", Numbered("C", kColumns, ",") + "z,z\n" + ones + "0,0\n");
  EXPECT_EQ(RunCapped("predict m.json new.csv"), 0) << err_;
  EXPECT_EQ(out_, "6\n");
}

TEST_F(Limits, HugeFlagsCostNoMoreThanTheDataAllows) {
  for (const char *flags : {"--max-depth 1000000", "--max-depth 0 --max-leaves 100000000",
                            "--max-bin 65534", "--explain 10000"}) {
    EXPECT_EQ(RunCapped("train p.csv --rounds 2 " + std::string(flags)), 0) << flags << err_;
  }
  for (const char *flag :
       {"--rounds", "--max-depth", "--max-leaves", "--max-bin", "--explain", "--threads"}) {
    EXPECT_EQ(RunCapped("train p.csv " + std::string(flag) + " 99999999999999999999"), 2) << flag;
    EXPECT_THAT(err_, HasSubstr("must be a whole number from"));
  }
}

TEST_F(Limits, FewRowsOfManyFeaturesAndClassesTakeLittleMemory) {
  megabytes_ = 192;
  folder_.Write("t.svm", "0 200000:1\n1 1:1\n2 2:1\n3 3:1\n");
  EXPECT_EQ(RunCapped("train t.svm --rounds 1"), 0) << err_;
}

TEST_F(Limits, ManyClassesOfDeepTreesCostOnlyTheNodesThatGrow) {
  folder_.Write("t.csv", "y,x\n" + Repeated(Numbered("k", 50, ",1\n"), 600));
  EXPECT_EQ(RunCapped("train t.csv --rounds 1 --max-depth 16"), 0) << err_;
}

TEST_F(Limits, SavingManyTreesTakesLittleMemory) {
  megabytes_ = 256;
  folder_.Write("t.csv", "y,x\n0.5,1\n");
  ASSERT_EQ(RunCapped("train t.csv --rounds 50000 --max-depth 1 --model m.json"), 0) << err_;
  EXPECT_THAT(ReadFile(folder_ / "m.json"), HasSubstr("{\"id\":49999,"));
}

TEST_F(Limits, AModelCannotPromiseMoreThanItHolds) {
  ASSERT_EQ(Train("--rounds 1 --label year --objective multi:softprob --model m.json"), 0);
  for (const std::string key : {"num_trees", "num_nodes", "num_feature", "num_class"}) {
    ExpectRefusal("predict - p.csv", "sed -E 's/(" + key + "\":\")[0-9]+/\\11000000000/g' m.json",
                  "the model is damaged");
  }
  ExpectRefusal("predict - p.csv", Endless("["), "nesting too deep");
}

TEST_F(Limits, AModelTooLargeForMemorySaysSo) {
  if (!CanCapMemory()) GTEST_SKIP() << "memory cannot be capped under AddressSanitizer";
  megabytes_ = 256;
  ExpectRefusal("predict - p.csv", "printf [; " + Endless("{},"), "out of memory");
  ExpectRefusal("predict - p.csv", "printf '[\"'; " + Endless("a"), "out of memory");
}

}  // namespace
}  // namespace rowpart_test
