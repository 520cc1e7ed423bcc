"""Writes a draft into the hidden folder beside the code that made it, where `warpcheck replay` finds it later."""

from __future__ import annotations

import ctypes
import hashlib
import math
import os
import pickle
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch

from warpcheck import dtypes, environment, inputs, pickling, toml_text
from warpcheck.calling_site import Site
from warpcheck.device import machine
from warpcheck.drafting import probing
from warpcheck.drafting.draft import RESULTS, UPSTREAM_GRADIENT, Draft
from warpcheck.verdicts import Mistake

_JOBS_FOLDER = ".warpcheck-jobs"
_MOST_EXAMPLE_BYTES = 32 << 20
# Upstream gradients repeat after so many elements. It is prime, so no usual mistake in an index lands on a repeat.
_GRADIENT_PERIOD = 251
_checks_named: dict[str, list[str]] = {}


def default_name(function: Any, draft: Draft, site: Site) -> str:
    """The name of the running test or of the function. Further checks of that name, which differ, are numbered."""
    own = getattr(function, "__name__", type(function).__name__).strip("<>")
    test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0].partition("::")[2]
    name = re.sub(r"[\x00-\x1f\x7f]", " ", test or own)
    identity = f"{site.line} {own} {_tables(draft)}"
    known = _checks_named.setdefault(f"{site.file} {name}", [])
    if identity not in known:
        known.append(identity)
    return name if known[0] == identity else f"{name} {known.index(identity) + 1}"


def _bounds(bounds: Any) -> Any:
    if isinstance(bounds, tuple):
        return f"{bounds[0]}..{bounds[1]}"
    return {"values": bounds} if isinstance(bounds, list) else bounds


def _tensor(draft: Draft, spec: inputs.Tensor) -> dict[str, Any]:
    kind = draft.type_key(spec.dtype) if isinstance(spec.dtype, inputs.OneOf) else dtypes.NAMES[spec.dtype]
    optional = {
        "range": spec.range,
        "specials": [each if isinstance(each, int) else str(each) for each in spec.specials],
        "order": spec.order,
        "align": spec.align,
    }
    return {"type": kind, "shape": spec.shape, "strided": not spec.contiguous} | {
        k: v for k, v in optional.items() if v
    }


def _tables(draft: Draft) -> dict[str, Any]:
    tensors = {name: _tensor(draft, spec) for name, spec in draft.tensors.items()}
    if draft.subject.backward:
        length = f"max(1, min({_GRADIENT_PERIOD}, {draft.results}))" if draft.results else _GRADIENT_PERIOD
        tensors[UPSTREAM_GRADIENT] = {"type": "f32", "shape": [length], "range": [-1.0, 1.0], "strided": True}
    if draft.results is not None:
        tensors[RESULTS] = {"type": "u8", "shape": [draft.results], "role": "out", "align": 256}
    dims = {name: _bounds(bounds) for name, bounds in draft.dims.items()}
    return draft.promises | {
        "require": draft.require,
        "matrix": draft.matrix,
        "dims": dims,
        "scalars": draft.scalars,
        "tensors": tensors,
    }


def _example_values(draft: Draft) -> bytes | None:
    tensors = [example.tensor.detach() for example in draft.examples.values()]
    size = sum(math.prod(tensor.shape) * tensor.element_size() for tensor in tensors)
    if len(tensors) != len(draft.tensors) or size > _MOST_EXAMPLE_BYTES or any(tensor.is_meta for tensor in tensors):
        return None
    copies = (tensor.cpu().clone(memory_format=torch.contiguous_format) for tensor in tensors)
    return b"".join(ctypes.string_at(copy.data_ptr(), copy.nbytes) for copy in copies)


def _replace(file: Path, content: bytes) -> None:
    """Another process may be running the same check, and must never see half a file."""
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as partial:
        partial.write(content)
    os.replace(partial.name, file)


def write(draft: Draft, name: str, site: Site, server: str | None = None, imports_caller: bool = True) -> Path:
    """Returns the job file."""
    root = (site.file.parent if site.file is not None else Path.cwd()) / _JOBS_FOLDER
    plain = re.sub(r"[^\w.-]+", "_", name)[:80]
    if plain != name or plain.startswith("."):
        plain = f"{plain.lstrip('.')}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    folder = root / (site.file.stem if site.file is not None else "interactive") / plain
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _replace(root / ".gitignore", b"*\n")
    except OSError as error:
        raise Mistake(f"the job cannot be written beside this file: {error}") from None

    subject = draft.subject
    subject.dims, subject.matrix = list(draft.dims), [len(choices) for choices in draft.matrix.values()]
    try:
        pickled = pickling.dump(subject, site, folder, imports_caller)
    except (pickle.PicklingError, TypeError, RuntimeError) as error:
        advice = "Define what it needs at the top level of a module, so that it can be imported"
        raise Mistake(f"the check runs in other processes, and cannot be sent there: {error}. {advice}") from None
    _replace(folder / "subject.pickle", pickled.data)

    files = dict.fromkeys([*draft.files, *pickled.closure.files.values(), *pickled.binaries])
    is_remote = server or os.environ.get("WARPCHECK_SERVER")
    packages = {environment.RELEASE, "torch", "cloudpickle"} | (pickled.closure.packages() if is_remote else set())
    python: dict[str, Any] = {
        "subject": "subject.pickle",
        "files": [os.path.relpath(file, folder) for file in files if file.suffix != ".py"],
        "interpreter": sys.executable,
        "packages": sorted(packages),
        "has_reference": subject.has_reference,
        "must_launch": draft.must_launch,
        "guessed": draft.guessed,
        "notes": draft.notes,
    }
    if site.file is not None:
        python["at"] = f"{os.path.relpath(site.file, folder)}:{site.line}"
    if draft.examples or draft.example_dims:
        python["example"] = probing.dims_near(draft, draft.example_dims)
        if (values := _example_values(draft)) is not None:
            _replace(folder / "example.bin", values)
            python["example_values"] = "example.bin"
    job = {"name": name, "sources": [os.path.relpath(file, folder) for file in files if file.suffix == ".py"]}
    tables = job | _tables(draft) | {"python": python} | ({"reference": draft.tolerance} if draft.tolerance else {})
    if os.environ.get("WARPCHECK_ARCH"):
        tables["build"] = {"arch": f"sm_{machine.simulated_architecture()}"}
    _replace(folder / "job.toml", toml_text.document(tables).encode())
    return folder / "job.toml"
