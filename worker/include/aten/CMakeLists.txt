# The stand-in for PyTorch's C++ interface, which jobs with `torch = true` are compiled against.
set(headers accessors.h argument_checks.h array_ref.h aten.h atomics.cuh bindings.h blas.h call.h call_rules.h dispatch.h
  errors.h factories.h geometry.h indexing.h lacking.h lacking_functions.h macros.h narrow_floats.h options.h
  scalar_type.h shuffles.cuh storage.h streams.h tensor.h tensor_base.h transfers.h views.h)
wc_job_headers(${headers})
wc_header_library(aten SOURCES ${headers})

# Makes each of PyTorch's headers that is listed a name for one of ours.
set(names share/warpcheck/include/aten/names)
function(stand_in_for header)
  foreach(name IN LISTS ARGN)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${names}/${name} CONTENT "#include \"aten/${header}\"\n")
  endforeach()
endfunction()

stand_in_for(aten.h
  torch/all.h torch/cuda.h torch/extension.h torch/library.h torch/python.h torch/script.h torch/serialize/tensor.h
  torch/torch.h torch/types.h torch/version.h pybind11/pybind11.h pybind11/stl.h
  ATen/ATen.h ATen/AccumulateType.h ATen/ArrayRef.h ATen/DeviceGuard.h ATen/Dispatch.h ATen/Functions.h
  ATen/NativeFunctions.h ATen/OpMathType.h ATen/Operators.h ATen/Scalar.h ATen/ScalarType.h ATen/Tensor.h
  ATen/TensorUtils.h ATen/ceil_div.h ATen/core/Tensor.h ATen/core/TensorAccessor.h ATen/cuda/Exceptions.h
  c10/core/Device.h c10/core/DeviceGuard.h c10/core/ScalarType.h c10/core/TensorOptions.h c10/cuda/CUDAException.h
  c10/cuda/CUDAFunctions.h c10/cuda/CUDAGuard.h c10/cuda/CUDAStream.h c10/macros/Macros.h c10/util/ArrayRef.h
  c10/util/BFloat16.h c10/util/Exception.h c10/util/Float8_e4m3fn.h c10/util/Float8_e5m2.h c10/util/Half.h
  c10/util/Optional.h)
stand_in_for(blas.h ATen/cuda/CUDAContext.h ATen/cuda/CUDAContextLight.h)
stand_in_for(atomics.cuh ATen/cuda/Atomic.cuh ATen/cuda/CUDAApplyUtils.cuh THC/THCAtomics.cuh)
stand_in_for(shuffles.cuh ATen/cuda/DeviceUtils.cuh THC/THCDeviceUtils.cuh)
install(DIRECTORY ${PROJECT_BINARY_DIR}/${names}/ DESTINATION ${names})
