"""Replaces PyTorch's CUDA kernels by its CPU kernels, working in place on the simulated device's memory.

The checkers see each operator as work on the current stream. If it reads uninitialised bytes, it runs a second time as
if they were zeros, and only the bits on which the two runs disagree are undefined afterwards. The simulator follows
instructions in the same way.
"""

import contextlib
import functools
import os
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from .. import places
from . import cpu_forms, graphs, libraries, memory, native

# They allocate or only describe memory, so PyTorch's own do.
_LEFT_ALONE = frozenset(
    """_efficientzerotensor _nested_view_from_buffer _reshape_alias as_strided empty empty_strided is_set_to
    record_stream resize_ set_ unfold view view_as_complex view_as_real _fused_sdp_choice _use_cudnn_ctc_loss""".split()
)
# They are the same for all devices, but choose or launch CUDA kernels themselves.
_ALSO_REPLACED = ("copy_", "convolution", "_convolution", "convolution_backward")
# They do not read what their first argument held.
_OVERWRITING = frozenset(
    """_foreach_copy_ _foreach_zero_ bernoulli_ cauchy_ copy_ exponential_ fill_ geometric_ log_normal_ normal_ random_
    uniform_ zero_""".split()
)
_COPIES = ("copy_", "_foreach_copy_")
# Arguments that may be CPU tensors, as any tensor of rank 0 may.
_MAY_BE_ON_HOST = frozenset({"indices", "input_lengths", "target_lengths", "scalars", "batch_sizes"})

_library = native.library()


@functools.cache
def install() -> torch.library.Library:
    """The operators stay replaced as long as the result lives, which the cache sees to."""
    registered = torch._C._dispatch_get_registrations_for_dispatch_key("CUDA")
    names = {name.removeprefix("aten::") for name in registered if name.startswith("aten::")}
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a kernel is overridden
        for name in sorted(names.union(_ALSO_REPLACED) - libraries.REPLACED):
            if name.partition(".")[0] not in _LEFT_ALONE:
                library.impl(name, functools.partial(_run, name), "CUDA")
        libraries.avoid(library)
    graphs.install()
    return library


class _Operator:
    def __init__(self, full_name: str) -> None:
        name, _, overload_name = full_name.partition(".")
        overload = getattr(getattr(torch.ops.aten, name), overload_name or "default")
        arguments = overload._schema.arguments
        self.name = name
        self.label = f"aten::{name}".encode()
        self.compute = cpu_forms.form_of(overload)
        self.argument_names = [argument.name for argument in arguments]
        self.written = {argument.name for argument in arguments if argument.alias_info and argument.alias_info.is_write}
        self.outs = {argument.name for argument in arguments if argument.is_out}
        self.unread = self.outs | ({"self"} if name in _OVERWRITING else set())
        self.is_random = torch.Tag.nondeterministic_seeded in overload.tags
        self.gives_value = torch.Tag.data_dependent_output in overload.tags
        self.gives_shape = torch.Tag.dynamic_output_shape in overload.tags


_operator = functools.cache(_Operator)


def _run(name: str, /, *args: Any, **kwargs: Any) -> Any:
    with torch._C.DisableTorchFunction():
        return _Call(_operator(name), args, kwargs).run()


def _leaves(value: Any) -> list[Any]:
    return [leaf for item in value for leaf in _leaves(item)] if isinstance(value, list | tuple) else [value]


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    return type(value)(_map(function, item) for item in value) if isinstance(value, list | tuple) else function(value)


