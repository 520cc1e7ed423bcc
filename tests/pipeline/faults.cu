// Doubles x into y. Each mode but the first goes wrong in its own way, so that one build serves many tests.
#include <unistd.h>

#include <cassert>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

enum Mode {
  kCorrect,
  kWritesPastEnd,
  kReadsPastEnd,
  kModifiesInput,
  kDropsTail,
  kWrongInPlace,
  kReadsUnwrittenShared,
  kOverrunsScratch,
  kNeedsZeroedScratch,
  kAssertsOnDevice,
  kSpinsForever,
  kHostReadsDeviceMemory,
  kHostExits,
  kHostThrows,
  kBlockTooLarge,
  kExitsOnError,
  kAbortsOnError,
  kTwoFaults,
  kWrongAfterFirstCall,
  kWrongOnce,
  kCallsUndefined,
  kReadsAFile,
};

constexpr int kThreads = 64;

__global__ void twice(int mode, float* x, float* y, int n, float* work, bool spoil) {
  __shared__ volatile float staged[kThreads];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i == n && mode == kWritesPastEnd) y[i] = 0;
  if (i == n && mode == kReadsPastEnd) staged[0] = *static_cast<volatile float*>(x + i);
  if (i >= n || (mode == kDropsTail && n > 4 && i >= n / 4 * 4)) return;
  if (mode != kReadsUnwrittenShared || i != 2) staged[threadIdx.x] = x[i];
  if (mode == kWrongInPlace) *static_cast<volatile float*>(y + i) = 0;
  y[i] = staged[threadIdx.x] + *static_cast<volatile float*>(x + i);
  if (mode == kModifiesInput && i == 2 && x != y) x[i] = 7;
  if (mode == kOverrunsScratch && n > 2) work[i + 1] = 0;
  if (mode == kNeedsZeroedScratch) y[i] += work[i];
  if (mode == kAssertsOnDevice) assert(i != 2);
  if (mode == kTwoFaults && i == 39) __trap();
  if (spoil || (mode == kTwoFaults && i == 2)) y[i] += 1;
  if (mode == kSpinsForever && i == 2) work[0] = 1;
  while (mode == kSpinsForever && i == 2 && *static_cast<volatile int*>(static_cast<void*>(work)) != 0) {
  }
}

void defined_nowhere();

void launch(int mode, float* x, float* y, int n, void* work, cudaStream_t stream) {
  static int calls = 0;
  bool spoil = mode == kWrongAfterFirstCall && ++calls > 1;
  // The test makes this file; only one call in any process can remove it.
  if (mode == kWrongOnce) spoil = unlink(getenv("FAULTS_FILE")) == 0;
  if (mode == kReadsAFile) spoil = fopen(__FILE__, "r") != nullptr && fopen("/etc/passwd", "r") != nullptr;
  if (n > 2) {
    if (mode == kHostReadsDeviceMemory) printf("%f", x[0]);
    if (mode == kHostExits) puts("giving up"), exit(4);
    if (mode == kHostThrows) throw std::runtime_error("too long");
    if (mode == kCallsUndefined) defined_nowhere();
  }
  const int threads = mode >= kBlockTooLarge && mode <= kAbortsOnError && n > 2 ? 2048 : kThreads;
  twice<<<n / threads + 1, threads, 0, stream>>>(mode, x, y, n, static_cast<float*>(work), spoil);
  if (mode == kExitsOnError && cudaPeekAtLastError() != cudaSuccess) puts("it failed\nin launch"), exit(1);
  if (mode == kAbortsOnError && cudaPeekAtLastError() != cudaSuccess) abort();
}
