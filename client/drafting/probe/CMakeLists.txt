wc_job_headers(abi.h call.cuh)
wc_header_library(trial SOURCES abi.h trial.h DEPS wc_executor_protocol)

# A probe's module finds the CUDA runtime and driver among this program's own symbols.
wc_program(warpcheck-probe FOLDER libexec/warpcheck
  SOURCES footprints.cc main.cc marks.cc runner.cc
  DEPS wc_executor wc_trial $<LINK_LIBRARY:WHOLE_ARCHIVE,wc_driver,wc_cudart>)
target_include_directories(warpcheck-probe SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
set_target_properties(warpcheck-probe PROPERTIES ENABLE_EXPORTS ON LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,wc_cudart")
