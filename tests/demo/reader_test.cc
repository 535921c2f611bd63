#include "demo_fixture.h"

namespace rowpart_test {
namespace {

using testing::HasSubstr;
using namespace std::string_literals;

// The error, or the feature names and then `label: features` for each row. A word is code=word.
std::string Read(const std::string &text, text_options options = kDetect, column_flags flags = {}) {
  const Loaded data(text, options, flags);
  if (!data.error.empty()) return data.error;
  std::ostringstream out;
  const auto print = [&](float value, const word_list &words) {
    out << value;
    if (words.count && !std::isnan(value)) out << '=' << words.words[int(value)];
  };
  const schema &columns = data.columns;
  for (int i = 0; i < columns.names.count; ++i) out << '<' << columns.names.words[i] << '>';
  for (int row = 0; row < data.features.rows; ++row) {
    out << '[';
    print(data.labels[row], columns.classes);
    if (data.weights) out << '*' << data.weights[row];
    out << ':';
    for (int i = 0; i < columns.features; ++i) {
      out << ' ';
      print(*value_at(&data.features, row, i), *words_of(&columns.categories, i));
    }
    out << ']';
  }
  return out.str();
}

TEST(Reader, GivesTheSameRowsHoweverTheFileWasSaved) {
  for (const char *text : {
           "y,a,b\n1,2.5,-3\n0,,4\n",
           "y,a,b\r\n1,2.5,-3\r\n0,NA,4",
           "y,a,b\r1,2.5,-3\r0,?,4\r",
           "\xef\xbb\xbfy,a,b\n1,2.5,-3\n0,null,4\n",
           "y\ta\tb\n1\t2.5\t-3\n0\t\t4\n",
           "y\ta\tb\n1\t2,5\t-3\n0\tNaN\t4\n",
           "y;a;b\n1;2,5;-3\n0;;4\n",
           "y;a;b\n1;2,5;−3\n0;;4\n",
           "sep=;\ny;a;b\n1;2.5;-3\n0;#N/A;4\n",
           "\"y\",\"a\",\"b\"\n\"1\",\" 2.5\",\"-3\"\n\"0\",\"\",\"4\"\n",
           " y , a , b \n 1 , 25e-1 , -3.0 \n 0 ,   , +4 \n",
           "\n\ny,a,b\n\n1,2.5,-3\n,,\n  \n0,,4\n\n",
           "Survey; final\nMarch 3, 2024\n\ny,a,b\n1,2.5,-3\n0,,4\n",
           "Survey,,\n,,\ny,a,b\n1,2.5,-3\n0,,4\n",
           "y,a,b,\n1,2.5,-3,\n0,,4\n",
           "y,a,b\n1,2.5,-3,,\nNA,7,7\n0,,4\n",
       }) {
    EXPECT_EQ(Read(text), "<a><b>[1: 2.5 -3][0: nan 4]") << text;
  }
}

TEST(Reader, NeedsNoHeaderAndNeverReadsAnEmptyCellAsZero) {
  EXPECT_EQ(Read("1,,3\n0,0,\n"), "[1: nan 3][0: 0 nan]");
  EXPECT_EQ(Read("Results\n1,5;2,5\n0,5;3\n"), "[1.5: 2.5][0.5: 3]");
}

TEST(Reader, RoundsNumbersOfAnyLengthToTheNearestFloat) {
  for (int64_t digits = 1; digits < 10'000'000'000; digits += 1 + digits / 50) {
    const std::string whole = std::to_string(digits);
    for (size_t point = 0; point <= whole.size(); ++point) {
      const std::string text = (digits % 2 ? "-" : "") + std::string(whole).insert(point, ".");
      ASSERT_EQ(read_cell(text.data(), text.size()).number, std::stof(text)) << text;
    }
  }
}

TEST(Reader, CountsWhatItSkips) {
  const Loaded data("Title\ny,a\n,1\n1,2\nNA,3\n");
  EXPECT_EQ(data.features.title_lines, 1);
  EXPECT_EQ(data.unlabelled_rows, 2);
  ASSERT_EQ(data.features.rows, 1);
  EXPECT_EQ(data.features.lines[0], 4);
}

TEST(Reader, FindsTheLabelByNameOrIndex) {
  const char *text = "a,\"y, \"\"true\"\"\",b\n1,2,3\n";
  EXPECT_EQ(Read(text, kDetect, Label("y, \"true\"")), "<a><b>[2: 1 3]");
  EXPECT_EQ(Read(text, kDetect, Label("1")), "<a><b>[2: 1 3]");
  EXPECT_THAT(Read(text, kDetect, Label("3")), HasSubstr("from 0 (a) to 2 (b)"));
  EXPECT_THAT(Read("1,2\n", kDetect, Label("y")), HasSubstr("no header"));
}

TEST(Reader, IgnoresTheCaseOfANameOnlyWhereThatLeavesOneColumn) {
  const char *text = "AB,b,ab,C\n1,2,3,4\n";
  EXPECT_EQ(Read(text, kDetect, Label("ab")), "<AB><b><C>[3: 1 2 4]");
  EXPECT_EQ(Read(text, kDetect, Label("c")), "<AB><b><ab>[4: 1 2 3]");
  EXPECT_THAT(Read(text, kDetect, Label("Ab")), HasSubstr("\"Ab\" is not a column"));
}

TEST(Reader, AsksWhereTheFileIsAmbiguous) {
  EXPECT_THAT(Read("y,2023,2024\n1,2,3\n"), HasSubstr("--header"));
  EXPECT_EQ(Read("7,7,7\ny,2023,2024\n1,2,3\n", WithHeader(2)), "<2023><2024>[1: 2 3]");
  EXPECT_THAT(Read("y\ta\n1\t1,234\n"), HasSubstr("line 2, column 1 (a): the ',' could separate"));
  EXPECT_THAT(Read("y;a\n1;1.234\n"), HasSubstr("--decimal '.'"));
  EXPECT_EQ(Read("y\ta\n1\t1,234\n", With(&text_options::decimal_mark, ',')), "<a>[1: 1.234]");
  EXPECT_EQ(Read("y\ta\n1\t1,234\n0\t0,125\n"), "<a>[1: 1.234][0: 0.125]");
}

TEST(Reader, NamesTheLineTheColumnAndTheCause) {
  const std::pair<std::string, const char *> cases[] = {
      {"y,a\r\n1,2\r\n\r\n0,tall\r\n", "line 4, column 1 (a): \"tall\" is not a number"},
      {"y,\"a\r\nb\"\r1,2\r0,--2\r", "line 4, column 1"},
      {"1,oops,3\n0,1,2\n", "line 1, column 1 (counting from 0): \"oops\""},
      {"y,a\n1,2\ny,a\n", "line 3, column 0 (y)"},
      {"y,a\nkg,cm\n1,2\n", "line 2, column 0 (y): \"kg\""},
      {"y,a\n1,12%\n0,1\n", "\"12%\" is not a number"},
      {"y,a\n1,inf\n", "\"inf\" is infinite"},
      {"y,a\n1,-1e39\n", "too large"},
      {"y,a\n1,\"1,234\"\n", "no thousands separators"},
      {"y;a\n1;2,5\n0;1.234\n", "going by line 2, column 1 (a)"},
      {"y,a,b\n1,2,3\n0,1\n1,2,3\n", "line 3 has 2 cells, but the header has 3"},
      {"1,2,\n0,1\n1,2,3\n", "line 2 has 2 cells"},
      {"1,2\n0,1,5\n", "line 2 has 3 cells, but the first row has 2"},
      {"y,a,b\n1,2\n0,1\n", "line 2 has 2 cells, but the header has 3"},
      {"y,a\n1,2\n0,\"3\n1,4\n", "line 3, column 1: a quote is never closed"},
      {"y,a\n1,2\n0,3\"\n", "line 3, column 1: a quote is out of place"},
      {"y,a\n1,2\n0,\"" + std::string(2 << 20, '1'), "longer than 1 MiB"},
      {",y,a\n0,1,2\n", "column 0 (counting from 0): it has no name"},
      {"y,,a\n0,1,2\n", "column 1 (counting from 0): it has no name"},
      {"y,a,a\n0,1,2\n", "column 2 (a): an earlier column has the same name"},
      {"y,gr\xf6\xdf"
       "e\n0,1\n",
       "not UTF-8"},
      {"y,\x1b[2J\n0,1\n", "control character"},
      {"\xff\xfey\0,\0a\0"s, "--encoding UTF-16"},
      {"", "no rows"},
      {"y,a\n", "no rows"},
      {"1\n2\n", "one column"},
      {"y,a\n,2\n", "no row has a label"},
  };
  for (const auto &[text, words] : cases) EXPECT_THAT(Read(text), HasSubstr(words));
}

TEST(Reader, CodesWordsByTheirRankInByteOrder) {
  EXPECT_EQ(Read("y,c\nno, b \nyes,\"a,\"\"\"\nno,NA\nNo,B\n"),
            "<c>[1=no: 2=b][2=yes: 1=a,\"][1=no: nan][0=No: 0=B]");
}

TEST(Reader, TellsAHeaderFromWordsInATableOfNothingElse) {
  const std::string rows = "p\tx, y\ts\ne\tb\ts\np\tx, y\tf\n";
  const std::string read = "[1=p: 1=x, y 1=s][0=e: 0=b 1=s][1=p: 1=x, y 0=f]";
  EXPECT_EQ(Read(rows), read);
  EXPECT_EQ(Read("kind\tcap\tskin\n" + rows), "<cap><skin>" + read);
  EXPECT_THAT(Read("p\tcap\tskin\n" + rows), HasSubstr("line 1 could be a header or data"));
  EXPECT_EQ(Read("p\tcap\tskin\n" + rows, kDetect, Label("p")), "<cap><skin>" + read);
  EXPECT_EQ(Read("a,b,NA\na,b,3\n"), "[0=a: 0=b nan][0=a: 0=b 3]");
  EXPECT_EQ(Read("Results,,\n1,a,3\n"), "[1: 0=a 3]");
}

TEST(Reader, DoesNotTakeAHeaderOfNumbersForData) {
  EXPECT_THAT(Read("0,1,2,3\n1,5,5,5\n"), HasSubstr("pass --header 1"));
  std::string years = "kind,2023,2024\n";
  for (int i = 0; i < 20; ++i) years += "a,1,2\nb,3,4\n";
  EXPECT_THAT(Read(years), HasSubstr("pass --header 1"));
  EXPECT_THAT(Read(years, kDetect, Label("kind")), testing::StartsWith("<2023><2024>[0=a: 1 2]"));
}

TEST(Reader, AStrayWordNeverMakesAColumnCategorical) {
  const char *text = "y,size\n1,10\n0,big\n1,9.0\n";
  EXPECT_THAT(Read(text),
              HasSubstr("line 3, column 1 (size): \"big\" is not a number, but line 2"));
  EXPECT_THAT(Read("y,size\n0,big\n1,10\n"), HasSubstr("line 2, column 1 (size): \"big\""));
  EXPECT_THAT(Read(text), HasSubstr("--categorical 1"));
  EXPECT_EQ(Read(text, kDetect, {nullptr, nullptr, nullptr, "size"}),
            "<size>[1: 0=10][0: 2=big][1: 1=9]");
}

TEST(Reader, NumbersWithUnitsAreNotCategories) {
  for (const char *cell : {"12%", "\"$1,200.50\"", "1 234", "1.234.567", "(3.5)", "€5"}) {
    EXPECT_THAT(Read("y,a\n1,"s + cell + "\n"), HasSubstr("not a number as it stands")) << cell;
  }
  std::string masses = "y,a\n";
  for (int i = 0; i < 30; ++i) masses += "1," + std::to_string(i) + ".5 kg\n";
  EXPECT_THAT(Read(masses), HasSubstr("line 2, column 1 (a): \"0.5 kg\""));
  EXPECT_EQ(Read("y,a\n1,31.01.2024\n"), "<a>[1: 0=31.01.2024]");
  EXPECT_THAT(Read("y,a\nb,1\nc,2\nTotal,3\n"), HasSubstr("line 4, column 0 (y): the last row"));
}

TEST(Reader, GivesColumnsTheirRoles) {
  const char *text = ",Y,w,code,\"a, b\"\n0,1,2,10,7\nx,NA,,9,7\n2,0,0.5,9,inf\n";
  EXPECT_EQ(Read(text, kDetect, {"y", "w", "0,a, b", "code"}), "<code>[1*2: 1=10][0*0.5: 0=9]");
  EXPECT_THAT(Read(text, kDetect, {"y", "w", "0,cdoe", nullptr}),
              HasSubstr("did you mean \"code\"?"));
  EXPECT_THAT(Read(text, kDetect, {"y", "y", nullptr, nullptr}), HasSubstr("both"));
  EXPECT_THAT(Read(text, kDetect, {"y", "w", "0,3,4", nullptr}), HasSubstr("no column is left"));
  const column_flags weighted{nullptr, "1", nullptr, nullptr};
  EXPECT_THAT(Read("1,1,5\n1,-1,5\n", kDetect, weighted), HasSubstr("line 2, column 1"));
  EXPECT_THAT(Read("1,1,5\n1,,5\n", kDetect, weighted), HasSubstr("--weight is missing"));
  EXPECT_THAT(Read("1,0,5\n", kDetect, weighted), HasSubstr("every --weight"));
}

TEST(Reader, RefusesMoreCategoriesThanBins) {
  std::string text = "y,id\n";
  for (int i = 0; i <= MAX_CATEGORIES; ++i) text += "1,k" + std::to_string(i) + "\n";
  EXPECT_THAT(Read(text), HasSubstr("line 65536, column 1 (id): the column has more than 65534"));
}

TEST(Reader, DecodesTheEncodingThatItIsTold) {
  const char *latin = "y,a\n1,caf\xe9\n";
  EXPECT_THAT(Read(latin), HasSubstr("line 2, column 1 (a): the text is not UTF-8"));
  EXPECT_EQ(Read(latin, WithEncoding("CP1252")), "<a>[1: 0=café]");
  EXPECT_EQ(Read("\xff\xfe"
                 "1\0\t\0\xe9\0\r\0\n\0"s,
                 WithEncoding("UTF-16")),
            "[1: 0=é]");
  EXPECT_THAT(Read(latin, WithEncoding("ASCII")), HasSubstr("line 2 is not ASCII"));
  EXPECT_THAT(Read(latin, WithEncoding("runes")), HasSubstr("runes is not known"));
}

TEST(Reader, TakesLibSvmWithAbsentEntriesAsMissing) {
  for (const char *text : {"+1 0:0 2:5\n-1 2:5\n", "# a note\n1\t2:5  0:0 # so\r\n\r\n-1 2:5e0 "}) {
    EXPECT_EQ(Read(text), "[1: 0 nan 5][-1: nan nan 5]") << text;
  }
  EXPECT_EQ(Read("1\n0 0:2\n"), "[1: nan][0: 2]");
  EXPECT_THAT(Read("1 0:1\n0 0:x\n"), HasSubstr("line 2: \"0:x\" is not LibSVM"));
  EXPECT_THAT(Read("1 qid:3 0:1\n"), HasSubstr("\"qid:3\" is not LibSVM"));
  EXPECT_THAT(Read("1 0:1 0:2\n"), HasSubstr("index 0 twice"));
  EXPECT_THAT(Read("1 0:1 99999999999999999999:1\n"), HasSubstr("an index above"));
  EXPECT_THAT(Read("1 0:1\r\n\r\n0 0:2\r0 0:x\n"), HasSubstr("line 4: \"0:x\""));
  EXPECT_THAT(Read("1 0:1\n0 0:" + std::string(2000, '0')), HasSubstr("more than 1,023 bytes"));
  // A token that straddles two reads, wherever up to 16 MiB those part.
  std::string straddling;
  for (size_t edge = 1 << 16; edge <= 1 << 24; edge *= 2) {
    straddling += straddling.empty() ? "1 0:1" : "\n1";
    straddling.resize(edge - 3, ' ');
    straddling += "1:25";
  }
  std::string rows = "[1: 1 25]";
  for (int i = 0; i < 8; ++i) rows += "[1: nan 25]";
  EXPECT_EQ(Read(straddling), rows);
}

TEST(Reader, TakesNumPyArraysOfAnyPlainType) {
  for (const std::string &file : {
           Npy("<f4", "(2, 2)", Bytes<float>({1, -2, 0, 3})),
           Npy("<f8", "(2, 2)", Bytes<double>({1, 0, -2, 3}), "True"),
           Npy("<f2", "(2, 2)", Bytes<uint16_t>({0x3c00, 0xc000, 0, 0x4200})),
           Npy("<i8", "(2, 2)", Bytes<int64_t>({1, -2, 0, 3})),
           Npy(">i2", "(2, 2)", "\0\1\xff\xfe\0\0\0\3"s),
       }) {
    EXPECT_EQ(Read(file), "[1: -2][0: 3]");
  }
  EXPECT_EQ(Read(Npy("|u1", "(1, 2)", "\1\xff")), "[1: 255]");
}

TEST(Reader, RefusesOtherNumPyArrays) {
  EXPECT_THAT(Read(Npy("<f4", "(4,)", "")), HasSubstr("shape is (4,)"));
  EXPECT_THAT(Read(Npy("<f4", "(1, 2, 2)", "")), HasSubstr("(rows, columns)"));
  EXPECT_THAT(Read(Npy("|O", "(2, 2)", "")), HasSubstr("type is '|O'"));
  EXPECT_THAT(Read(Npy("<f4", "(4000000000, 1000000)", "1234")), HasSubstr("cut short"));
  EXPECT_THAT(Read(Npy("|u1", "(1, 2)", "1234")), HasSubstr("more follows the array"));
  EXPECT_THAT(Read(Npy("<f8", "(2, 2)", Bytes<double>({1, 2, 1e39, 3}))),
              HasSubstr("[1, 0] is inf"));
}

TEST(Reader, ReadsOnPastTheHeadOfTheFile) {
  const std::string row = "1," + std::string(1000, '0') + "25\n";
  std::string text;
  while (text.size() < SOURCE_HEAD_BYTES + 5000) text += row;
  for (const text_options options : {kDetect, WithEncoding("CP1252")}) {
    const Loaded data(text, options);
    const table &features = data.features;
    ASSERT_EQ(features.rows, text.size() / row.size());
    EXPECT_EQ(std::count(features.values, features.values + features.rows, 25), features.rows);
  }
}

}  // namespace
}  // namespace rowpart_test
