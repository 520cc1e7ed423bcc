"""Matrix products, convolutions and other sums of products.

PyTorch's own operator adds up the values, and then in the same way the sizes, errors and numbers of the terms. From
those totals, the oracle makes the open sum that it would have reached term by term.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from warpcheck.reference import native, screen
from warpcheck.reference.arguments import mapped
from warpcheck.reference.native import Array
from warpcheck.reference.reals import Reals, apply, doubles, real, unknown, where
from warpcheck.reference.rules.pointwise import scaled
from warpcheck.reference.rules.table import Call, rule
from warpcheck.reference.shadows import Argument

_factors = native.function("factors")
_needs_spans = native.function("needs_spans")
_sum_of_products = native.function("sum_of_products")

# PyTorch convolves doubles by unfolding its whole input, which is given this many elements at a time.
_MOST_UNFOLDED = 1 << 24


class _Factors:
    def __init__(self, x: Reals, multiplies: bool, device: str = "cpu") -> None:
        planes = torch.empty((6, *x.shape), dtype=torch.float64, device=device)
        self.summary = Array(_factors(*x.words(), planes.data_ptr(), planes.is_cuda, multiplies))
        self.value, self.size, self.error, self.reach, self.counts, self.span = planes.unbind()


def _sums(a: _Factors, b: _Factors, length: int, *totals: torch.Tensor) -> Reals:
    planes = [total.contiguous() for total in totals]
    places = (planes[0].is_cuda, *(plane.data_ptr() for plane in planes))
    array = Array(_sum_of_products(a.summary.handle, b.summary.handle, planes[0].numel(), length, *places))
    return Reals(array, tuple(planes[0].shape))


def bilinear(operator: Callable[[torch.Tensor, torch.Tensor], torch.Tensor], x: Reals, y: Reals, length: int) -> Reals:
    """Each result of `operator` is a sum of at most `length` products, of an element of each operand."""
    # The last of these is about the size of the result.
    device = screen.device_for(max(x.size, y.size, x.size * y.size // max(length, 1) ** 2))
    a, b = _Factors(x, True, device), _Factors(y, True, device)
    magnitude = operator(a.size, b.size)
    carried = operator(a.error, b.reach).add_(operator(a.size, b.error))
    span = operator(a.span, b.span) if _needs_spans() else magnitude
    return _sums(a, b, length, operator(a.value, b.value), magnitude, carried, operator(a.counts, b.counts), span)


def additive(operator: Callable[[torch.Tensor], torch.Tensor], x: Reals, length: int = 0) -> Reals:
    """Each result of `operator` is a sum of elements."""
    a = _Factors(x, False)
    magnitude = operator(a.size)
    span = operator(a.span) if _needs_spans() else magnitude
    one = _Factors(real(1), False)
    return _sums(a, one, length, operator(a.value), magnitude, operator(a.error), operator(a.counts), span)


@rule("mm", "bmm", "mv", "dot", "vdot", "_int_mm")
def matmul(x: Reals, y: Reals, out_dtype: Any = None) -> Reals:
    return bilinear(torch.matmul, x, y, x.shape[-1])


def _accumulated(start: Reals, products: Reals, beta: float, alpha: float) -> Reals:
    return scaled(products, alpha) if beta == 0 else scaled(products, alpha) + scaled(start, beta)


@rule("addmm", "addmv", "baddbmm")
def addmm(start: Reals, x: Reals, y: Reals, out_dtype: Any = None, beta: float = 1, alpha: float = 1) -> Reals:
    return _accumulated(start, matmul(x, y), beta, alpha)


@rule("addbmm")
def addbmm(start: Reals, x: Reals, y: Reals, beta: float = 1, alpha: float = 1) -> Reals:
    return _accumulated(start, matmul(x, y).sum(0), beta, alpha)


@rule("_scaled_mm")
def scaled_mm(x: Reals, y: Reals, x_scale: Reals, y_scale: Reals, *rest: Any, **kwargs: Any) -> Any:
    bias, result_scale = (*rest, None, None)[:2]
    if result_scale is not None:
        return NotImplemented
    products = matmul(x, y) * x_scale * y_scale
    return products if bias is None else products + bias


def _batches(unfolded: int, *tensors: torch.Tensor) -> Any:
    """The tensors in parts along their first axis, given how many elements all of them unfold to."""
    step = max(1, tensors[0].shape[0] * _MOST_UNFOLDED // max(unfolded, 1))
    return [tensors] if unfolded <= _MOST_UNFOLDED else zip(*(tensor.split(step) for tensor in tensors), strict=True)


def _joined(parts: list[torch.Tensor]) -> torch.Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)


def _finite_or_unknown(weight: Reals) -> Reals:
    """A kernel may multiply the padding by its weights, or skip it, and 0 times infinity is NaN."""
    return where(apply("lt", apply("nominal", abs(weight)), math.inf), weight, unknown())


def along_channels(x: Reals, rank: int) -> Reals:
    return x.reshape((x.size,) + (1,) * (rank - 2))


def other_than_channels(x: Reals) -> Sequence[int]:
    return (0, *range(2, x.rank))


@rule("convolution")
def convolution(call: Call, x: Reals, weight: Reals, bias: Reals | None, *geometry: Any) -> Reals:
    is_transposed, groups = geometry[3], geometry[5]
    window = math.prod(weight.shape[2:])
    unfolded = window * (call.outputs[0].numel() if is_transposed else x.size)

    def convolve(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return _joined([torch.ops.aten.convolution(part, b, None, *geometry) for (part,) in _batches(unfolded, a)])

    sums = bilinear(convolve, x, _finite_or_unknown(weight), window * x.shape[1] // groups)
    return sums if bias is None else sums + along_channels(bias, x.rank)


@rule("convolution_backward")
def convolution_backward(grad: Reals, x: Reals, weight: Reals, bias_shape: Any, *rest: Any) -> list[Reals | None]:
    *geometry, wanted = rest
    window = math.prod(weight.shape[2:])
    unfolded = window * max(x.size, grad.size)
    backward = torch.ops.aten.convolution_backward

    def of_input(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        parts = _batches(unfolded, a, a.new_empty(x.shape))
        return _joined([backward(g, like, b, None, *geometry, (True, False, False))[0] for g, like in parts])

    def of_weight(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        like = a.new_empty(weight.shape)
        return sum(
            backward(g, part, like, None, *geometry, (False, True, False))[1] for g, part in _batches(unfolded, a, b)
        )

    places = max(grad.count(other_than_channels(grad)), x.count(other_than_channels(x)))
    return [
        bilinear(of_input, grad, _finite_or_unknown(weight), window * grad.shape[1] // geometry[5])
        if wanted[0]
        else None,
        bilinear(of_weight, _finite_or_unknown(grad), x, places) if wanted[1] else unknown(),
        grad.sum(other_than_channels(grad)) if wanted[2] else unknown(),
    ]


@rule(
    *"""col2im unfold_backward reflection_pad1d_backward reflection_pad2d_backward reflection_pad3d_backward
    replication_pad1d_backward replication_pad2d_backward replication_pad3d_backward upsample_nearest1d_backward
    upsample_nearest2d_backward upsample_nearest3d_backward _upsample_nearest_exact1d_backward
    _upsample_nearest_exact2d_backward _upsample_nearest_exact3d_backward trace""".split()
)
def gathered_back(call: Call, x: Reals, *args: Any, **kwargs: Any) -> Reals:
    """Each undoes a move, and adds up the elements that meet. Any other tensor only gives its shape."""
    args, kwargs = mapped(args, kwargs, Argument, lambda like: doubles(like.shape))
    return additive(lambda plane: call.operator.overloadpacket(plane, *args, **kwargs), x)
