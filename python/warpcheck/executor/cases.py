"""Makes the tensors and values of a case from the engine's description of it."""

from collections.abc import Sequence
from typing import Any

import torch

from warpcheck import native
from warpcheck.device.interface import without_repeats
from warpcheck.dtypes import DTYPES
from warpcheck.executor import protocol
from warpcheck.subject import Subject, Values


def tensor_at(address: int, dtype: torch.dtype, shape: Sequence[int], strides: Sequence[int]) -> torch.Tensor:
    """Shares the memory at `address`, unless a stride is negative, which PyTorch cannot represent."""
    if 0 in shape:
        return torch.empty(shape, dtype=dtype)
    reaches = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
    first = sum(reach for reach in reaches if reach < 0)
    memory = protocol.memory_at(address + first * dtype.itemsize, (1 + sum(map(abs, reaches))) * dtype.itemsize)
    tensor = torch.frombuffer(memory, dtype=dtype).as_strided(shape, list(map(abs, strides)))
    return tensor.flip([axis for axis, stride in enumerate(strides) if stride < 0]) if first else tensor


def as_view(dense: torch.Tensor, view: Sequence[int] | None) -> torch.Tensor:
    """Gives a copy, on the same device, in the layout that the numbers of a View of core/case/view.h describe."""
    if view is None:
        return dense.clone()
    strides = native.view_strides(view, dense.shape)
    result = torch.empty_strided(dense.shape, strides, dtype=dense.dtype, device=dense.device)
    distinct = without_repeats(result)
    distinct.copy_(dense.as_strided(distinct.shape, dense.stride()))
    return result


def is_broadcast(tensor: torch.Tensor) -> bool:
    return any(stride == 0 and extent > 1 for extent, stride in zip(tensor.shape, tensor.stride(), strict=True))


def bits_of(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.view({1: torch.uint8, 2: torch.int16, 4: torch.int32}.get(tensor.element_size(), torch.int64))


def has_same_bits(one: torch.Tensor, other: torch.Tensor) -> bool:
    return one.dtype == other.dtype and bool(torch.equal(bits_of(one), bits_of(other)))


def scalars_of(case: protocol.Case) -> list[Any]:
    def value(kind: str, text: str) -> Any:
        if kind == "bool":
            return text in ("true", "1")
        # The text is the shortest that gives the value in its own type.
        return torch.tensor(float(text), dtype=DTYPES[kind]).item() if "f" in kind else int(text)

    return [value(*scalar) for scalar in case["scalars"]]


def values_of(case: protocol.Case, subject: Subject) -> Values:
    """Its tensors are new each time. The one for upstream gradients is the last, and is left dense.

    The large tensors of a sampled case are on the meta device.
    """
    choices: list[int] = []
    rest = case["variant"]
    for count in reversed(subject.matrix):
        rest, choice = divmod(rest, count)
        choices.insert(0, choice)
    drawn = [entry for entry in case["tensors"] if entry["is_input"]]
    tensors = []
    for entry in drawn:
        if "period" in entry:
            tensors.append(torch.empty(entry["shape"], dtype=DTYPES[entry["type"]], device="meta"))
            continue
        dense = tensor_at(entry["before"], DTYPES[entry["type"]], entry["shape"], entry["strides"])
        tensors.append(as_view(dense, None if subject.backward and entry is drawn[-1] else entry["view"]))
    return Values(dict(zip(subject.dims, case["dims"], strict=True)), choices, scalars_of(case), tensors)
