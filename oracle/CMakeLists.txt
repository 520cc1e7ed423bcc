wc_library(oracle SOURCES reference_source.cc watch_source.cc DEPS wc_job)
wc_job_headers(abi.h coverage.h each.h element_handle.h error_grid.h estimate.h expectation.h formats.h functions.h
  inspector.h language.h ledger.h message.h packed.h piecewise.h real.h referee.h remembered.h significance.h
  symptoms.h tensor_cores.h tolerance.h views.h watched.h zeroed_array.h)
wc_job_headers(vector/each.h vector/functions.h vector/indices.h vector/lanes.h vector/language.h vector/ledger.h
  vector/reals.h vector/storage.h vector/views.h)
if(BUILD_TESTING)
  pkg_check_modules(mpfr REQUIRED IMPORTED_TARGET mpfr)
  wc_test(oracle
    SOURCES message_test.cc real_test.cc reference_source_test.cc sharpness_test.cc significance_test.cc
            soundness_test.cc tensor_cores_test.cc test_reference.cc vector/language_test.cc
            watch_source_test.cc
    DEPS wc_oracle wc_case wc_sandbox PkgConfig::mpfr ${CMAKE_DL_LIBS})
  target_compile_definitions(oracle_test PRIVATE WARPCHECK_CXX="${CMAKE_CXX_COMPILER}")

  include(CheckCXXSourceRuns)
  check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"avx2\"); }" WARPCHECK_HAS_AVX2)
  if(WARPCHECK_HAS_AVX2)
    wc_test(vector SOURCES vector/reals_test.cc vector/storage_test.cc DEPS wc_base)
    target_compile_options(vector_test PRIVATE -mavx2 -fno-tree-slp-vectorize)
  endif()
endif()
