"""The start of every exported script. reproducer.py copies what follows this line, and uses all of these imports."""

import base64
import functools
import pickle  # noqa: F401
import runpy  # noqa: F401
import sys  # noqa: F401
import zlib
from collections.abc import Callable, Sequence
from math import inf, nan  # noqa: F401
from pathlib import Path  # noqa: F401
from typing import Any

import torch


def unpack(text: str) -> bytes:
    return zlib.decompress(base64.b64decode(text))


def tensor(
    values: Any, dtype: Any, shape: Sequence[int], strides: Sequence[int] = (), offset: int = 0, device: str = "cuda"
) -> Any:
    """The gaps between its elements have all their bits set, which is NaN in a floating type."""
    dense = (
        torch.frombuffer(bytearray(values), dtype=dtype)
        if isinstance(values, bytes)
        else torch.tensor(values, dtype=dtype)
    )
    dense = dense.reshape(shape)
    strides = strides or dense.stride()
    length = offset + 1 + sum(max(extent - 1, 0) * stride for extent, stride in zip(shape, strides, strict=True))
    storage = torch.full([length * dtype.itemsize], 255, dtype=torch.uint8).view(dtype)
    distinct = [extent if stride else min(extent, 1) for extent, stride in zip(shape, strides, strict=True)]
    storage.as_strided(distinct, strides, offset).copy_(dense.as_strided(distinct, dense.stride()))
    return storage.to(device).as_strided(shape, strides, offset).detach()


def set_state(function: Any, state: dict[str, Any]) -> dict[str, Any]:
    module = getattr(function, "__self__", function).cuda()
    tensors = dict([*module.named_parameters(), *module.named_buffers()])
    for name, value in state.items():
        tensors[name].detach().copy_(value)
    return {f"self.{name}": tensors[name] for name in state}


def leaves(tree: Any, name: str) -> dict[str, Any]:
    if not isinstance(tree, dict | tuple | list):
        return {name: tree}
    items = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return {path: leaf for key, item in items for path, leaf in leaves(item, f"{name}[{key!r}]").items()}


@functools.cache
def stream_of(device: int) -> Any:
    return torch.cuda.Stream(device)


def replayed(
    run: Callable[[], Any], inputs: dict[str, Any], warm_up: dict[str, Any], between: Sequence[Callable[[], Any]]
) -> Any:
    """Warms up, captures a graph, makes the calls `between`, and replays on the warm-up's values and on its own."""

    def load(values: dict[str, Any]) -> None:
        for name, value in values.items():
            # A broadcast tensor cannot be written as a whole.
            once = tuple(slice(None if stride else 1) for stride in inputs[name].stride())
            inputs[name].data[once].copy_(value[once])

    own = {name: each.detach().clone() for name, each in inputs.items()}
    load(warm_up)
    run()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    got = run()
    graph.capture_end()
    for other in between:
        other()
    torch.empty(1, device="cuda")  # it may take the memory of a tensor that those calls have freed
    for values in own | warm_up, own:
        load(values)
        graph.replay()
    return got


def call(
    run: Callable[[], Any],
    inputs: dict[str, Any],
    wanted: Sequence[str] = (),
    upstream: Any = None,
    graph: Any = None,
    current_device: int | None = None,
) -> dict[str, Any]:
    """Gives the results, the gradients that are `wanted`, and the inputs afterwards. It runs on a stream of its own."""

    def with_gradients() -> dict[str, Any]:
        with torch.cuda.device(current_device):
            got = leaves(run(), "out")
            if wanted:
                outputs = [got[name] for name in upstream]
                got |= {name: got[name].detach().clone() for name in upstream}
                gradients = torch.autograd.grad(outputs, sources, list(upstream.values()), materialize_grads=True)
                got |= {f"{name}.grad": gradient for name, gradient in zip(wanted, gradients, strict=True)}
            return got

    torch.cuda.synchronize()
    with torch.cuda.stream(stream_of(torch.cuda.current_device())):
        sources = [inputs[name].requires_grad_() for name in wanted]
        got = replayed(with_gradients, inputs, *graph) if graph else with_gradients()
        got = {name: leaf.detach().cpu() if torch.is_tensor(leaf) else leaf for name, leaf in (got | inputs).items()}
    torch.cuda.synchronize()
    return got


batch_axes: dict[str, int] = {}  # as the smaller batches have shown them


def same_items(whole: dict[str, Any], size: int, other_batch: Callable[[], dict[str, Any]], items: range) -> None:
    """Those of the `size` items must have the same bits in the other batch, which starts with the first of them."""
    try:
        other = other_batch()
    except (AssertionError, ValueError, TypeError, NotImplementedError):
        return
    for name, ours in whole.items():
        if not torch.is_tensor(ours) or name.endswith(".grad"):
            continue
        changed = [axis for axis, extent in enumerate(other[name].shape) if extent != ours.shape[axis]]
        if [(ours.shape[axis], other[name].shape[axis]) for axis in changed] == [(size, items.stop - items.start)]:
            batch_axes[name] = changed[0]
        for item in items if name in batch_axes else ():
            pair = ours.select(batch_axes[name], item), other[name].select(batch_axes[name], item - items.start)
            bits = [each.flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8) for each in pair]
            assert torch.equal(*bits), f"item {item} of {name} is {pair[0]}, but {pair[1]} in another batch"


def unchanged(got: dict[str, Any], name: str, before: Any) -> None:
    torch.testing.assert_close(got[name], before, rtol=0, atol=0, equal_nan=True, msg=f"{name} was changed")


def compare(got: dict[str, Any], name: str, dtype: Any, expected: Any, bound: Any) -> None:
    ours = got[name]
    assert (ours.dtype, ours.shape) == (dtype, expected.shape), f"{name} is {ours.dtype} of shape {list(ours.shape)}"
    if dtype.is_floating_point:
        bound = bound + torch.finfo(dtype).eps / 2 * expected.abs().clamp(min=torch.finfo(dtype).tiny)
    is_near = (ours.double() - expected.double()).abs() <= bound if bound.any() else False
    is_same = (ours.to(expected.dtype) == expected.to(dtype).to(expected.dtype)) | (
        ours.double().isnan() & expected.isnan()
    )
    for index in (~(is_near | is_same | (bound.isinf() & expected.isfinite()))).nonzero().tolist()[:1]:
        at = tuple(index)
        raise AssertionError(
            f"{name}{index} is {ours[at].item()}, expected {expected[at].item()} ± {bound[at].item():.2g}"
        )
