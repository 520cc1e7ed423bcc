"""Decides what an exception of the user's code means."""

import pickle
import re
import subprocess
import traceback
from pathlib import Path

import torch

from warpcheck.device.interface import Fault, Place
from warpcheck.device.places import place_of
from warpcheck.pickling import SCRIPT
from warpcheck.subject import Subject

DOES_NOT_COMPILE = "a kernel does not compile"  # kDoesNotCompile of protocol.h
_REFUSALS = (AssertionError, ValueError, TypeError, NotImplementedError)
_OF_CUDA = ("CUDA error", "CUDA driver", "Triton Error [CUDA]", "CUBLAS_STATUS", "CUDNN_STATUS")
# PyTorch raises these too as a plain RuntimeError. The last two are autograd's complaints about a `backward`.
_NEVER_MEANT = re.compile("INTERNAL ASSERT|returned an incorrect number of gradients|returned an invalid gradient")
_OF_ARCHITECTURE = re.compile(r"type \w+ not supported in this architecture|num_ctas > 1 requires NVIDIA SM90\+")
_MOST_QUOTED = 900


def text_of(error: BaseException) -> str:
    """Its type and first line."""
    line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {line}" if line else type(error).__name__


def with_place(error: BaseException) -> str:
    place = place_of(error)
    return text_of(error) + (f" ({Path(place.file).name}:{place.line})" if place.file else "")


def _is_one_of(error: BaseException, *names: str) -> bool:
    """By name, since the classes belong to packages that may not be installed."""
    return any(kind.__name__ in names for kind in type(error).__mro__)


def _modules(error: BaseException) -> list[str]:
    return [frame.f_globals.get("__name__", "") for frame, _line in traceback.walk_tb(error.__traceback__)]


def _needs_gpu(error: BaseException) -> str | None:
    """The package that it came through, if that is one which talks to the driver itself."""
    tops = {module.partition(".")[0].partition("_")[0] for module in [*_modules(error), type(error).__module__]}
    return next((name for name in ("CuPy", "Numba", "PyCUDA") if name.lower() in tops), None)


def _was_importing(error: BaseException) -> bool:
    return any(frame.f_code.co_name == "<module>" for frame, _line in traceback.walk_tb(error.__traceback__))


def _compile_error(error: BaseException) -> str | None:
    if _is_one_of(error, "CompilationError"):
        while _is_one_of(error.__cause__ or Exception(), "CompilationError"):
            error = error.__cause__ or error
        # Triton gives its reason last, after a dozen lines of source and a caret.
        reason = getattr(error, "error_message", None) or ""
        excerpt = str(error).removesuffix(reason).splitlines()[-2:]
        return "\n".join([f"{DOES_NOT_COMPILE}: {reason[:_MOST_QUOTED]}", *excerpt])
    if "Error building extension" in str(error):
        lines = [line for line in str(error).splitlines() if "error" in line.lower() and len(line) < 400]
        return f"{DOES_NOT_COMPILE}: " + "\n".join(lines)[:_MOST_QUOTED]
    return None


def _lack_of_architecture(error: BaseException | None) -> str | None:
    """Triton's words, if it says that the kernel needs what this GPU does not have."""
    while error is not None:
        if found := _OF_ARCHITECTURE.search(str(error)):
            return found[0]
        error = error.__cause__
    return None


def of_loading(error: BaseException) -> tuple[str, str]:
    """Whether the user's code is "invalid" or only "unsupported" here, and why."""
    place = Place(error.filename or "", error.lineno or 0) if isinstance(error, SyntaxError) else place_of(error)
    where = f"{place.file}:{place.line}: " if place.file else ""
    if (message := _compile_error(error)) is not None:
        return "invalid", where + message
    # No library has a C++ function outside every namespace, so the extension declares one that it never defines.
    if isinstance(error, ImportError) and (missing := re.search(r"undefined symbol: _Z(\d+)(\w+)", str(error))):
        return "invalid", f"{where}the extension calls {missing[2][: int(missing[1])]}, but defines no such function"
    if isinstance(error, ImportError | OSError | pickle.UnpicklingError) or _needs_gpu(error) or "CUDA" in str(error):
        return "unsupported", f"{where}the code cannot be loaded here: {text_of(error)}"
    return "invalid", f"{where}importing the code raised {text_of(error)}"


def of_function(error: BaseException, subject: Subject, is_simulated: bool, has_launched: bool) -> Fault | str:
    """A fault, or the reason for which the function turned the case down. The device has seen no fault."""
    place, text = place_of(error), text_of(error)
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return Fault("skipped", "out of memory")
    if is_simulated and (package := _needs_gpu(error)):
        return Fault("unsupported", f"the simulator cannot run {package}, which needs a GPU ({text})", place=place)
    if _is_one_of(error, "CompileTimeAssertionFailure", "Skipped", "XFailed"):
        return with_place(error)
    if lacked := _lack_of_architecture(error):
        advice = "set WARPCHECK_ARCH to a later one, such as sm_90" if is_simulated else "run it on a later one"
        return Fault("unsupported", f"a kernel needs another GPU ({lacked}); {advice}", place=place)
    if (message := _compile_error(error)) is not None:
        return Fault("crash", message, place=place)
    if _is_one_of(error, "OutOfResources") or any(words in text for words in _OF_CUDA):
        return Fault("launch-error", text, place=place)
    if isinstance(error, ImportError) or _was_importing(error):
        return Fault("unsupported", f"a module that the function needs cannot be imported: {text}", place=place)
    if isinstance(error, OSError | subprocess.SubprocessError):
        return Fault("unsupported", f"this machine cannot run the function: {text}", place=place)
    if type(error) is NameError and SCRIPT in _modules(error):
        return Fault("unsupported", f"{text}; define it at the script's top level", place=place)
    frames = (
        frame for frame, _line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == place.file
    )
    is_assertion = isinstance(error, AssertionError) or _is_one_of(error, "Failed")
    if is_assertion and any(subject.is_own_verdict(frame, has_launched) for frame in list(frames)[-1:]):
        return Fault("wrong-value", f"the test fails: {str(error).strip()[:_MOST_QUOTED] or text}", place=place)
    # A failed TORCH_CHECK arrives as a plain RuntimeError.
    if isinstance(error, _REFUSALS) or (type(error) is RuntimeError and not _NEVER_MEANT.search(text)):
        return with_place(error)
    return Fault("crash", f"the function raised {text}", place=place)
