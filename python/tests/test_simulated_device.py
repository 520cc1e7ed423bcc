"""The simulated device's contract, with Triton kernels and PyTorch's operators."""

import inspect
import os
import traceback

import pytest
import torch
import triton
import triton.language as tl
from warpcheck.device import simulated
from warpcheck.device.interface import Conditions, Placement, ReplayStep
from warpcheck.executor import autotuning, errors
from warpcheck.pickling import SCRIPT
from warpcheck.subject import Subject

device = simulated.open_device()


def run(function, *inputs, placement=None, **conditions):
    """Gives the result on the CPU or what was raised, and the report."""
    device.begin(Conditions(**conditions))
    try:
        uploads = [device.upload(name, x, placement or Placement()) for name, x in zip("abc", inputs, strict=False)]
        result = device.download(device.call(lambda: function(*uploads)))
    except Exception as error:
        result = error
        traceback.print_exc()
    return result, device.end()


def line_with(text, function):
    lines, first = inspect.getsourcelines(getattr(function, "fn", function))
    return first + next(index for index, line in enumerate(lines) if text in line)


@triton.jit
def double(source, result, count, step, result_step):
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    values = tl.load(source + at * step, mask=at < count)
    tl.store(result + at * result_step, 2 * values, mask=at < count)


def doubled(x, count=None, step=None):
    y = torch.empty(len(x), device=x.device)
    double[(triton.cdiv(len(x), 128),)](x, y, len(x) if count is None else count, step or x.stride(0), 1)
    return y


@pytest.mark.parametrize("host", [torch.arange(200.0), torch.arange(400.0)[::2], torch.ones(1).expand(200)])
def test_a_correct_kernel_passes_in_any_layout(host):
    result, report = run(doubled, host)
    assert report.fault is None
    assert torch.equal(result, 2 * host)
    [launch] = report.launches
    assert (launch.kernel, launch.grid, launch.block) == ("double", (2, 1, 1), (128, 1, 1))
    assert ".entry double" in launch.ptx and launch.ptx is run(doubled, host)[1].launches[0].ptx
    assert any(report.trace)


def test_an_upload_has_its_placement():
    facts, _ = run(
        lambda x: torch.tensor([x.data_ptr() % 256, x.storage_offset()]), torch.ones(3), placement=Placement(12)
    )
    assert facts.tolist() == [12, 3]


def test_an_input_may_be_resized():
    result, report = run(lambda x: x.resize_(400).fill_(1) + 1, torch.ones(200))
    assert report.fault is None and result.tolist() == [2] * 400


def test_an_empty_grid_launches_nothing():
    result, report = run(doubled, torch.ones(0))
    assert (result.shape, report.fault, report.launches) == ((0,), None, [])


def test_a_stray_read_names_its_tensor_and_line_and_the_next_case_is_clean():
    _, report = run(lambda x: doubled(x, count=201), torch.ones(200))
    assert (report.fault.kind, report.fault.memory) == ("out-of-bounds", "a")
    assert (report.fault.place.file, report.fault.place.line) == (__file__, line_with("tl.load", double))
    assert run(doubled, torch.ones(200))[1].fault is None


def test_the_wrappers_tensors_are_exact_and_named_after_parameters():
    def short(x):
        double[(2,)](x, torch.empty(199, device="cuda"), 200, 1, 1)

    assert "just past the end of result (796 bytes long)" in run(short, torch.ones(200))[1].fault.message


def test_gaps_may_be_neither_read_nor_written():
    def into_gaps(x):
        double[(2,)](torch.ones(200, device="cuda"), x, 200, 1, 1)
        return x

    fault = run(lambda x: doubled(x, step=1), torch.ones(400)[::2])[1].fault
    assert fault.kind == "uninitialized-read" and "gap" in fault.message
    fault = run(into_gaps, torch.ones(400)[::2])[1].fault
    assert fault.kind == "out-of-bounds" and "offset 4 of a" in fault.message


def test_unwritten_elements_are_poison():
    result, report = run(lambda x: doubled(x, count=199).clone(), torch.ones(200), poison=0x42280000)
    assert report.fault is None and result[198:].tolist() == [2, 42]


