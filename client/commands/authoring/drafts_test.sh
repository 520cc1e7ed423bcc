#!/usr/bin/env bash
# drafts_test.sh BUILD_FOLDER: `init` on sources that need their project's settings, or PyTorch.
# shellcheck source=tests/testing.sh
source "$(dirname "$0")/../../../tests/testing.sh"

has() { [[ $(<"$1") == *"$2"* ]] || fail "$1 lacks $2: $(<"$1")"; }

# The compiler resolves the types, the database gives the define, and the other header is found in the checkout.
mkdir -p project/{.git,build/release,src,third_party/lib}
printf '#include <cuda_fp16.h>\ntypedef REAL real;\n' >project/third_party/lib/real.h
cat >project/src/kernels.cu <<'END'
#include "lib/real.h"
__global__ void gather_kernel(const real* table, const long long* ids, real* out, int width) {
  for (int i = threadIdx.x; i < width; i += blockDim.x) out[blockIdx.y * width + i] = table[ids[blockIdx.y] * width + i];
}
END
cat >project/src/gather.cu <<'END'
#include <cassert>
#include "lib/real.h"

__global__ void gather_kernel(const real* table, const long long* ids, real* out, int width);
extern "C" int cuInit(unsigned flags);
extern "C" void give_up();

namespace ops {
struct Options { int* flags; };
void gather(const real* table, const long long* ids, real* out, int count, int width, Options options) {
  assert(width % 4 == 0);
  cuInit(0);
  gather_kernel<<<dim3(1, count), 32>>>(table, ids, out, width);
  if (cudaGetLastError() != cudaSuccess) give_up();
}
}
END
# The project's build has made what the launcher calls, and a file that only looks like an object.
nvcc -c -arch=sm_80 -Xcompiler=-fPIC -DREAL=__half -Iproject/third_party project/src/kernels.cu -o project/build/release/kernels.o
echo 'extern "C" void give_up() { __builtin_exit(1); }' | g++ -x c++ -shared -fPIC - -o project/build/release/libbase.so
head -c 100 project/build/release/kernels.o >project/build/release/cut.o
cat >project/build/release/compile_commands.json <<'END'
[{"directory": ".", "file": "../../src/gather.cu", "command": "nvcc -DREAL=__half -c ../../src/gather.cu"}]
END
expect 0 "fill in options (ops::Options)" warpcheck init project/src/gather.cu
job=project/src/gather.toml
has $job 'compile_commands = "../build/release/compile_commands.json"'
has $job 'link = ["../build/release/kernels.o", "../build/release/libbase.so"]'
has $job 'include_dirs = ["../third_party"]'
has $job 'call = "ops::gather(table, (long long*)ids, out, count, width, TODO_options);"'
has $job '"width % 4 == 0",'
has $job 'table = { type = "f16", shape = ["ids_limit", "width"] }'
has $job 'ids = { type = "i64", shape = ["count"], range = [0, "ids_limit - 1"] }'
# Exiting after a failed launch is no refusal, so the range goes past the grid's limit.
has $job 'count = "1..5000000"'

echo '#include "nowhere.h"' >lost.cu
expect 2 "--set build.include_dirs=" warpcheck init lost.cu
expect 2 "takes build.include_dirs=" warpcheck init lost.cu --set n=1

# What only real PyTorch can compile is not run, so the draft has what the comments say, and no more.
cat >stable.cu <<'END'
#include <torch/csrc/stable/tensor.h>
__global__ void clear_kernel(float* x) {}
void clear(torch::stable::Tensor& x) {  // [rows, cols]
  clear_kernel<<<1, 1>>>((float*)x.data_ptr());
}
END
expect 0 "Replace each TODO" warpcheck init stable.cu
has stable.toml 'torch = "installed"'
has stable.toml 'x = { type = "TODO", shape = ["rows", "cols"], role = "inout" }'
expect 2 TODO warpcheck run stable.toml

# It asks for one size of a square matrix, launches inside a macro, and returns a view.
cat >flip.cu <<'END'
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

template <class T>
__global__ void flip_kernel(const T* a, T* y, int n) {
  y[blockIdx.y * n + blockIdx.x] = a[blockIdx.x * n + blockIdx.y];
}
#define LAUNCH(KERNEL)                                                     \
  AT_DISPATCH_FLOATING_TYPES(a.scalar_type(), "flip", [&] {                \
    KERNEL<<<dim3(n, n), 1, 0, at::cuda::getCurrentCUDAStream()>>>(        \
        a.data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), n);                \
  })
torch::Tensor flip(torch::Tensor a) {
  auto n = a.size(0);
  TORCH_CHECK(n > 0 && n <= 4096 && a.is_contiguous());
  auto y = torch::zeros_like(a);
  LAUNCH(flip_kernel);
  return y.view({-1});
}
END
expect 0 "found no fault" warpcheck init flip.cu
has flip.toml 'Element = ["f32", "f64"]'
has flip.toml 'n = "1..4096"'
has flip.toml 'a = { type = "Element", shape = ["n", "n"] }'
has flip.toml 'y = { type = "Element", shape = ["n * n"], role = "out", returned = true }'
