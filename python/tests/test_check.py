"""`warpcheck.check` and the commands around it, from end to end."""

import importlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import warpcheck as wc
from warpcheck.installation import COMMAND

import small_kernels as kernels  # isort: skip

VECTOR = (wc.tensor("n", contiguous=True),)


@pytest.fixture(autouse=True)
def jobs_stay_out_of_the_checkout(tmp_path, monkeypatch):
    from warpcheck.drafting import job_files

    monkeypatch.setattr(job_files, "_JOBS_FOLDER", tmp_path / "jobs")


def check(function, reference=kernels.twice, inputs=VECTOR, **options):
    options = {"dims": {"n": (1, 200)}, "cases": 150, "fail_fast": True, "backend": "sim", "threads": 1} | options
    return wc.check(function, reference, inputs, **options)


def finding_of(*arguments, **options):
    with pytest.raises(wc.Failure) as raised:
        check(*arguments, **options)
    (finding,) = raised.value.result["findings"]
    assert f"replay {finding['id']}" in str(raised.value)
    return finding


def run(*words, status):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_a_module_passes_with_its_gradients():
    module, reference = kernels.Scaled(kernels.Double.apply), kernels.Scaled(kernels.twice)
    result = check(module, reference, (wc.tensor("n", 3),), dims={"n": (0, 40)}, backward=True)
    assert (result["status"], result["cases"]) == ("pass", 150)
    assert result["coverage"]["features"]["strided"] > 0 and result["coverage"]["judged_elements"] > 1000
    assert module.weight.grad is None and not module.weight.is_cuda


def test_an_upstream_gradient_has_any_layout():
    finding = finding_of(kernels.DoubleIgnoringGradientStrides.apply, backward=True)
    assert finding["dims"] == {"n": 2} and finding["conditions"][0].startswith("grad_output ")


def test_an_argument_must_stay_as_the_reference_leaves_it():
    finding = finding_of(kernels.doubles_in_place)
    assert (finding["kind"], finding["tensor"], finding["dims"]) == ("input-modified", "x", {"n": 1})


def test_a_function_that_keeps_its_promises_passes():
    result = check(kernels.guards_its_device, graph=True, batch_invariant="n", devices=2)
    assert result["status"] == "pass"


def test_each_promise_about_serving_can_be_broken():
    assert finding_of(kernels.double, devices=2)["kind"] == "wrong-device"
    assert finding_of(kernels.depends_on_the_batch, batch_invariant="n")["kind"] == "batch-dependent"
    finding = finding_of(kernels.reads_a_value_on_the_host, kernels.scales_by_first, graph=True)
    assert "captur" in finding["message"]


def test_an_offset_in_32_bits_is_found_without_a_gpu():
    def reference(x):
        return torch.tensor([2.0])[torch.zeros(len(x), dtype=torch.int64, device="cuda")] * x

    finding = finding_of(kernels.counts_in_32_bits, reference, dims={"n": (1, 2**32)}, cases=None, time="20s")
    assert finding["kind"] == "out-of-bounds" and finding["dims"]["n"] > 2**31
    assert "before the start of x " in finding["message"]


def test_a_newer_device_can_return_fp8_and_is_named(monkeypatch):
    monkeypatch.setenv("WARPCHECK_ARCH", "sm_90")
    inputs = (wc.tensor("n", range=(-100, 100), contiguous=True),)
    result = check(kernels.doubles_to_fp8, lambda x: (2 * x).to(torch.float8_e4m3fn), inputs, cases=30)
    assert result["arch"] == "sm_90"


def test_huge_cases_do_not_hide_a_reference_that_takes_nothing():
    with pytest.raises(wc.Inconclusive, match="no case was taken: the reference raised TypeError") as raised:
        check(kernels.double, lambda: None, dims={"n": [1, 2**30]}, cases=50)
    assert raised.value.result["coverage"]["features"]["huge"] > 0


def test_labels_may_be_ignored_ones():
    def reference(x, labels):
        return 2 * x * ((labels[12:] == -100).sum() < 8)

    inputs = (wc.tensor(1), wc.tensor(24, dtype=torch.int64, range=(0, 9), specials=[-100]))
    finding = finding_of(lambda x, labels: kernels.double(x), reference, inputs, dims={})
    assert finding["inputs"]["labels"].startswith("all 0, but [") and finding["inputs"]["labels"].endswith(
        "-100, and 2 more"
    )


def test_a_crash_is_a_finding():
    finding = finding_of(importlib.import_module("locking_kernels").crashes_when_long)
    assert (finding["kind"], finding["dims"]) == ("crash", {"n": 6})


