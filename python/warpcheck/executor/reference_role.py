"""Evaluates the reference of a check, and judges what the function left."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch

from warpcheck import reference
from warpcheck.device.interface import Fault
from warpcheck.executor import cases, judging, results
from warpcheck.executor.calls import GRADIENT, PARAMETER, Call
from warpcheck.executor.protocol import Answer, Case
from warpcheck.executor.screening import Screen
from warpcheck.subject import Subject


class Expectation:
    """What the reference makes of a case. Its exceptions are passed on."""

    def __init__(self, subject: Subject, case: Case, traits: int, allows_tf32: bool) -> None:
        call = Call(subject, "reference", case)
        self.originals = call.tensors
        self.upstream: dict[str, torch.Tensor] = {}  # the gradient of each result

        def run(lift: Callable[[torch.Tensor], torch.Tensor]) -> dict[str, Any]:
            def upstream(name: str, result: torch.Tensor, start: int) -> torch.Tensor:
                # It is an input, and no part of the reference.
                with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
                    self.upstream[name] = call.gradient_for(result, start, call.gradient_values)
                return lift(self.upstream[name])

            placed = call.placed(lambda _name, host, _drawn: lift(host))
            leaves = placed.run(upstream) | placed.tensors
            return {
                name: leaf if isinstance(leaf, torch.Tensor) else results.plain(leaf) for name, leaf in leaves.items()
            }

        self.expected = reference.expect(run, traits, allows_tf32=allows_tf32)
        leaves = self.expected.leaves
        self.results = {name: leaf for name, leaf in leaves.items() if name not in self.originals}
        self.written = [name for name in self.originals if not leaves[name].is_untouched_input]
        if any(cases.is_broadcast(self.originals[name]) for name in self.written):
            raise ValueError("it writes to a broadcast tensor")


class ReferenceRole:
    def __init__(self, subject: Subject, rtol: float, atol: float, screen: Screen) -> None:
        self._subject, self._tolerance, self._screen = subject, (rtol, atol), screen

    def __call__(self, case: Case) -> Answer:
        if not self._subject.has_reference:
            return Answer()
        if case["only_asks_domain"]:
            return judging.answer_with(lambda: self._try_domain(case))
        return self._screen.answer(case, lambda: judging.answer_with(lambda: self._judge(case)))

    def _try_domain(self, case: Case) -> Answer:
        with contextlib.suppress(reference.Unsupported), judging.running_reference():
            if "places" in case:
                Call(self._subject, "reference", case).run_on_shapes()
            else:
                Expectation(self._subject, case, 0, False)
        return Answer()

    def _judge(self, case: Case) -> Answer:
        found = results.load()
        with judging.running_reference():
            expectation = Expectation(self._subject, case, found.traits, found.allows_tf32)
        if expectation.expected.is_in_doubt and judging.difference_in_form(found.leaves, expectation.results):
            return Answer(Fault("skipped", "the reference's branches were too close to call"))
        for name, after in found.changed.items():
            if name not in expectation.written:
                return Answer(_modification(name, expectation.originals[name], after))
        got = _with_gradients_matched(found.leaves, expectation.results)
        expected = {
            name: leaf for name, leaf in expectation.results.items() if name in got or not name.endswith(GRADIENT)
        }
        for name in expectation.written:
            got[name] = found.changed.get(name, expectation.originals[name])
            expected[name] = expectation.expected.leaves[name]
        if (difference := judging.difference_in_form(got, expected)) is not None:
            name, message = difference
            if name.endswith(GRADIENT) and got[name] is None:
                message = (
                    f"the function gives no {name}, and the reference does; if none is needed, pass requires_grad=False"
                )
            return Answer(Fault("wrong-value", message, name))
        answer = judging.judge(case, got, expectation.expected, self._tolerance, {})
        answer.remarks = found.remarks
        for name, leaf in expectation.results.items():
            if leaf is not None and name not in expected:
                answer.notes.append(f"{name} was not compared, since the function has no such parameter")
        return answer


def _with_gradients_matched(got: dict[str, Any], expected: dict[str, Any]) -> dict[str, Any]:
    """Leaves out the gradients that cannot be compared. One that is missing is as good as zeros."""

    def of_parameters(leaves: dict[str, Any]) -> list[str]:
        return [name for name in leaves if name.startswith(PARAMETER)]

    # Two modules may call their parameters differently.
    ours, theirs = of_parameters(got), of_parameters(expected)
    if set(ours) != set(theirs) and len(ours) == len(theirs):
        got = {dict(zip(ours, theirs, strict=True)).get(name, name): leaf for name, leaf in got.items()}
    matched = {}
    for name, leaf in got.items():
        if not name.endswith(GRADIENT) or (name in expected and leaf is not None and leaf.any()):
            matched[name] = leaf
        elif (wanted := expected.get(name)) is not None:
            is_zero = leaf is None and not wanted.value.any()
            matched[name] = torch.zeros(wanted.shape, dtype=wanted.dtype) if is_zero else leaf
    return matched


def _modification(name: str, before: torch.Tensor, after: torch.Tensor) -> Fault:
    if (before.shape, before.dtype) != (after.shape, after.dtype):
        return Fault(
            "input-modified", f"{name} was reshaped to {list(after.shape)}; the reference leaves it alone", name
        )
    index = tuple((cases.bits_of(before) != cases.bits_of(after)).nonzero()[0].tolist())
    change = f"was {before[index].item():g} and is now {after[index].item():g}"
    return Fault("input-modified", f"{name}[{','.join(map(str, index))}] {change}; the reference leaves it alone", name)