def test_operators_pass_on_only_the_uninitialised_bytes_that_matter():
    def harmless(x):
        y = torch.empty(300, device="cuda")
        y[torch.arange(200, device="cuda")] = x
        kept = torch.where(torch.arange(300, device="cuda") < 200, y * 3, 0)
        return doubled(kept[:200]) + torch.empty_like(x).zero_() + torch.empty_like(x).copy_(x)

    def harmful(x):
        return doubled(x, count=199).sum()

    result, report = run(harmless, torch.ones(200))
    assert report.fault is None and result.unique().tolist() == [7]
    fault = run(harmful, torch.ones(200))[1].fault
    assert fault.kind == "uninitialized-read"
    assert f"aten::sum (test_simulated_device.py:{line_with('sum', harmful)}) reads byte 796" in fault.message


@pytest.mark.parametrize(
    "use, harm",
    [
        (lambda x, junk: x[junk.abs() + 300 * (junk != 0)], "an index"),
        (lambda x, junk: junk.max().item(), "the host"),
        (lambda x, junk: junk.nonzero(), "the shape"),
    ],
)
def test_uninitialised_bytes_may_not_steer_the_host(use, harm):
    fault = run(lambda x: use(x, torch.empty(3, dtype=torch.int64, device="cuda")), torch.ones(200))[1].fault
    assert fault.kind == "uninitialized-read" and f"reaches {harm}" in fault.message
    assert fault.place.file == __file__


@pytest.mark.parametrize("before, after", [(True, True), (False, True), (True, False)])
def test_a_side_stream_must_be_ordered_both_ways(before, after):
    def function(x):
        side, ready = torch.cuda.Stream(), (x + 1) + 1  # The free of the temporary orders nothing.
        if before:
            side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            y = doubled(ready)
            done = side.record_event()
        if after:
            done.wait()
        return y + 1

    fault = run(function, torch.ones(200))[1].fault
    assert (fault and fault.kind) == (None if before and after else "wrong-stream")


def test_freed_memory_lasts_until_the_next_allocation():
    class Stale:
        dtype = torch.float32

        def __init__(self, tensor):
            self.data_ptr = tensor.data_ptr().__int__

    def function(x, allocates):
        y = torch.empty_like(x)
        source = Stale(x + 1)
        if allocates:
            y = torch.empty_like(x)
        double[(2,)](source, y, 200, 1, 1)
        return y

    assert run(lambda x: function(x, False), torch.ones(200))[1].fault is None
    assert "has been freed" in run(lambda x: function(x, True), torch.ones(200))[1].fault.message


@pytest.mark.parametrize("threaded", [False, True])
def test_backward_runs_kernels(threaded):
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return doubled(x)

        @staticmethod
        def backward(context, gradient):
            return doubled(gradient.contiguous())

    def function(x):
        with torch.autograd.set_multithreading_enabled(threaded):
            return torch.autograd.grad(Double.apply(x.requires_grad_()).square().sum(), x)[0]

    result, report = run(function, torch.ones(200))
    assert report.fault is None and len(report.launches) == 2 and result.unique().tolist() == [8]


def test_launches_that_hardware_refuses_are_faults_but_a_cpu_tensor_is_an_exception():
    _, report = run(lambda x: double[(1, 65536)](x, x, 200, 1, 1), torch.ones(200))
    assert report.fault.kind == "launch-error" and report.fault.place.file == __file__
    result, report = run(lambda x: double[(2,)](x, torch.ones(200), 200, 1, 1), torch.ones(200))
    assert isinstance(result, ValueError) and report.fault is None


def test_a_graph_keeps_the_tensors_that_its_capture_made():
    def replayed(x):
        doubled(x)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = doubled(doubled(x))
        x.add_(torch.ones_like(x))
        graph.replay()
        return y.clone()

    result, report = run(replayed, torch.ones(4))
    assert report.fault is None and result.tolist() == [8] * 4


@pytest.mark.parametrize("is_freed", [False, True])
def test_a_graph_does_not_keep_a_tensor_from_before_its_capture(is_freed):
    def replayed(x):
        kept, graph = [x + 1], torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = (kept[0][1:] * 2 + 1) * 2
        del kept[:is_freed]
        device.enter(ReplayStep.REPLAYS)
        graph.replay()
        return y

    result, report = run(replayed, torch.ones(4))
    if is_freed:
        assert "have been freed" in str(result)
    else:
        assert report.fault is None and result.tolist() == [10] * 3


def test_the_step_limit_ends_a_case_unjudged():
    assert run(doubled, torch.ones(20000), step_limit=100)[1].fault.kind == "skipped"


