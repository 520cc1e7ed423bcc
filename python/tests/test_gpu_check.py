"""What `warpcheck.check` does on a GPU in its own way, from end to end."""

import pytest
import torch
import warpcheck as wc
from test_check import check, finding_of, jobs_stay_out_of_the_checkout  # noqa: F401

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
