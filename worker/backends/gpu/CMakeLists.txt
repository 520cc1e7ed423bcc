wc_position_independent()
add_subdirectory(driver)
add_subdirectory(pytorch)

wc_library(gpu_devices SOURCES devices.cc DEPS wc_installation)

wc_header_library(gpu_memory SOURCES capture.h free_memory.h DEPS wc_gpu)
wc_library(gpu_errors SOURCES errors.cc DEPS wc_executor_protocol wc_gpu)
wc_library(gpu_calls SOURCES calls.cc scratch.cc DEPS wc_executor wc_gpu_errors wc_gpu_memory)
wc_program(warpcheck-gpu FOLDER libexec/warpcheck
  SOURCES main.cc run_replayed.cc run_sampled.cc run_whole.cc runs.h screen.cc DEPS wc_gpu_calls)

if(BUILD_TESTING)
  add_library(fake_cuda_driver SHARED fake_driver.cc)
  set_target_properties(fake_cuda_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
  target_link_libraries(fake_cuda_driver PRIVATE wc_settings ${CMAKE_DL_LIBS})
  target_include_directories(fake_cuda_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  wc_link_headers(fake_cuda_driver PRIVATE driver/moves.h)

  wc_test(gpu
    SOURCES devices_test.cc executor_test.cc pytorch/heap_test.cc pytorch/view_test.cc
    DEPS wc_gpu_calls wc_gpu_heap wc_property
    NEEDS fake_cuda_driver warpcheck-confine warpcheck-gpu)
  target_compile_definitions(gpu_test PRIVATE WARPCHECK_FAKE_DRIVER="$<TARGET_FILE:fake_cuda_driver>")
endif()
