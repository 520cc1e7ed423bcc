"""What GPU this machine has, found without starting CUDA, so that the process may still fork."""

import ctypes
import functools
import os
import re

DEFAULT_ARCHITECTURE = 80


@functools.cache
def gpu_architecture() -> int | None:
    """Gives 90 for a GPU of compute capability 9.0, or None if CUDA would find no GPU."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    if not first or first.startswith("-"):
        return None
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return None
    if nvml.nvmlInit_v2() != 0:
        return None
    device, major, minor = ctypes.c_void_p(), ctypes.c_int(), ctypes.c_int()
    # A container or a batch system may number the devices differently, but it seldom mixes their kinds.
    indices = [int(first), 0] if first.isdigit() else [0]
    is_found = any(nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(device)) == 0 for index in indices)
    if is_found:
        is_found = nvml.nvmlDeviceGetCudaComputeCapability(device, ctypes.byref(major), ctypes.byref(minor)) == 0
    nvml.nvmlShutdown()
    return 10 * major.value + minor.value if is_found else None


def simulated_architecture() -> int:
    """Gives that of the device that the simulator stands in for."""
    chosen = os.environ.get("WARPCHECK_ARCH") or f"sm_{DEFAULT_ARCHITECTURE}"
    if not (found := re.fullmatch(r"sm_([7-9]\d|1\d\d)[af]?", chosen)):
        raise ValueError(f"WARPCHECK_ARCH is {chosen!r}, but must name an architecture from sm_70 on, such as sm_90")
    return int(found[1])
