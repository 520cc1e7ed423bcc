"""Finds the elements of a huge case's results that no kernel wrote, where they lie on the GPU.

An element may hold the poison by chance. So it counts only if a second call, with other poison, leaves that in it.
"""

from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from warpcheck.device.interface import Fault
from warpcheck.executor import cases
from warpcheck.executor.calls import Call
from warpcheck.executor.protocol import Case
from warpcheck.subject import Subject

_OTHER_POISON = 0x10101010  # what changes in it, which is something in each byte


class Unwritten:
    def __init__(self, subject: Subject, case: Case) -> None:
        self.case = case  # for the next call
        self._subject = subject
        self._calls = 0
        self._suspects: dict[str, torch.Tensor] = {}  # by result: which elements held the poison after each call
        self._fault: Fault | None = None

    def look_at(self, leaves: dict[str, Any]) -> None:
        """Takes the results of a call of `case`."""
        self._calls += 1
        earlier, self._suspects = self._suspects, {}
        for name, leaf in leaves.items():
            if not isinstance(leaf, torch.Tensor) or not leaf.is_cuda or leaf.is_complex() or leaf.is_neg():
                continue
            if self._calls == 1:
                if (is_poison := _holds(leaf, self.case["poison"])).any():
                    self._suspects[name] = is_poison
            elif self._fault is None and name in earlier and earlier[name].shape == leaf.shape:
                self._fault = _describe(name, earlier[name].logical_and_(_holds(leaf, self.case["poison"])))
        self.case = self.case | {"poison": self.case["poison"] ^ _OTHER_POISON}

    def needs_another_call(self) -> bool:
        return bool(self._suspects)

    def fault(self) -> Fault | None:
        return self._fault if self._fault is not None and self._reference_writes_all() else None

    def _reference_writes_all(self) -> bool:
        """It may leave part of a tensor unwritten too, if it makes one with `torch.empty`."""
        try:
            call = Call(self._subject, "reference", self.case)
            with _EmptyTensors() as seen:
                call.run_on_shapes()
        except Exception:
            return False
        return not seen.has_any


class _EmptyTensors(TorchDispatchMode):  # type: ignore[misc]
    has_any = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(self, operator: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        self.has_any |= "empty" in operator.__name__ or "resize" in operator.__name__
        return operator(*arguments, **(keywords or {}))


def _holds(tensor: torch.Tensor, poison: int) -> torch.Tensor:
    """Which elements are what a tensor starts as, in memory that repeats that word."""
    bits = cases.bits_of(tensor.detach())
    starts = torch.tensor([poison] * 2, dtype=torch.uint32).view(bits.dtype).tolist()
    found = bits == starts[0]
    for other in set(starts) - {starts[0]}:
        found |= bits == other
    return found


def _describe(name: str, is_unwritten: torch.Tensor) -> Fault | None:
    if not is_unwritten.any():
        return None
    position = int(is_unwritten.reshape(-1).view(torch.uint8).argmax())
    index = ",".join(str(position // below % extent) for extent, below in _axes(is_unwritten))
    where = f"element {position} of {is_unwritten.numel()}"
    return Fault("unwritten-output", f"{name}[{index}] was never written; it is {where}, and the first such", name)


def _axes(tensor: torch.Tensor) -> list[tuple[int, int]]:
    """Each extent, with the number of elements that one step along it passes."""
    return [(extent, tensor.shape[axis + 1 :].numel()) for axis, extent in enumerate(tensor.shape)]
