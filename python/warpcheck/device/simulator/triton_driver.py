"""Has Triton launch its kernels on the simulated device.

Triton's own driver compiles a launcher in C for each signature, and has ptxas assemble each kernel. This one calls the
same driver functions through ctypes and loads the PTX, so it is quicker, and needs no compiler or CUDA headers.
"""

import ctypes
import functools
import os
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from ctypes import byref, c_int, c_uint, c_uint64, c_void_p
from typing import Any

from ...installation import cache_folder
from .. import triton_key
from . import memory, native, triton_ptx

_WARP_SIZE = 32
_DEFAULT_SHARED_BYTES = 48 << 10
# ptxas fits a kernel's registers to its block, so their number decides no launch. Some wrappers divide by it.
_ASSUMED_REGISTERS = 32
# From cuda.h:
_DEVICE_ATTRIBUTES = {
    "max_shared_mem": 97,
    "max_num_regs": 12,
    "multiprocessor_count": 16,
    "warpSize": 10,
    "sm_clock_rate": 13,
    "mem_clock_rate": 36,
    "mem_bus_width": 37,
}
_MOST_DYNAMIC_SHARED_BYTES = 8
_DEVICE_POINTER = 3
_COOPERATIVE, _CLUSTER_SHAPE, _PROGRAMMATIC_SERIALIZATION = 2, 4, 6

_INTEGERS = {"i1": "b", "i8": "b", "i16": "h", "i32": "i", "i64": "q"}
_INTEGERS |= {"u" + name[1:]: code.upper() for name, code in _INTEGERS.items()}

_library = native.library()


@functools.cache
def install() -> None:
    import triton
    from triton.backends.nvidia import compiler, driver
    from triton.compiler import CompiledKernel
    from triton.runtime.autotuner import Autotuner

    if not hasattr(triton, "knobs"):
        message = f"the simulator needs Triton 3.4 or later, and this is {triton.__version__}"
        driver.CudaUtils = functools.partial(memory.lack, message)
        return
    triton_key.remember()
    driver.CudaUtils, driver.CudaLauncher = _Utilities, _Launcher
    # The hash is part of the key in Triton's cache, so a run on a GPU never gets a kernel that was not assembled.
    backend_hash = compiler.CUDABackend.hash
    compiler.CUDABackend.hash = lambda self: f"{backend_hash(self)}-warpcheck"
    compiler.CUDABackend.make_cubin = lambda self, ptx, *_: ptx.encode()
    # Assigning to the knob would also set its variable, which child processes inherit.
    triton.knobs.cache.__dict__["dir"] = str(cache_folder("triton"))

    initialise = CompiledKernel.__init__

    def load(self: Any, source: Any, *args: Any, **kwargs: Any) -> None:
        initialise(self, source, *args, **kwargs)
        self.kernel = _prepare(self.kernel.decode(), self.name, source, os.path.dirname(triton.__file__)).encode()

    CompiledKernel.__init__ = load
    triton.testing.do_bench = triton.testing.do_bench_cudagraph = _run_once
    Autotuner.do_bench = staticmethod(_run_once)
    Autotuner.check_disk_cache = lambda self, key, configs, benchmark: benchmark()


def warm_up() -> None:
    """Does now what Triton would do at the first launch of each process that is forked later."""
    import triton

    install()
    if hasattr(triton, "knobs"):
        from triton.compiler import code_generator, compiler  # noqa: F401

        compiler.make_backend(triton.runtime.driver.active.get_current_target()).hash()


def _run_once(launch: Callable[[], None], *_: Any, **options: Any) -> float | list[float]:
    """Stands for Triton's benchmarks, and always gives a millisecond. An autotuner thus checks each config once."""
    launch()
    if quantiles := options.get("quantiles"):
        return [1.0] * len(quantiles) if len(quantiles) > 1 else 1.0
    return [1.0] if options.get("return_mode") == "all" else 1.0


def _prepare(ptx: str, kernel: str, source: Any, library: str) -> str:
    function = getattr(getattr(source, "fn", None), "fn", None)
    if function is None:
        return ptx
    # Triton's cache ignores where a kernel's file is, so the PTX may name a copy of it that has since moved.
    now = function.__code__.co_filename
    first = re.search(r"\.loc\s+(\d+)", ptx[ptx.find(".entry") :])
    then = found[1] if first and (found := re.search(rf'\.file\s+{first[1]}\s+"(.*)"', ptx)) else now

    def rename(path: str) -> str:
        moved = os.path.normpath(
            os.path.join(os.path.dirname(now), os.path.relpath(path, os.path.dirname(then) or "."))
        )
        return str(now if path == then else moved if os.path.exists(moved) else path)

    names = []
    for name, kind in source.signature.items():
        if not isinstance(kind, str) or kind.startswith("tensordesc"):
            break
        names += [name] * (kind != "constexpr")
    return triton_ptx.with_parameter_names(triton_ptx.at_users_lines(ptx, library, rename), kernel, names)


def _check(result: int) -> None:
    if _library.wc_fault() is not None:
        memory.raise_fault()
    if result != 0:
        raise RuntimeError(f"Triton Error [CUDA]: {_library.cudaGetErrorString(result).decode()}")


