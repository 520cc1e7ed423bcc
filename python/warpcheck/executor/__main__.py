"""Loads PyTorch and the user's code once, and then forks executors on request."""

import argparse
import os
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from warpcheck.executor import fork_server, locks

_CONTROL_SOCKET = 3


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("--rtol", type=float)
    parser.add_argument("--atol", type=float)
    # How many of the reference's executors may use the GPU.
    parser.add_argument("--screens", type=int, default=0)
    # For a check.
    parser.add_argument("--subject", type=Path)
    parser.add_argument("--device", choices=["sim", "gpu", "gpu-with-delays"])
    parser.add_argument("--devices", type=int, default=1)
    # For a CUDA job that is built against PyTorch.
    parser.add_argument("--launcher", action="append")
    # For the reference of a CUDA job.
    parser.add_argument("--file", type=Path)
    parser.add_argument("--function")
    parser.add_argument("--dims", type=str.split)
    parser.add_argument("--scalars", type=str.split)
    parser.add_argument("--ptx", type=Path, action="append")
    parser.add_argument("--unseen-code", action="store_true")
    parser.add_argument("--tf32", action="store_true")
    return parser.parse_args()


def _install_simulator(devices: int) -> ModuleType:
    os.environ["WARPCHECK_BACKEND"] = "sim"
    from warpcheck.device import simulated

    simulated.device_count = devices
    simulated.install()
    return simulated


def _prepare_check(options: argparse.Namespace) -> Callable[[], fork_server.Roles]:
    if options.device == "sim":
        open_device = _install_simulator(options.devices).open_device
    else:
        os.environ["WARPCHECK_BACKEND"] = "gpu"
        from warpcheck.device import gpu

        gpu.install(delays=options.device != "gpu")
        open_device = gpu.open_device

    from warpcheck import pickling
    from warpcheck.executor import function_role, reference_role, screening

    function_role.install()
    seats = screening.Seats(options.screens)

    def reference_of(subject: Any) -> reference_role.ReferenceRole:
        if options.device != "sim":
            gpu.leave_unguarded()
        return reference_role.ReferenceRole(subject, options.rtol, options.atol, screening.Screen(seats))

    def load() -> fork_server.Roles:
        subject = pickling.load(options.subject)
        return {
            "kernel": lambda: function_role.FunctionRole(subject, open_device(), options.device == "sim"),
            "reference": lambda: reference_of(subject),
        }

    return load


def _prepare_launcher(options: argparse.Namespace) -> Callable[[], fork_server.Roles]:
    """PyTorch gets the simulated device, and the executor of CUDA jobs then runs in this process."""
    simulated = _install_simulator(options.devices)
    return lambda: {"kernel": lambda: simulated.serve_modules(options.launcher)}


def _prepare_job_reference(options: argparse.Namespace) -> Callable[[], fork_server.Roles]:
    from warpcheck.executor import job_reference, screening

    seats = screening.Seats(options.screens)

    def load() -> fork_server.Roles:
        function = job_reference.load(options.file, options.function)
        return {"reference": lambda: job_reference.JobReference(function, options, screening.Screen(seats))}

    return load


def main() -> NoReturn:
    options, control = _options(), socket.socket(fileno=_CONTROL_SOCKET)
    control.set_inheritable(False)
    del sys.argv[1:]
    locks.allow_in_sandbox()
    uses_gpu = options.screens > 0
    if uses_gpu:
        # Asking whether there is a GPU then leaves this process fit to fork.
        os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
    try:
        prepare = _prepare_launcher if options.launcher else _prepare_job_reference
        load = _prepare_check(options) if options.subject else prepare(options)
    except (ImportError, OSError, RuntimeError) as error:
        fork_server.refuse(control, "unsupported", f"{sys.executable} cannot run this job: {error}")
    fork_server.run(control, load, uses_gpu)


if __name__ == "__main__":
    main()
