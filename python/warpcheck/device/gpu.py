"""A real GPU, on which every CUDA tensor lies in guarded, poisoned memory and every launch is watched.

The native module is PyTorch's allocator, and sees launches through the CUPTI that PyTorch loads. See docs/gpu.md.
"""

from __future__ import annotations

import ctypes
import functools
import struct
from collections.abc import Callable

import torch

from warpcheck import installation

from . import gpu_native, triton_key
from .gpu_launches import LaunchLog, keep_cupys_ptx
from .imports import when_imported
from .interface import Conditions, Device, Fault, Place, Placement, ReplayStep, Report, Result

_log = LaunchLog()


class Unusable(RuntimeError):
    """No case can be run on the GPU. The text says why."""


def install(delays: bool = False) -> None:
    """With `delays`, a case whose schedule asks for them runs copies of the user's kernels that pause at random."""
    if torch.version.cuda is None:
        raise Unusable(f"PyTorch {torch.__version__} was built without CUDA; install a build that has it")
    gpu_native.load().wc_gpu_configure(*_log.callbacks, delays)
    _prepare_libraries()


def leave_unguarded() -> None:
    """For a process that runs no case, in place of `open_device`: the tensors that it allocates get plain memory."""
    gpu_native.load().wc_gpu_leave_unguarded()


@functools.cache
def open_device() -> Device:
    if why := gpu_native.load().wc_gpu_open():
        raise Unusable(why.decode(errors="replace"))
    torch.cuda.init()
    return _Gpu()


@functools.cache
def _prepare_libraries() -> None:
    if torch.cuda.is_initialized():
        raise Unusable("PyTorch has used CUDA already, so its memory can no longer be guarded")
    when_imported("cupy.cuda.compiler", keep_cupys_ptx)
    when_imported("triton", triton_key.remember)

    path = str(installation.library_path(gpu_native.NAME))
    allocator = torch.cuda.memory.CUDAPluggableAllocator(path, "wc_gpu_allocate", "wc_gpu_free")
    record_stream = ctypes.cast(gpu_native.load().wc_gpu_record_stream, ctypes.c_void_p).value
    allocator.allocator().set_record_stream_fn(record_stream)
    torch.cuda.memory.change_current_allocator(allocator)

    # PyTorch would write over the poison, and over the uploads.
    torch.utils.deterministic.fill_uninitialized_memory = False
    # With an allocator of ours, PyTorch raises an error if it is asked for statistics. cuDNN's benchmark asks.
    torch._C._cuda_memoryStats = lambda _device: {}
    torch._C._cuda_resetPeakMemoryStats = torch._C._cuda_resetAccumulatedMemoryStats = lambda _device: None
    torch._C._set_cudnn_benchmark(False)
    torch._C._set_cudnn_benchmark = lambda _enabled: None
    type(torch.backends.cudnn).benchmark = False


def _view_of(tensor: torch.Tensor) -> bytes:
    rank = tensor.dim()
    return struct.pack(f"{2 + 2 * rank}q", tensor.element_size(), rank, *tensor.shape, *tensor.stride())


class _Gpu:
    def __init__(self) -> None:
        self._native = gpu_native.load()
        self._device = torch.device("cuda", 0)
        self._default_stream = torch.cuda.default_stream(0)
        self._stream = self._default_stream
        self._streams: dict[int, torch.cuda.Stream] = {}
        self._downloads: list[tuple[torch.Tensor, torch.Tensor]] = []  # both sides must live until the case ends

    def begin(self, conditions: Conditions) -> None:
        _log.clear()
        handle = self._native.wc_gpu_begin(conditions.poison, conditions.schedule)
        if handle not in self._streams:
            self._streams[handle] = torch.cuda.ExternalStream(handle, self._device)
        self._stream = self._streams[handle]

    def upload(self, name: str, host: torch.Tensor, placement: Placement) -> torch.Tensor:
        shape, strides, size = host.shape, host.stride(), host.element_size()
        before = 0
        if host.numel() > 0:
            offset, guard = placement.offset // size * size, gpu_native.GUARDS[placement.guard]
            address, period = placement.period or (host.data_ptr(), 0)
            before = self._native.wc_gpu_upload(name.encode(), _view_of(host), address, period, offset, guard)
        if before < 0:
            raise RuntimeError(f"CUDA error: {name} could not be put on the GPU")
        # The allocator gives the next tensor the memory that has just been filled.
        if before == 0:
            return torch.empty_strided(shape, strides, dtype=host.dtype, device=self._device)
        span = 1 + sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))
        storage = torch.empty(before // size + span, dtype=host.dtype, device=self._device)
        return storage.as_strided_(shape, strides, before // size)

    def call(self, function: Callable[[], Result]) -> Result:
        torch.cuda.set_stream(self._stream)
        self._native.wc_gpu_start_call()
        try:
            return function()
        finally:
            self._native.wc_gpu_finish_call()
            torch.cuda.set_stream(self._default_stream)

    def enter(self, step: ReplayStep) -> None:
        self._native.wc_gpu_enter(step)

    def download(self, tensor: torch.Tensor, name: str = "result") -> torch.Tensor:
        if not tensor.is_cuda:
            return tensor.detach().clone(memory_format=torch.contiguous_format)
        if tensor.is_conj() or tensor.is_neg():
            with torch.cuda.stream(self._stream):
                tensor = tensor.resolve_conj().resolve_neg()
        host = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu")
        if host.numel() > 0:
            self._downloads.append((tensor, host))
            self._native.wc_gpu_download(_view_of(tensor), tensor.data_ptr(), host.data_ptr())
        return host

    def end(self) -> Report:
        ending = gpu_native.Ending()
        self._native.wc_gpu_end(ending)
        self._downloads.clear()
        fault = None
        if ending.kind is not None:
            kind, message, memory = (
                text.decode(errors="replace") for text in (ending.kind, ending.message, ending.memory)
            )
            fault = Fault(kind, message, memory, _place_of(ending))
        return Report(fault, _log.launches, is_spent=ending.is_spent)


def _place_of(ending: gpu_native.Ending) -> Place:
    """The GPU names no line of a kernel, so this is the line that launched it, if that is known."""
    if not ending.has_trapped:
        return _log.failed_at or _log.sole_place()
    return _log.places[ending.trapped_launch] if 0 <= ending.trapped_launch < len(_log.places) else _log.sole_place()
