// Files as people and programs write them, from training through to the predictions.
#include "command_line.h"

namespace rowpart_test {
namespace {

using testing::HasSubstr;
using testing::Not;
using namespace std::string_literals;

class DataFiles : public CommandLine {
 protected:
  // Trains one round that fits the labels exactly, and returns the exit code.
  int Fit(const std::string &text, const std::string &flags = "") {
    folder_.Write("p.csv", text);
    return Train("--rounds 1 --eta 1 --lambda 0 --min-child-weight 0 --model m.json " + flags);
  }

  // What is printed, or else the error.
  std::string Predict(const std::string &text, const std::string &flags = "") {
    folder_.Write("new", text);
    return Run("predict m.json new --device cpu --threads 1 " + flags) == 0 ? out_ : err_;
  }

  // The labels as a model predicts them from the file that it was fitted to, or else the error.
  std::string Refit(const std::string &text, const std::string &flags = "") {
    if (Fit(text, "--objective reg:squarederror --base-score 0 " + flags) != 0) return err_;
    notes_ = err_;
    return Predict(text);
  }

  std::string Classify(const std::string &text, const std::string &flags = "") {
    return Fit(text, flags) == 0 ? Predict(text, "--classes") : err_;
  }

  void ChangeModel(const std::string &script) {
    ASSERT_EQ(std::system(("sed -i '" + script + "' " + folder_ / "m.json").c_str()), 0);
  }

