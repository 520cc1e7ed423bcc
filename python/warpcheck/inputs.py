"""Describes the arguments that a check draws."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import torch

# A number, or an expression over the dims, as in a job file.
Extent = int | str


@dataclass(eq=False)
class OneOf:
    options: tuple[Any, ...]


@dataclass(eq=False)
class Tensor:
    shape: tuple[Extent, ...]
    dtype: torch.dtype | OneOf | None = None
    range: tuple[float | str, float | str] | None = None
    specials: Sequence[float | str] = ()
    order: Literal["sorted", "distinct"] | None = None
    contiguous: bool = False
    align: int | None = None
    requires_grad: bool = True


@dataclass(eq=False)
class Scalar:
    low: float | str
    high: float | str


@dataclass(eq=False)
class Dim:
    expression: str


def tensor(
    *shape: Extent,
    dtype: torch.dtype | OneOf | None = None,
    range: tuple[float | str, float | str] | None = None,
    specials: Sequence[float | str] = (),
    order: Literal["sorted", "distinct"] | None = None,
    contiguous: bool = False,
    align: int | None = None,
    requires_grad: bool = True,
) -> Tensor:
    """A tensor, of `torch.float32` unless `dtype` is given.

    Its values lie in `range`, both ends included, or are among `specials`, such as `math.nan`, or -100 for a label
    that is ignored. Unless it is `contiguous`, it may be any view. `align` is what callers promise of its address, in
    bytes. With `requires_grad` false, `backward=True` asks for no gradient of it.
    """
    return Tensor(shape, dtype, range, specials, order, contiguous, align, requires_grad)


def scalar(low: float | str, high: float | str) -> Scalar:
    """A number from `low` to `high`, both included. It is an int unless one of them is a float."""
    return Scalar(low, high)


def dim(expression: str) -> Dim:
    """The value of an expression over the dims, as an int."""
    return Dim(expression)


def one_of(*options: Any) -> OneOf:
    """One of `options`. It may stand for a `dtype` too. One such object that is used twice is drawn once."""
    return OneOf(options)
