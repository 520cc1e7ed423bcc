"""Declares the functions of worker/backends/gpu/pytorch/module.cc. Its session.h says what they do."""

import ctypes
import functools
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from typing import Any

from warpcheck import installation

NAME = "gpu"
GUARDS = {"none": 0, "after": 1, "before": 2}


class LaunchShape(ctypes.Structure):
    _fields_ = [("grid", c_uint * 3), ("block", c_uint * 3), ("shared_bytes", c_size_t)]


class Ending(ctypes.Structure):
    _fields_ = [
        ("kind", c_char_p),
        ("message", c_char_p),
        ("memory", c_char_p),
        ("trapped_launch", c_int),
        ("has_trapped", c_bool),
        ("is_spent", c_bool),
    ]


Describe = ctypes.CFUNCTYPE(c_void_p, c_int, c_void_p, c_char_p, c_char_p)
Announce = ctypes.CFUNCTYPE(None, c_int, c_void_p)


@functools.cache
def load() -> ctypes.CDLL:
    library = installation.library(NAME)
    signatures: list[tuple[Any, ...]] = [
        (library.wc_gpu_configure, None, Describe, Announce, c_bool),
        (library.wc_gpu_leave_unguarded, None),
        (library.wc_gpu_open, c_char_p),
        (library.wc_gpu_begin, c_void_p, c_uint32, c_uint64),
        (library.wc_gpu_upload, c_int, c_char_p, c_char_p, c_void_p, c_size_t, c_int, c_int),
        (library.wc_gpu_start_call, None),
        (library.wc_gpu_enter, None, c_int),
        (library.wc_gpu_finish_call, None),
        (library.wc_gpu_download, None, c_char_p, c_uint64, c_void_p),
        (library.wc_gpu_end, None, ctypes.POINTER(Ending)),
    ]
    for function, result, *arguments in signatures:
        function.restype, function.argtypes = result, arguments
    return library
