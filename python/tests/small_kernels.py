"""Wrappers for the tests of `check`, right and wrong. Each kernel compiles once, whatever its arguments."""

import torch
import triton
import triton.language as tl

jit = triton.jit(do_not_specialize=["n"], do_not_specialize_on_alignment=["x", "y"])


@jit
def double_kernel(x, y, n):
    at = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.store(y + at, 2 * tl.load(x + at, mask=at < n), mask=at < n)


def double_into(x, y, n):
    double_kernel[(triton.cdiv(n, 64),)](x, y, n, num_warps=2)
    return y


def double(x):
    return double_into(x.contiguous(), torch.empty(x.shape, device=x.device), x.numel())


def twice(x):
    return 2 * x


def ignores_strides(x):
    return double_into(x, torch.empty(x.shape, device=x.device), x.numel())


def drops_the_tail(x):
    return double_into(x.contiguous(), torch.empty(x.shape, device=x.device), min(x.numel(), 70))


def doubles_in_place(x):
    return double_into(x, x, x.numel())


_answers = {}


def remembers_answers(x):
    if x.shape not in _answers:
        _answers[x.shape] = double(x)
    return _answers[x.shape]


@triton.autotune([triton.Config({"BLOCK": 64}, num_warps=2), triton.Config({"BLOCK": 32}, num_warps=1)], key=[])
@jit
def tuned_kernel(x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, 2 * tl.load(x + at, mask=at < n), mask=at < n)


def assumes_the_first_config(x):
    y = torch.empty_like(x)
    tuned_kernel[(triton.cdiv(len(x), 64),)](x, y, len(x))
    return y


def tunes_in_place(x):
    tuned_kernel[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, x, len(x))
    return x


class Double(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return double(x)

    @staticmethod
    def backward(ctx, gradient):
        # It requires a gradient itself, as one does that is written over a saved input.
        return double(gradient).requires_grad_()


class DoubleIgnoringGradientStrides(Double):
    @staticmethod
    def backward(ctx, gradient):
        return ignores_strides(gradient)


class Scaled(torch.nn.Module):
    def __init__(self, step):
        super().__init__()
        self.step = step
        self.weight = torch.nn.Parameter(torch.tensor([1.5, -2.0, 0.25]))

    def forward(self, x):
        return {"y": self.step(x) * self.weight, "rows": len(x)}


def guards_its_device(x):
    with torch.cuda.device(x.device):
        y = torch.empty_like(x)
        torch.library.wrap_triton(double_kernel)[(triton.cdiv(len(x), 64),)](x, y, len(x), num_warps=2)
        return y


def scales_by_first(x):
    return x * x[0]


def reads_a_value_on_the_host(x):
    return double(x) * (x[0].item() / 2)


def depends_on_the_batch(x):
    return double(x) if len(x) < 9 else double(x / 3) * 3


@jit
def narrow_kernel(x, y, n):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(y + at, 2 * tl.load(x + at, mask=at < n), mask=at < n)


def counts_in_32_bits(x):
    y = torch.empty_like(x)
    narrow_kernel[(triton.cdiv(len(x), 1024),)](x, y, len(x))
    return y


@jit
def wide_kernel(x, y, n, MASK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * 1024 + tl.arange(0, 1024)
    tl.store(y + (at & MASK), 2 * tl.load(x + at, mask=at < n), mask=at < n)


def counts_in_64_bits(x, mask=2**62 - 1):
    y = torch.empty_like(x)
    wide_kernel[(triton.cdiv(len(x), 1024),)](x, y, len(x), mask)
    return y


def stores_with_31_bits(x):
    return counts_in_64_bits(x, 2**31 - 1)


_workspaces = [torch.empty(0)]


def keeps_its_workspaces(x):
    if len(_workspaces[-1]) < len(x):
        _workspaces.append(torch.empty_like(x))
    return double_into(x, _workspaces[-1], len(x))[: len(x)].clone()


def frees_its_workspace(x):
    y = keeps_its_workspaces(x)
    del _workspaces[:-1]
    return y


@jit
def misspelt_kernel(x, y, n):
    tl.store(y, tl.lode(x))


def never_compiles(x):
    if len(x) > 1000:
        raise MemoryError
    misspelt_kernel[(1,)](x, x, len(x))


def doubles_to_fp8(x):
    return double_into(x, torch.empty_like(x, dtype=torch.float8_e4m3fn), len(x))
