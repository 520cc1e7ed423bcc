#include "worker/compile/diagnostics.h"

#include <gtest/gtest.h>

namespace warpcheck {
namespace {

TEST(Diagnostics, HideTheOraclesInsides) {
  EXPECT_EQ(
      tidy_diagnostics("In file included from a.h:1,\n"
                       "j.toml:3:1: error: no 'warpcheck::oracle::Real<warpcheck::oracle::Arithmetic<24, false> >'\n"
                       "    3 | float v = x(0);\n"
                       "/p/share/warpcheck/include/oracle/real.h:9:2: note: candidate\n"
                       "    9 | Real(double);\n"),
      "j.toml:3:1: error: no 'real'\n    3 | float v = x(0);");
}

TEST(Diagnostics, KeepTheLinkersErrorsAndNotItsWarnings) {
  EXPECT_EQ(tidy_diagnostics("/usr/bin/ld: /c/harness.o: in function `f()':\n"
                             "h.cpp:(.text._Z1fv+0xd): warning: undefined reference to `cudaLaunchKernel'\n"
                             "/usr/bin/ld: h.cpp:(.text._Z1fv+0x1d): warning: more undefined references to `g' follow\n"
                             "/usr/bin/ld: h.cpp:(.text._Z1fv+0xec): undefined reference to `fill(float*)'\n"
                             "/usr/bin/ld: final link failed: bad value\n"
                             "collect2: error: ld returned 1 exit status\n"),
            "fill(float*) is used but defined nowhere; add its file to `sources`, or its object to `link` in [build]");
}

TEST(Diagnostics, PointAtTheUsersLines) {
  EXPECT_EQ(tidy_diagnostics("/x/k (1).cu(12): error: no \"v\"\n\n1 error detected in the compilation of \"h.cu\".\n"),
            "/x/k (1).cu:12: error: no \"v\"");
  EXPECT_EQ(tidy_diagnostics("ptxas /tmp/h.ptx, line 2; error   : Not a name\n",
                             ".loc 1 7 3\nfoo;\n.loc 1 9 3\n.file 1 \"/x/k.cu\"\n"),
            "/x/k.cu:7: error: Not a name");
}

}  // namespace
}  // namespace warpcheck
