#include "tests/aten/probe.h"

#include <gtest/gtest.h>

#include <fstream>

namespace warpcheck {
namespace {

TEST(StandIn, DoesWhatPyTorchWasRecordedDoing) {
  std::ifstream recording(WARPCHECK_SOURCE_DIR "/tests/aten/recording.txt");
  int number = 0;
  for (std::string line; std::getline(recording, line); ++number)
    EXPECT_EQ(TorchProbe(c10::kCPU, number).chain(), line);
  EXPECT_EQ(number, 200);
}

TEST(StandIn, TheReasonForARefusalHasItsLineAndItsNumbers) {
  const int64_t columns = 2048;
  const int line = __LINE__ + 2;
  try {
    TORCH_CHECK(columns <= 1024, "at most 1024 columns of ", at::kHalf, ", not ", columns);
    FAIL();
  } catch (const c10::Error& error) {
    EXPECT_STREQ(error.what(), "at most 1024 columns of Half, not 2048");
    EXPECT_EQ(error.reason(), "probe_test.cc:" + std::to_string(line) + ": at most 1024 columns of Half, not 2048");
  }
}

TEST(StandIn, ChecksOfArgumentsRefuseAndNameThem) {
  const at::Tensor x = at::zeros({2, 3});
  const at::Tensor turned = x.t();
  const at::Tensor ids = at::zeros({2, 3}, at::kLong);
  const at::Tensor none;
  const at::TensorArg x_arg{x, "x", 1}, turned_arg{turned, "turned", 2}, ids_arg{ids, "ids", 3};
  const at::TensorArg none_arg{none, "none", 4};
  const auto refusal = [](const std::function<void()>& check) -> std::string {
    try {
      check();
      return "";
    } catch (const c10::Error& error) {
      return error.what();
    }
  };
  EXPECT_EQ(refusal([&] { at::checkAllSameType("f", {none_arg, x_arg, turned_arg}); }), "");
  EXPECT_EQ(refusal([&] { at::checkAllSameType("f", {x_arg, turned_arg, ids_arg}); }),
            "f expects ids to have the type of x");
  EXPECT_EQ(refusal([&] { at::checkAllSameSize("f", {x_arg, ids_arg, turned_arg}); }),
            "f expects turned to have the sizes [2, 3], not [3, 2]");
  EXPECT_EQ(refusal([&] { at::checkAllContiguous("f", {none_arg, x_arg, turned_arg}); }),
            "f expects turned to be contiguous");
  EXPECT_EQ(refusal([&] { at::checkAllSameGPU("f", {x_arg, ids_arg}); }), "f expects ids to be on one GPU with x");
  EXPECT_EQ(refusal([&] { at::checkDimRange("f", x_arg, 1, 2); }), "f expects x to have 1 to 1 dimensions");
}

}  // namespace
}  // namespace warpcheck
