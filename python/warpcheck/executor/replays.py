"""Makes a call as a server does: once to warm up, once more to capture it, and from then on by replaying the graph."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import torch

from warpcheck import trees
from warpcheck.device.interface import Device, ReplayStep, without_repeats
from warpcheck.executor.calls import Call, Placed


class CaptureError(Exception):
    """Its cause is what a call raised during the capture, although the same call had just succeeded."""


def can_stand_in(warm_up: Call, call: Call) -> bool:
    """Whether the two differ only in what their tensors hold. `prepare` may make more than that depend on values."""

    def form_of(each: Call) -> list[Any]:
        leaves = trees.leaves((each.arguments.positional, each.arguments.keywords), "")
        return [
            (name, leaf.dtype, leaf.shape, leaf.stride()) if isinstance(leaf, torch.Tensor) else (name, repr(leaf))
            for name, leaf in leaves
        ]

    return form_of(warm_up) == form_of(call)


def _load(placed: Placed, call: Call) -> None:
    for tensors, hosts in (placed.tensors, call.tensors), (placed.state, call.callee.state):
        for name, tensor in tensors.items():
            without_repeats(tensor.data).copy_(without_repeats(hosts[name]))


def _capture(run: Callable[[], dict[str, Any]]) -> tuple[torch.cuda.CUDAGraph, dict[str, Any]]:
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    try:
        leaves = run()
    except BaseException:
        with contextlib.suppress(RuntimeError):
            graph.capture_end()
        raise
    graph.capture_end()
    return graph, leaves


def replay(
    device: Device,
    run: Callable[[], dict[str, Any]],
    placed: Placed,
    inputs: Sequence[Call],
    between: Sequence[Callable[[], Any]],
) -> dict[str, Any]:
    """`run` calls the function on the tensors of `placed`. Gives the results of a replay with each of `inputs`."""
    run()
    torch.cuda.synchronize()
    device.enter(ReplayStep.CAPTURE)
    try:
        graph, leaves = _capture(run)
    except RuntimeError as error:
        # PyTorch refuses some calls itself, before CUDA can.
        if "captur" in str(error).lower():
            raise CaptureError from error
        raise
    device.enter(ReplayStep.CALLS_BETWEEN)
    for other in between:
        # It may be turned down. The device keeps any fault that it meets.
        with contextlib.suppress(Exception):
            other()
        torch.cuda.synchronize()
    device.enter(ReplayStep.REPLAYS)
    for call in inputs:
        _load(placed, call)
        graph.replay()
    return leaves
