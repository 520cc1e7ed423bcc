"""Judges the outputs of a CUDA job by the Python function that its [reference] table names."""

import argparse
import functools
import importlib.util
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from warpcheck import calling_site, reference
from warpcheck.device.interface import Fault, Place
from warpcheck.dtypes import DTYPES
from warpcheck.executor import cases, judging
from warpcheck.executor.protocol import Answer, Case
from warpcheck.executor.screening import Screen


def load(file: Path, name: str) -> Callable[..., Any]:
    sys.path.insert(0, str(file.parent))
    spec = importlib.util.spec_from_file_location(file.stem, file)
    if spec is None or spec.loader is None:
        raise ValueError(f"{file} is not a Python file")
    module = sys.modules[file.stem] = importlib.util.module_from_spec(spec)
    with calling_site.ignoring_checks():
        spec.loader.exec_module(module)
    function: Callable[..., Any] = getattr(module, name)
    return function


class JobReference:
    def __init__(self, function: Callable[..., Any], options: argparse.Namespace, screen: Screen) -> None:
        self._function, self._options, self._screen = function, options, screen
        self._parameters = inspect.signature(function).parameters

    def __call__(self, case: Case) -> Answer:
        return self._screen.answer(case, lambda: judging.answer_with(lambda: self._judge(case)))

    def _mistake(self, message: str) -> Answer:
        code = getattr(inspect.unwrap(self._function), "__code__", None)
        return Answer(
            Fault("invalid", message, place=Place(str(self._options.file), code.co_firstlineno if code else 1))
        )

    def _judge(self, case: Case) -> Answer:
        options = self._options

        def tensor(entry: dict[str, Any], when: str) -> torch.Tensor:
            return cases.tensor_at(entry[when], DTYPES[entry["type"]], entry["shape"], entry["strides"]).contiguous()

        inputs = {entry["name"]: tensor(entry, "before") for entry in case["tensors"] if entry["is_input"]}
        got = {entry["name"]: tensor(entry, "after") for entry in case["tensors"] if entry["is_output"]}
        numbers = dict(zip(options.dims + options.scalars, case["dims"] + cases.scalars_of(case), strict=True))
        known = [*inputs, *numbers]
        for name, parameter in self._parameters.items():
            if name not in known and parameter.default is parameter.empty and parameter.kind < parameter.VAR_POSITIONAL:
                return self._mistake(
                    f"the parameter {name} is none of the job's inputs, scalars and dims: {', '.join(known)}"
                )

        def run(lift: Callable[[torch.Tensor], torch.Tensor]) -> dict[str, Any]:
            given = {name: lift(each) for name, each in inputs.items()} | numbers
            returned = self._function(**{name: value for name, value in given.items() if name in self._parameters})
            if not isinstance(returned, dict):
                values = (
                    [] if returned is None else list(returned) if isinstance(returned, tuple | list) else [returned]
                )
                names = [name for name in got if name not in inputs or len(values) == len(got)]
                returned = dict(
                    zip(names + [f"result {n + 1}" for n in range(len(names), len(values))], values, strict=False)
                )
            # What is both an input and an output may be updated in place.
            leaves = {name: given[name] for name in got if name in inputs} | returned
            return {name: _as_stored(leaf, got.get(name)) for name, leaf in leaves.items()}

        traits = _traits(options.ptx[case["variant"]]) | (reference.UNSEEN_CODE if options.unseen_code else 0)
        with judging.running_reference():
            expected = reference.expect(run, traits, allows_tf32=options.tf32)
        if (difference := judging.difference_in_form(got, expected.leaves)) is not None:
            return self._mistake(f"the reference does not fit the job, whose {difference[1]}")
        fresh = {entry["name"]: tensor(entry, "before") for entry in case["tensors"] if not entry["is_input"]}
        return judging.judge(case, got, expected, (options.rtol, options.atol), fresh)


def _as_stored(leaf: Any, output: torch.Tensor | None) -> Any:
    """The job says which type an output has, and a single element may have any rank."""
    if not isinstance(leaf, torch.Tensor) or output is None:
        return leaf
    return (leaf.reshape(output.shape) if leaf.numel() == output.numel() == 1 else leaf).to(output.dtype)


@functools.cache
def _traits(ptx: Path) -> int:
    return reference.traits_of_ptx(ptx.read_text(errors="replace"))
