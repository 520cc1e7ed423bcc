"""Keeps the locks of `multiprocessing` working in executors, which are forked, sandboxed and often lost."""

import _multiprocessing
import ctypes
import gc
import mmap
import multiprocessing
from collections.abc import Iterable
from multiprocessing.synchronize import Lock, RLock
from typing import Any

_NamedSemaphore: Any = _multiprocessing.SemLock


class _Semaphore(_NamedSemaphore):  # type: ignore[misc]
    """A named semaphore is a file in /dev/shm, which all jobs of a machine would share, so the sandbox forbids it.

    This one then lies in memory that only this process and its forks have.
    """

    def __new__(cls, kind: int, value: int, most: int, name: str, unlink: bool) -> Any:
        try:
            return super().__new__(cls, kind, value, most, name, unlink)
        except PermissionError:
            memory = mmap.mmap(-1, mmap.PAGESIZE)
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
            ctypes.CDLL(None).sem_init(ctypes.c_void_p(address), 1, value)
            semaphore = cls._rebuild(address, kind, most, None)
            semaphore.memory = memory
            return semaphore


def allow_in_sandbox() -> None:
    vars(_multiprocessing)["SemLock"] = _Semaphore


def existing() -> list[Any]:
    return [each for each in gc.get_objects() if type(each) in (Lock, RLock)]


def renew(locks: Iterable[Any]) -> None:
    """Gives this process locks of its own. One that it shared would stay held when an executor is lost in a call."""
    for lock in locks:
        lock.__init__(ctx=multiprocessing.get_context("fork"))
