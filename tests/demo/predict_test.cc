#include "command_line.h"

namespace rowpart_test {
namespace {

using testing::HasSubstr;

class Predict : public CommandLine {
 protected:
  // One round that fits the labels exactly.
  void Fit(const std::string &text, const std::string &flags = "--objective reg:squarederror") {
    folder_.Write("p.csv", text);
    ASSERT_EQ(Train("--rounds 1 --eta 1 --lambda 0 --min-child-weight 0 --model m.json " + flags),
              0)
        << err_;
  }

  void ChangeModel(const std::string &from, const std::string &to) {
    std::string text = ReadFile(folder_ / "m.json");
    folder_.Write("m.json", text.replace(text.find(from), from.size(), to));
  }

  // A model like XGBoost's own, in which a feature's three categories give 1, 5 and 9.
  void FitAsXGBoost(const std::string &version, const std::string &offsets, const std::string &text,
                    const std::string &key = "values") {
    Fit("y,kind\n1,a\n5,b\n9,c\n");
    std::string bytes;
    for (const char byte : text) bytes += (bytes.empty() ? "" : ",") + std::to_string(byte);
    ChangeModel("[3,4,0]", version);
    ChangeModel("rowpart_categories", "unused");
    ChangeModel("\"tree_info\"", R"("cats":{"enc":[{"offsets":)" + offsets + ",\"" + key + "\":[" +
                                     bytes + R"(]}]},"tree_info")");
  }

