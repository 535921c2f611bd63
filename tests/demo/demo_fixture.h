// The demo's C headers, and a folder for a test's files.
#pragma once

#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "support/backend.h"

extern "C" {
#include "boosting/boost.h"
#include "input/match_schema.h"
#include "input/number.h"
#include "input/source.h"
#include "model/metrics.h"
#include "model/predict.h"
#include "model/xgboost_json.h"
}

namespace rowpart_test {

inline std::string BesideTheTests(const char *name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

inline std::string ReadFile(const std::string &path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

class Folder {
 public:
  Folder() {
    if (!mkdtemp(path_.data())) throw std::runtime_error("cannot create " + path_);
  }
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string &path() const { return path_; }
  std::string operator/(const std::string &name) const { return path_ + "/" + name; }
  std::string Write(const std::string &name, const std::string &text) const {
    std::ofstream(*this / name, std::ios::binary) << text;
    return *this / name;
  }

 private:
  std::string path_ = testing::TempDir() + "rowpart-XXXXXX";
};

inline std::string JsonOf(const model &trained) {
  const Folder folder;
  FILE *file = fopen((folder / "m.json").c_str(), "w");
  print_model(file, &trained);
  fclose(file);
  return ReadFile(folder / "m.json");
}

inline std::string Repeated(const std::string &text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

template <class T>
std::string Bytes(std::initializer_list<T> values) {
  return {reinterpret_cast<const char *>(values.begin()), values.size() * sizeof(T)};
}

inline std::string Npy(const std::string &type, const std::string &shape,
                       const std::string &elements, const std::string &by_column = "False") {
  const std::string header =
      "{'descr': '" + type + "', 'fortran_order': " + by_column + ", 'shape': " + shape + ", }\n";
  return std::string("\x93NUMPY\1\0", 8) + char(header.size()) + '\0' + header + elements;
}

// The same rows in two formats: three classes, and a few values each, with the low columns the
// commonest. Column 3 is always empty, some rows have no label, and LibSVM's indices are unsorted.
struct SparseTwins {
  SparseTwins(int rows, int columns, unsigned seed) {
    std::mt19937 random(seed);
    for (int row = 0; row < rows; ++row) {
      std::vector<std::string> cells(columns);
      std::string pairs;
      unsigned score = random() % 4 == 0;
      for (int i = 0; i < 6; ++i) {
        const unsigned span = i < 3 ? 6 : columns, value = random() % 9;
        const unsigned column = row + i == 0 ? columns - 1 : random() % span;
        if (column == 3 || !cells[column].empty()) continue;
        cells[column] = std::to_string(value);
        pairs += " " + std::to_string(column) + ":" + cells[column];
        score += column < 6 && value > column;
      }
      const std::string label = row % 17 == 5 ? "nan" : std::to_string(score % 3);
      libsvm += label + pairs + "\n";
      csv += label;
      for (const std::string &cell : cells) csv += "," + cell;
      csv += "\n";
    }
  }

  std::string libsvm, csv;
};

// The options of a run with no flags, but for one field.
template <class Field, class Value>
constexpr text_options With(Field text_options::*field, Value value) {
  text_options options{};
  options.header_line = HEADER_UNKNOWN;
  options.*field = value;
  return options;
}

constexpr text_options WithHeader(int line) { return With(&text_options::header_line, line); }
constexpr text_options WithEncoding(const char *name) {
  return With(&text_options::encoding, name);
}
constexpr text_options kDetect = WithHeader(HEADER_UNKNOWN);
constexpr column_flags Label(const char *column) { return {column, nullptr, nullptr, nullptr}; }

// A data set from the text of a file. `error` is empty if it loaded.
struct Loaded : dataset {
  explicit Loaded(const std::string &text, text_options options = kDetect,
                  column_flags flags = {}) {
    failure why;
    if (!load_dataset(Folder().Write("data", text).c_str(), options, flags, this, &why)) {
      error = why.message;
    }
  }
  Loaded(const Loaded &) = delete;
  ~Loaded() { free_dataset(this); }

  std::string error;
};

}  // namespace rowpart_test
