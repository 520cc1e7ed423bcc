// The current stream and device.
#pragma once

#include <array>
#include <map>

#include "aten/tensor.h"

namespace c10 {

class DeviceGuard {
 public:
  DeviceGuard() = default;
  explicit DeviceGuard(Device device) { reset_device(device); }
  explicit DeviceGuard(const optional<Device>& device) { reset_device(device.value_or(kCPU)); }
  void reset_device(Device device) { current_.set(wc::aten::number_of(device)); }

 private:
  wc::aten::OnDevice current_;
};

using OptionalDeviceGuard = DeviceGuard;

namespace cuda {

inline DeviceIndex device_count() {
  int count = 0;
  wc::aten::check_cuda(cudaGetDeviceCount(&count));
  return static_cast<DeviceIndex>(count);
}
inline DeviceIndex current_device() { return static_cast<DeviceIndex>(wc::aten::current_device()); }
inline void set_device(DeviceIndex index) { wc::aten::check_cuda(cudaSetDevice(index)); }
inline cudaError_t SetDevice(DeviceIndex index) { return cudaSetDevice(index); }
inline cudaError_t MaybeSetDevice(DeviceIndex index) { return cudaSetDevice(index); }
inline void device_synchronize() { wc::aten::check_cuda(cudaDeviceSynchronize()); }

class CUDAGuard {
 public:
  explicit CUDAGuard(Device device) { set_device(device); }
  explicit CUDAGuard(DeviceIndex index) { set_index(index); }

  void set_device(Device device) {
    if (!device.is_cuda()) wc::aten::refuse("a CUDA guard needs a CUDA device");
    set_index(device.index());
  }
  void set_index(DeviceIndex index) { current_.set(index); }

 private:
  wc::aten::OnDevice current_;
};

class OptionalCUDAGuard : public CUDAGuard {
 public:
  explicit OptionalCUDAGuard(const optional<Device>& device = {}) : CUDAGuard(device.value_or(kCUDA)) {}
  explicit OptionalCUDAGuard(optional<DeviceIndex> index) : CUDAGuard(index.value_or(-1)) {}
};

class CUDAStream {
 public:
  CUDAStream(cudaStream_t stream, DeviceIndex index) : stream_(stream), index_(index >= 0 ? index : current_device()) {}

  cudaStream_t stream() const { return stream_; }
  operator cudaStream_t() const { return stream_; }
  Device device() const { return {kCUDA, index_}; }
  DeviceIndex device_index() const { return index_; }
  void synchronize() const { wc::aten::check_cuda(cudaStreamSynchronize(stream_)); }

 private:
  cudaStream_t stream_;
  DeviceIndex index_;
};

inline CUDAStream getCurrentCUDAStream(DeviceIndex index = -1) { return {wc::aten::caller.stream(index), index}; }
inline CUDAStream getDefaultCUDAStream(DeviceIndex index = -1) { return {nullptr, index}; }
inline CUDAStream getStreamFromExternal(cudaStream_t stream, DeviceIndex index) { return {stream, index}; }
inline void setCurrentCUDAStream(CUDAStream stream) { wc::aten::caller.stream(stream.device_index()) = stream; }

inline CUDAStream getStreamFromPool(bool /*high_priority*/ = false, DeviceIndex index = -1) {
  static std::map<int, std::array<cudaStream_t, 32>> pools;
  static size_t taken = 0;
  const wc::aten::OnDevice guard(index);
  auto& pool = pools[current_device()];
  cudaStream_t& stream = pool[taken++ % pool.size()];
  if (stream == nullptr) wc::aten::check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, index};
}

class CUDAStreamGuard {
 public:
  explicit CUDAStreamGuard(CUDAStream stream)
      : device_(stream.device_index()), outer_(getCurrentCUDAStream(stream.device_index())) {
    setCurrentCUDAStream(stream);
  }
  CUDAStreamGuard(const CUDAStreamGuard&) = delete;
  CUDAStreamGuard& operator=(const CUDAStreamGuard&) = delete;
  ~CUDAStreamGuard() { setCurrentCUDAStream(outer_); }

 private:
  wc::aten::OnDevice device_;
  CUDAStream outer_;
};

}  // namespace cuda
}  // namespace c10

namespace at {

inline optional<Device> device_of(const Tensor& tensor) {
  return tensor.defined() ? optional(tensor.device()) : nullopt;
}

inline optional<Device> device_of(const optional<Tensor>& tensor) { return device_of(tensor.value_or(Tensor())); }

template <class Integer>
C10_HOST_DEVICE Integer ceil_div(Integer a, Integer b) {
  return (a + b - 1) / b;
}

namespace cuda {

template <class Integer>
C10_HOST_DEVICE Integer ATenCeilDiv(Integer a, Integer b) {
  return ceil_div(a, b);
}

inline bool is_available() { return true; }
inline int warp_size() { return C10_WARP_SIZE; }

inline cudaDeviceProp* getDeviceProperties(DeviceIndex /*index*/) {
  static cudaDeviceProp properties = [] {
    cudaDeviceProp asked{};
    int device = 0;
    wc::aten::check_cuda(cudaGetDevice(&device));
    wc::aten::check_cuda(cudaGetDeviceProperties(&asked, device));
    return asked;
  }();
  return &properties;
}

inline cudaDeviceProp* getCurrentDeviceProperties() { return getDeviceProperties(0); }

}  // namespace cuda
}  // namespace at
