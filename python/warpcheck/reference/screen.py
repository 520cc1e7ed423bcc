"""Lets a GPU compute the large arrays of a reference, with the same rules as the host: python/native/oracle/gpu.h.

The reference's own tensors stay on the CPU, and so does the comparison. Results may differ from the host's in the last
bits of a double, so they are fit to pass a case, and not to fail one.
"""

import contextlib
from collections.abc import Iterator

import torch

from warpcheck.reference import native

_open = native.function("open_gpu")
_use = native.function("use_gpu")
_takes = native.function("gpu_takes")


def open_gpu() -> None:
    """Takes a second or so, in which another thread may evaluate references. Raises Unsupported or RuntimeError."""
    torch.cuda.init()
    _open()
    # cuDNN may convolve through a transform, whose sums are not those that the bounds count.
    torch._C._set_cudnn_enabled(False)
    square = torch.ones(64, 64, dtype=torch.float64, device="cuda")
    (square @ square).cpu()


@contextlib.contextmanager
def on_gpu(least_elements: int) -> Iterator[None]:
    """In this block, the open GPU takes the arrays of at least that size, unless the precision is f64."""
    with native.lock:
        _use(least_elements)
        try:
            yield
        finally:
            _use(0)


def device_for(elements: int) -> str:
    return "cuda" if _takes(elements) else "cpu"
