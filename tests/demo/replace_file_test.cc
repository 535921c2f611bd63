#include <csignal>

#include "demo_fixture.h"

extern "C" {
#include "support/heap.h"
#include "support/replace_file.h"
}

namespace rowpart_test {
namespace {

// Stops in the middle of writing: by the signal, or for 0 by running out of memory.
void WriteAndStop(const std::string &path, int number) {
  if (number) std::signal(number, SIG_DFL);
  const auto print = [](FILE *file, const void *state) {
    fputs("new", file);
    const int wanted = *static_cast<const int *>(state);
    wanted ? void(std::raise(wanted)) : out_of_memory();
  };
  failure why;
  replace_file(path.c_str(), print, &number, &why);
}

TEST(ReplaceFileDeathTest, AnInterruptedWriteLeavesOnlyTheOldFile) {
  const Folder folder;
  const std::string path = folder.Write("m.json", "old");
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    EXPECT_EXIT(WriteAndStop(path, number), testing::KilledBySignal(number), "");
  }
  EXPECT_EXIT(WriteAndStop(path, 0), testing::ExitedWithCode(1), "out of memory");
  EXPECT_EQ(ReadFile(path), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

}  // namespace
}  // namespace rowpart_test
