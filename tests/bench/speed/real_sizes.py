"""Cases of the sizes that people ship, against a PyTorch loop that drives the same kernel and compares with f64."""

import ctypes
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .rig import JOBS, Rig, Run
from .rows import Row

SCREENED = "judged on the GPU"


@dataclass
class Workload:
    title: str
    job: Path
    launcher: str
    dims: dict[str, int]
    inputs: list[tuple[int, ...]]
    target: float
    dtype: str = "float32"
    unit: str = "cases/s"


def _matmul(size: int, target: float) -> Workload:
    dims = dict.fromkeys("mnk", size)
    return Workload(f"matmul {size}³", JOBS / "matmul.toml", "matmul", dims, [(size, size)] * 2, target)


def _softmax(cols: int) -> Workload:
    dims = {"rows": (1 << 26) // cols, "cols": cols}
    title = f"softmax of 2^26 elements in rows of {cols}"
    return Workload(title, JOBS / "softmax.toml", "softmax", dims, [tuple(dims.values())], 0.25, unit="elements/s")


WORKLOADS = [
    _matmul(256, 1),
    _matmul(1024, 0.1),
    Workload(
        "causal attention, 8 x 512 x 128",
        JOBS.parents[2] / "kernels/attention/job.toml",
        "attention",
        {"heads": 8, "tokens": 512, "width": 128},
        [(8, 512, 128)] * 3,
        0.1,
        dtype="float16",
    ),
    _softmax(1024),
    _softmax(8192),
]


def _loop_rate(workload: Workload, launch: Callable[..., Any], seconds: float) -> float:
    import torch

    references: dict[str, Callable[..., Any]] = {
        "matmul": torch.matmul,
        "softmax": lambda x: torch.softmax(x, 1),
        "attention": lambda *qkv: torch.nn.functional.scaled_dot_product_attention(*qkv, is_causal=True),
    }

    def one_case() -> int:
        inputs = [torch.randn(shape, device="cuda", dtype=getattr(torch, workload.dtype)) for shape in workload.inputs]
        expected = references[workload.launcher](*(tensor.double() for tensor in inputs))
        got = torch.full_like(expected, float("nan"), dtype=inputs[0].dtype)
        launch(*(ctypes.c_void_p(tensor.data_ptr()) for tensor in [*inputs, got]), *workload.dims.values())
        if not torch.allclose(got, expected.to(got.dtype), rtol=1e-2, atol=1e-2):
            raise RuntimeError(f"the loop fails {workload.title}")
        return int(got.numel()) if workload.unit == "elements/s" else 1

    one_case()
    done = 0
    start = time.perf_counter()
    while (spent := time.perf_counter() - start) < seconds:
        done += one_case()
    torch.cuda.empty_cache()
    return done / spent


def _warm_run(rig: Rig, workload: Workload) -> Run:
    """A whole search that has its screen from the start. It takes an earlier one to put that in the cache."""
    for attempt in range(4):
        run = rig.run(workload.job, "--backend=gpu", f"--time={rig.seconds}", status="pass", **workload.dims)
        if run.job["coverage"]["features"].get(SCREENED, 0) > 0 and attempt > 0:
            break
    return run


def real_sizes(rig: Rig) -> Iterator[Row]:
    """cases of the sizes that people ship, against a PyTorch loop"""
    rig.need_gpu()
    library = ctypes.CDLL(str(rig.library("launchers.cu")))
    for workload in WORKLOADS:
        ours = _warm_run(rig, workload)
        rate = ours.element_rate if workload.unit == "elements/s" else ours.case_rate
        baseline = _loop_rate(workload, getattr(library, f"run_{workload.launcher}"), rig.seconds)
        yield Row(workload.title, workload.unit, rate, baseline, workload.target)