def test_what_the_simulator_lacks_is_unsupported():
    fault = run(lambda x: torch.cudnn_grid_sampler(x, x), torch.ones(1))[1].fault
    assert fault.kind == "unsupported" and "cudnn_grid_sampler" in fault.message


@pytest.mark.filterwarnings("ignore:This process")
def test_a_forked_child_has_the_device():
    if (child := os.fork()) == 0:
        torch.manual_seed(1)
        os._exit(int(run(doubled, torch.ones(200))[0].sum()) % 256)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 400 % 256


def test_the_devices_properties():
    properties = torch.cuda.get_device_properties(0)
    assert (properties.major, properties.minor, properties.multi_processor_count) == (8, 0, 108)
    assert (properties.warp_size, properties.max_threads_per_multi_processor) == (32, 2048)
    assert torch.cuda.device_count() == 1 and torch.cuda.is_bf16_supported()


def test_random_numbers_follow_the_cuda_generator():
    host_state = torch.get_rng_state()
    torch.cuda.manual_seed(5)
    first, state = torch.randn(8, device="cuda"), torch.cuda.get_rng_state()
    second = torch.dropout(first, 0.5, True)
    assert not torch.equal(first, torch.randn(8, device="cuda"))
    torch.cuda.set_rng_state(state)
    assert torch.equal(second, torch.dropout(first, 0.5, True))
    assert torch.equal(first, torch.randn(8, device="cuda", generator=torch.Generator("cuda").manual_seed(5)))
    assert torch.equal(host_state, torch.get_rng_state())


def test_devices_may_not_be_mixed():
    assert (torch.ones(2, device="cuda") + torch.tensor(1.0))[torch.tensor([1])].tolist() == [2]
    with pytest.raises(RuntimeError, match="same device"):
        torch.ones(2, device="cuda") + torch.ones(2)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_modules_give_what_they_do_on_the_cpu(dtype):
    torch.manual_seed(0)
    layers = [torch.nn.Conv1d(4, 4, 3, groups=4), torch.nn.BatchNorm1d(4), torch.nn.RMSNorm(8), torch.nn.Softmax(-1)]
    layers.append(torch.nn.TransformerEncoderLayer(8, 2, 16, dropout=0))
    model, x, upstream = torch.nn.Sequential(*layers), torch.randn(3, 4, 10), torch.randn(3, 4, 8)

    def gradient(x):
        moved = x.detach().requires_grad_()
        return torch.autograd.grad(model.to(x)(moved), moved, upstream.to(x))[0]

    expected = gradient(x)
    result, report = run(gradient, x.to(dtype))
    assert report.fault is None and report.launches == [] and result.dtype == dtype
    assert (result - expected).norm() < 30 * torch.finfo(dtype).eps * expected.norm()


@pytest.mark.parametrize("kind", [torch.nn.LSTM, torch.nn.GRU])
def test_recurrent_layers_work_though_cudnn_is_asked_for(kind):
    layer, x = kind(3, 4), torch.randn(5, 2, 3, requires_grad=True)
    expected = torch.autograd.grad(layer(x)[0].sum(), x)
    with torch.backends.cudnn.flags(enabled=True):
        torch.testing.assert_close(torch.autograd.grad(layer.cuda()(x.cuda())[0].sum(), x), expected)


def test_attention_works_though_a_fused_form_is_asked_for():
    x = torch.randn(1, 2, 8, 16).half()
    attend = torch.nn.functional.scaled_dot_product_attention
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.FLASH_ATTENTION):
        result, report = run(lambda x: attend(x, x, x), x)
    assert report.fault is None
    torch.testing.assert_close(result, attend(*[x.float()] * 3).half())


def test_a_benchmark_launches_once():
    _, report = run(lambda x: torch.tensor(triton.testing.do_bench(lambda: doubled(x))), torch.ones(200))
    assert len(report.launches) == 1


def test_a_captured_graph_keeps_its_tensors():
    def function(x):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = doubled(doubled(x))
        x = x.add_(torch.ones_like(x))
        graph.replay()
        return y

    result, report = run(function, torch.ones(200))
    assert report.fault is None and result.unique().tolist() == [8]


@triton.jit
def reverse_in_place(x):
    at = tl.arange(0, 128)
    tl.store(x + 127 - at, tl.load(x + at))


