"""Compares the results of a batch with those of other batches that have some of its items."""

from dataclasses import dataclass, field
from typing import Any

import torch

from warpcheck.device.interface import Fault
from warpcheck.executor import cases, protocol
from warpcheck.executor.calls import GRADIENT, Call
from warpcheck.executor.results import Results

Tensors = dict[str, torch.Tensor]


def size_of(case: protocol.Case) -> int | None:
    """The number of items, if the job promises `batch_invariant`."""
    return next((each["shape"][each["batch_axis"]] for each in case["tensors"] if "batch_axis" in each), None)


def _results(found: Results) -> Tensors:
    """Gradients are left out, since the upstream ones depend on an item's place."""
    leaves: dict[str, Any] = found.leaves | found.changed
    return {
        name: leaf for name, leaf in leaves.items() if isinstance(leaf, torch.Tensor) and not name.endswith(GRADIENT)
    }


@dataclass
class WholeBatch:
    size: int
    inputs: Tensors
    results: Tensors
    # Along which axis each tensor has its items, as the smaller batches have shown. Arguments are results too.
    axes: dict[str, int] = field(default_factory=dict)

    @staticmethod
    def of(case: protocol.Case, call: Call, found: Results) -> "WholeBatch | None":
        size = size_of(case)
        return WholeBatch(size, call.tensors, _results(found)) if size is not None else None

    def _kept(self, name: str, tensor: torch.Tensor, case: protocol.Case, is_whole: bool) -> torch.Tensor:
        """The items that both batches have, of a tensor of the whole one or of `case`."""
        if name not in self.axes:
            return tensor
        first, is_among_nans = case["other_batch"]
        start = first if is_whole else 0
        items = slice(start, start + (size_of(case) or 0), 2 if is_among_nans else 1)
        return tensor[(slice(None),) * self.axes[name] + (items,)]

    def unlike_input(self, case: protocol.Case, call: Call, found: Results) -> str | None:
        """Learns the axes, and names an input whose items differ: a view may repeat one, and `prepare` may mix them."""
        size, results = size_of(case) or 0, _results(found)
        for name, whole in self.results.items():
            shape = results[name].shape if name in results else whole.shape
            changed = [axis for axis, pair in enumerate(zip(whole.shape, shape, strict=False)) if pair[0] != pair[1]]
            if len(shape) == whole.dim() and [(whole.shape[axis], shape[axis]) for axis in changed] == [
                (self.size, size)
            ]:
                self.axes[name] = changed[0]
        for name, whole in self.inputs.items():
            if name not in call.tensors or not cases.has_same_bits(
                self._kept(name, whole, case, True), self._kept(name, call.tensors[name], case, False)
            ):
                return name
        return None

    def compare(self, case: protocol.Case, call: Call, found: Results) -> Fault | str | None:
        """Gives the first difference, or the reason why there is nothing to compare."""
        if (unlike := self.unlike_input(case, call, found)) is not None:
            return f"{unlike} does not have the same items in another batch"
        first, is_among_nans = case["other_batch"]
        step, results = 2 if is_among_nans else 1, _results(found)
        names = [name for name in self.axes if name in results]
        if all(name in self.inputs and cases.has_same_bits(self.inputs[name], self.results[name]) for name in names):
            return "no result has an axis of items"
        for name in names:
            together, apart = (
                self._kept(name, self.results[name], case, True),
                self._kept(name, results[name], case, False),
            )
            if (
                together.shape == apart.shape
                and together.dtype == apart.dtype
                and not cases.has_same_bits(together, apart)
            ):
                index = (cases.bits_of(together) != cases.bits_of(apart)).nonzero()[0].tolist()
                values = together[tuple(index)].item(), apart[tuple(index)].item()
                index[self.axes[name]] = first + step * index[self.axes[name]]
                return Fault(
                    "batch-dependent",
                    f"{name}[{','.join(map(str, index))}] is {values[0]:.9g}, but {values[1]:.9g}",
                    name,
                )
        return None
