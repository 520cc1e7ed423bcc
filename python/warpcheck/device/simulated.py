"""The simulated device: real PyTorch, with the user's kernels in the simulator and its own operators on the CPU.

interface.py states the contract, and docs/pytest.md says how it works and what it cannot do.
"""

from __future__ import annotations

import ctypes
import dataclasses
import functools
import importlib.util
import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NoReturn

from . import extensions, places
from .imports import when_imported
from .interface import Conditions, Device, Fault, Launch, Place, Placement, ReplayStep, Report, Result, without_repeats
from .simulator import native

if TYPE_CHECKING:
    import torch

device_count = 1  # it counts only if it is set before PyTorch gets the device


def obstacle() -> str | None:
    """Says why this Python's PyTorch cannot use the simulated device, if it cannot."""
    advice = (
        "Install a build for CUDA 12 or 13, which needs no GPU to be present: `pip install torch` gives one on x86-64 "
        "Linux, and so does `CONDA_OVERRIDE_CUDA=12.9 conda install -c conda-forge pytorch-gpu`."
    )
    if importlib.util.find_spec("torch") is None:
        return f"{sys.executable} has no PyTorch. {advice}"
    import torch

    cuda = torch.version.cuda
    if cuda is None or int(cuda.split(".")[0]) not in (12, 13):
        built = f"for CUDA {cuda}" if cuda else "without CUDA"
        return f"The simulator cannot run PyTorch {torch.__version__}, which was built {built}. {advice}"
    if not hasattr(torch._C, "_cuda_cudaCachingAllocator_enable"):
        return f"The simulator needs PyTorch 2.6 or later, and this is {torch.__version__}. {advice}"
    return None


@functools.cache
def provide() -> None:
    """Gives the device to PyTorch, which has been imported and has not used CUDA, and later to Triton."""
    import torch

    from .simulator import operators, triton_driver

    if torch.cuda.is_initialized():
        raise RuntimeError("The simulator cannot take the place of a GPU that PyTorch has already used.")
    if (error := native.library().wc_take_over(device_count)) is not None:
        raise OSError(error.decode())
    torch.cuda._device_count_nvml = lambda: device_count
    # The simulator's state is ordinary memory, so a child process can go on using it.
    torch.cuda._is_in_bad_fork = torch._C._cuda_isInBadFork = lambda: False
    torch.cuda.init()
    torch._C._cuda_cudaCachingAllocator_enable(False)
    operators.install()
    when_imported("triton", triton_driver.install)


@functools.cache
def install() -> None:
    """Raises RuntimeError, saying what to install, if PyTorch cannot use the simulator."""
    native.library()
    if (reason := obstacle()) is not None:
        raise RuntimeError(reason)

    from .simulator import triton_driver

    extensions.install()
    provide()
    when_imported("triton", triton_driver.warm_up)


def serve_modules(files: Sequence[str]) -> NoReturn:
    """Becomes the executor of worker/backends/sim/executor.cc."""
    native.library().wc_serve_modules((ctypes.c_char_p * (len(files) + 1))(*map(os.fsencode, files)))
    raise AssertionError("wc_serve_modules never returns")


def open_device() -> Device:
    install()
    return _SimulatedDevice()