  // What is printed, or else the error.
  std::string For(const std::string &text, const std::string &flags = "") {
    folder_.Write("new", text);
    return Run("predict m.json new --device cpu --threads 1 " + flags) == 0 ? out_ : err_;
  }
};

const char *const kNamed = "size,y,kind\n1,0,a\n2,2,a\n1,8,b\n2,10,b\n";

TEST_F(Predict, MatchesColumnsByName) {
  Fit(kNamed, "--label y");
  EXPECT_EQ(For(kNamed), "0\n2\n8\n10\n");
  EXPECT_EQ(For("Title\nKind;note;size\nb;5 or so;1,5\na;7;9\n"), "8\n2\n");
  EXPECT_THAT(For("sizes,kind\n1,a\n"), HasSubstr("no column \"size\"; did you mean \"sizes\"?"));
  EXPECT_THAT(For("size,kind,size\n1,a,2\n"), HasSubstr("the same name"));
  EXPECT_THAT(For("size,kind\nbig,a\n"), HasSubstr("line 2, column 0 (size): \"big\""));
}

TEST_F(Predict, MatchesColumnsByPositionWithOrWithoutTheLabel) {
  Fit("1,0,a\n2,2,a\n1,8,b\n2,10,b\n", "--label 1");
  EXPECT_EQ(For("2,b\n1,a\n"), "10\n0\n");
  EXPECT_EQ(For("2,77,b\n"), "10\n");
  EXPECT_EQ(For("77,2,b\n", "--label 0"), "10\n");
  EXPECT_THAT(For("1,2,3,4\n"), HasSubstr("4 columns, but the model takes 2 features"));
}

TEST_F(Predict, DoesNotLoseARowOfWordsAsAHeader) {
  Fit("0,a,x\n4,b,y\n");
  EXPECT_THAT(For("a,x\nb,y\n"), HasSubstr("line 1 could be a header or data"));
  EXPECT_EQ(For("a,x\nb,y\n", "--header 0"), "0\n4\n");
  EXPECT_EQ(For("kind,grade\nb,y\n"), "4\n");
}

TEST_F(Predict, TakesAnUnseenCategoryAsMissing) {
  Fit("y,kind\n0,a\n4,b\n4,\n4,NA\n");
  EXPECT_EQ(For("kind\na\nzebra\nNA\n"), "0\n4\n4\n");
  EXPECT_THAT(err_,
              HasSubstr("not seen in training, taken as missing: 1, such as \"zebra\" in kind"));
}

TEST_F(Predict, GivesALineToEveryRowOfTheFile) {
  Fit(kNamed, "--label y");
  EXPECT_EQ(For("size,y,kind\n1,,a\n,,\n\n1,NA,b\n"), "0\n10\n8\n");
  EXPECT_THAT(err_, HasSubstr("taken as all missing: 1"));
}

TEST_F(Predict, TakesLibSvmRowsThatAreShorterOrLonger) {
  Fit("0 0:1 2:1\n4 0:2 2:1\n");
  EXPECT_EQ(For("0 0:2\n0 0:1\n"), "4\n0\n");
  EXPECT_EQ(For("0:2 9:5\n"), "4\n");
}

TEST_F(Predict, ReloadsThresholdsAtTheEndsOfTheFloats) {
  const char *text = "y,x\n0,3e38\n0,-3e38\n4,\n4,\n";
  Fit(text, "--objective reg:squarederror --monotone-constraints -1");
  EXPECT_EQ(For(text), "0\n0\n4\n4\n");
}

TEST_F(Predict, PrintsProbabilitiesOrClasses) {
  Fit("y,x\n+1,1\n-1,2\n", "");
  EXPECT_NEAR(std::stod(For("x\n1\n")), 1 / (1 + std::exp(-2.0)), 1e-7);
  EXPECT_EQ(For("x\n1\n2\n", "--classes"), "1\n-1\n");

  Fit("y,x\n\"b, é\",1\n=A1,2\nc\x1b,3\n", "");
  EXPECT_THAT(For("x\n1\n"),
              testing::MatchesRegex("0\\.[01][0-9]+,0\\.[78][0-9]+,0\\.[01][0-9]+\n"));
  EXPECT_EQ(For("x\n1\n2\n3\n", "--classes --output out.txt"), "");
  EXPECT_EQ(ReadFile(folder_ / "out.txt"), "b, é\n'=A1\nc?\n");
  EXPECT_THAT(For("x\n1\n", "--output new"), HasSubstr("would overwrite an input"));
}

TEST_F(Predict, SavesALoadedModelWithTheSameTrees) {
  Fit("y,x\n0,1\n4,2\n");
  ChangeModel("[2.0,-2.0,", "[1e39,-2.0,");
  model loaded;
  failure why;
  ASSERT_TRUE(load_model((folder_ / "m.json").c_str(), &loaded, &why)) << why.message;
  folder_.Write("m.json", JsonOf(loaded));
  EXPECT_THAT(JsonOf(loaded), HasSubstr("\"parents\":[2147483647,0,0]"));
  free_model(&loaded);
  EXPECT_EQ(For("x\n9\n"), "0\n");
}

TEST_F(Predict, ReadsCategoriesWhoseOffsetsCountBytesOrCharacters) {
  const char *rows = "kind\nZürich\nBern\nGenève\n";
  // Any version can hold either: 3.3 counts bytes for Polars, and 3.4 can save what 3.3 trained.
  for (const char *version : {"[3,3,0]", "[3,4,0]"}) {
    FitAsXGBoost(version, "[0,4,11,18]", "BernGenèveZürich");
    EXPECT_EQ(For(rows), "9\n1\n5\n");
    FitAsXGBoost(version, "[0,4,10,16]", "BernGenèveZüri");
    EXPECT_EQ(For(rows), "9\n1\n5\n");
  }
  FitAsXGBoost("[3,5,0]", "[0,4,11,18]", "BernGenèveZürich", "utf8_bytes");
  EXPECT_EQ(For(rows), "9\n1\n5\n");
}

TEST_F(Predict, TheVersionDecidesWhereBothCountsFitTheFile) {
  FitAsXGBoost("[3,3,0]", "[0,2,3,4]", "éab");  // éa, b and a lost one
  EXPECT_EQ(For("kind\nb\n"), "5\n");
  FitAsXGBoost("[3,4,0]", "[0,2,3,4]", "éab");  // é, a and b
  EXPECT_EQ(For("kind\nb\n"), "9\n");
}

TEST_F(Predict, RefusesOnlyAWordThatCouldBeACategoryThatWasCutOff) {
  FitAsXGBoost("[3,3,0]", "[0,4,10,16]", "BernGenèveZüri");
  EXPECT_THAT(For("kind\nZürich\nZürico\n"), HasSubstr("kind: the model cannot tell whether"));
  FitAsXGBoost("[3,3,0]", "[0,2,4,7]", "大阪\xe6");  // 大阪, 東京 and 鹿児島
  EXPECT_EQ(For("kind\n東京\n大阪\n"), "5\n1\n");
  EXPECT_THAT(For("kind\n鹿児島\n"), HasSubstr("train it again with XGBoost 3.4"));
  For("kind\n大阪\n津\n");
  EXPECT_THAT(err_, HasSubstr("not seen in training, taken as missing: 1"));
}

TEST_F(Predict, UsesAllRoundsOrTheFirstOrTheBest) {
  Fit("y,x\n0,1\n8,2\n", "--objective reg:squarederror --rounds 3 --eta 0.5");
  EXPECT_EQ(For("x\n2\n", "--rounds 1"), "6\n");
  EXPECT_THAT(For("x\n2\n", "--rounds 4"), HasSubstr("the model has only 3"));
  EXPECT_THAT(For("x\n2\n", "--rounds 0"), HasSubstr("must be 'best' or a whole number"));
  EXPECT_THAT(For("x\n2\n", "--rounds best"), HasSubstr("has no best_iteration"));
  ChangeModel("\"attributes\":{", R"("attributes":{"best_iteration":"1",)");
  EXPECT_EQ(For("x\n2\n"), "7.5\n");
  EXPECT_THAT(err_, HasSubstr("best_iteration is 1; --rounds best uses the first 2"));
  EXPECT_EQ(For("x\n2\n", "--rounds best"), "7\n");
  ChangeModel("\"tree_info\"", R"("iteration_indptr":[0,2,3],"tree_info")");
  EXPECT_EQ(For("x\n2\n", "--rounds 1"), "7\n");
}

TEST_F(Predict, ClampsALogisticBaseScoreOfZeroOrOne) {
  // The leaf adds 2 to the margins that XGBoost 3.4 starts from.
  for (const auto &[score, margin] : {std::pair{"[0E0]", -13.81551}, {"[1E0]", 13.74516}}) {
    Fit("y,x\n1,1\n0,2\n", "");
    ChangeModel("\"base_score\":\"0.5", std::string("\"base_score\":\"") + score);
    const double expected = 1 / (1 + std::exp(-margin - 2));
    EXPECT_NEAR(std::stod(For("x\n1\n")), expected, 1e-5 * expected);
  }
  ChangeModel("[1E0]", "[1.5E0]");
  EXPECT_THAT(For("x\n1\n"), HasSubstr("damaged"));
}

TEST_F(Predict, PrintsTheClassForMultiSoftmax) {
  Fit("y,x\n0,1\n1,2\n2,3\n", "");
  ChangeModel("multi:softprob", "multi:softmax");
  ChangeModel("rowpart_classes", "unused");
  EXPECT_EQ(For("x\n3\n1\n2\n"), "2\n0\n1\n");
}

TEST_F(Predict, TrainingNotesANameThatXGBoostRefuses) {
  Fit("y,len [mm],width,a<b\n0,1,1,1\n4,2,2,2\n");
  EXPECT_THAT(err_, HasSubstr("rename \"len [mm]\", \"a<b\", or"));
}

TEST_F(Predict, ValuesBeyondTheTrainingRangeGoWithTheNearestOrWithTheMissing) {
  Fit("y,x\n1,1\n5,2\n");
  EXPECT_EQ(For("x\n-1e30\n1e30\n"), "1\n5\n");
  Fit("y,x\n1,1\n1,2\n5,\n5,\n");
  EXPECT_EQ(For("x\n-1e30\n4\n4.001\n"), "1\n1\n5\n");
}

TEST_F(Predict, RefusesSoftmaxOverOneClass) {
  Fit("y,x\n0,1\n4,2\n");
  ChangeModel("reg:squarederror", "multi:softprob");
  ChangeModel("\"num_class\":\"0", "\"num_class\":\"1");
  EXPECT_THAT(For("x\n1\n", "--classes"), HasSubstr("num_class is \"1\", out of the range 2 to"));
}

// Each could otherwise take as long to read as all of them.
TEST_F(Predict, RefusesSplitsThatShareTheirCategories) {
  Fit("y,k\n0,a\n4,b\n20,c\n");
  ChangeModel("\"categories_segments\":[", "\"categories_segments\":[0,0],\"unused\":[");
  ChangeModel("\"categories_sizes\":[", "\"categories_sizes\":[2,2],\"unused\":[");
  ChangeModel("\"categories\":[", "\"categories\":[0,1],\"unused\":[");
  EXPECT_THAT(For("k\na\n"), HasSubstr("categories_segments overlap"));
}

TEST_F(Predict, ReadsVectorLeavesInBothOfXGBoostsLayouts) {
  const char *text = "a,b,x\n0,10,1\n4,30,2\n",
             *flags = "--label a,b --multi-strategy multi_output_tree";
  Fit(text, flags);
  ChangeModel("\"right_children\":[2,0,1]", "\"right_children\":[2,1,0]");
  EXPECT_EQ(For("x\n1\n2\n"), "4,30\n0,10\n");
  ChangeModel("\"right_children\":[2,1,0]", "\"right_children\":[2,-1,-1]");
  ChangeModel("leaf_weights", "unused");
  EXPECT_EQ(For("x\n1\n2\n"), "0,10\n4,30\n");

  for (const auto &[from, to, words] :
       {std::tuple{"\"size_leaf_vector\":\"2", "\"size_leaf_vector\":\"3",
                   "out of the range 2 to 2"},
        {"\"right_children\":[2,0,1]", "\"right_children\":[2,0,2]", "leaf_weights[4] is missing"},
        {"\"leaf_weights\":[0.0,10.0", "\"leaf_weights\":[0.0,3e38", "add up to more than"},
        {"\"tree_info\":[0", "\"tree_info\":[1", "size_leaf_vector is \"2\""}}) {
    Fit(text, flags);
    ChangeModel(from, to);
    EXPECT_THAT(For("x\n1\n"), HasSubstr(words));
  }
}

TEST_F(Predict, NamesWhatIsWrongWithAModel) {
  Fit("y,x\n0,1\n4,2\n");
  const std::string whole = ReadFile(folder_ / "m.json");
  for (const auto &[from, to, words] : {
           std::tuple{"\"left_children\":[1", "\"left_children\":[0", "as by a cycle, in tree 0"},
           {"\"right_children\":[2", "\"right_children\":[3", "right_children[0] is 3, out of"},
           {"\"split_indices\":[0", "\"split_indices\":[1", "split_indices[0] is 1, out of"},
           {"\"split_type\":[0", "\"split_type\":[1", "node 0 has no categories"},
           {"\"split_conditions\":[2.0,", "\"split_conditions\":[",
            "split_conditions[2] is missing"},
           {"\"num_nodes\":\"3", "\"num_nodes\":\"999999999", "has 3 elements"},
           {"\"tree_info\":[0", "\"tree_info\":[1", "tree_info[0] is 1"},
           {"\"base_score\":\"2.0", "\"base_score\":\"two", "base_score is \"two\""},
           {"\"base_score\":\"2.0", "\"base_score\":\"3e38", "add up to more than"},
           {"[2.0,-2.0,", "[2.0,-3e38,", "add up to more than"},
           {"\"[0]\"", "\"[7]\"", "rowpart_other_columns does not fit"},
           {"reg:squarederror", "count:poisson", "the objective count:poisson is not supported"},
           {"\"gbtree\"", "\"gblinear\"", "the booster gblinear"},
           {"\"model\":", "\"weight_drop\":[0.5],\"model\":", "without dropout"},
           {"\"learner\"", "\"other\"", "not an XGBoost model"},
           {"}}}}", "}}", "cut short"},
           {"{", "y,x", "not a JSON model"},
       }) {
    folder_.Write("m.json", whole);
    ChangeModel(from, to);
    EXPECT_THAT(For("x\n1\n"), HasSubstr(words));
    EXPECT_EQ(out_, "");
  }
}

}  // namespace
}  // namespace rowpart_test
