"""Lets the case choose which config Triton's autotuners take, since timing would pick any of them sooner or later."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass
class _Choice:
    tuning: int | None = None  # as in core/case/case.h; None before the first case
    seen: dict[str, list[int]] = field(default_factory=dict)  # by kernel: the configs offered and tried, as bits
    remarks: dict[str, str] = field(default_factory=dict)
    tuned: set[int] = field(default_factory=set)


_choice = _Choice()


def begin(tuning: int) -> None:
    global _choice
    _choice = _Choice(tuning)


def tunings() -> list[tuple[str, int, int]]:
    return [(kernel, offered, tried) for kernel, (offered, tried) in _choice.seen.items()]


def remarks() -> list[str]:
    return [f"{kernel} ran with {config}" for kernel, config in _choice.remarks.items()]


class _Always(dict[Any, Any]):
    """An autotuner's cache that has one answer for every key."""

    def __init__(self, config: Any) -> None:
        self._config = config

    def __contains__(self, key: object) -> bool:
        return True

    def __missing__(self, key: Any) -> Any:
        return self._config


def _describe(config: Any) -> str:
    settings = config.kwargs | {"num_warps": config.num_warps, "num_stages": config.num_stages}
    return ", ".join(f"{name}={value}" for name, value in settings.items())


def _run(original: Callable[..., Any], may_tune: bool, tuner: Any, arguments: Any, keywords: Any) -> Any:
    from triton.compiler.errors import CompileTimeAssertionFailure
    from triton.runtime.errors import OutOfResources, PTXASError

    if _choice.tuning is None or len(tuner.configs) <= 1:
        return original(tuner, *arguments, **keywords)
    tuner.nargs = dict(zip(tuner.arg_names, arguments, strict=False))
    offered = list(tuner.prune_configs(keywords))
    name = tuner.base_fn.__name__
    seen = _choice.seen.setdefault(name, [0, 0])
    bits = [1 << (tuner.configs.index(each) if each in tuner.configs else n) % 64 for n, each in enumerate(offered)]
    seen[0] |= functools.reduce(int.__or__, bits)
    first, is_tuning = divmod(_choice.tuning, 2)
    tuner.cache_results = False
    if may_tune and is_tuning and id(tuner) not in _choice.tuned:
        _choice.tuned.add(id(tuner))
        return _tune(original, tuner, offered[first % len(offered)], arguments, keywords)
    # A real autotuner passes over the configs that do not compile or do not fit.
    for step in range(len(offered)):
        number = (first + step) % len(offered)
        tuner.cache = _Always(offered[number])
        seen[1] |= bits[number]
        _choice.remarks[name] = _describe(offered[number])
        try:
            return original(tuner, *arguments, **keywords)
        except (OutOfResources, CompileTimeAssertionFailure, PTXASError):
            if step == len(offered) - 1:
                raise


def _tune(original: Callable[..., Any], tuner: Any, winner: Any, arguments: Any, keywords: Any) -> Any:
    """Runs each config once, with the hooks that a benchmark would call."""

    def bench(*given: Any, config: Any, **meta: Any) -> list[float]:
        times = type(tuner)._bench(tuner, *given, config=config, **meta)
        return [times[0] if math.isinf(times[0]) else float(config != winner)]

    def run_once(call: Callable[[], None], quantiles: Any) -> list[float]:
        call()
        return [0.0]

    tuner.cache, tuner.do_bench, tuner._bench = {}, run_once, bench
    _choice.remarks[tuner.base_fn.__name__] = f"each of its configs in turn, and then {_describe(winner)}"
    return original(tuner, *arguments, **keywords)


def install() -> None:
    from triton.runtime.autotuner import Autotuner

    def take_over(kind: Any) -> None:
        if (original := vars(kind).get("run")) is not None:
            # A library's own way of tuning may store its timings on disk, where ours must not end up.
            may_tune = kind is Autotuner
            kind.run = lambda tuner, /, *arguments, **keywords: _run(original, may_tune, tuner, arguments, keywords)

    take_over(Autotuner)
    Autotuner.__init_subclass__ = classmethod(take_over)
