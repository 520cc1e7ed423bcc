"""Writes the script that shows a witness. `warpcheck export` runs this as a program, on a folder that it has filled.

The script needs PyTorch and the user's own modules. It needs warpcheck too only if the function has no name to import.
"""

import base64
import ctypes
import json
import os
import pickle
import sys
import textwrap
import zlib
from pathlib import Path
from typing import Any

import torch

from warpcheck import pickling, reference
from warpcheck.device.machine import DEFAULT_ARCHITECTURE
from warpcheck.executor import batches, protocol, replays
from warpcheck.executor.calls import GRADIENT, Call
from warpcheck.executor.reference_role import Expectation
from warpcheck.executor.results import Results
from warpcheck.kernelbench.subject import PairSubject
from warpcheck.subject import Subject, filled, module_of

_MOST_LISTED = 64


class _Code(str):
    """Text that `repr` leaves as it is."""

    def __repr__(self) -> str:
        return str(self)


def _packed(data: bytes) -> str:
    lines = textwrap.wrap(base64.b64encode(zlib.compress(data)).decode(), 110)
    return "unpack(\n" + "".join(f'    "{line}"\n' for line in lines) + ")"


def _tensor(tensor: torch.Tensor, offset: int = 0, device: str = "") -> _Code:
    dense = tensor.detach().clone(memory_format=torch.contiguous_format)
    is_short = dense.numel() <= _MOST_LISTED
    values = repr(dense.flatten().tolist()) if is_short else _packed(ctypes.string_at(dense.data_ptr(), dense.nbytes))
    options = f", strides={tensor.stride()}" if tensor.stride() != dense.stride() else ""
    options += f", offset={offset // tensor.element_size()}" if offset else ""
    options += f", device={device!r}" if device else ""
    return _Code(f"tensor({values}, {tensor.dtype}, {tuple(tensor.shape)}{options})")


def _constant(value: Any) -> Any:
    is_literal = value is None or isinstance(value, bool | int | float | str | bytes | torch.dtype)
    return value if is_literal else _Code(f"pickle.loads({_packed(pickle.dumps(value))})")


def _import_of(value: Any) -> tuple[str, str] | None:
    """The module and the name by which it can be imported."""
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", "")
    is_there = (
        isinstance(module, str)
        and not module.startswith("__")
        and getattr(sys.modules.get(module), name, None) is value
    )
    return (str(module), name) if is_there else None


def _function(subject: Subject, call: Call, here: Path, pickled: Path) -> str:
    """Statements that define `function`."""
    if isinstance(subject, PairSubject):
        solution = os.path.relpath(subject.files[1], here)
        return (
            f"solution = runpy.run_path(str(HERE / {solution!r}))\n"
            f"function = solution['ModelNew'](*{filled(subject.settings, call.values)!r})\n"
            f"function.cuda().train({subject.modes[call.values.choices[0]]})"
        )
    if (name := _import_of(subject.function)) is not None:
        return f"from {name[0]} import {name[1]} as function"
    try:
        if pickling.SCRIPT.encode() not in (data := pickle.dumps(subject.function)):
            return f"function = pickle.loads({_packed(data)})"
    except (pickle.PicklingError, TypeError, AttributeError):
        pass
    return (
        "# The function has no name that could be imported, so it is taken from its check.\n"
        f"from warpcheck import pickling\nfunction = pickling.load(HERE / {os.path.relpath(pickled, here)!r}).function"
    )


def _table(name: str, entries: dict[str, Any]) -> str:
    return f"{name} = {{\n" + "".join(f"    {key!r}: {value!r},\n" for key, value in entries.items()) + "}"


def _inputs(name: str, call: Call, case: protocol.Case) -> str:
    offsets = {id(tensor): entry["offset"] for tensor, entry in zip(call.values.tensors, case["tensors"], strict=False)}
    return _table(name, {key: _tensor(each, offsets.get(id(each), 0)) for key, each in call.tensors.items()})


def _call(subject: Subject, case: protocol.Case, request: dict[str, Any], options: str = "") -> str:
    """Statements that make the call, and leave its results in `got`. `options` are further arguments of `call`."""
    call = Call(subject, "function", case)
    differentiable = list(call.placed(lambda _name, host, _drawn: host.detach()).differentiable)

    def literal(name: str, leaf: Any) -> Any:
        return _Code(f"inputs[{name!r}]") if isinstance(leaf, torch.Tensor) else _constant(leaf)

    arguments = call.arguments.mapped(literal)
    lines = [_inputs("inputs", call, case)]
    if _needs_two_gpus(request):
        lines.insert(0, f"torch.cuda.set_device({case['devices'][0]})")
        options += f", current_device={case['devices'][1]}"
    if module_of(call.callee.function) is not None:
        lines.append(_table("state", {name: _tensor(each) for name, each in call.callee.state.items()}))
        lines.append("inputs |= set_state(function, state)")
    if differentiable:
        upstream = Expectation(subject, case, request["traits"], True).upstream if subject.has_reference else {}
        lines.append(_table("upstream", {name: _tensor(each) for name, each in upstream.items()}))
    words = [*map(repr, arguments.positional), *(f"{name}={value!r}" for name, value in arguments.keywords.items())]
    backward = f", {differentiable!r}, upstream" if differentiable else ""
    return "\n".join([*lines, f"got = call(lambda: function({', '.join(words)}), inputs{backward}{options})"])


