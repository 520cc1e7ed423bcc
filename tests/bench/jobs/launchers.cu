// The benchmarks' kernels, behind the functions of tests/bench/native_loops.h, for the baselines to call.
#include "../../../kernels/attention/kernel.cu"
#include "../../../kernels/selu/kernel.cu"
#include "../../../kernels/softmax/kernel.cu"
#include "matmul.cu"

extern "C" void run_softmax(const float* x, float* y, int rows, int cols) { softmax<<<rows, kThreads>>>(x, y, cols); }

extern "C" void run_selu(const float* x, float* y, int n) { launch_selu(x, y, n, nullptr); }

extern "C" void run_matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  matmul<<<dim3((n + kTile - 1) / kTile, (m + kTile - 1) / kTile), dim3(kTile, kTile)>>>(a, b, c, m, n, k);
}

extern "C" void run_attention(const __half* q, const __half* k, const __half* v, __half* out, int heads, int tokens,
                              int width) {
  attention<<<dim3(tokens, heads), 32>>>(q, k, v, out, width);
}