class _SimulatedDevice:
    def __init__(self) -> None:
        self._library = native.library()
        self._ptx: dict[int, str] = {}
        self._checked: list[torch.UntypedStorage] = []  # the checkers look at them as the case ends
        self._stream: int | None = None
        self._raised_at: Place | None = None
        self._conditions = Conditions()

    def begin(self, conditions: Conditions) -> None:
        self._stream = self._raised_at = None
        self._conditions = conditions
        where = (ctypes.c_double * len(conditions.places))(*conditions.places)
        self._library.wc_begin_case(
            conditions.schedule, conditions.poison, conditions.step_limit, conditions.tensors_device, where, len(where)
        )

    def upload(self, name: str, host: torch.Tensor, placement: Placement) -> torch.Tensor:
        import torch

        from .simulator import memory

        # As with any view, the storage itself is aligned.
        offset = placement.offset // host.element_size()
        span = memory.span_of(host)
        device = torch.device("cuda", self._conditions.tensors_device)
        tensor = torch.empty(offset + span if span else 0, dtype=host.dtype, device=device)
        tensor.set_(tensor.untyped_storage(), offset if span else 0, host.shape, host.stride())
        if span:
            views = memory.pack([tensor])
            if placement.period is not None:
                self._library.wc_repeat(tensor.data_ptr(), *placement.period)
            elif memory.is_sampling() and not self._library.wc_can_compute(memory.pack([]), views):
                memory.skip(f"{name} is not drawn, and is too large for a huge case")
            else:
                without_repeats(memory.on_host(tensor)).copy_(without_repeats(host.detach()))
            self._library.wc_write(b"the caller", memory.current_stream(device), views)
            self._library.wc_add_input(name.encode(), views)
            self._checked.append(tensor.untyped_storage())
        return tensor

    def call(self, function: Callable[[], Result]) -> Result:
        import torch

        self._stream = self._library.wc_begin_call()
        # Handing a backward pass to another thread would only cost time.
        with (
            torch.cuda.stream(torch.cuda.ExternalStream(self._stream, self._conditions.tensors_device)),
            torch.cuda.device(self._conditions.current_device),
            torch.autograd.set_multithreading_enabled(False),
        ):
            try:
                return function()
            except BaseException as error:
                self._raised_at = places.place_of(error)
                raise

    def enter(self, step: ReplayStep) -> None:
        import torch

        # The simulator takes back the memory of freed tensors at the next allocation, as PyTorch would use it again.
        if step == ReplayStep.REPLAYS:
            torch.empty(1, device="cuda")

    def download(self, tensor: torch.Tensor, name: str = "result") -> torch.Tensor:
        import torch

        from .simulator import memory

        tensor = tensor.detach()
        if tensor.is_cuda and tensor.numel() != 0:
            views = memory.pack([tensor])
            self._library.wc_read(b"the caller", self._stream or memory.current_stream(tensor.device), views)
            self._library.wc_add_output(name.encode(), views)
            self._checked.append(tensor.untyped_storage())
        values = memory.on_host(tensor) if tensor.is_cuda else tensor
        return values.clone(memory_format=torch.contiguous_format).resolve_conj().resolve_neg()

    def end(self) -> Report:
        from .simulator import graphs, memory

        graphs.drop_unused()
        ended = self._library.wc_end_case(self._raised_at is not None).contents
        self._checked.clear()
        stopped_at = memory.take_place_of_fault()
        report = Report(
            trace=ctypes.string_at(ended.trace, ended.trace_bytes),
            notes=ended.caveat.decode().splitlines(),
            is_spent=bool(self._conditions.places),  # a sampled case retires the checkers for good
        )
        for launch in ended.launches[: ended.launch_count]:
            if launch.ptx not in self._ptx:
                self._ptx[launch.ptx] = ctypes.string_at(launch.ptx).decode(errors="replace")
            kernel, ptx = launch.kernel.decode(), self._ptx[launch.ptx]
            report.launches.append(Launch(kernel, tuple(launch.grid), tuple(launch.block), launch.shared_bytes, ptx))
        if ended.kind is not None:
            report.fault = _fault_of(ended, bool(report.launches) and report.launches[-1].is_triton)
            if not report.fault.place.file:
                report.fault = dataclasses.replace(report.fault, place=stopped_at or self._raised_at or Place())
        return report


def _fault_of(ended: native.CaseReport, is_triton: bool) -> Fault:
    def text(raw: bytes) -> str:
        # The simulator speaks of a job file's launcher and its `stream`.
        words = raw.decode(errors="replace").replace("`stream`", "the current stream")
        return words.replace("a stream of the launcher's own", "a side stream")

    place = places.as_written(Place(text(ended.file), ended.line))
    other = places.as_written(Place(text(ended.other_file), ended.other_line))
    message = text(ended.message)
    if is_triton:
        message = re.sub(r"(__syncwarp\(\) or )?__sync(warp|threads)\(\)", "tl.debug_barrier()", message)
    for old, new in ((ended.line, place.line), (ended.other_line, other.line)):
        message = message.replace(f"(line {old})", f"(line\0{new})")
    return Fault(text(ended.kind), message.replace("\0", " "), text(ended.memory), place, other, text(ended.other_role))
