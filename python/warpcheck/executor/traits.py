"""Works out which roundings and algorithms a call used, as far as the tolerance depends on that."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from warpcheck.device.interface import Launch
from warpcheck.reference import UNSEEN_CODE, rounding_trait, traits_of_ptx

_NARROW = (torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2)
_ANY_ROUNDING = sum(map(rounding_trait, _NARROW))
_MOVES = (
    "empty",
    "new_",
    "zero",
    "ones",
    "full",
    "fill",
    "copy",
    "_to_copy",
    "clone",
    "cat",
    "stack",
    "arange",
    "constant_pad",
    "_unsafe_view",
    "_local_scalar",
    "record_stream",
    "set_",
    "resize",
    "lift_fresh",
    "index.",
)


class Operators(TorchDispatchMode):  # type: ignore[misc]
    """Watches the operators that a function calls between its kernels. Their code cannot be read."""

    # Such as the one through which `torch.library.wrap_triton` launches a kernel.
    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()
        self.has_computed = False
        self.types: set[torch.dtype] = set()  # of what they gave

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(self, operator: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        result = operator(*arguments, **(keywords or {}))
        if not getattr(operator, "is_view", False):
            tensors = result if isinstance(result, tuple | list) else [result]
            floating = {each.dtype for each in tensors if isinstance(each, torch.Tensor) and each.is_floating_point()}
            is_builtin = operator.namespace == "aten"
            if not is_builtin:
                floating |= {each.dtype for each in arguments if isinstance(each, torch.Tensor)}
            self.types |= floating
            self.has_computed |= bool(floating) and not (is_builtin and operator.__name__.startswith(_MOVES))
        return result


def traits_of(launches: Sequence[Launch], operators: Operators) -> int:
    traits = UNSEEN_CODE & ~_ANY_ROUNDING if operators.has_computed else 0
    for launch in launches:
        traits |= UNSEEN_CODE if launch.ptx is None else traits_of_ptx(launch.ptx)
    # One step may then have left a narrow result in memory for the next.
    if len(launches) > 1 or operators.has_computed:
        for dtype in operators.types.intersection(_NARROW):
            traits |= rounding_trait(dtype)
    return traits
