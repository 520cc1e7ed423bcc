"""What `warpcheck.check` does on a GPU in its own way, from end to end."""

import pytest
import torch
import warpcheck as wc
from reference_rig import assert_same_on_gpu, values, verdict_of
from test_check import check, finding_of, jobs_stay_out_of_the_checkout  # noqa: F401
from warpcheck.reference import screen

import small_kernels as kernels  # isort: skip

ON_GPU = {"backend": "gpu", "threads": 2}
HUGE = ON_GPU | {
    "inputs": (wc.tensor("n", dtype=torch.bfloat16, contiguous=True),),
    "dims": {"n": [1, 1000, 2**31 + 5000]},
}


def test_a_huge_case_passes():
    result = check(kernels.counts_in_64_bits, **HUGE)
    assert any("huge cases were checked for traps" in note for note in result["notes"])


def test_an_offset_in_32_bits_traps():
    finding = finding_of(kernels.counts_in_32_bits, **HUGE)
    assert finding["kind"] == "out-of-bounds" and finding["dims"]["n"] > 2**31


def test_an_offset_that_wraps_round_leaves_a_result_unwritten():
    finding = finding_of(kernels.stores_with_31_bits, **HUGE)
    assert finding["kind"] == "unwritten-output" and f"out[{2**31}] was never written" in finding["message"]


@pytest.mark.parametrize("function", [kernels.keeps_its_workspaces, kernels.Double.apply])
def test_a_function_that_can_be_replayed_passes(function):
    result = check(function, graph=True, backward=function is not kernels.keeps_its_workspaces, cases=60, **ON_GPU)
    assert result["coverage"]["features"]["replayed"] > 0


def test_a_value_that_the_host_reads_cannot_be_captured():
    finding = finding_of(kernels.reads_a_value_on_the_host, kernels.scales_by_first, graph=True, **ON_GPU)
    assert finding["kind"] == "launch-error" and "captur" in finding["message"].lower()


def test_a_replay_may_not_use_a_freed_workspace():
    finding = finding_of(kernels.frees_its_workspace, graph=True, **ON_GPU)
    assert finding["kind"] == "out-of-bounds" and "freed" in finding["message"]


@pytest.mark.parametrize(
    "function,shapes",
    [
        (lambda x: x.softmax(1), [(700, 3001)]),
        (lambda x: (x.softmax(1), x.cumsum(1), x.argmax(1)), [(3, 400_001)]),
        (lambda x: torch.cat([x.sum(0), x.amax(0)]), [(2, 1_100_000)]),
        (lambda x, y: (x @ y).relu(), [(1100, 1000), (1000, 30)]),
    ],
)
def test_a_reference_is_the_same_on_the_gpu_across_chunks(function, shapes):
    screen.open_gpu()
    assert_same_on_gpu(function, [values(shape, seed=i) for i, shape in enumerate(shapes)], least_elements=1 << 14)


def test_large_cases_are_screened():
    result = check(kernels.double, dims={"n": (2**20, 2**21)}, cases=300, **ON_GPU)
    assert any("evaluated on the GPU" in note for note in result["notes"])


def test_the_screen_passes_no_wrong_element():
    screen.open_gpu()
    x = values((700, 3001))
    got = x.softmax(1)
    got[699, 2999] *= 1.01
    with screen.on_gpu(1 << 14):
        verdict = verdict_of(lambda _: got, lambda x: x.softmax(1), x)
    assert verdict.wrong == 1 and "out[699,2999]" in verdict.message
