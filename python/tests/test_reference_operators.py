"""PyTorch's own results are never accused, forward or backward, and yet the bounds are sharp."""

import zlib

import pytest
import torch
import torch.nn.functional as F
from reference_rig import PATTERNS, assert_same_on_gpu, results_of, runner, values
from warpcheck.device import machine
from warpcheck.executor import screening
from warpcheck.executor.protocol import Answer
from warpcheck.reference import UNSEEN_CODE, expect, screen

ROWS = (5, 12)
IMAGE = (2, 4, 7, 6)
VOLUME = (2, 2, 4, 5, 4)
HEADS = (1, 2, 6, 8)
LABELS = torch.tensor([3, 0, 11, 3, 7])


def rope(x):
    angles = torch.arange(x.shape[-2])[:, None] / 10000 ** (torch.arange(0, x.shape[-1], 2) / x.shape[-1])
    cos, sin = (f(torch.cat([angles, angles], -1)).to(x.dtype) for f in (torch.cos, torch.sin))
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


def complex_rope(x):
    turns = torch.polar(torch.ones(6, 4), torch.outer(torch.arange(6.0), 0.1 ** torch.arange(4.0)))
    return torch.view_as_real(torch.view_as_complex(x.float().unflatten(-1, (4, 2))) * turns).flatten(-2).type_as(x)


def batch_norm(x, weight, bias, training):
    mean, variance = x.new_full((4,), 0.5), x.new_full((4,), 2.0)
    return F.batch_norm(x, mean, variance, weight, bias, training), mean, variance


def quantised(x):
    scale = x.float().abs().amax(1, keepdim=True).clamp(min=1e-5) / 127
    return (x.float() / scale).round().clamp(-127, 127).to(torch.int8), scale


def recurrence(x, decay):
    out, state = torch.empty_like(x), 0
    for step in range(len(x)):
        state = state * decay.sigmoid() + x[step]
        out[step] = state
    return out


def routed(x):
    weights, experts = x.float().softmax(-1).topk(2)
    return torch.zeros_like(x).scatter(1, experts, (weights / weights.sum(-1, keepdim=True)).to(x.dtype))


def unary(*functions):
    return {function.__name__: (function, ROWS) for function in functions}


