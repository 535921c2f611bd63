#include <random>
#include <regex>

#include "command_line.h"

namespace rowpart_test {
namespace {

using testing::HasSubstr;

// Open MPI leaks at exit, and by default neither runs as root nor shares processors.
std::string Mpirun(int ranks) {
  return "ASAN_OPTIONS=detect_leaks=0:quarantine_size_mb=0 timeout 200 mpirun --allow-run-as-root "
         "--oversubscribe "
         "--mca mpi_yield_when_idle 1 --mca pml ob1 --mca btl self,vader -n " +
         std::to_string(ranks) + " ";
}

// y, a weight, two numbers with gaps, a category with a rare word, and a code. Some rows have no y.
std::string MixedTable(int rows, unsigned seed) {
  std::mt19937 random(seed);
  std::string text = "y,w,a,b,colour,code\n";
  for (int row = 0; row < rows; ++row) {
    const unsigned a = random() % 5000, b = random() % 40, colour = random() % 9,
                   code = random() % 6;
    const unsigned y = (a / 1700 + colour % 3 + code / 4 + (random() % 4 == 0)) % 3;
    text += (row % 11 == 3 ? "" : std::to_string(y)) + "," + std::to_string(random() % 4) + ".5," +
            (a % 7 ? std::to_string(a) : "") + "," + (b ? std::to_string(b) : "NA") + "," +
            (row == 17 ? "mauve" : "c" + std::to_string(colour)) + "," + std::to_string(code) +
            "\n";
  }
  return text;
}

// Element (row, column) is a hash, and the label in column 0 follows column 1.
std::string NpyTable(int rows, int columns, bool by_column) {
  std::vector<float> values(size_t(rows) * columns);
  for (size_t at = 0; at < values.size(); ++at) {
    const int64_t row = int64_t(by_column ? at % rows : at / columns);
    const int64_t column = int64_t(by_column ? at / rows : at % columns);
    const uint64_t value = draw(std::max<int64_t>(column, 1), row) % (column == 2 ? 7 : 1000);
    values[at] = float(column ? value : value / 500);
  }
  return Npy("<f4", "(" + std::to_string(rows) + ", " + std::to_string(columns) + ")",
             {reinterpret_cast<const char *>(values.data()), 4 * values.size()},
             by_column ? "True" : "False");
}

class Mpi : public CommandLine {
 protected:
  void SetUp() override {
    CommandLine::SetUp();
    if (!std::filesystem::exists(BesideTheTests("rowpart-gbdt-mpi.so"))) {
      GTEST_SKIP() << "the demo was built without MPI";
    }
  }

  // All that a run says and writes, but for its times and ranks.
  std::string Everything(const std::string &arguments, const std::string &launcher) {
    std::filesystem::remove(folder_ / "m.json");
    EXPECT_EQ(Run("train " + arguments + " --model m.json", launcher), 0) << err_;
    const std::regex particular("(time:|using the CPU|ranks:|peak GPU|training .* on ).*\n");
    return out_ + std::regex_replace(err_, particular, "") + ReadFile(folder_ / "m.json");
  }

  void ExpectSameAsPlain(const std::string &arguments, const std::vector<int> &rank_counts,
                         const std::string &device = "cpu") {
    const std::string plain = Everything(arguments + " --device cpu", "");
    ASSERT_THAT(plain, HasSubstr("\"split_conditions\""));
    const std::string on_device = arguments + " --device " + device;
    for (const int ranks : rank_counts) {
      EXPECT_EQ(Everything(on_device, Mpirun(ranks)), plain) << ranks << " ranks";
      EXPECT_THAT(err_, HasSubstr("ranks: " + std::to_string(ranks)));
    }
  }

  // Not by the time limit, with the cause said once, and with the old model left alone.
  void ExpectFailure(const std::string &arguments, int ranks, const std::string &cause) {
    folder_.Write("m.json", "old");
    const auto files = FileCount();
    EXPECT_EQ(Run("train " + arguments + " --device cpu --model m.json", Mpirun(ranks)), 1);
    EXPECT_THAT(err_, HasSubstr(cause));
    EXPECT_EQ(err_.find("rowpart-gbdt: "), err_.rfind("rowpart-gbdt: ")) << err_;
    EXPECT_EQ(ReadFile(folder_ / "m.json"), "old");
    EXPECT_EQ(FileCount(), files);
  }

