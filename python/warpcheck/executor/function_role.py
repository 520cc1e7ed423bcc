"""Calls the user's function on a device, and leaves its results for the reference's executor."""

import dataclasses
import time
from collections.abc import Callable
from typing import Any

import torch

from warpcheck.device.imports import when_imported
from warpcheck.device.interface import Conditions, Device, Fault, Place, Placement
from warpcheck.device.places import place_of
from warpcheck.executor import autotuning, batches, cases, compilers, errors, protocol, replays, results, traits
from warpcheck.executor.calls import Call, Placed, PrepareError
from warpcheck.executor.protocol import Answer, Case, Stage
from warpcheck.executor.unwritten import Unwritten
from warpcheck.subject import Subject

_SAME_DEVICE = "Expected all tensors to be on the same device"


def install() -> None:
    compilers.install()
    when_imported("triton", autotuning.install)
    # PyTorch's own operators are not under test, so they are to be as precise as their types.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False


class FunctionRole:
    def __init__(self, subject: Subject, device: Device, is_simulated: bool) -> None:
        self._subject, self._device, self._is_simulated = subject, device, is_simulated
        self._whole: batches.WholeBatch | None = None  # the last case, whose other batches follow it

    def __call__(self, case: Case) -> Answer:
        # The simulator runs only some blocks of a sampled case, so it leaves most of a result unwritten.
        if "places" not in case or self._is_simulated or not self._subject.has_reference:
            return self._answer(case, None)
        unwritten = Unwritten(self._subject, case)
        answer = self._answer(case, unwritten)
        if answer.is_clean and unwritten.needs_another_call():
            answer = self._answer(unwritten.case, unwritten)
        if answer.is_clean:
            answer.fault = unwritten.fault()
        return answer

    def _answer(self, case: Case, unwritten: Unwritten | None) -> Answer:
        autotuning.begin(case["tuning"])
        operators = traits.Operators()
        found: results.Results | None = None
        raised: BaseException | None = None
        call_seconds = None
        is_sampled, is_other_batch = "places" in case, "other_batch" in case
        self._whole = self._whole if is_other_batch else None
        conditions = Conditions(case["poison"], case["schedule"], case["step_limit"], *case["devices"])
        self._device.begin(dataclasses.replace(conditions, places=case.get("places", ())))
        try:
            with protocol.stage(Stage.USERS):
                call = Call(self._subject, "function", case)
                if is_sampled:
                    call_seconds = self._run_sampled(call, unwritten)
                else:
                    found = self._run(case, call, operators)
        except BaseException as error:
            raised = error
        # The kernels may still be running.
        with protocol.stage(Stage.USERS):
            report = self._device.end()

        answer = Answer(
            launches=report.launches,
            tunings=autotuning.tunings(),
            trace=report.trace,
            notes=report.notes,
            call_seconds=call_seconds,
            # An exception keeps the tensors of a huge case until this process's next one.
            is_spent=report.is_spent or (is_sampled and raised is not None),
        )
        problem: Fault | str | None = report.fault
        if problem is None and isinstance(raised, PrepareError):
            is_plain = not is_sampled and not is_other_batch
            problem = _of_prepare(raised) if is_plain else Fault("skipped", "`prepare` needs the values of a case")
        elif isinstance(raised, replays.CaptureError) and self._says_less(report.fault):
            problem = _of_capture(raised.__cause__ or raised)
            # PyTorch does not tidy up after a capture that CUDA has ended.
            answer.is_spent |= not self._is_simulated
        elif problem is None and _SAME_DEVICE in str(raised) and len(set(case["devices"])) > 1:
            problem = Fault("wrong-device", str(raised), place=place_of(raised) if raised else Place())
        elif problem is None and raised is not None:
            problem = errors.of_function(raised, self._subject, self._is_simulated, bool(report.launches))
        # Its traceback holds this frame, and so the case's tensors.
        raised = None
        if problem is None and found is not None and is_other_batch:
            problem = self._whole.compare(case, call, found) if self._whole else "the whole batch has no results"
        elif problem is None and found is not None:
            self._whole = batches.WholeBatch.of(case, call, found)
        if isinstance(problem, str):
            answer.refusal = problem
        elif problem is not None:
            answer.fault = dataclasses.replace(problem, message="\n".join([problem.message, *autotuning.remarks()]))
        elif found is not None and self._subject.has_reference and not is_other_batch:
            found.changed = {
                name: after
                for name, after in found.changed.items()
                if not cases.has_same_bits(after, call.tensors[name])
            }
            found.traits = traits.traits_of(report.launches, operators)
            found.allows_tf32 = self._subject.allows_tf32 or any(launch.is_triton for launch in report.launches)
            found.remarks = autotuning.remarks()
            if not results.store(found):
                answer.fault = Fault("skipped", "its results take more than 2 GiB")
        return answer

    def _says_less(self, fault: Fault | None) -> bool:
        """Than the exception of a failed capture. A GPU gives only the name of an error, and no line."""
        return fault is None or (fault.kind == "launch-error" and not self._is_simulated)

    def _run_sampled(self, call: Call, unwritten: Unwritten | None) -> float:
        """Returns how many seconds the call took."""
        run = self._place(call, call, traits.Operators())[1]
        started = time.monotonic()
        leaves = self._device.call(run)
        if not self._is_simulated:
            torch.cuda.synchronize()
        seconds = time.monotonic() - started
        if unwritten is not None:
            unwritten.look_at(leaves)
        return seconds

    def _run(self, case: Case, call: Call, operators: traits.Operators) -> results.Results:
        """Its tensors are valid once the case has ended, and `changed` has every argument."""
        device = self._device

        def download(name: str, leaf: Any) -> Any:
            # A tensor that requires a gradient raises when it is asked for this attribute.
            if not isinstance(leaf, torch.Tensor) and hasattr(leaf, "__cuda_array_interface__"):
                leaf = torch.as_tensor(leaf, device="cuda")
            return device.download(leaf, name) if isinstance(leaf, torch.Tensor) else results.plain(leaf)

        if "before_replay" in case:
            warm_up, *between = (Call(self._subject, "function", each) for each in case["before_replay"])
            warm_up = warm_up if replays.can_stand_in(warm_up, call) else call
            placed, run = self._place(warm_up, call, operators)
            others = [self._place(other, other, traits.Operators())[1] for other in between]
            leaves = device.call(lambda: replays.replay(device, run, placed, (warm_up, call), others))
        else:
            placed, run = self._place(call, call, operators)
            leaves = device.call(run)
        downloaded = {name: download(name, leaf) for name, leaf in leaves.items()}
        return results.Results(downloaded, {name: download(name, tensor) for name, tensor in placed.tensors.items()})

    def _place(
        self, arguments: Call, gradients: Call, operators: traits.Operators
    ) -> tuple[Placed, Callable[[], dict[str, Any]]]:
        """Uploads the tensors of one call and the upstream gradients of another, and gives what calls the function."""

        def upload(name: str, host: torch.Tensor, drawn: dict[str, Any] | None) -> torch.Tensor:
            # `prepare` has made or changed a large tensor of a sampled case, whose values it never had.
            if host.is_meta and (drawn is None or host._version > 0):
                raise PrepareError(had_broadcast=False)
            if drawn is None:
                return self._device.upload(name, host, Placement())
            period = (drawn["before"], drawn["period"]) if "period" in drawn else None
            return self._device.upload(name, host, Placement(drawn["offset"], drawn["guard"], period))

        def run() -> dict[str, Any]:
            with operators:
                return placed.run(lambda _name, result, start: gradients.gradient_for(result, start, values))

        placed = arguments.placed(upload)
        values = upload("grad_output", gradients.gradient_values, None) if self._subject.backward else None
        return placed, run


def _of_prepare(error: PrepareError) -> Fault | str:
    cause = error.__cause__ or error
    # It cannot write to a tensor whose elements share memory.
    if error.had_broadcast:
        return "`prepare` does not take a broadcast tensor"
    return Fault("invalid", f"`prepare` raised {errors.text_of(cause)}", place=place_of(cause))


def _of_capture(cause: BaseException) -> Fault:
    message = f"the call cannot be captured in a graph: {errors.text_of(cause)}"
    return Fault("launch-error", message, place=place_of(cause))
