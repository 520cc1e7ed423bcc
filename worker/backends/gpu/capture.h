// What our own work must heed while a graph is being captured.
#pragma once

#include "worker/backends/gpu/driver/driver.h"

namespace warpcheck::gpu {

// Whether work on `stream` goes into a graph instead of running.
inline bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  WARPCHECK_DRIVER_FUNCTION(cuStreamIsCapturing)(stream, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

// Lets this thread allocate, and wait for other streams, without spoiling a capture.
class RelaxedCapture {
 public:
  RelaxedCapture() { exchange(); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { exchange(); }

 private:
  void exchange() { exchange_(&mode_); }

  decltype(&cuThreadExchangeStreamCaptureMode) exchange_ = WARPCHECK_DRIVER_FUNCTION(cuThreadExchangeStreamCaptureMode);
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace warpcheck::gpu