OPERATORS = {
    **unary(F.relu, F.leaky_relu, F.gelu, F.silu, F.mish, F.elu, F.selu, F.celu, F.softplus, F.softsign, F.hardtanh),
    **unary(F.hardswish, F.logsigmoid, F.glu, F.relu6, F.normalize, torch.sigmoid, torch.tanh),
    **unary(torch.sin, torch.atan, torch.abs, torch.square, torch.triu, torch.sum, torch.mean, torch.norm),
    **unary(torch.std, torch.sort, torch.argmax, torch.diag, torch.max, torch.median, routed),
    # On the CPU, PyTorch has 1/6 in f32 even for f64, and its erf has an absolute error of 1e-7.
    "hardsigmoid": (lambda x: F.hardsigmoid(x.float()), ROWS),
    "erf": (lambda x: 1 + x.erf(), ROWS),
    "gelu_tanh": (lambda x: F.gelu(x, approximate="tanh"), ROWS),
    "prelu": (F.prelu, IMAGE, (4,)),
    "arithmetic": (lambda x, y: torch.addcmul(x - 2 * y, x, y, value=0.3) / (1 + y * y), ROWS, (12,)),
    "powers": (lambda x: (x.abs() + 0.5) ** 1.7 + x**3 + (x * x + 1).rsqrt(), ROWS),
    "logarithms": (lambda x: (x.abs() + 2).log() + x.abs().log1p() + (-x.abs()).exp(), ROWS),
    "selections": (lambda x, y: torch.where(x * y > 0.1, x, y).clamp(-0.3, 1.1).maximum(y / 3), ROWS, ROWS),
    "isfinite": (lambda x: (torch.where((x * 3).isfinite(), x, 0), (x * 3).nan_to_num()), ROWS),
    "lerp": (torch.lerp, ROWS, ROWS, ROWS),
    "softmax": (lambda x: x.softmax(0), ROWS),
    "log_softmax": (lambda x: x.log_softmax(1), ROWS),
    "logsumexp": (lambda x: x.logsumexp(1), ROWS),
    "scans": (lambda x: (x.cumsum(1), x.flip(0).cumsum(0), x.tanh().cumprod(0)), ROWS),
    "moments": (lambda x: torch.var_mean(x, 1, correction=0), ROWS),
    "extremes": (lambda x: (*(x * 3).max(1), *x.min(0), (x * 3).amax(1), (x / 3).min(), x.argmin(1)), ROWS),
    "topk": (lambda x: (*(x * 1.1).topk(3), *x.topk(2, 0, largest=False), *x.kthvalue(2)), ROWS),
    "norms": (lambda x: (x.norm(1, 1), x.norm(3, 0), x.norm(torch.inf, 1)), ROWS),
    "cdist": (lambda x, y: (torch.cdist(x.float(), y.float(), p=1), torch.cdist(x.float(), y.float())), ROWS, (3, 12)),
    "linear": (F.linear, (2, 5, 12), (3, 12), (3,)),
    "matvec": (lambda a, x: (a @ x, x @ x), ROWS, (12,)),
    "einsum": (lambda x, y: torch.einsum("bhij,bhkj->bhik", x, y), HEADS, HEADS),
    "baddbmm": (lambda c, x, y: c.baddbmm(x, y, beta=0.5, alpha=1.3), (2, 3, 3), (2, 3, 4), (2, 4, 3)),
    "conv1d": (lambda x, w: F.conv1d(F.pad(x, (2, 0)), w, groups=4), (2, 4, 9), (4, 1, 3)),
    "conv2d": (lambda x, w, b: F.conv2d(x, w, b, (2, 1), 1, (1, 2), 2), IMAGE, (6, 2, 3, 2), (6,)),
    "conv3d": (lambda x, w: F.conv3d(x, w, padding="same"), VOLUME, (3, 2, 3, 1, 3)),
    "conv_transpose2d": (lambda x, w, b: F.conv_transpose2d(x, w, b, 2, 1, 1), IMAGE, (4, 3, 3, 3), (3,)),
    "conv_transpose3d": (lambda x, w: F.conv_transpose3d(x, w, stride=2), VOLUME, (2, 2, 2, 3, 1)),
    "max_pool1d": (lambda x: F.max_pool1d(x, 3, 1, 1, 2), (2, 4, 9)),
    "max_pool2d": (lambda x: F.max_pool2d(x * 3, 3, 2, 1, ceil_mode=True, return_indices=True), IMAGE),
    "max_pool3d": (lambda x: F.max_pool3d(x, 2), VOLUME),
    "adaptive_max_pool2d": (lambda x: F.adaptive_max_pool2d(x, (3, 4), return_indices=True), IMAGE),
    "avg_pool2d": (lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False), IMAGE),
    "avg_pool3d": (lambda x: F.avg_pool3d(x.float(), 2), VOLUME),
    "adaptive_avg_pool": (lambda x: (F.adaptive_avg_pool2d(x, (3, 4)), F.adaptive_avg_pool3d(x, (2, 2, 2))), IMAGE),
    "layer_norm": (lambda x, w, b: F.layer_norm(x, (12,), w, b), ROWS, (12,), (12,)),
    "rms_norm": (lambda x, w: F.rms_norm(x, (12,), w, 1e-6), ROWS, (12,)),
    "group_norm": (lambda x, w, b: F.group_norm(x, 2, w, b), IMAGE, (4,), (4,)),
    "instance_norm": (F.instance_norm, IMAGE),
    "batch_norm": (lambda *args: batch_norm(*args, True), IMAGE, (4,), (4,)),
    "batch_norm_eval": (lambda *args: batch_norm(*args, False), IMAGE, (4,), (4,)),
    "attention": (lambda *qkv: F.scaled_dot_product_attention(*qkv, is_causal=True), HEADS, HEADS, HEADS),
    "grouped_attention": (
        lambda q, k, v, bias: F.scaled_dot_product_attention(q, k, v, bias.detach(), scale=0.2, enable_gqa=True),
        *((2, 4, 3, 8), (2, 2, 6, 8), (2, 2, 6, 8), (3, 6)),
    ),
    "unfused_attention": (F.scaled_dot_product_attention, (2, 3, 8), (2, 6, 8), (2, 6, 4)),
    "cross_entropy": (lambda x: F.cross_entropy(x, LABELS, ignore_index=7, label_smoothing=0.1), ROWS),
    "losses": (
        lambda x, y: (F.mse_loss(x, y), F.smooth_l1_loss(x, y), F.huber_loss(x, y), F.l1_loss(x, y)),
        ROWS,
        ROWS,
    ),
    "kl_div": (lambda x, y: F.kl_div(x.log_softmax(1), y.detach().softmax(1), reduction="batchmean"), ROWS, ROWS),
    "logistic_loss": (lambda x, y: F.binary_cross_entropy_with_logits(x, y.detach().sigmoid()), ROWS, ROWS),
    "triplet_loss": (F.triplet_margin_loss, ROWS, ROWS, ROWS),
    "cosine": (F.cosine_similarity, ROWS, ROWS),
    "rope": (rope, HEADS),
    "complex_rope": (complex_rope, HEADS),
    "quantised": (quantised, ROWS),
    "fp8": (lambda x: (x.detach().float() * 3).clamp(-448, 448).to(torch.float8_e4m3fn), ROWS),
    "gathers": (lambda x: (F.embedding(LABELS, x.T), x[:, LABELS], x.gather(1, LABELS[:, None]), x[x > 0]), ROWS),
    "index_add": (lambda x: x.new_zeros(12, 12).index_add(0, LABELS, x, alpha=2), ROWS),
    "scatter_reduce": (lambda x: x.new_zeros(12).scatter_reduce(0, LABELS, x, "mean", include_self=False), (5,)),
    "bincount": (lambda x: torch.bincount(LABELS, x.detach().float(), 20), (5,)),
    "bucketize": (lambda x: torch.bucketize(x * 3, torch.arange(-4.0, 4).to(x.dtype) + 0.5), ROWS),
    "histc": (lambda x: torch.histc(x.argmax(1).float(), 12, 0, 12), ROWS),
    "moves": (lambda x: (x.roll(2, 1).repeat(1, 2, 1, 1), F.pad(x, (1, 2, 2, 0), "reflect"), x[1, ::2]), IMAGE),
    "resampling": (lambda x: (F.interpolate(x, scale_factor=2), F.pixel_shuffle(x, 2), F.unfold(x, 2)), IMAGE),
    "recurrence": (recurrence, ROWS, (12,)),
}


