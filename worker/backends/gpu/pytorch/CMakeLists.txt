# The native half of python/warpcheck/device/gpu.py, which watches PyTorch on a GPU.
wc_library(gpu_heap SOURCES heap.cc staging.cc view.cc DEPS wc_gpu_memory)
# Unless the C++ library comes first, mold takes its templates from objects that cannot go into a module.
wc_module(gpu
  SOURCES cupti.cc delayed_kernels.cc images.cc launches.cc libraries.cc module.cc session.cc
  DEPS stdc++ wc_fat_binary wc_gpu_errors wc_gpu_heap wc_ptx)
