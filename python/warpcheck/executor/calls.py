"""One call of a function or of its reference, with the backward pass. Both go through here, so they name alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from warpcheck import trees
from warpcheck.executor import cases, protocol
from warpcheck.subject import Arguments, Callee, Role, Subject

GRADIENT = ".grad"  # ends the name of a gradient
PARAMETER = "self."  # starts that of a module's parameter

# Gives the callee its own copy of a tensor. The last argument is the engine's description of it, if it was drawn.
Place = Callable[[str, torch.Tensor, dict[str, Any] | None], torch.Tensor]


class PrepareError(Exception):
    """Its cause is what the user's `prepare` raised."""

    def __init__(self, had_broadcast: bool) -> None:
        self.had_broadcast = had_broadcast


@dataclass
class Placed:
    """A call whose tensors are where the callee needs them."""

    callee: Callee
    state: dict[str, torch.Tensor]
    arguments: Arguments
    tensors: dict[str, torch.Tensor]  # among the arguments, by name
    differentiable: dict[str, torch.Tensor]

    def run(self, upstream: Callable[[str, torch.Tensor, int], torch.Tensor]) -> dict[str, Any]:
        """Returns the results and then the gradients, by name. A missing gradient is None.

        `upstream(name, result, start)` gives the gradient to pass back for a result; see `Call.gradient_for`.
        """
        results = dict(trees.leaves(self.callee(self.state, self.arguments), "out"))
        if not self.differentiable:
            return results
        outputs, gradients, start = [], [], 0
        for name, result in results.items():
            if isinstance(result, torch.Tensor) and result.is_floating_point():
                if result.requires_grad:
                    outputs.append(result)
                    gradients.append(upstream(name, result, start))
                    # A backward pass may reuse the memory of a result that it has saved.
                    results[name] = result.detach().clone()
                start += result.numel()
        inputs = list(self.differentiable.values())
        found = torch.autograd.grad(outputs, inputs, gradients, allow_unused=True) if outputs else [None] * len(inputs)
        return results | {name + GRADIENT: each for name, each in zip(self.differentiable, found, strict=True)}


class _OnMeta(TorchDispatchMode):  # type: ignore[misc]
    """Moves to the meta device the tensors that a reference makes or has captured, such as a mask or a table."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(self, operator: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        if "device" in keywords:
            keywords = keywords | {"device": torch.device("meta")}
        if any(isinstance(leaf, torch.Tensor) and leaf.is_meta for _name, leaf in trees.leaves(arguments, "")):
            arguments, keywords = trees.mapped(
                (arguments, keywords),
                "",
                lambda _name, leaf: leaf.to("meta") if isinstance(leaf, torch.Tensor) else leaf,
            )
        return operator(*arguments, **keywords)


class Call:
    def __init__(self, subject: Subject, role: Role, case: protocol.Case) -> None:
        self.values = values = cases.values_of(case, subject)
        self._subject, self._entries = subject, case["tensors"]
        try:
            self.arguments = subject.arguments(values)
        except Exception as error:
            raise PrepareError(any(map(cases.is_broadcast, values.tensors))) from error
        self.callee = subject.callee(role, values)
        self.tensors: dict[str, torch.Tensor] = {}  # among the arguments, by name, on the CPU
        self._drawn: dict[str, int | None] = {}
        self.arguments.mapped(self._note)

    def _note(self, name: str, leaf: Any) -> None:
        if isinstance(leaf, torch.Tensor):
            self.tensors[name] = leaf.detach().cpu() if leaf.is_cuda or leaf.requires_grad else leaf
            self._drawn[name] = next((index for index, each in enumerate(self.values.tensors) if each is leaf), None)

    def placed(self, place: Place) -> Placed:
        tensors = {
            name: place(name, self.tensors[name], None if index is None else self._entries[index])
            for name, index in self._drawn.items()
        }
        state = {name: place(PARAMETER + name, host, None) for name, host in self.callee.state.items()}
        wanted: dict[str, torch.Tensor] = {}
        if self._subject.backward:
            wanted = {
                name: tensors[name] for name, index in self._drawn.items() if index not in self._subject.constants
            }
            wanted |= {PARAMETER + name: tensor for name, tensor in state.items() if name in self.callee.trained}
        differentiable = {name: each.requires_grad_() for name, each in wanted.items() if each.is_floating_point()}
        return Placed(self.callee, state, self.arguments.mapped(tensors.get), tensors, differentiable)

    def run_on_shapes(self) -> None:
        """Runs it on the meta device, which is all that a reference can be shown of a sampled case."""
        placed = self.placed(lambda _name, host, _drawn: host.to("meta"))
        with _OnMeta():
            placed.run(lambda _name, result, _start: torch.ones_like(result))

    @property
    def gradient_values(self) -> torch.Tensor:
        return self.values.tensors[-1]

    def gradient_for(self, result: torch.Tensor, start: int, values: torch.Tensor) -> torch.Tensor:
        """An upstream gradient that repeats `values` from position `start`. They are a copy of `gradient_values`."""
        first, count = start % len(values), result.numel()
        period = torch.cat([values[first : first + count], values[: min(first, count)]]).to(result.dtype)
        dense = period.expand(-(-count // len(values)), -1).reshape(-1)[:count].view(result.shape)
        return cases.as_view(dense, self._entries[len(self.values.tensors) - 1]["view"])
