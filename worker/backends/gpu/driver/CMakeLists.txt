wc_position_independent()
# Machine code for every major architecture, so that a new executor never waits for the driver's compiler.
set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
add_custom_command(OUTPUT ${kernels}
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --fatbin -std=c++20 --expt-relaxed-constexpr --fmad=false -DWARPCHECK_DEVICE_CODE
          -Werror=cross-execution-space-call -arch=all-major -Wno-deprecated-gpu-targets -MD -MF ${kernels}.d
          -I${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o ${kernels}
  DEPENDS kernels.cu DEPFILE ${kernels}.d VERBATIM)

wc_header_library(gpu_scan SOURCES drawn_tensor.h scan.h DEPS wc_case)
wc_library(gpu_drawing SOURCES drawing_plan.cc DEPS wc_gpu_scan)
wc_library(gpu
  SOURCES arena.cc device.cc driver.cc launch_delayer.h listing.cc moves.h pin.cc ${kernels}
  DEPS ${CMAKE_DL_LIBS} wc_case wc_gpu_devices wc_gpu_scan)
target_include_directories(wc_gpu SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
# ccache cannot see an included binary, so it must not answer for this library.
set_target_properties(wc_gpu PROPERTIES CXX_COMPILER_LAUNCHER "")
set_source_files_properties(device.cc PROPERTIES
  OBJECT_DEPENDS ${kernels} COMPILE_DEFINITIONS WARPCHECK_GPU_KERNELS="${kernels}")
