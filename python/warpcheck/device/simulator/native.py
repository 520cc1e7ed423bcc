"""The library that stands in for CUDA. simulator/driver/python_api.h describes these functions."""

import ctypes
import functools
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int32, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

from ...installation import library_path
from .. import machine

FAULTED, DEFINED, UNDEFINED = -1, 0, 1
Replayer = ctypes.CFUNCTYPE(None, c_int64)


class LaunchRecord(ctypes.Structure):
    _fields_ = [
        ("kernel", c_char_p),
        ("ptx", c_void_p),
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("shared_bytes", c_uint32),
    ]


class CaseReport(ctypes.Structure):
    _fields_ = [
        *((name, c_char_p) for name in ("kind", "message", "memory", "file", "other_file", "other_role")),
        ("line", c_int32),
        ("other_line", c_int32),
        ("launches", POINTER(LaunchRecord)),
        ("launch_count", c_size_t),
        ("trace", c_void_p),
        ("trace_bytes", c_size_t),
        ("caveat", c_char_p),
    ]


# The result, and then the parameters.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "wc_start": (None, c_int32),
    "wc_take_over": (c_char_p, c_int32),
    "wc_begin_case": (None, c_uint64, c_uint32, c_uint64, c_int32, POINTER(c_double), c_size_t),
    "wc_repeat": (None, c_uint64, c_void_p, c_size_t),
    "wc_add_input": (None, c_char_p, c_char_p),
    "wc_begin_call": (c_void_p,),
    "wc_add_output": (None, c_char_p, c_char_p),
    "wc_end_case": (POINTER(CaseReport), c_bool),
    "wc_fault": (c_char_p,),
    "wc_is_sampling": (c_bool,),
    "wc_lacks": (None, c_char_p),
    "wc_skip": (None, c_char_p),
    "wc_host_memory": (c_void_p, c_uint64, c_uint64),
    "wc_read": (c_int32, c_char_p, c_void_p, c_char_p),
    "wc_write": (c_bool, c_char_p, c_void_p, c_char_p),
    "wc_difference": (c_void_p, c_uint64),
    "wc_write_undefined": (c_bool, c_char_p, c_void_p, c_char_p, c_void_p, c_bool),
    "wc_can_compute": (c_bool, c_char_p, c_char_p),
    "wc_forget": (None, c_char_p),
    "wc_is_of_capture": (c_bool, c_uint64),
    "wc_is_capturing": (c_bool, c_void_p),
    "wc_capture": (c_bool, c_void_p, Replayer, c_int64),
    "wc_is_in_graph": (c_bool, c_int64),
    "wc_blame": (None, c_char_p, c_void_p, c_char_p),
    "cudaStreamSynchronize": (c_int32, c_void_p),
    "cudaGetErrorString": (c_char_p, c_int32),
}


@functools.cache
def library() -> ctypes.CDLL:
    architecture = machine.simulated_architecture()
    loaded = ctypes.CDLL(str(library_path("simulator")), mode=ctypes.RTLD_GLOBAL)
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, parameters
    loaded.wc_start(architecture)
    return loaded
