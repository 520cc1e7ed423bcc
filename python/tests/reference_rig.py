"""Judges one PyTorch function by another, on seeded values."""

import torch
from warpcheck.reference import UNSEEN_CODE, expect, screen

torch.set_num_threads(1)

PATTERNS = ("normal", "wide", "offset", "ties", "zeros", "tiny")


def values(shape, pattern="normal", dtype=torch.float32, seed=0):
    generator = torch.Generator().manual_seed(seed)
    x = torch.randn(shape, generator=generator, dtype=torch.float64)
    is_half = dtype == torch.float16
    if pattern == "wide":
        x = x * 2.0 ** torch.randint(-6 if is_half else -14, 2 if is_half else 5, shape, generator=generator)
    elif pattern == "offset":
        x = x / 4 + 5
    elif pattern == "ties":
        x = x.round()
    elif pattern == "zeros":
        x = x * (torch.rand(shape, generator=generator) < 0.2)
    elif pattern == "tiny":
        x = x * (1e-3 if is_half else 1e-9)
    return x.to(dtype)


def runner(function, inputs, backward=False):
    """The function as `expect` takes it. A module's parameters and buffers are inputs too."""
    is_module = isinstance(function, torch.nn.Module)
    state = {**dict(function.named_parameters()), **dict(function.named_buffers())} if is_module else {}
    upstream = {}

    def run(lift):
        arguments = [lift(x) if isinstance(x, torch.Tensor) else x for x in inputs]
        own = {name: lift(tensor) for name, tensor in state.items()}
        varied = {f"grad {i}": x for i, x in enumerate(arguments) if torch.is_tensor(x) and x.is_floating_point()}
        varied |= {f"grad {name}": own[name] for name in own if isinstance(state[name], torch.nn.Parameter)}
        for x in varied.values():
            x.requires_grad_(backward)
        results = torch.func.functional_call(function, own, tuple(arguments)) if is_module else function(*arguments)
        results = list(results) if isinstance(results, tuple | list) else [results]
        leaves = {f"out{i or ''}": result for i, result in enumerate(results)}
        leaves |= {name: own[name] for name in own if f"grad {name}" not in varied}
        smooth = [result for result in results if torch.is_tensor(result) and result.requires_grad]
        if smooth:
            for i, result in enumerate(smooth):
                if i not in upstream:
                    with torch._C._DisableTorchDispatch():
                        upstream[i] = values(result.shape, "normal", result.dtype, 99 + i).clamp(-1, 1)
            given = [lift(upstream[i]) for i in range(len(smooth))]
            gradients = torch.autograd.grad(smooth, list(varied.values()), given, allow_unused=True)
            leaves |= {name: grad for name, grad in zip(varied, gradients, strict=True) if grad is not None}
        return leaves

    return run


def results_of(function, inputs, backward=False):
    leaves = runner(function, inputs, backward)(lambda x: x.detach().clone())
    return {name: leaf.detach().contiguous() if torch.is_tensor(leaf) else leaf for name, leaf in leaves.items()}


def verdict_of(kernel, reference, *inputs, traits=UNSEEN_CODE, backward=False, **options):
    expected = expect(runner(reference, inputs, backward), traits)
    return expected.judge(results_of(kernel, inputs, backward), **options)


def assert_same_on_gpu(function, inputs, least_elements, backward=False):
    """The GPU, which must be open, gives the host's values and bounds."""
    run, got = runner(function, inputs, backward), results_of(function, inputs, backward)
    on_host = expect(run, UNSEEN_CODE)
    with screen.on_gpu(least_elements):
        assert screen.device_for(least_elements) == "cuda"
        on_gpu = expect(run, UNSEEN_CODE)
        verdict = on_gpu.judge(got)
        found = {name: (leaf.value, leaf.error) for name, leaf in on_gpu.leaves.items()}
    assert (verdict.name, verdict.judged) == (None, on_host.judge(got).judged)
    for name, (value, error) in found.items():
        torch.testing.assert_close(error, on_host.leaves[name].error, rtol=1e-5, atol=0)
        is_near = (value - on_host.leaves[name].value).abs() <= 1e-5 * error
        assert is_near[value.isfinite() & error.isfinite()].all()
