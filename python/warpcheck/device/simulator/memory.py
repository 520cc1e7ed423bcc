"""Lets the CPU work on the simulated device's tensors."""

import ctypes
from array import array
from collections.abc import Iterable
from typing import Any, NoReturn

import torch

from .. import places
from ..interface import Place
from . import native

HOST = torch.device("cpu")
OUTLINE = torch.device("meta")
MOST_DENSE_BYTES = 8 << 20  # as in simulator/sampling/sampler.h

_library = native.library()
_place_of_fault: Place | None = None


def is_sampling() -> bool:
    return bool(_library.wc_is_sampling())


def current_stream(device: torch.device) -> int:
    stream: int = torch._C._cuda_getCurrentRawStream(device.index)
    return stream


def raise_fault() -> NoReturn:
    """Raises the device's fault as PyTorch would a CUDA error, and notes the line that first met it."""
    global _place_of_fault
    _place_of_fault = _place_of_fault or places.current_place()
    raise RuntimeError(f"CUDA error: {(_library.wc_fault() or b'unknown').decode(errors='replace')}")


def take_place_of_fault() -> Place | None:
    global _place_of_fault
    place, _place_of_fault = _place_of_fault, None
    return place


def lack(message: str) -> NoReturn:
    _library.wc_lacks(message.encode())
    raise_fault()


def skip(message: str) -> NoReturn:
    """Leaves this one case without a verdict."""
    _library.wc_skip(message.encode())
    raise_fault()


def span_of(tensor: torch.Tensor) -> int:
    """Counts the elements from the tensor's first to its last, with the gaps."""
    if tensor.numel() == 0:
        return 0
    return 1 + sum(
        (int(extent) - 1) * int(stride) for extent, stride in zip(tensor.shape, tensor.stride(), strict=True)
    )


def pack(tensors: Iterable[torch.Tensor]) -> bytes:
    """Describes those tensors that have elements, as the library's `Views`."""
    numbers = [0]
    for tensor in tensors:
        if tensor.numel() != 0:
            numbers[0] += 1
            numbers += (tensor.data_ptr(), tensor.element_size(), tensor.dim(), *tensor.shape, *tensor.stride())
    return array("q", numbers).tobytes()


def host_storage(address: int, size: int) -> torch.UntypedStorage:
    return torch._C._construct_storage_from_data_pointer(address, HOST, size)


def view_like(tensor: torch.Tensor, storage: torch.UntypedStorage) -> torch.Tensor:
    """Gives the tensor that lies in that storage as `tensor` does in its own."""
    view = torch.empty(0, dtype=tensor.dtype, device=storage.device)
    view.set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())
    if tensor.is_conj():
        view = view.conj()
    return torch._neg_view(view) if tensor.is_neg() else view


def borrowed(value: Any) -> Any:
    """For a CUDA tensor that no capture made, gives one over the same bytes that does not own them."""
    if not isinstance(value, torch.Tensor) or not value.is_cuda or value.numel() == 0:
        return value
    storage = value.untyped_storage()
    if _library.wc_is_of_capture(storage.data_ptr()):
        return value
    return view_like(
        value, torch._C._construct_storage_from_data_pointer(storage.data_ptr(), value.device, storage.nbytes())
    )


def storage_on_host(tensor: torch.Tensor) -> torch.UntypedStorage:
    storage = tensor.untyped_storage()
    size = storage.nbytes()
    if (address := _library.wc_host_memory(storage.data_ptr(), size)) is None:
        raise RuntimeError(f"CUDA error: a tensor's {size} bytes have been freed, or do not lie in one allocation")
    return host_storage(address, size)


def on_host(tensor: torch.Tensor) -> torch.Tensor:
    """Gives a CPU tensor over the same bytes, which is valid while `tensor` is. The checkers do not see its use."""
    if tensor.numel() == 0:
        return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=HOST)
    return view_like(tensor, storage_on_host(tensor))


def outline_of(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=OUTLINE)


def as_bytes(storage: torch.UntypedStorage) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8, device=HOST).set_(storage)


def shadow_storage(tensor: torch.Tensor) -> torch.UntypedStorage:
    """Copies the tensor's storage as it would be had fresh memory held zeros."""
    values = as_bytes(storage_on_host(tensor)).clone()
    if (difference := _library.wc_difference(tensor.untyped_storage().data_ptr())) is not None:
        values ^= as_bytes(host_storage(difference, values.numel()))
    return values.untyped_storage()


def write_undefined(name: bytes, stream: int, tensor: torch.Tensor, shadow: torch.Tensor, is_new: bool) -> None:
    """Marks as undefined the bits in which the tensor differs from `shadow`, a CPU tensor that lies as it does."""
    difference = as_bytes(storage_on_host(tensor)) ^ as_bytes(shadow.untyped_storage())
    first = ctypes.c_void_p(difference.data_ptr() + tensor.storage_offset() * tensor.element_size())
    if not _library.wc_write_undefined(name, stream, pack([tensor]), first, is_new):
        raise_fault()
