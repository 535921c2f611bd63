// Runs rowpart-gbdt as a user does, in a folder that holds the sample as p.csv.
#pragma once

#include <sys/wait.h>

#include "demo_fixture.h"

namespace rowpart_test {

class CommandLine : public testing::Test {
 protected:
  void SetUp() override { folder_.Write("p.csv", ReadFile(BesideTheTests("penguins.csv"))); }

  // Runs the program in the folder, and after some shell text, and returns its exit code.
  int Run(const std::string &arguments, const std::string &before = "",
          const char *program = "rowpart-gbdt") {
    const Folder logs;
    const std::string command = "cd '" + folder_.path() + "' && " + before + "'" +
                                BesideTheTests(program) + "' " + arguments + " >'" + logs / "out" +
                                "' 2>'" + logs / "err" + "'";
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

}  // namespace rowpart_test
