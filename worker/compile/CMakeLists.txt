wc_library(file_state SOURCES file_state.cc DEPS wc_base)
wc_program(warpcheck-trace FOLDER libexec/warpcheck SOURCES trace_main.cc DEPS wc_file_state wc_sandbox PkgConfig::seccomp)
wc_library(reference_source SOURCES reference_source.cc watch_source.cc DEPS wc_job wc_oracle)
wc_library(kernel_traits SOURCES kernel_traits.cc DEPS wc_oracle wc_ptx)
set_target_properties(wc_kernel_traits PROPERTIES POSITION_INDEPENDENT_CODE ON)
wc_library(compile
  SOURCES build.cc cache.cc call_wrapper.cc diagnostics.cc fingerprint.cc harness_source.cc nvcc.cc ptx_source.cc
          toolchain.cc
  DEPS wc_aten wc_file_state wc_harness wc_job wc_ptx wc_reference_source wc_sandbox)
target_compile_definitions(wc_compile PRIVATE WARPCHECK_VERSION="${PROJECT_VERSION}")
add_dependencies(wc_compile warpcheck-trace)
wc_library(cuda_subject SOURCES cuda_subject.cc DEPS wc_backend_interfaces wc_compile PRIVATE_DEPS wc_kernel_traits wc_sim_names)
wc_test(compile SOURCES build_test.cc cache_test.cc diagnostics_test.cc toolchain_test.cc DEPS wc_compile NEEDS warpcheck-confine)
