#include "command_line.h"

namespace rowpart_test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Device : public CommandLine {};

TEST_F(Device, BothCommandsSayWhyTheyFallBackToTheCpu) {
  const std::string no_gpu = "CUDA_VISIBLE_DEVICES= ";
  for (const std::string command :
       {"train p.csv --rounds 1 --model m.json", "predict m.json p.csv"}) {
    EXPECT_EQ(Run(command, no_gpu), 0);
    EXPECT_THAT(err_, HasSubstr("using the CPU; no usable GPU: "));
    EXPECT_EQ(Run(command + " --device cpu", no_gpu), 0);
    EXPECT_THAT(err_, Not(HasSubstr("GPU")));
  }
}

TEST_F(Device, ThreadsSpinOnlyBrieflyUnlessTheUserChooses) {
  // OpenMP prints its settings each time that it starts.
  const auto last_settings = [&](const std::string &choice) {
    EXPECT_EQ(Run("train p.csv --device cpu --rounds 1",
                  "env -u OMP_WAIT_POLICY -u GOMP_SPINCOUNT OMP_DISPLAY_ENV=verbose " + choice),
              0);
    return err_.substr(err_.rfind("ENVIRONMENT BEGIN"));
  };
  const std::string settings = last_settings("");
  if (settings.find("GOMP_SPINCOUNT") == std::string::npos) GTEST_SKIP() << "not GCC's OpenMP";
  EXPECT_THAT(settings, HasSubstr("GOMP_SPINCOUNT = '500'"));
  EXPECT_THAT(last_settings("GOMP_SPINCOUNT=7 "), HasSubstr("GOMP_SPINCOUNT = '7'"));
  EXPECT_THAT(last_settings("OMP_WAIT_POLICY=active "), HasSubstr("OMP_WAIT_POLICY = 'ACTIVE'"));
  EXPECT_THAT(last_settings("OMP_PROC_BIND=true "), Not(HasSubstr("GOMP_SPINCOUNT = '500'")));
}

}  // namespace
}  // namespace rowpart_test
