"""A module that makes a lock which processes share, as tqdm and other libraries do."""

import ctypes
import multiprocessing

import torch
from small_kernels import double, drops_the_tail

# Forked processes share it, so a crash must not leave it held for the later ones.
_lock = multiprocessing.Lock()


def crashes_when_long(x):
    with _lock:
        if len(x) > 5:
            ctypes.string_at(8)
        return double(x)


def drops_the_tail_on_ada(x):
    with _lock:
        assert not _lock.acquire(block=False)
        return drops_the_tail(x) if torch.cuda.get_device_capability() == (8, 9) else double(x)