  std::string notes_;  // from the training of Refit()
};

const char *const kFrame = ",0,1,2,3\n0,1.5,7,7,2\n1,2.5,7,7,4\n2,3.5,7,7,8\n";

TEST_F(DataFiles, PandasNumberedHeaderIsNoRow) {
  EXPECT_EQ(Refit(kFrame, "--label 3"), "2\n4\n8\n");
  EXPECT_THAT(notes_, HasSubstr("3 rows, 3 features"));
  EXPECT_THAT(notes_, HasSubstr("--label 3 is taken as the name of column 4"));
  EXPECT_THAT(notes_, HasSubstr("taken as a row index and left out"));
  EXPECT_EQ(Refit(",0,1\n17,1.5,2\n4,2.5,4\n", "--label 1"), "2\n4\n");
}

TEST_F(DataFiles, PandasRowIndexIsNoFeatureOfAModelWithoutNames) {
  ASSERT_EQ(Refit("1.5,7,7,2,2\n2.5,7,7,2,4\n3.5,7,7,2,8\n", "--label 4"), "2\n4\n8\n");
  EXPECT_EQ(Predict(kFrame), "2\n4\n8\n");
}

TEST_F(DataFiles, OtherHeadersOfNumbersAreAskedAbout) {
  for (const std::string &text :
       {",2020,2025\n0,1,2\n1,3,4\n"s, ",0,1,y\n5,1,2,3\n2,4,5,6\n"s,
        ",0,1,2\n2024-01-01,1,2,3\n2024-01-02,1,2,3\n"s, "0,1,2\n" + Repeated("1,0.5,2.5\n", 10)}) {
    EXPECT_THAT(Refit(text), HasSubstr("line 1 could be a header or data")) << text;
  }
}

TEST_F(DataFiles, ARowIndexIsNeverSilentlyTheLabel) {
  EXPECT_THAT(Refit(kFrame), HasSubstr("may only number the rows; name the label with --label"));
  const std::string rows = "0,5\n1,3\n2,8\n3,1\n4,2\n";
  for (const std::string &text : {rows, "Unnamed: 0,x\n" + rows}) {
    ASSERT_EQ(Fit(text), 0);
    EXPECT_THAT(err_, HasSubstr("the label, column 0, only counts the rows"));
  }
  ASSERT_EQ(Fit(rows, "--label 0"), 0);
  EXPECT_THAT(err_, Not(HasSubstr("note")));
}

TEST_F(DataFiles, BlanksSeparateCells) {
  for (const char *text : {
           "2.000000000000000000e+00 -1.500000000000000000e+00\n4.0e+00 nan\n",
           "2 red\n4 blue\n",
           "   2   1.5  \r\n   4  12.5\r\n",
           "# made by savetxt, on day 3\n# y x\n2 1.5\n# 9 9\n4 2.5\n# the end\n",
           "y kind x\n2 \"a \tb\" 0\n4 \"a  b\" 0\n",
       }) {
    EXPECT_EQ(Refit(text), "2\n4\n") << text;
    EXPECT_EQ(Predict(text, "--delimiter space"), "2\n4\n") << text;
  }
  EXPECT_EQ(Predict("kind \t x\n\"a  b\"\t\t0\n", "--delimiter space"), "4\n");
  EXPECT_EQ(Refit("# y x\n2 1\n4 2\n", "--label y"), "2\n4\n");
  EXPECT_THAT(Refit("2 1 1\n4  2\n6 3 3\n"), HasSubstr("line 2 has 2 cells"));
  EXPECT_THAT(Refit("2 | 1\n4 | 2\n"), HasSubstr("or another --delimiter"));
}

TEST_F(DataFiles, OneColumnOfWordsIsNotSplitAtBlanks) {
  ASSERT_EQ(Refit("2,Group 1\n4,Group 2\n"), "2\n4\n");
  EXPECT_EQ(Predict("Group 2\nGroup 1\n", "--header 0"), "4\n2\n");
}

TEST_F(DataFiles, ANoBreakSpaceIsASpace) {
  EXPECT_EQ(Refit("y,k\n2\u00a0,a\n4,\u00a0a\u00a0\n8,b\n"), "3\n3\n8\n");
  EXPECT_EQ(Refit("y,k\n2,a b\n4,a\u00a0b\n"), "2\n4\n");
  EXPECT_THAT(notes_, HasSubstr("which count as different"));
}

TEST_F(DataFiles, TimesBetweenTabsAreNotLibSvm) {
  for (const char *text : {"2\t10:15\n4\t9:30\n", "2\t10:15\t11:00\n4\t10:20\t12:30\n",
                           "2\t10:15\t0.5\n4\t10:20\t0.5\n", "y\tscore\n2\t3:1\n4\t0:0\n"}) {
    EXPECT_EQ(Refit(text), "2\n4\n") << text;
    EXPECT_THAT(notes_, HasSubstr("categorical features: ")) << text;
  }
}

TEST_F(DataFiles, FormatSettlesWhatCannotBeTold) {
  const char *scores = "2\t3:1\n4\t0:0\n";
  EXPECT_THAT(Refit(scores), HasSubstr("line 1 could be LibSVM or a table; pass --format"));
  for (const auto &[flag, words] : {std::pair{"tsv", "2 rows, 1 features, no header"},
                                    {"csv", "2 rows, 1 features, no header"},
                                    {"libsvm", "2 rows, 4 features, LibSVM"},
                                    {"npy", "not a .npy file"}}) {
    Fit(scores, "--format "s + flag);
    EXPECT_THAT(err_, HasSubstr(words));
  }
  for (const char *text :
       {"2\t0:0.5\n4\t0:1.5\n", "2\t1:1\t4:1\n4\t2:1\t4:1\n", "2 10:15\n4 9:30\n"}) {
    ASSERT_EQ(Fit(text), 0) << err_;
    EXPECT_THAT(err_, HasSubstr("LibSVM")) << text;
  }
}

TEST_F(DataFiles, LibSvmIsKnownHoweverItStarts) {
  EXPECT_EQ(Refit(Repeated("# a comment, of some length\n", 300) + "2 0:1\n4 0:2\n"), "2\n4\n");
  EXPECT_THAT(Refit("1 20000000:1\n0 1:1\n"),
              HasSubstr("line 1: \"20000000:1\" has an index above"));
  EXPECT_THAT(Refit("1 0:1e39\n0 1:1\n"), HasSubstr("line 1: \"0:1e39\" is infinite"));
  EXPECT_THAT(Refit("My data\n1 0:1\n0 0:2\n"), HasSubstr("line 1: \"My\" is not LibSVM"));
}

TEST_F(DataFiles, LibSvmIndicesThatTrainingNeverSawAreCounted) {
  const char *from_0 = "2 0:1 1:5\n4 0:2 1:5\n", *from_1 = "2 1:1 2:5\n4 1:2 2:5\n";
  for (const auto &[training, other, index] :
       {std::tuple{from_0, from_1, "2"}, {from_1, from_0, "0"}}) {
    const std::string note =
        "indices that training never saw: 1, such as "s + index + ", with 2 values";
    ASSERT_EQ(Refit(training), "2\n4\n");
    EXPECT_THAT(err_, Not(HasSubstr("note")));
    Predict(other);
    EXPECT_THAT(err_, HasSubstr(note));
    ASSERT_EQ(Fit(training, "--valid new"), 0) << err_;
    EXPECT_THAT(err_, HasSubstr(note));
  }
}

TEST_F(DataFiles, SeveralLabelsArePredictedInTheOrderOfTheFlag) {
  for (const auto &[text, labels] :
       {std::pair{"a,x,b\n2,0,30\n4,1,50\n"s, "'b, a'"},
        {"Survey;of;May\na;x;b\n2;0;30\n4;1;50\n", "b,a"},
        {"2 0 30\n4 1 50\n", "2,0"},
        {Npy("<f4", "(2, 3)", Bytes<float>({2, 0, 30, 4, 1, 50})), "2,0"}}) {
    EXPECT_EQ(Refit(text, "--valid p.csv --label "s + labels), "30,2\n50,4\n") << text;
    EXPECT_THAT(notes_, HasSubstr("the labels in columns 2, 0"));
    EXPECT_THAT(notes_, HasSubstr("on the validation rows: RMSE 0\n"));
    EXPECT_EQ(Predict("1\n"), "50,4\n");
  }
}

TEST_F(DataFiles, ALabelsNameMayHoldAComma) {
  EXPECT_EQ(Refit("a,b,\"a,b\"\n0,0,2\n1,1,4\n", "--label a,b"), "2\n4\n");
  EXPECT_EQ(Refit("\"mass, g\",1,2\n2,0,0\n4,1,1\n", "--label 'mass, g'"), "2\n4\n");
  EXPECT_EQ(Refit("x,y,\"a,b\"\n0,7,2\n1,8,4\n", "--label y,a,b"), "7,2\n8,4\n");
}

TEST_F(DataFiles, ARowNeedsAllItsLabelsAndMissingNumbersSpareThem) {
  EXPECT_EQ(Refit("a,b,x\n2,0,1\n9,,1\nNA,9,2\n4,6,2\n", "--label a,b --missing 0,NA"),
            "2,0\n2,0\n4,6\n4,6\n");
  EXPECT_THAT(notes_, HasSubstr("rows skipped for lacking one of the labels: 2"));
}

TEST_F(DataFiles, SeveralLabelsOf0And1AreClassified) {
  const std::string text = "a,b,x\n0,1,1\n1,1,2\n1,0,3\n";
  ASSERT_EQ(Fit(text, "--label a,b"), 0) << err_;
  EXPECT_THAT(err_, HasSubstr("training binary:logistic"));
  EXPECT_THAT(err_, HasSubstr("accuracy 1.0000"));
  EXPECT_EQ(Predict(text, "--classes"), "0,1\n1,1\n1,0\n");
}

TEST_F(DataFiles, WhatSeveralLabelsCannotBeIsNamed) {
  for (const auto &[flags, cause] :
       {std::pair{"a,k", "line 2, column 2 (k): \"p\" is not a number, and several labels must"},
        {"a,A", "--label has column 0 twice"},
        {"a,c", "--label \"c\" is not a column"},
        {"a,b --weight b", "column 1 is both --weight and --label"},
        {"a,b --ignore b", "--ignore has column 1"},
        {"a,b --categorical b", "several labels cannot be classes"},
        {"a,b --objective multi:softprob", "multi:softprob takes one label, but --label has 2"},
        {"a,b --objective reg:quantileerror", "reg:quantileerror takes one label"},
        {"a,b --objective binary:logistic", "line 3, column 1: the label is 2"}}) {
    EXPECT_EQ(Fit("a,b,k\n0,1,p\n1,2,q\n", "--label "s + flags), 1) << flags;
    EXPECT_THAT(err_, HasSubstr(cause));
  }
  EXPECT_THAT(Refit("2 0:1 1:1\n4 0:2\n", "--label 0,1"), HasSubstr("a LibSVM file has one label"));
}

TEST_F(DataFiles, OnlyMoreGzipOrPaddingMayFollowGzip) {
  const std::string train = "train - --device cpu --rounds 1", start = "{ echo 2,1 | gzip; ";
  EXPECT_EQ(Run(train, start + "echo 4,2; } | "), 1);
  EXPECT_THAT(err_, HasSubstr("uncompressed bytes follow the gzip data"));
  EXPECT_EQ(Run(train, start + "printf '\\037'; } | "), 1);
  EXPECT_THAT(err_, HasSubstr("cut short"));
  EXPECT_EQ(Run(train, start + "echo 4,2 | gzip; head -c 99 /dev/zero; } | "), 0) << err_;
  EXPECT_THAT(err_, HasSubstr("2 rows"));
}

TEST_F(DataFiles, OtherCompressionIsNamed) {
  EXPECT_THAT(Refit("\xfd\x37zXZ\0\0"s), HasSubstr("compressed with xz"));
}

TEST_F(DataFiles, ClassesAreNeverRounded) {
  const std::string dates = "20260310\n20260311\n20260312\n20260313\n";
  for (const std::string &file :
       {"20260310,1\n20260311,2\n,0\n20260312.0,3\n2.0260313e7,4\n"s,
        "20260310 0:1\n20260311 0:2\n20260312 0:3\n20260313 0:4\n"s,
        Npy("<f8", "(4, 2)", Bytes<double>({20260310, 1, 20260311, 2, 20260312, 3, 20260313, 4})),
        Npy("<i4", "(4, 2)", Bytes<int32_t>({20260310, 20260311, 20260312, 20260313, 1, 2, 3, 4}),
            "True")}) {
    for (const char *flags : {"", "--objective multi:softprob --valid p.csv"}) {
      ASSERT_EQ(Fit(file, flags), 0) << err_;
      EXPECT_EQ(Predict("1\n2\n3\n4\n", "--classes"), dates);
    }
  }
  EXPECT_EQ(Classify("9007199254740993,1\n9007199254740992,2\n"),
            "9007199254740993\n9007199254740992\n");
  EXPECT_EQ(Classify("0.1,1\n0.100000001,2\n", "--objective multi:softprob"), "0.1\n0.100000001\n");
  ASSERT_EQ(Fit("20260311,1\n20260312,2\n", "--objective reg:squarederror"), 0);
  EXPECT_THAT(err_, HasSubstr("float32 merges some of the labels"));
}

TEST_F(DataFiles, ALargeArrayKeepsItsClassesAndCategoriesInEitherOrder) {
  constexpr int kRows = 30'001;  // so that the reader's chunks end within rows and columns
  for (const bool is_by_column : {false, true}) {
    std::vector<int32_t> cells(3 * kRows);
    std::string expected;
    for (int row = 0; row < kRows; ++row) {
      const int32_t values[] = {20260310 + row % 4, 0, 30000001 + row % 4};
      for (int i = 0; i < 3; ++i) cells[is_by_column ? i * kRows + row : row * 3 + i] = values[i];
      expected += std::to_string(values[0]) + "\n";
    }
    const std::string bytes(reinterpret_cast<const char *>(cells.data()), 4 * cells.size());
    const std::string file = Npy("<i4", "(30001, 3)", bytes, is_by_column ? "True" : "False");
    EXPECT_TRUE(Classify(file, "--categorical 2") == expected) << is_by_column << err_;
  }
}

TEST_F(DataFiles, AValidationLabelIsNotRoundedToAClass) {
  folder_.Write("v.csv", "20260311,1\n");
  EXPECT_EQ(Fit("20260300,1\n20260312,2\n", "--valid v.csv"), 1);
  EXPECT_THAT(err_, HasSubstr("\"20260311\" is not a class"));
}

TEST_F(DataFiles, CategoriesAreNeverRoundedAndMergedNumbersGetANote) {
  for (const auto &[file, column] :
       {std::pair{"2,20260311\n4,20260312\n"s, "1"s},
        {"2 0:20260311\n4 0:20260312\n", "0"},
        {Npy("<i8", "(2, 2)", Bytes<int64_t>({2, 20260311, 4, 20260312})), "1"}}) {
    EXPECT_EQ(Refit(file, "--categorical " + column), "2\n4\n");
    EXPECT_EQ(Refit(file), "3\n3\n");
    EXPECT_THAT(notes_, HasSubstr("float32 merges 20260311 and 20260312 in column " + column));
    EXPECT_THAT(notes_, HasSubstr("if such numbers are codes, pass --categorical " + column));
  }
  EXPECT_EQ(Refit("2,20260311\n4,20270311\n"), "2\n4\n");
  EXPECT_THAT(notes_, Not(HasSubstr("note")));
}

TEST_F(DataFiles, MissingReplacesTheListAndStaysWithTheModel) {
  const char *regions = "y,region\n2,NA\n4,EU\n8,\n";
  EXPECT_EQ(Refit(regions), "5\n4\n5\n");
  EXPECT_EQ(Refit(regions, "--missing ''"), "2\n4\n8\n");
  EXPECT_EQ(Refit(regions + "8,None\n8,-\n"s, "--missing none,-"), "2\n4\n8\n8\n8\n");
  EXPECT_THAT(Refit("y,x\n2,1\n4,NA\n", "--missing -"), HasSubstr("list it in --missing"));
}

TEST_F(DataFiles, MissingTakesNumbersInEveryFormat) {
  ASSERT_EQ(Refit("2,1\n4,2\n4,\n"), "2\n4\n4\n");
  for (const std::string &file : {"-999\n-999.0\n1\n"s, "0 0:-999\n0 0:-9.99e2\n0 0:1\n"s,
                                  Npy("<f4", "(3, 1)", Bytes<float>({-999, NAN, 1}))}) {
    EXPECT_EQ(Predict(file, "--missing -999"), "4\n4\n2\n");
  }
  EXPECT_EQ(Predict("inf\n-inf\n", "--missing inf,-inf"), "4\n4\n");
  for (const char *flags : {"--missing -999", "--missing -999 --categorical 1"}) {
    EXPECT_EQ(Refit("2,1\n6,-999\n10,\n", flags), "2\n8\n8\n");
    EXPECT_THAT(err_, Not(HasSubstr("not seen")));
  }
  EXPECT_EQ(Refit("y,kind\n2,a\n6,-999\n10,\n", "--missing -999"), "2\n8\n8\n");
}

TEST_F(DataFiles, AMissingNumberLeavesLabelsAlone) {
  EXPECT_EQ(Refit("0,1\n6,0\n10,\n", "--missing 0"), "0\n8\n8\n");
  EXPECT_THAT(notes_, HasSubstr("labels that equal one, and are kept: 1"));
}

TEST_F(DataFiles, AModelsOwnWordsComeBeforeTheMissingWords) {
  ASSERT_EQ(Refit("y,k\n1,w1\n2,w2\n3,w3\n4,w4\n5,w5\n6,w6\n9,\n"), "1\n2\n3\n4\n5\n6\n9\n");
  ChangeModel("s/w1/NA/; s/w2/1.0/; s/w3/1/; s/w4/a /; s/w5/a/; s/w6/ ?/");
  EXPECT_EQ(Predict("k\nNA\n1.0\n1\na \na\n?\nnull\n"), "1\n2\n3\n4\n5\n6\n9\n");
  EXPECT_THAT(err_, Not(HasSubstr("not seen")));
}

TEST_F(DataFiles, ANumericCategoryIsFoundHoweverItIsWritten) {
  ASSERT_EQ(Refit("2,5\n4,15\n9,\n", "--categorical 1"), "2\n4\n9\n");
  EXPECT_EQ(Predict("1.500000e+01\n5.00\n7\n"), "4\n2\n9\n");
}

TEST_F(DataFiles, AModelWithoutItsCategoriesGetsAWarning) {
  ASSERT_EQ(Refit("y,size\n2,5\n4,15\n", "--categorical size"), "2\n4\n");
  EXPECT_THAT(err_, Not(HasSubstr("warning")));
  ChangeModel("s/rowpart_categories/unread/; s/\"cats\"/\"unread\"/");
  EXPECT_EQ(Predict("size\n0\n1\n"), "2\n4\n");
  EXPECT_THAT(
      err_, HasSubstr("does not store the categories of size, so values are taken as their codes"));
  EXPECT_THAT(Predict("size\nbig\n"), HasSubstr("does not store this feature's categories"));
}

TEST_F(DataFiles, TheLargestFloatIsAValue) {
  const float most = std::numeric_limits<float>::max();
  for (const std::string &file :
       {"2,-3.4028235e38\n4,1\n6,3.4028235e38\n8,\n"s,
        "2 0:-3.4028235e38\n4 0:1\n6 0:3.4028235e38\n8\n"s,
        Npy("<f4", "(4, 2)", Bytes<float>({2, -most, 4, 1, 6, most, 8, NAN}))}) {
    EXPECT_EQ(Refit(file), "2\n4\n6\n8\n");
  }
}

TEST_F(DataFiles, AnNpyHeaderIsAnyPythonSpellingOfItsDictionary) {
  for (const std::string header : {
           "{'descr': '<f4', 'fortran_order': True, 'shape': (2, 2, ), }",
           "{'descr': '<f4', 'fortran_order': True, 'shape': (2L, 2L), }",
           R"({"descr": "<f4", "fortran_order": True, "shape": (2, 2)})",
           "{'shape' :\n( 2 , 2 ),'fortran_order':\tTrue,'descr':'=f4'}",
       }) {
    EXPECT_EQ(
        Refit("\x93NUMPY\1\0"s + char(header.size()) + '\0' + header + Bytes<float>({2, 4, 7, 8})),
        "2\n4\n")
        << header;
  }
}

TEST_F(DataFiles, TheLastLetterOfAFileIsDecoded) {
  ASSERT_EQ(Fit("x,y\n1,no\n2,yes", "--label y --encoding CP1258"), 0) << err_;
  EXPECT_EQ(Predict("x\n2\n", "--classes"), "yes\n");
}

TEST_F(DataFiles, ALongCellIsReportedOnItsOwnLine) {
  const auto with_cell = [](int bytes) {
    return "y,k\n2," + std::string(bytes, 'a') + "\n" + Repeated("4,b\n", 20000);
  };
  for (const int bytes : {MAX_CELL_BYTES + 1, 1'100'000}) {
    EXPECT_THAT(Refit(with_cell(bytes)),
                HasSubstr("line 2, column 1: the cell is longer than 1 MiB"));
  }
  EXPECT_EQ(Fit(with_cell(MAX_CELL_BYTES), "--header 1"), 0) << err_;
}

TEST_F(DataFiles, AModelIsWrittenThroughADanglingLink) {
  std::filesystem::create_directory(folder_ / "runs");
  std::filesystem::create_symlink("runs/latest", folder_ / "m.json");
  std::filesystem::create_symlink("7.json", folder_ / "runs/latest");
  ASSERT_EQ(Fit("2,1\n4,2\n"), 0) << err_;
  EXPECT_TRUE(std::filesystem::is_symlink(folder_ / "m.json"));
  EXPECT_THAT(ReadFile(folder_ / "runs/7.json"), HasSubstr("\"learner\""));

  std::filesystem::create_symlink("loop", folder_ / "loop");
  EXPECT_EQ(Train("--model loop"), 1);
  EXPECT_THAT(err_, HasSubstr("cannot write loop"));
}

}  // namespace
}  // namespace rowpart_test