  std::string WriteMixedFiles() {
    folder_.Write("t.csv", MixedTable(1500, 1));
    folder_.Write("v.csv", MixedTable(200, 2) + "1,1,5,5,unseen,2\n");
    return "t.csv --valid v.csv --weight w --categorical code --subsample 0.7 "
           "--colsample-bytree 0.8 --max-bin 64 --eta 0.9 --rounds 30 --early-stopping 2 "
           "--explain 3";
  }
};

TEST_F(Mpi, CategoriesGapsSamplingAndEarlyStoppingDoNotDependOnTheRanks) {
  ExpectSameAsPlain(WriteMixedFiles(), {1, 2, 3, 5});
  EXPECT_THAT(err_, HasSubstr("stopped early"));
}

TEST_F(Mpi, NorDoLeafwiseOrUnlimitedTrees) {
  ExpectSameAsPlain("p.csv --label is_male --rounds 4 --grow-policy lossguide --max-leaves 9", {3});
  ExpectSameAsPlain("p.csv --label body_mass_g --rounds 2 --max-depth 0", {2});
}

TEST_F(Mpi, NorDoLeavesThatAreQuantiles) {
  ExpectSameAsPlain(WriteMixedFiles() + " --objective reg:quantileerror --quantile-alpha 0.8", {3});
  ExpectSameAsPlain(
      "p.csv --label body_mass_g --rounds 2 --max-depth 0 --objective reg:absoluteerror", {2});
}

TEST_F(Mpi, NorDoVectorLeavesSeveralLabelsOrFeaturesByNode) {
  folder_.Write("t.csv", MixedTable(900, 1));
  ExpectSameAsPlain(
      "t.csv --rounds 3 --multi-strategy multi_output_tree --subsample 0.7 "
      "--colsample-bylevel 0.9 --colsample-bynode 0.8 --min-samples-leaf 9",
      {2, 3});
  ExpectSameAsPlain(
      "t.csv --rounds 2 --label y,a --multi-strategy multi_output_tree --explain 2 "
      "--min-samples-leaf 9 --interaction-constraints [[b,colour],[code,w]]",
      {3});
  ExpectSameAsPlain("t.csv --rounds 2 --label a,y --objective reg:absoluteerror --subsample 0.7",
                    {3});
}

TEST_F(Mpi, NorDoSparseFiles) {
  folder_.Write("t.svm", SparseTwins(500, 2000, 1).libsvm);
  folder_.Write("v.svm", SparseTwins(2, 2100, 2).libsvm);
  ExpectSameAsPlain("t.svm --valid v.svm --rounds 2 --colsample-bynode 0.9", {2, 3});
  ExpectSameAsPlain(
      "t.svm --rounds 2 --multi-strategy multi_output_tree --categorical 1 --explain 2", {3});
  std::string every_other;  // rank 1 of 2 gets no row with a label
  for (int row = 0; row < 99; ++row)
    every_other += std::to_string(row) + " " + std::to_string(row) + ":1\nnan 0:1\n";
  folder_.Write("t.svm", every_other);
  ExpectSameAsPlain("t.svm --rounds 2", {2});
}

TEST_F(Mpi, RanksWithNoRowsTakePart) {
  folder_.Write("t.csv", "y,x,k\n1.5,1,a\n,2,b\n7,3,b\n");
  ExpectSameAsPlain("t.csv --rounds 3 --min-child-weight 0 --valid t.csv", {5});
  ExpectSameAsPlain("t.csv --rounds 2 --objective reg:absoluteerror --weight x", {3});
  folder_.Write("t.npy", NpyTable(3, 4, false));
  ExpectSameAsPlain("t.npy --rounds 2 --min-child-weight 0 --objective binary:logistic", {5});
}

TEST_F(Mpi, EveryFormatIsSharedOutAlike) {
  std::string sparse;
  for (int row = 0; row < 90; ++row) {
    sparse += std::to_string(row % 3 / 2) + " 0:" + std::to_string(row % 6) +
              (row == 40 ? " 7:1\n" : "\n");
  }
  folder_.Write("t.svm", sparse);
  ExpectSameAsPlain("t.svm --rounds 2 --categorical 1", {3});
  for (const bool by_column : {false, true}) {
    folder_.Write("t.npy", NpyTable(20002, 5, by_column));
    ExpectSameAsPlain("t.npy --rounds 2 --categorical 2 --subsample 0.5", {3});
  }
}

TEST_F(Mpi, ABadLineEndsTheJobWithItsCause) {
  folder_.Write("t.csv", "y,x\n1,1\n0,2\n1,oops\n");
  ExpectFailure("t.csv", 3, "line 4, column 1 (x): \"oops\" is not a number");
}

// The first fault is in a row of rank 1, and the second in one of rank 0.
TEST_F(Mpi, OfFaultsInTheRowsOfSeveralRanksTheEarliestIsNamed) {
  folder_.Write("t.svm", "1 0:1\n0 0:2 0:3\n1 1:1 1:1\n");
  ExpectFailure("t.svm", 2, "line 2 has index 0 twice");
  folder_.Write("t.csv", "y,w,x\n1,1,1\n1e15,-1,2\n2e15,,3\n");
  ExpectFailure("t.csv --weight w", 2, "line 3, column 1 (w): the --weight is negative");
  ExpectFailure("t.csv --objective reg:squarederror", 2, "line 3, column 0: the label is 1e+15");
  folder_.Write("t.csv", "y,x\n,1\na,2\nb,3\n");
  ExpectFailure("t.csv --objective reg:squarederror", 2, "line 3, column 0: the label is \"a\"");
}

TEST_F(Mpi, AFailureOfOneRankAloneEndsTheJob) {
  EXPECT_EQ(Run("train p.csv --device cpu --model nowhere/m.json", Mpirun(2)), 1);
  EXPECT_THAT(err_, HasSubstr("cannot write nowhere/m.json"));
}

TEST_F(Mpi, RefusesDataThatTheRanksCannotAllRead) {
  ExpectFailure("- <p.csv", 2, "not a pipe");
  folder_.Write("0.csv", "y,x\n1,1\n0,2\n");
  folder_.Write("1.csv", "y,x\n1,1\n0,3\n");
  EXPECT_EQ(Run("", Mpirun(2) + "sh -c 'exec $0 train $OMPI_COMM_WORLD_RANK.csv --device cpu' "),
            1);
  EXPECT_THAT(err_, HasSubstr("not the same file on every rank"));
}

TEST_F(Mpi, ARankThatDiesEndsTheJobAndLeavesNoModel) {
  // The limit on its processor time kills rank 1 while it boosts.
  const std::string doomed =
      "sh -c '[ $OMPI_COMM_WORLD_RANK = 0 ] || ulimit -t 1; exec $0 \"$@\"' ";
  EXPECT_EQ(Run("train p.csv --device cpu --rounds 1000000 --model m.json", Mpirun(2) + doomed),
            128 + SIGKILL);
  EXPECT_THAT(err_, HasSubstr("round 1:"));
  EXPECT_THAT(out_ + err_, HasSubstr("rank 1"));
  EXPECT_EQ(FileCount(), 1);
}

TEST_F(Mpi, MemoryOfARankFallsWithTheirNumber) {
  folder_.Write("t.npy", NpyTable(30000, 400, false));
  const auto peak_kilobytes = [&](int ranks) {
    EXPECT_EQ(Run("train t.npy --device cpu --rounds 1 --max-depth 1 --max-bin 8",
                  Mpirun(ranks) + "time -a -o peaks -f %M "),
              0);
    std::ifstream peaks(folder_ / "peaks");
    const std::vector<long> each(std::istream_iterator<long>(peaks), {});
    std::filesystem::remove(folder_ / "peaks");
    EXPECT_EQ(each.size(), size_t(ranks));
    return each.empty() ? 0 : *std::max_element(each.begin(), each.end());
  };
  // The values and their two sets of bins take 70,000 kB in all, and MPI's buffers take some.
  const long alone = peak_kilobytes(1), of_two = peak_kilobytes(2), of_five = peak_kilobytes(5);
  EXPECT_GT(alone - of_two, 25000);
  EXPECT_GT(of_two - of_five, 7000);
}

// Whether or not this build has MPI, it cannot join processes that no real launcher has started.
TEST_F(CommandLine, RefusesToRunAloneWhereALauncherStartedSeveral) {
  for (const std::string variable : {"PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const std::string before = "ASAN_OPTIONS=detect_leaks=0 " + variable;
    EXPECT_EQ(Run("train p.csv --device cpu --rounds 1 --model m.json", before + "=3 "), 1);
    EXPECT_THAT(err_, HasSubstr(variable + " says that 3 processes were started"));
    EXPECT_EQ(FileCount(), 1);
    EXPECT_EQ(Run("train p.csv --device cpu --rounds 1", before + "=1 "), 0) << err_;
  }
  // A batch script has this one, and is one process.
  EXPECT_EQ(Run("train p.csv --device cpu --rounds 1", "SLURM_NTASKS=3 "), 0) << err_;
}

TEST_F(Mpi, SharesOneTrainingInsideASlurmJobOfAnotherSize) {
  EXPECT_EQ(Run("train p.csv --device cpu --rounds 1", "SLURM_STEP_NUM_TASKS=5 " + Mpirun(2)), 0);
  EXPECT_THAT(err_, HasSubstr("ranks: 2"));
}

std::string FakeNccl(const std::string &mode) {
  return "FAKE_NCCL=" + mode + " LD_LIBRARY_PATH='" + BesideTheTests("fake-nccl") +
         "':$LD_LIBRARY_PATH ";
}

TEST_F(Mpi, AllRanksLeaveNcclIfOneCannotStartItAndAFaultEndsTheJob) {
  if (!std::filesystem::exists(BesideTheTests("nccl-reduce-once"))) {
    GTEST_SKIP() << "the demo was built without NCCL";
  }
  for (const auto &[mode, code, words] : {
           std::tuple{"works", 0, "reduced through NCCL"},
           {"no-id", 0, "3 ranks go on without it: NCCL did not start: no network"},
           {"no-start", 0, "3 ranks go on without it: NCCL did not start: no network"},
           {"fault", 1, "NCCL failed on rank 2: a link is down"},
       }) {
    EXPECT_EQ(Run("", FakeNccl(mode) + Mpirun(3), "nccl-reduce-once"), code) << mode;
    EXPECT_THAT(err_, HasSubstr(words));
  }
}

TEST_F(Mpi, OnAGpuOneRankThroughNcclAndSeveralOnOneCardGiveTheCpusBytes) {
  if (const Context gpu(kCuda); gpu.status() != ROWPART_OK) {
    ASSERT_FALSE(std::getenv("ROWPART_REQUIRE_GPU")) << gpu.error();
    GTEST_SKIP() << gpu.error();
  }
  setenv("CUDA_VISIBLE_DEVICES", "0", 0);
  folder_.Write("few.csv", "y,x\n1.5,1\n7,3\n");
  for (const std::string &arguments :
       {WriteMixedFiles(), std::string("p.csv --label is_male --subsample 0.8 --rounds 40")}) {
    ExpectSameAsPlain(arguments, {1}, "cuda");
    EXPECT_THAT(err_, HasSubstr("reducing through NCCL"));
    ExpectSameAsPlain(arguments, {2}, "cuda");
    EXPECT_THAT(err_, HasSubstr("reducing through MPI\n"));
  }
  ExpectSameAsPlain("few.csv --rounds 3 --min-child-weight 0", {3}, "cuda");

  const std::string penguins = "p.csv --label is_male --rounds 5 --device ";
  const std::string plain = Everything(penguins + "cpu", "");
  EXPECT_EQ(Everything(penguins + "cuda", FakeNccl("no-start") + Mpirun(1)), plain);
  EXPECT_THAT(err_, HasSubstr("reducing through MPI, as NCCL did not start"));
  EXPECT_EQ(Run("train " + penguins + "cuda", FakeNccl("fault") + Mpirun(1)), 1);
  EXPECT_THAT(err_, HasSubstr("NCCL failed on rank 0"));
}

}  // namespace
}  // namespace rowpart_test