def inputs_of(name, pattern, dtype):
    seed = zlib.crc32(name.encode())
    return [values(shape, pattern, dtype, seed + i) for i, shape in enumerate(OPERATORS[name][1:])]


@pytest.mark.parametrize("name", OPERATORS)
def test_pytorch_is_never_accused(name):
    function = OPERATORS[name][0]
    for dtype in (torch.float32, torch.float16, torch.bfloat16, torch.float64):
        for pattern in PATTERNS:
            inputs = inputs_of(name, pattern, dtype)
            verdict = expect(runner(function, inputs, True), UNSEEN_CODE).judge(results_of(function, inputs, True))
            assert verdict.name is None, f"{dtype}, {pattern}: {verdict.message}"
            assert verdict.estimated == []


@pytest.mark.parametrize("name", OPERATORS)
def test_an_error_in_the_fourth_digit_is_found_in_every_result(name):
    function = OPERATORS[name][0]
    inputs = inputs_of(name, "normal", torch.float32)
    expected = expect(runner(function, inputs, True), UNSEEN_CODE)
    for leaf, result in results_of(function, inputs, True).items():
        verdict = expected.judge({leaf: result})
        assert verdict.judged >= 0.9 * result.numel(), leaf
        if result.dtype == torch.float32 and result.any():
            assert expected.judge({leaf: result * 1.0009}).name == leaf
        elif not result.is_floating_point():
            assert expected.judge({leaf: result + 1}).name == leaf


@pytest.fixture(scope="module")
def gpu():
    """A real one if there is any, and else the simulator."""
    screen.open_gpu()


# The simulator is slow, so it gets only enough of them to run every kernel.
ON_GPU = OPERATORS if machine.gpu_architecture() else ["softmax", "conv2d", "rope", "quantised", "gathers", "topk"]


@pytest.mark.parametrize("name", ON_GPU)
def test_a_gpu_gives_the_values_and_bounds_of_the_host(gpu, name):
    for pattern, dtype in (("wide", torch.float32), ("ties", torch.bfloat16)):
        assert_same_on_gpu(OPERATORS[name][0], inputs_of(name, pattern, dtype), least_elements=1, backward=True)


def test_the_host_judges_what_a_gpu_does_not_pass_and_audits_the_rest(gpu, monkeypatch):
    monkeypatch.setattr(screening, "_SECONDS_BEFORE_OPENING", 0)
    policy = screening.Screen(screening.Seats(1), open_gpu=lambda: None)

    def judged_by(on_gpu=True, on_host=True, rows=1024, wants_map=False):
        places = []

        def judge():
            places.append(screen.device_for(1 << 20))
            return Answer(agrees=on_gpu if places[-1] == "cuda" else on_host)

        answer = policy.answer({"tensors": [{"shape": [rows, 64], "type": "f32"}], "wants_map": wants_map}, judge)
        return places, answer.agrees, " ".join(answer.notes)

    assert judged_by()[0] == ["cpu"]
    policy._opening.result()
    assert judged_by(rows=8)[0] == judged_by(wants_map=True)[0] == ["cpu"]
    assert judged_by(on_gpu=False)[:2] == (["cuda", "cpu"], True)
    assert [len(judged_by()[0]) for _ in range(33)].count(2) == 1
    assert judged_by(on_host=False)[:2] == (["cuda", "cpu"], False)
    places, _, notes = judged_by()
    assert places == ["cpu"] and "the GPU passed a case that the host did not" in notes


@pytest.mark.parametrize("extent", [0, 1])
@pytest.mark.parametrize("name", OPERATORS)
def test_empty_tensors_and_axes_of_one(name, extent):
    function, *shapes = OPERATORS[name]
    for size in sorted({size for shape in shapes for size in shape}):
        if "attention" in name and (size, extent) in ((2, 0), (4, 0)):
            continue  # With no heads, PyTorch's own result is a crash.
        inputs = [values([extent if n == size else n for n in shape], seed=i) for i, shape in enumerate(shapes)]
        try:
            got = results_of(function, inputs, True)
        except (RuntimeError, ValueError, IndexError, ZeroDivisionError) as error:
            with pytest.raises(type(error)):
                expect(runner(function, inputs, True), UNSEEN_CODE)
        else:
            verdict = expect(runner(function, inputs, True), UNSEEN_CODE).judge(got)
            assert verdict.name is None, f"{size} as {extent}: {verdict.message}"
