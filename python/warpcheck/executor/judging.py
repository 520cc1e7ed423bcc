"""Compares results with what a reference expects, and hands the verdict to the engine."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch

from warpcheck import reference
from warpcheck.device.interface import Fault
from warpcheck.executor import cases, errors, protocol
from warpcheck.executor.protocol import Answer, Case, Stage


class _OutsideDomain(Exception):
    pass


@contextlib.contextmanager
def running_reference() -> Iterator[None]:
    """What this block raises puts the case outside the domain. Our own mistakes, elsewhere, must not do that."""
    try:
        yield
    except (reference.Unsupported, MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        raise _OutsideDomain(errors.with_place(error)) from error


def answer_with(judge: Callable[[], Answer]) -> Answer:
    """Turns the exceptions of `running_reference` into answers."""
    try:
        with protocol.stage(Stage.USERS):
            return judge()
    except reference.Unsupported as error:
        return Answer(Fault("unsupported", str(error)))
    except (MemoryError, torch.OutOfMemoryError):
        return Answer(Fault("skipped", "the reference ran out of memory"))
    except _OutsideDomain as error:
        return Answer(refusal=str(error))


def _form(leaf: Any) -> str:
    if isinstance(leaf, torch.Tensor | reference.Leaf):
        return f"a {str(leaf.dtype).removeprefix('torch.')} tensor of shape {list(leaf.shape)}"
    return "None" if leaf is None else "a number" if isinstance(leaf, int | float) else f"a {type(leaf).__name__}"


def difference_in_form(got: dict[str, Any], expected: dict[str, Any]) -> tuple[str, str] | None:
    """The first name that is missing on one side or differs in kind, shape or type, and a message about it."""
    for name in dict.fromkeys([*expected, *got]):
        ours, theirs = (_form(side[name]) if name in side else "missing" for side in (got, expected))
        if ours != theirs:
            return name, f"{name} is {ours}, and the reference's is {theirs}"
    return None


def _is_unwritten(tensor: Any, message: str, before: torch.Tensor | int) -> bool:
    """Whether the element that a message names is as it was `before`, which may be a word that memory repeated."""
    if not isinstance(tensor, torch.Tensor) or tensor.element_size() not in (2, 4, 8):
        return False
    found = re.search(r"\[([\d,]+)\] is ", message)
    index = tuple(map(int, found[1].split(","))) if found and tensor.dim() else ()
    bits = cases.bits_of(tensor)
    if isinstance(before, int):
        before = torch.tensor([before] * 2, dtype=torch.uint32).view(bits.dtype)[0].expand(tensor.shape)
    return bool((bits[index] == cases.bits_of(before)[index]).all())


def judge(
    case: Case,
    got: dict[str, Any],
    expected: reference.Expected,
    tolerance: tuple[float, float],
    before: Mapping[str, torch.Tensor],
) -> Answer:
    """`got` has the form of the expected leaves of the same names. Those that are not in `before` began as poison."""
    names = list(got)
    places = [place for place in range(len(names)) if not case["ignored"] >> place & 1]
    judged = {names[place]: got[names[place]] for place in places}
    verdict = expected.judge(judged, *tolerance)
    if verdict.name is not None and case["wants_map"]:
        verdict = expected.judge(judged, *tolerance, grid_of=verdict.name)
    is_unwritten = verdict.name is not None and _is_unwritten(
        got[verdict.name], verdict.message, before.get(verdict.name, case["poison"])
    )
    protocol.set_verdict(verdict.native, verdict.grid, places, is_unwritten)
    estimates = [f"the tolerance of {name} was estimated from its sensitivity" for name in verdict.estimated]
    return Answer(agrees=verdict.name is None, outputs=names, notes=verdict.notes + estimates)