class _Call:
    def __init__(self, operator: _Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.operator = operator
        self.positional = len(args)
        self.arguments = dict(zip(operator.argument_names, args, strict=False), **kwargs)
        self.device: torch.device | None = None
        self.reads: list[Tensor] = []
        self.writes: list[Tensor] = []
        self.waits = operator.gives_value or (operator.gives_shape and operator.name != "index")
        # The CPU kernel may resize these, so it gets tensors of its own for them.
        self.resizable: set[int] = set()
        for name, value in self.arguments.items():
            for tensor in _leaves(value):
                if isinstance(tensor, Tensor):
                    self._note(name, tensor)
        asked = self.arguments.get("device")
        has_index = isinstance(asked, torch.device) and asked.index is not None
        self.device = self.device or (asked if has_index else torch.device("cuda", torch.cuda.current_device()))
        self.stream = memory.current_stream(self.device)

    @functools.cached_property
    def _seed(self) -> int:
        return _draw_seed(self.arguments.get("generator"), self.device)

    def _mismatch(self, name: str, tensor: Tensor) -> RuntimeError:
        return RuntimeError(
            f"Expected all tensors to be on the same device, but found at least two devices, {self.device or 'cuda'} "
            f"and {tensor.device}! (when checking argument {name} of {self.operator.name})"
        )

    def _note(self, name: str, tensor: Tensor) -> None:
        operator = self.operator
        if tensor.layout != torch.strided:
            memory.lack(f"{operator.name} takes a sparse tensor, and the simulated device has only dense ones")
        if not tensor.is_cuda:
            if operator.name in _COPIES:
                self.waits = not (self.arguments.get("non_blocking") and (name == "src" or tensor.is_pinned()))
            elif name in operator.written or not (tensor.dim() == 0 or name in _MAY_BE_ON_HOST):
                raise self._mismatch(name, tensor)
            return
        self.device = self.device or tensor.device
        if tensor.device != self.device:
            if operator.name not in _COPIES:
                raise self._mismatch(name, tensor)
            # PyTorch orders such a copy with the current streams of both devices.
            _library.cudaStreamSynchronize(memory.current_stream(tensor.device))
            self.waits = True
        self.waits |= name == "indices" and tensor.dtype == torch.bool
        if name in operator.written:
            self.writes.append(tensor)
            if tensor.numel() == 0 and name in operator.outs:
                self.resizable.add(id(tensor))
        if name not in operator.unread:
            self.reads.append(tensor)

    def run(self) -> Any:
        if _library.wc_is_capturing(self.stream):
            return self._capture()
        if memory.is_sampling() and (unknown := self._leave_unknown()) is not None:
            return unknown[0]
        reading = _library.wc_read(self.operator.label, self.stream, memory.pack(self.reads))
        if reading == native.FAULTED:
            memory.raise_fault()
        try:
            result = self._run_defined() if reading == native.DEFINED else self._run_undefined()
        except RuntimeError as error:
            outs = {id(tensor) for name in self.operator.outs for tensor in _leaves(self.arguments.get(name))}
            if "not resizable" not in str(error) or outs <= self.resizable:
                raise
            self.resizable |= outs
            return self.run()
        if self.waits:
            _library.cudaStreamSynchronize(self.stream)
        return result

    def _outline(self) -> tuple[Any, dict[int, Tensor]] | None:
        """As `_compute`, with no values. None if the shapes depend on those."""
        try:
            return self._compute(memory.outline_of, memory.OUTLINE)
        except RuntimeError:
            return None

    def _capture(self) -> Any:
        if self.waits:
            graphs.refuse_wait(self.stream, self.operator.name)
        # A copy to pinned memory has no result to allocate.
        is_to_host = not self.writes and self.operator.written
        outline = (self.arguments.get("self"), {}) if is_to_host else self._outline()
        if outline is None:
            memory.lack(f"the simulator cannot capture {self.operator.name} in a graph")
        result, new = self._deliver(*outline)
        # A graph keeps the tensors of its capture alive, and no others. So `replay` must not refer to this call.
        operator = self.operator
        items = [(name, _map(memory.borrowed, value)) for name, value in self.arguments.items()]
        args, kwargs = tuple(value for _, value in items[: self.positional]), dict(items[self.positional :])
        # They share no version counter with the result, of which autograd may have kept a record.
        targets = [leaf.data if any(leaf is each for each in new) else None for leaf in _leaves(result)]

        def replay() -> None:
            with torch._C.DisableTorchFunction():
                computed = _Call(operator, args, kwargs).run()
                for target, value in zip(targets, _leaves(computed), strict=True):
                    if target is not None:
                        _run("copy_", target, value)

        graphs.add(self.stream, replay)
        return result

    def _leave_unknown(self) -> tuple[Any] | None:
        """In a sampled case, gives results without values, unless these are few and can be computed."""
        outline = self._outline()
        results = [leaf for leaf in _leaves(outline[0]) if isinstance(leaf, Tensor)] if outline is not None else []
        is_small = all(leaf.nbytes <= memory.MOST_DENSE_BYTES for leaf in results)
        if is_small and _library.wc_can_compute(memory.pack(self.reads), memory.pack(self.writes)):
            return None
        if outline is None or (self.waits and not self.writes):
            memory.skip(f"{self.operator.name} needs more of a huge case than the simulator runs")
        result, new = self._deliver(*outline)
        _library.wc_forget(memory.pack(self.writes + new))
        return (result,)

    def _compute(
        self, on_host: Callable[[Tensor], Tensor], host: torch.device = memory.HOST
    ) -> tuple[Any, dict[int, Tensor]]:
        """Gives the CPU kernel's result, and what stood for each CUDA tensor, by its id."""
        stand_ins: dict[int, Tensor] = {}

        def convert(value: Any) -> Any:
            if isinstance(value, Tensor) and value.is_cuda:
                if (key := id(value)) not in stand_ins:
                    is_fresh = key in self.resizable
                    stand_ins[key] = torch.empty(0, dtype=value.dtype, device=host) if is_fresh else on_host(value)
                return stand_ins[key]
            if isinstance(value, torch.device):
                return host
            return None if isinstance(value, torch.Generator) else value

        items = [(name, _map(convert, value)) for name, value in self.arguments.items()]
        args, kwargs = [value for _, value in items[: self.positional]], dict(items[self.positional :])
        if not self.operator.is_random or host is memory.OUTLINE:
            return self.operator.compute(*args, **kwargs), stand_ins
        with _seeded(self._seed):
            return self.operator.compute(*args, **kwargs), stand_ins

    def _deliver(self, result: Any, stand_ins: dict[int, Tensor]) -> tuple[Any, list[Tensor]]:
        """Puts the results on the device. Gives them, and those tensors among them that are new."""
        originals = {}
        for tensor in self.writes:
            stand_in = stand_ins[id(tensor)]
            originals[id(stand_in)] = tensor
            if id(tensor) in self.resizable:
                tensor.resize_(stand_in.shape)
                if memory.span_of(stand_in) == stand_in.numel():
                    tensor.as_strided_(stand_in.shape, stand_in.stride())
                _fill(tensor, stand_in)
            elif stand_in.shape != tensor.shape:
                tensor.as_strided_(stand_in.shape, stand_in.stride())
        if not self.writes and self.operator.written:
            return result, []  # a copy to the host
        new: list[Tensor] = []

        def to_device(value: Any) -> Any:
            if not isinstance(value, Tensor):
                return value
            if id(value) in originals:
                return originals[id(value)]
            if value.layout != torch.strided:
                memory.lack(f"{self.operator.name} gives a sparse tensor, and the simulated device has only dense ones")
            new.append(torch.empty_like(value, device=self.device))
            _fill(new[-1], value)
            return new[-1]

        return _map(to_device, result), new

    def _run_defined(self) -> Any:
        result, new = self._deliver(*self._compute(memory.on_host))
        if not _library.wc_write(self.operator.label, self.stream, memory.pack(self.writes + new)):
            memory.raise_fault()
        return result

    def _run_undefined(self) -> Any:
        if not self.writes and self.operator.written:
            return self._run_defined()  # The host may well drop those bytes.
        place = places.current_place()
        label = self.operator.label + (f" ({os.path.basename(place.file)}:{place.line})" * bool(place.file)).encode()
        storages: dict[int, torch.UntypedStorage] = {}

        def shadow_of(tensor: Tensor) -> Tensor:
            if tensor.numel() == 0:
                return memory.on_host(tensor)
            if (key := tensor.untyped_storage().data_ptr()) not in storages:
                storages[key] = memory.shadow_storage(tensor)
            return memory.view_like(tensor, storages[key])

        def blame(harm: bytes) -> None:
            _library.wc_blame(label, self.stream, harm)
            if _library.wc_fault() is not None:
                memory.raise_fault()

        try:
            shadow_result, shadows = self._compute(shadow_of)
        except (IndexError, RuntimeError):
            return self._run_defined()  # It fails whatever the bytes are, or only if they are zeros.
        try:
            real_result, stand_ins = self._compute(memory.on_host)
        except (IndexError, RuntimeError):
            blame(b"an index, or another argument that %s checks" % self.operator.label)
            raise
        result, new = self._deliver(real_result, stand_ins)
        written = [(tensor, shadows[id(tensor)], id(tensor) in self.resizable) for tensor in self.writes]
        for value, shadow in zip(_leaves(result), _leaves(shadow_result), strict=True):
            if any(value is tensor for tensor in new):
                written.append((value, shadow, True))
            elif not isinstance(value, Tensor) and repr(value) != repr(shadow):
                blame(b"the host")
        for tensor, shadow, is_new in written:
            if tensor.shape != shadow.shape:
                blame(b"the shape of the result")
            elif tensor.numel() != 0:
                laid_out = memory.view_like(tensor, memory.shadow_storage(tensor)).copy_(shadow) if is_new else shadow
                memory.write_undefined(label, self.stream, tensor, laid_out, is_new)
        return result


def _fill(tensor: Tensor, values: Tensor) -> None:
    if not values.is_meta:
        memory.on_host(tensor).copy_(values)


def _draw_seed(generator: torch.Generator | None, device: Any) -> int:
    """Advances a CUDA generator, so that seeding it, and saving and restoring its state, work as usual."""
    generator = generator or torch.cuda.default_generators[device.index]
    if generator.device.type != "cuda":
        raise RuntimeError(f"Expected a 'cuda' device type for generator but found '{generator.device.type}'")
    offset = generator.get_offset()
    generator.set_offset(offset + 4)
    return hash((generator.initial_seed(), offset)) % 2**32


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    state = torch.default_generator.get_state()
    torch.default_generator.manual_seed(seed)
    try:
        yield
    finally:
        torch.default_generator.set_state(state)
