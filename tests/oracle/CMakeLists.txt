pkg_check_modules(mpfr REQUIRED IMPORTED_TARGET mpfr)
wc_library(test_reference SOURCES test_reference.cc DEPS wc_reference_source wc_sandbox GTest::gmock ${CMAKE_DL_LIBS})
target_compile_definitions(wc_test_reference PRIVATE
  WARPCHECK_CXX="${CMAKE_CXX_COMPILER}" WARPCHECK_BUILD_DIR="${PROJECT_BINARY_DIR}")
wc_test(oracle
  SOURCES default_rule_test.cc judge_test.cc kernel_traits_test.cc message_test.cc real_test.cc
          reference_source_test.cc rewriting_test.cc sharpness_test.cc significance_test.cc soundness_test.cc
          tensor_cores_test.cc test_functions.h test_outcome.h watch_source_test.cc
  DEPS wc_oracle wc_kernel_traits wc_test_reference wc_case wc_property PkgConfig::mpfr)
wc_test(screen SOURCES drawing_test.cc screen_test.cc test_screen.cc DEPS wc_compile wc_gpu_drawing wc_sim wc_test_reference)
