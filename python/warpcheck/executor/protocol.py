"""The executors' protocol, as worker/backends/python/module.cc offers it."""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import enum
import fcntl
import json
import os
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from warpcheck import native
from warpcheck.device.interface import Fault, Launch

# As described by `describe` in module.cc.
Case = dict[str, Any]


@dataclass
class Answer:
    fault: Fault | None = None  # its kind may also be "invalid", for a mistake in the job
    refusal: str | None = None
    launches: Sequence[Launch] = ()
    tunings: Sequence[tuple[str, int, int]] = ()  # as Tuning in protocol.h
    agrees: bool | None = None  # whether the verdict found nothing wrong, if one was set
    outputs: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)
    remarks: Sequence[str] = ()  # lines for the message of a wrong value
    trace: bytes = b""
    call_seconds: float | None = None  # of a sampled case
    is_spent: bool = False

    @property
    def is_clean(self) -> bool:
        return self.fault is None and self.refusal is None and not self.is_spent


Handler = Callable[[Case], Answer]


class Stage(enum.IntEnum):
    """Who is to blame if this process dies or stalls."""

    OURS = 0
    USERS = 2
    COMPILING = 3


_stage = Stage.OURS
_ENGINE_SOCKET, _MEMORY = 3, 4
_WRITABLE = 0x200
_memory_view = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)


def memory_at(address: int, size: int) -> memoryview:
    view: memoryview = _memory_view(address, size, _WRITABLE)
    return view


@contextlib.contextmanager
def stage(entered: Stage) -> Iterator[None]:
    global _stage
    before, _stage = _stage, entered
    native.library().wc_enter_stage(entered)
    try:
        yield
    finally:
        _stage = before
        native.library().wc_enter_stage(before)


def reserve_results(size: int) -> int | None:
    """The address of that much room, which the reference's executor then finds at `results_address`."""
    address: int | None = native.library().wc_reserve_results(ctypes.c_int64(size))
    return address


def results_address() -> int:
    return int(native.library().wc_results())


def set_verdict(verdict: bytes, grid: bytes | None, places: Sequence[int], is_unwritten: bool) -> None:
    """`places` has the number that each of the verdict's outputs has among the answer's."""
    numbers = (ctypes.c_int * len(places))(*places)
    native.library().wc_set_verdict(verdict, grid, numbers, ctypes.c_size_t(len(places)), is_unwritten)


def _report(answer: Answer) -> None:
    fields = {
        "fault": answer.fault and dataclasses.asdict(answer.fault),
        "refusal": answer.refusal,
        "launches": [(*launch.grid, *launch.block, launch.shared_bytes) for launch in answer.launches],
        "tunings": answer.tunings,
        "call_seconds": answer.call_seconds,
        "outputs": "\n".join(answer.outputs),
        "notes": "\n".join(answer.notes),
        "remarks": "\n".join(answer.remarks),
    }
    text = json.dumps(fields, ensure_ascii=False).encode(errors="replace")
    native.library().wc_report(text, answer.trace, ctypes.c_size_t(len(answer.trace)), answer.is_spent)


@contextlib.contextmanager
def _fatal_errors() -> Iterator[None]:
    """An exception cannot pass through the native loop. One that gets this far is ours, and the engine quotes it."""
    try:
        yield
    except BaseException:
        native.library().wc_enter_stage(Stage.OURS)
        traceback.print_exc()
        os._exit(1)


def serve(output: int, engine: int, memory: int, start: Callable[[], Handler]) -> NoReturn:
    """Takes over those descriptors, and serves cases until the engine closes its socket."""
    spares = [fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _MEMORY + 1) for descriptor in (output, engine, memory)]
    for descriptor in (output, engine, memory):
        os.close(descriptor)
    for spare, targets in zip(spares, [(1, 2), (_ENGINE_SOCKET,), (_MEMORY,)], strict=True):
        for target in targets:
            os.dup2(spare, target, inheritable=target <= 2)
        os.close(spare)
    library = native.library()
    library.wc_reserve_results.restype = library.wc_results.restype = ctypes.c_void_p
    handlers: list[Handler] = []

    def begin() -> None:
        with _fatal_errors():
            handlers.append(start())

    def handle(description: bytes) -> None:
        with _fatal_errors():
            _report(handlers[0](json.loads(description)))

    library.wc_serve(ctypes.CFUNCTYPE(None)(begin), ctypes.CFUNCTYPE(None, ctypes.c_char_p)(handle))
    raise AssertionError("wc_serve never returns")
