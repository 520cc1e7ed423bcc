wc_library(executor SOURCES kernel_module.cc serve.cc DEPS wc_base ${CMAKE_DL_LIBS})

wc_program(warpcheck-reference FOLDER libexec/warpcheck
  SOURCES paged_images.cc parts.cc reference_main.cc DEPS wc_executor)

wc_program(warpcheck-gpu FOLDER libexec/warpcheck
  SOURCES gpu_calls.cc gpu_errors.cc gpu_main.cc gpu_run_sampled.cc gpu_run_whole.cc gpu_scratch.cc gpu_transfers.cc
  DEPS wc_executor wc_gpu)

# A job's module finds the CUDA runtime among this program's own symbols.
wc_program(warpcheck-sim FOLDER libexec/warpcheck
  SOURCES sim_main.cc DEPS wc_executor $<LINK_LIBRARY:WHOLE_ARCHIVE,wc_cudart>)
set_target_properties(warpcheck-sim PROPERTIES ENABLE_EXPORTS ON)

add_custom_target(executors)
add_dependencies(executors warpcheck-confine warpcheck-reference warpcheck-gpu warpcheck-sim)

wc_test(executor SOURCES paged_images.cc paged_images_test.cc parts.cc parts_test.cc DEPS wc_base)
