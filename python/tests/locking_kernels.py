"""Apart from the other kernels, since a sandboxed worker cannot make a lock that processes share."""

import ctypes
import multiprocessing

from small_kernels import double

# Forked processes share it, so a crash must not leave it held for the later ones.
_lock = multiprocessing.Lock()


def crashes_when_long(x):
    with _lock:
        if len(x) > 5:
            ctypes.string_at(8)
        return double(x)