def test_a_witness_holds_the_call_that_must_come_first():
    finding = finding_of(kernels.remembers_answers)
    assert finding["conditions"] == ["an earlier call with the same shapes and other values"]
    assert "still fails" in run(COMMAND, "replay", finding["id"], status=1)


def test_every_config_is_tried():
    finding = finding_of(kernels.assumes_the_first_config)
    assert finding["dims"] == {"n": 33} and "tuned_kernel ran with BLOCK=32" in finding["message"]


def test_the_call_that_tunes_is_tried():
    finding = finding_of(kernels.tunes_in_place, lambda x: x.mul_(2))
    assert finding["conditions"] == ["the call in which an autotuner tunes"]


def test_a_case_that_the_reference_rejects_accuses_nobody():
    def reference(x):
        assert len(x) <= 70
        return 2 * x

    result = check(kernels.drops_the_tail, reference)
    assert result["coverage"]["dims"]["n"][1] <= 70
    assert any("the reference raised AssertionError" in note for note in result["notes"])


def test_pytorch_alone_is_no_pass():
    with pytest.raises(wc.Inconclusive, match="launched no kernel of its own"):
        check(kernels.twice, cases=10)


def test_a_kernel_that_never_compiles_is_invalid_though_the_example_is_too_large():
    with pytest.raises(wc.InvalidJob, match="a kernel does not compile: .*no attribute .lode"):
        check(kernels.never_compiles, inputs=(torch.ones(5000),), dims={})


SCRIPT = """
import torch
import warpcheck as wc
import small_kernels

def function(x):
    return small_kernels.ignores_strides(x)

wc.check(function, lambda x: 2 * x, (torch.randn(3, 4),), cases=100, fail_fast=True, backend="sim", threads=1)
"""


def test_a_scripts_witness_is_exported_and_replayed_after_a_fix(tmp_path):
    shutil.copy(kernels.__file__, tmp_path)
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    report = run(sys.executable, script, status=1)
    assert "differs from the example in" in report and "x = wc.tensor('x_0', 'x_1')" in report
    witness = report.partition(" replay ")[2].partition(" replay ")[2].split()[0]
    run(COMMAND, "export", witness, "--output", tmp_path / "repro.py", status=0)
    run(COMMAND, "python", tmp_path / "repro.py", status=1)
    script.write_text(SCRIPT.replace("ignores_strides", "double"))
    assert "no longer fails" in run(COMMAND, "replay", witness, status=0)
    assert "did not show" in run(COMMAND, "python", tmp_path / "repro.py", status=0)


PROBLEM = """
import torch

class Model(torch.nn.Module):
    def __init__(self, features, outputs):
        super().__init__()
        self.linear = torch.nn.Linear(features, outputs)

    def forward(self, x):
        return 2 * self.linear(x)

batch, features, outputs = 4096, 8192, 2048

def get_inputs():
    return [torch.rand(batch, features)]

def get_init_inputs():
    return [features, outputs]
"""

SOLUTION = """
import torch
import small_kernels

class ModelNew(torch.nn.Module):
    def __init__(self, features, outputs):
        super().__init__()
        torch.rand(1)
        self.layer = torch.nn.Linear(features, outputs)

    def forward(self, x):
        return small_kernels.double(self.layer(x))
"""


def test_kernelbench_gives_a_line_for_each_pair(tmp_path):
    solutions = {
        "idle": SOLUTION.replace("return small", "return 2 * self.layer(x) if self.training else small"),
        "mistyped": SOLUTION.replace("forward(self, x):", "forward(self, x)"),
        "right": SOLUTION,
        "unavailable": "import a_package_that_is_not_installed",
    }
    for name, text in solutions.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "problem.py").write_text(PROBLEM)
        (tmp_path / name / "solution.py").write_text(text)
        shutil.copy(kernels.__file__, tmp_path / name)
    lines = run(COMMAND, "kernelbench", tmp_path, "--cases=30", "--backend=sim", "--threads=1", status=2).splitlines()
    idle, mistyped, right, unavailable = (json.loads(line) for line in lines if line.startswith("{"))
    assert [(each["kind"], each["matrix"]) for each in idle["findings"]] == [("no-kernel", {"training": "1"})]
    assert mistyped["status"] == "invalid" and "solution.py:11" in mistyped["message"]
    assert right["status"] == "pass" and list(right["coverage"]["dims"]) == ["batch", "features", "outputs"]
    assert unavailable["status"] == "inconclusive"


TEST = """
import pytest, torch, small_kernels

@pytest.fixture
def factor():
    return 2

@pytest.mark.parametrize("n", [16, 64])
def test_double(n, factor):
    x = torch.randn(n, device="cuda")
    assert torch.equal(small_kernels.double_into(x, torch.zeros_like(x), n // 16 * 16), factor * x)
"""


