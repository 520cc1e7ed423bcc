"""What the rest of the package asks of a device. `simulated.py` and `gpu.py` implement it.

Each of those has two functions. `install()` prepares the process, and is called before the user's modules are
imported. It starts no thread and makes no CUDA context, so the process may fork afterwards. `open_device()` then gives
the `Device`, in the process that will use it. A process has one device, and one case at a time.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

if TYPE_CHECKING:
    import torch

Result = TypeVar("Result")


@dataclass(frozen=True)
class Conditions:
    """What a case chooses besides its arguments."""

    poison: int = 0xFFFFFFFF  # the 32-bit word that fresh memory repeats
    schedule: int = 0  # the simulator follows it. On a GPU it names a provocation: core/case/provocation.h
    step_limit: int = 0  # of the simulator, in warp instructions; 0 for none
    # Only the simulator heeds the rest.
    tensors_device: int = 0  # of the uploads, and of the stream
    current_device: int = 0
    places: Sequence[float] = ()  # if there are any, only the blocks there run: simulator/sampling/sampler.h


@dataclass(frozen=True)
class Placement:
    offset: int = 0  # of the first element, in bytes past a 256-byte boundary
    guard: Literal["none", "after", "before"] = "none"  # the end that is as near to unmapped memory as `offset` allows
    # In a sampled case, a large tensor is on the meta device, and repeats the bytes with this address and count.
    period: tuple[int, int] | None = None


class ReplayStep(enum.IntEnum):
    """What comes next in a case that is replayed from a graph. That graph ends with the case."""

    CAPTURE = 0
    CALLS_BETWEEN = 1
    REPLAYS = 2


@dataclass(frozen=True)
class Place:
    file: str = ""
    line: int = 0


@dataclass(frozen=True)
class Fault:
    # A name from core/base/finding_kinds.h, or why there is no verdict: "overdue" (it may hang), "skipped" (too long
    # or too large), or "unsupported" (no case can be run).
    kind: str
    message: str
    memory: str = ""  # the name of the tensor or allocation
    place: Place = Place()
    other_place: Place = Place()
    other_role: str = ""  # "the earlier write"


@dataclass(frozen=True)
class Launch:
    """A launch of one of the user's own kernels. Those of PyTorch and of NVIDIA's libraries are not listed."""

    kernel: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    shared_bytes: int
    ptx: str | None  # of its module, and the same object each time. None if it cannot be had


@dataclass
class Report:
    fault: Fault | None = None  # the first. It is the cause of any exception that the user's code raised
    launches: list[Launch] = field(default_factory=list)
    trace: bytes = b""  # the bytes of a core/base/trace.h, from the simulator
    notes: list[str] = field(default_factory=list)  # for the result
    is_spent: bool = False  # the process can run no further case, as after a trap on a GPU


def without_repeats(tensor: torch.Tensor) -> torch.Tensor:
    """Gives the view that has each element of a broadcast tensor once, and so can be written."""
    distinct = [
        min(extent, 1) if stride == 0 else extent for extent, stride in zip(tensor.shape, tensor.stride(), strict=True)
    ]
    return tensor.as_strided(distinct, tensor.stride())


class Device(Protocol):
    """A case is `begin`, some `upload`s, one `call`, some `download`s, and `end`, which is reached whatever raised."""

    def begin(self, conditions: Conditions) -> None: ...

    def upload(self, name: str, host: torch.Tensor, placement: Placement) -> torch.Tensor:
        """Gives a CUDA tensor with the values, shape and strides of `host`, in a storage of its own.

        The gaps between its elements and the memory around it are poison, and an access to them is a fault as far as
        the device can tell. Messages call it `name`. The strides may be 0, and are never negative.
        """
        ...

    def call(self, function: Callable[[], Result]) -> Result:
        """Runs `function`, which may run a backward pass, with a current stream that is not the default one.

        The uploads become ready on that stream, and the downloads are ordered on it alone. Every tensor that
        `function` allocates is poisoned and guarded. Its exceptions are passed on.
        """
        ...

    def enter(self, step: ReplayStep) -> None:
        """During `call`. It is a fault for a replay to use a tensor from before the capture that has been freed."""
        ...

    def download(self, tensor: torch.Tensor) -> torch.Tensor:
        """Gives a contiguous copy on the CPU, which is valid once `end` has returned. Unwritten elements are poison."""
        ...

    def end(self) -> Report:
        """Finishes all work. Tensors that the user's code has kept stay valid in later cases."""
        ...