def test_advice_about_a_race_is_in_tritons_words():
    fault = run(lambda x: reverse_in_place[(1,)](x) and x, torch.arange(128.0))[1].fault
    assert fault.kind == "race" and "tl.debug_barrier()" in fault.message and "__sync" not in fault.message


@triton.jit
def row_products(a, b, c, result, step):
    rows, columns = tl.arange(0, 32), tl.arange(0, 16)
    at = rows[:, None] * step + columns
    tl.store(result + rows, tl.sum(tl.load(a + at) * tl.load(b + at), 1) + tl.load(c + rows))


def test_threads_may_hold_copies_of_a_sum_that_are_rounded_differently():
    def multiply(a, b, c):
        result = torch.empty_like(c)
        row_products[(1,)](a, b, c, result, 17)
        return result

    torch.manual_seed(0)
    a, b, c = torch.randn(32, 17), torch.randn(32, 17), torch.randn(32)
    result, report = run(multiply, a, b, c)
    assert report.fault is None
    torch.testing.assert_close(result, (a * b)[:, :16].sum(1) + c)


def test_a_result_goes_by_its_name():
    device.begin(Conditions())
    x = device.upload("x", torch.arange(400.0)[::2], Placement())
    device.download(device.call(lambda: doubled(x, step=1)), "x.grad")
    assert "reaches x.grad[1]" in device.end().fault.message


def test_a_type_that_the_architecture_lacks_accuses_nobody():
    error, _ = run(lambda x: doubled(x.to(torch.float8_e4m3fn)), torch.ones(8))
    fault = errors.of_function(error, Subject(), is_simulated=True, has_launched=False)
    assert fault.kind == "unsupported" and "fp8e4nv" in fault.message and "WARPCHECK_ARCH" in fault.message


def test_a_gradient_that_autograd_rejects_is_no_refusal():
    class Cut(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: doubled(x))
        backward = staticmethod(lambda ctx, gradient: gradient[1:])

    error, _ = run(lambda x: Cut.apply(x.requires_grad_()).sum().backward(), torch.ones(8))
    fault = errors.of_function(error, Subject(), is_simulated=True, has_launched=True)
    assert fault.kind == "crash" and "invalid gradient" in fault.message


@pytest.mark.parametrize("module", ["wrappers", SCRIPT])
@pytest.mark.parametrize("slip", ["x.nowhere", "(block, block := 1)", "[][len(x)]", "1 // 0"])
def test_a_slip_in_a_wrapper_is_no_refusal(module, slip):
    error, _ = run(eval(f"lambda x: {slip}", {"__name__": module}), torch.ones(8))
    assert errors.of_function(error, Subject(), is_simulated=True, has_launched=False).kind == "crash"


def test_an_extension_that_lacks_its_own_function_is_invalid():
    status, why = errors.of_loading(ImportError("ops.so: undefined symbol: _Z12forward_cudaN2at6TensorES0_"))
    assert (status, why) == ("invalid", "the extension calls forward_cuda, but defines no such function")
    assert errors.of_loading(ImportError("ops.so: undefined symbol: cublasCreate_v2"))[0] == "unsupported"


def test_the_case_chooses_the_config_of_a_librarys_own_autotuner(monkeypatch):
    monkeypatch.setattr(triton.runtime.Autotuner, "run", triton.runtime.Autotuner.run)
    monkeypatch.setattr(autotuning, "_choice", autotuning._choice)
    autotuning.install()

    class OwnTuner(triton.runtime.Autotuner):
        def run(self, *arguments, **keywords):
            if "key" not in self.cache:
                pytest.fail("it would now store timings on disk")
            return self.cache["key"].num_warps

    tuner = OwnTuner(double, double.arg_names, [triton.Config({}, num_warps=n) for n in (1, 2)], [], None, None)
    chosen = []
    for tuning in range(4):
        autotuning.begin(tuning)
        chosen.append(tuner.run())
    assert chosen == [1, 1, 2, 2]


def test_tritons_key_is_kept_until_its_code_changes(tmp_path, monkeypatch):
    from warpcheck.device.triton_key import kept_key

    monkeypatch.setenv("WARPCHECK_CACHE", str(tmp_path / "cache"))
    library = tmp_path / "triton/_C/libtriton.so"
    library.parent.mkdir(parents=True)
    library.write_text("1")
    assert [kept_key(lambda key=key: key, tmp_path / "triton") for key in "ab"] == ["a", "a"]
    library.write_text("22")
    assert kept_key(lambda: "c", tmp_path / "triton") == "c"
