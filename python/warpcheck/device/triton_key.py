"""Keeps the hash of Triton's own files, which it would work out again in each process, in up to a second and a half."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from ..installation import cache_folder


def remember() -> None:
    """Call it once Triton has been imported, and before the executors are forked."""
    import triton
    from triton.compiler import compiler
    from triton.runtime import cache

    # Triton has moved the function from the one module to the other.
    for module in (compiler, cache):
        if hasattr(module, "triton_key"):
            key = kept_key(module.triton_key, Path(triton.__file__).parent)
            module.triton_key = functools.partial(str, key)


def kept_key(compute: Callable[[], str], package: Path) -> str:
    """What `compute` gave when the code of `package` was last as it is now."""
    state = hashlib.sha256()
    for folder, _, names in sorted(os.walk(package, followlinks=True)):
        code = sorted(Path(folder, name) for name in names if name.endswith((".py", ".so")))
        for path in filter(Path.exists, code):
            status = path.stat()
            state.update(repr((path, status.st_size, status.st_ctime_ns)).encode())
    kept = cache_folder("triton") / f"key-{state.hexdigest()}"
    with contextlib.suppress(OSError):
        return kept.read_text()
    key = compute()
    # The cache may be read-only.
    with contextlib.suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        draft = kept.with_suffix(f".{os.getpid()}")
        draft.write_text(key)
        draft.replace(kept)
    return key
