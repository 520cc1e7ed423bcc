# One run of the compiler serves all GPUs. The driver compiles the PTX for those that have no machine code here.
set(kernels ${CMAKE_CURRENT_BINARY_DIR}/gpu_kernels.fatbin)
add_custom_command(OUTPUT ${kernels}
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --fatbin -std=c++20 --expt-relaxed-constexpr --fmad=false -DWARPCHECK_DEVICE_CODE
          -Werror=cross-execution-space-call -arch=compute_75 -code=sm_80,sm_90,compute_75 -MD -MF ${kernels}.d
          -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/worker/include ${CMAKE_CURRENT_SOURCE_DIR}/gpu_kernels.cu -o ${kernels}
  DEPENDS gpu_kernels.cu DEPFILE ${kernels}.d VERBATIM)

wc_position_independent()
wc_library(oracle_on_gpu SOURCES call.h combine.h gpu.cc gpu_steps.h tensor_rules.h ${kernels} DEPS wc_oracle PRIVATE_DEPS wc_gpu)
# ccache cannot see an included binary, so it must not answer for this library.
set_target_properties(wc_oracle_on_gpu PROPERTIES CXX_COMPILER_LAUNCHER "" CXX_VISIBILITY_PRESET hidden)
set_source_files_properties(gpu.cc PROPERTIES OBJECT_DEPENDS ${kernels} COMPILE_DEFINITIONS WARPCHECK_ORACLE_KERNELS="${kernels}")

# The oracle's arithmetic and its judge, applied to whole tensors for warpcheck.reference.
wc_module(oracle
  SOURCES array.h call.cc judging.cc movement.cc operations.h pointwise.cc products.cc reductions.cc sources.cc
  DEPS wc_kernel_traits wc_oracle_on_gpu)
set_target_properties(libwarpcheck-oracle PROPERTIES CXX_VISIBILITY_PRESET hidden)
