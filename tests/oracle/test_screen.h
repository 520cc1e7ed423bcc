// For tests: compiles a reference's screen, and runs it in the simulator on that reference's present case.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "oracle/screen_abi.h"
#include "tests/oracle/test_reference.h"

namespace warpcheck::oracle {

// Compiles device code with these flags. Throws std::runtime_error with nvcc's output.
std::string compile_to_ptx(const std::filesystem::path& source, const std::vector<std::string>& flags);

class TestScreen {
 public:
  // Throws likewise.
  TestScreen(TestReference& reference, KernelTraits kernel, bool has_plain_vectors = false);

  // Throws std::runtime_error if the simulator finds a fault in the screen itself.
  ScreenResult run(uint64_t heap_bytes = 1 << 20);

  // For the next run, in which two iterations write one element's entries. The screen then uses neither's.
  void allow_race() { allows_race_ = true; }

 private:
  TestReference& reference_;
  std::string ptx_;
  bool allows_race_ = false;
};

}  // namespace warpcheck::oracle