class _Utilities:
    def get_device_properties(self, device: int) -> dict[str, int]:
        properties = {}
        for name, attribute in _DEVICE_ATTRIBUTES.items():
            value = c_int()
            _library.cuDeviceGetAttribute(byref(value), attribute, 0)
            properties[name] = value.value
        return properties

    def load_binary(self, name: str, ptx: bytes, shared_bytes: int, device: int) -> tuple[int | None, ...]:
        module, function = c_void_p(), c_void_p()
        _check(_library.cuModuleLoadData(byref(module), ptx))
        _check(_library.cuModuleGetFunction(byref(function), module, name.encode()))
        if shared_bytes > _DEFAULT_SHARED_BYTES:
            _check(_library.cuFuncSetAttribute(function, _MOST_DYNAMIC_SHARED_BYTES, shared_bytes))
        return module.value, function.value, _ASSUMED_REGISTERS, 0, 1024

    def unload_module(self, module: int) -> None:
        _library.cuModuleUnload(c_void_p(module))

    def set_printf_fifo_size(self, size: int) -> None:
        """The simulator's printf has no buffer to fill."""

    def fill_tma_descriptor(
        self,
        address: int,
        swizzle: int,
        element_bytes: int,
        element_type: int,
        box: Sequence[int],
        shape: Sequence[int],
        strides: Sequence[int],
        padding: int = 0,
    ) -> bytes:
        rank = len(shape)
        space = ctypes.create_string_buffer(256)
        start = -ctypes.addressof(space) % 128
        byte_strides = (c_uint64 * rank)(*(element_bytes * stride for stride in reversed(strides[:-1])))
        layout = ((c_uint64 * rank)(*reversed(shape)), byte_strides, (c_uint * rank)(*reversed(box)))
        modes = ((c_uint * rank)(*[1] * rank), 0, swizzle, 2, padding)
        _check(
            _library.cuTensorMapEncodeTiled(byref(space, start), element_type, rank, c_void_p(address), *layout, *modes)
        )
        return space.raw[start : start + 128]


class _LaunchConfig(ctypes.Structure):
    _fields_ = [("sizes", c_uint * 7), ("stream", c_void_p), ("attributes", ctypes.c_char_p), ("count", c_uint)]


class _Launcher:
    def __init__(self, source: Any, metadata: Any) -> None:
        self._kinds = list(source.signature.values())
        self._metadata = metadata
        attributes = [
            (_COOPERATIVE, (1, 0, 0), metadata.launch_cooperative_grid),
            (_CLUSTER_SHAPE, (metadata.num_ctas, 1, 1), metadata.num_ctas != 1),
            (_PROGRAMMATIC_SERIALIZATION, (1, 0, 0), getattr(metadata, "launch_pdl", False)),
        ]
        self._attributes = [struct.pack("I4x3I52x", key, *value) for key, value, is_set in attributes if is_set]

    def __call__(self, x: int, y: int, z: int, stream: int, function: int, _: Any, *rest: Any) -> None:
        from triton.runtime import _allocation

        launch_metadata, enter_hook, exit_hook, *arguments = rest
        facts = self._metadata
        scratch = []
        for kind, allocator in (("global", "_allocator"), ("profile", "_profile_allocator")):
            size = getattr(facts, f"{kind}_scratch_size", 0) * x * y * z * facts.num_ctas
            allocate = getattr(_allocation, allocator, None)
            alignment = getattr(facts, f"{kind}_scratch_align", 1)
            scratch.append(getattr(allocate, "get", lambda f=allocate: f)()(size, alignment, stream) if size else None)
        if enter_hook is not None:
            enter_hook(launch_metadata)
        descriptors = iter(getattr(facts, "tensordesc_meta", None) or ())
        values = list(_encode([*self._kinds, "*i8", "*i8"], [*arguments, *scratch], descriptors))
        if x * y * z > 0:
            sizes = (x * facts.num_ctas, y, z, facts.num_warps * _WARP_SIZE, 1, 1, facts.shared)
            config = _LaunchConfig(sizes, stream, b"".join(self._attributes), len(self._attributes))
            pointers = (ctypes.c_char_p * len(values))(*values)
            _check(_library.cuLaunchKernelEx(byref(config), c_void_p(function), pointers, None))
        if exit_hook is not None:
            exit_hook(launch_metadata)


def _encode(kinds: Sequence[Any], arguments: Sequence[Any], descriptors: Iterator[Any]) -> Iterator[bytes]:
    """Gives the bytes of each of the kernel's parameters."""
    for index, (kind, value) in enumerate(zip(kinds, arguments, strict=True)):
        if isinstance(kind, tuple):
            yield from _encode(kind, value, descriptors)
        elif kind[0] == "*":
            yield struct.pack("Q", _address_of(value, index))
        elif kind in _INTEGERS:
            yield struct.pack(_INTEGERS[kind], value)
        elif kind in ("fp32", "f32", "bf16"):
            yield bytes(ctypes.c_float(value))[2 if kind == "bf16" else 0 :]
        elif kind in ("fp16", "fp64"):
            yield struct.pack("e" if kind == "fp16" else "d", value)
        elif kind.startswith("tensordesc"):
            yield from _encode_descriptor(value, next(descriptors, None))
        elif kind != "constexpr":
            memory.lack(f"the simulator cannot pass a Triton kernel an argument of the type {kind}")


def _encode_descriptor(descriptor: Any, layout: Any) -> Iterator[bytes]:
    from triton.backends.nvidia import driver

    first, *numbers = driver.make_tensordesc_arg(descriptor, layout)
    yield first if isinstance(first, bytes) else struct.pack("Q", _address_of(first, 0))
    # Each number is as wide as the widest parameter, of which the launch takes the low bytes.
    yield from (struct.pack("q", number) for number in numbers)


def _address_of(value: Any, index: int) -> int:
    if value is None or isinstance(value, int):
        return value or 0
    if not hasattr(value, "data_ptr"):
        raise TypeError("Pointer argument must be either uint64 or have data_ptr method")
    address: int = value.data_ptr()
    if address != 0 and _library.cuPointerGetAttribute(byref(c_uint64()), _DEVICE_POINTER, c_uint64(address)) != 0:
        raise ValueError(f"Pointer argument (at {index}) cannot be accessed from Triton (cpu tensor?)")
    return address