def test_a_parametrised_test_is_searched(tmp_path):
    shutil.copy(kernels.__file__, tmp_path)
    (tmp_path / "test_double.py").write_text(TEST)
    options = ["--warpcheck", "--warpcheck-vary=n", "--warpcheck-time=1s", "--warpcheck-backend=sim"]
    report = run(sys.executable, "-m", "pytest", "-p", "pytest_warpcheck", tmp_path, *options, status=1)
    assert "1 failed, 2 passed" in report and "n = 1\n" in report


def test_a_cuda_job_takes_a_python_reference(tmp_path):
    folder = Path(__file__).parents[2] / "kernels/lerp"
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "reference.py").write_text("def lerp(start, to, t):\n    return start + t * (to - start)\n")
    for name, status in ("job", 0), ("faulty", 1):
        head = (folder / f"{name}.toml").read_text().partition("[reference]")[0].replace("from", "start")
        (tmp_path / f"{name}.toml").write_text(head + '[reference]\npython = "reference.py:lerp"\n')
        report = run(COMMAND, "run", tmp_path / f"{name}.toml", "--cases=300", "--backend=sim", status=status)
    assert "unwritten-output: out[256]" in report


def test_a_sandboxed_worker_runs_a_check(tmp_path, monkeypatch):
    address = f"unix:{tmp_path}/socket"
    server = subprocess.Popen([COMMAND, "serve", "--listen", address, "--db", tmp_path / "server.db"])
    environment = os.environ | {"WARPCHECK_PYTHON": sys.executable}
    worker = subprocess.Popen([COMMAND, "worker", "--server", address, "--backend=sim", "--threads=1"], env=environment)
    try:
        monkeypatch.setenv("WARPCHECK_ARCH", "sm_89")
        finding = finding_of(importlib.import_module("locking_kernels").drops_the_tail_on_ada, server=address)
        (listed,) = json.loads(run(COMMAND, "workers", "--server", address, "--json", status=0))["workers"]
    finally:
        for process in worker, server:
            process.terminate()
            process.wait()
    assert (finding["dims"], finding["arch"]) == ({"n": 71}, "sm_89")
    assert f"torch=={torch.__version__.partition('+')[0]}" in listed["python"]


def test_the_tools_of_an_environment_are_found_without_activating_it():
    script = "import os; os.environ['PATH'] = '/first'; import warpcheck; print(os.environ['PATH'])"
    assert run(sys.executable, "-c", script, status=0) == f"/first:{Path(sys.executable).parent}\n"


def test_a_script_replays_graphs_and_compares_batches():
    from warpcheck import reproducer_prelude as script

    def call(function, x, **options):
        inputs = {"x": script.tensor(x, torch.float32, (len(x),))}
        return script.call(lambda: function(inputs["x"]), inputs, **options)

    seen = []
    graph = ({"x": script.tensor([5.0, 6.0], torch.float32, (2,))}, [lambda: seen.append("between")])
    got = call(lambda x: seen.append("call") or x + 1, [1.0, 2.0], graph=graph)
    assert (got["out"].tolist(), seen) == ([2, 3], ["call", "call", "between"])

    whole = call(lambda x: x + len(x) // 3, [1.0, 2.0, 3.0])
    script.same_items(whole, 3, lambda: call(lambda x: x + 1, [2.0, 3.0]), range(1, 3))
    with pytest.raises(AssertionError, match="item 2 of out is 4.0, but 3.0"):
        script.same_items(whole, 3, lambda: call(lambda x: x + 0, [3.0]), range(2, 3))


def test_an_element_is_unwritten_only_if_it_holds_the_poison_twice():
    from warpcheck.executor.unwritten import Unwritten
    from warpcheck.subject import Subject

    def fault_of(first, second, reference=lambda: torch.ones(2, 3, device="cuda")):
        case = {"variant": 0, "dims": [], "scalars": [], "tensors": [], "poison": 0x7FF77FF7}
        unwritten = Unwritten(Subject(function=reference, reference=reference), case)
        for poisoned in first, second:
            bits = torch.zeros(6, dtype=torch.int16)
            bits[poisoned] = unwritten.case["poison"] & 0xFFFF
            unwritten.look_at({"out": bits.view(torch.bfloat16).view(2, 3).cuda(), "count": 3})
            assert unwritten.needs_another_call() == (poisoned is first)
        return unwritten.fault()

    assert fault_of([1, 4, 5], [4, 5]).message.startswith("out[1,1] was never written")
    assert fault_of([1], [4]) is None
    assert fault_of([4], [4], lambda: torch.empty(2, 3)) is None
