"""The CUDA devices on which Python code runs under watch: the simulator, or a GPU with guarded memory."""

import functools
import os
import sys

from . import extensions, machine
from .imports import when_imported


@functools.cache
def provide() -> None:
    """Lets the modules that the user imports next use CUDA, in a way that checks can build on.

    Without a GPU, a CUDA build of PyTorch gets the simulated device, now or once it is imported. This imports nothing
    heavy itself, and does nothing to a PyTorch that was built without CUDA.
    """
    _find_tools_beside_python()
    extensions.install()
    when_imported("torch", _simulate_without_a_gpu)


def _find_tools_beside_python() -> None:
    """Triton and PyTorch look for ptxas and ninja on the path, which lacks an environment that was not activated."""
    folder = os.path.dirname(sys.executable)
    if folder and folder not in os.get_exec_path():
        os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), folder])


def _simulate_without_a_gpu() -> None:
    from . import simulated

    wants_gpu = os.environ.get("WARPCHECK_BACKEND") == "gpu"
    if not wants_gpu and machine.gpu_architecture() is None and simulated.obstacle() is None:
        simulated.provide()