def _needs_two_gpus(request: dict[str, Any]) -> bool:
    return any(any(case["devices"]) for case in [request["case"], *request.get("earlier", [])])


def _function_of(name: str, statements: str) -> str:
    return f"def {name}():\n" + textwrap.indent(statements + "\nreturn got", "    ")


def _own_call(subject: Subject, request: dict[str, Any]) -> str:
    case = request["case"]
    if "before_replay" not in request:
        return _call(subject, case, request)
    warm_up, *between = request["before_replay"]
    if not replays.can_stand_in(Call(subject, "function", warm_up), Call(subject, "function", case)):
        warm_up = case
    names = [f"between_{number}" for number in range(len(between))]
    return "\n\n".join(
        [
            *(_function_of(name, _call(subject, other, request)) for name, other in zip(names, between, strict=True)),
            _inputs("warm_up", Call(subject, "function", warm_up), warm_up),
            _call(subject, case, request, f", graph=(warm_up, [{', '.join(names)}])"),
        ]
    )


def _other_batches(subject: Subject, request: dict[str, Any]) -> list[str]:
    call = Call(subject, "function", request["case"])
    whole = batches.WholeBatch.of(request["case"], call, Results({}, call.tensors))
    parts = []
    for case in request.get("batches", []):
        other = Call(subject, "function", case)
        if whole is not None and whole.unlike_input(case, other, Results({}, other.tensors)) is None:
            first, is_among_nans = case["other_batch"]
            items = range(first, first + (batches.size_of(case) or 0), 2 if is_among_nans else 1)
            function = _function_of("other_batch", _call(subject, case, request))
            parts.append(f"{function}\n\nsame_items(got, {whole.size}, other_batch, {items!r})")
    return parts


def _comparisons(subject: Subject, case: protocol.Case, request: dict[str, Any]) -> str:
    if not subject.has_reference:
        return ""
    call, expectation = Call(subject, "function", case), Expectation(subject, case, request["traits"], True)
    lines: list[str] = []
    for name, leaf in expectation.expected.leaves.items():
        if not isinstance(leaf, reference.Leaf):
            lines += [] if name.endswith(GRADIENT) else [f"assert got[{name!r}] == {leaf!r}, {name!r}"]
        elif name in call.tensors and name not in expectation.written:
            lines.append(f"unchanged(got, {name!r}, {_tensor(call.tensors[name].contiguous(), device='cpu')})")
        else:
            bound = leaf.error + request["atol"] + request["rtol"] * leaf.value.double().abs()
            value, bound = _tensor(leaf.value, device="cpu"), _tensor(bound, device="cpu")
            lines.append(f"compare(\n    got, {name!r}, {leaf.dtype},\n    expected={value},\n    bound={bound},\n)")
    return "\n".join(lines)


def _heading(request: dict[str, Any]) -> str:
    name = Path(request["file"]).name
    lines = [
        f"{request['kind']}: {request['message']}",
        request["place"],
        *(f"It needs {each}." for each in request["conditions"]),
    ]
    if _needs_two_gpus(request):
        lines += ["", f"On a machine with two GPUs: python {name}"]
    else:
        is_usual = request["arch"] in ("", f"sm_{DEFAULT_ARCHITECTURE}")
        checked = (
            f"warpcheck python {name}" if is_usual else f"WARPCHECK_ARCH={request['arch']} warpcheck python {name}"
        )
        lines += ["", f"On a GPU: python {name}", f"With every launch checked, on any machine: {checked}"]
    if request["tool"]:
        lines.append("A GPU may not show this fault by itself. This may:")
        lines.append(f"PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer --tool {request['tool']} python {name}")
    # No character of a message can then end the comment.
    return "\n".join(f"# {line}".rstrip() for line in "\n".join(lines).splitlines()).replace("\0", "")


def main() -> None:
    folder = Path(sys.argv[1])
    request = json.loads((folder / "request.json").read_text())
    images = ctypes.create_string_buffer((folder / "images").read_bytes())
    others = [case for key in ("earlier", "before_replay", "batches") for case in request.get(key, [])]
    for case in [request["case"], *others]:
        for entry in case["tensors"]:
            entry["before"] += ctypes.addressof(images)
    here, before = Path(request["file"]).parent, set(sys.path)
    subject = pickling.load(Path(request["subject"]))
    added = [os.path.relpath(entry, here) for entry in dict.fromkeys(sys.path) if entry not in before]
    parts = [
        _heading(request),
        (Path(__file__).parent / "reproducer_prelude.py").read_text().partition('"""\n\n')[2],
        f"HERE = Path(__file__).resolve().parent\nsys.path[:0] = [str(HERE / folder) for folder in {added!r}]",
        _function(subject, Call(subject, "function", request["case"]), here, Path(request["subject"])),
        *(_call(subject, case, request) for case in request.get("earlier", [])),
        _own_call(subject, request),
        _comparisons(subject, request["case"], request),
        *_other_batches(subject, request),
        'print("The fault did not show.")\n',
    ]
    (folder / "script.py").write_text("\n\n".join(parts))


if __name__ == "__main__":
    main()
