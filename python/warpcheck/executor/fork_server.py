"""The other side of worker/backends/python/fork_server.h."""

import contextlib
import ctypes
import gc
import os
import select
import signal
import socket
import struct
from collections.abc import Callable, Mapping
from typing import NoReturn

from warpcheck.executor import locks, protocol

Roles = Mapping[str, Callable[[], protocol.Handler]]

_MOST_MESSAGE_BYTES = 8000
_CANNOT_FORK = 75  # an exit code
_CUDA_ERROR_NOT_INITIALIZED = 3


def refuse(control: socket.socket, word: str, reason: str) -> NoReturn:
    control.send(f"{word} {reason}".encode(errors="replace")[:_MOST_MESSAGE_BYTES])
    os._exit(0)


def run(control: socket.socket, load: Callable[[], Roles], uses_gpu: bool) -> NoReturn:
    """Loads the user's code, says whether that worked, and serves requests for executors."""
    # A process that has used a GPU cannot fork. So the code is loaded in a child, and if that uses the GPU, this
    # process serves in its place and each executor loads the code for itself.
    if uses_gpu and (child := os.fork()) != 0:
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code != _CANNOT_FORK:
            os._exit(code if code >= 0 else 128 - code)
        _serve(control, load)
    try:
        roles = load()
    except BaseException as error:
        from warpcheck.executor import errors

        refuse(control, *errors.of_loading(error))
    if uses_gpu and _has_used_gpu():
        os._exit(_CANNOT_FORK)
    _serve(control, lambda: roles)


def _has_used_gpu() -> bool:
    context = ctypes.c_void_p()
    return bool(ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context)) != _CUDA_ERROR_NOT_INITIALIZED)


def _serve(control: socket.socket, load: Callable[[], Roles]) -> NoReturn:
    shared_locks = locks.existing()
    # The children then never copy a page just to scan it.
    gc.freeze()
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.signal(signal.SIGCHLD, lambda _signal, _frame: None)
    signal.set_wakeup_fd(waker.fileno())
    replies: dict[int, socket.socket] = {}  # by child; each is told how that child ended
    control.send(b"ready")
    while True:
        ready = select.select([control, woken], [], [])[0]
        if woken in ready:
            woken.recv(4096)
            _report_exits(replies)
        if control not in ready:
            continue
        role, descriptors, _flags, _address = socket.recv_fds(control, 64, 4)
        if not role:
            os._exit(0)
        output, engine, memory, reply = descriptors
        if (child := os.fork()) == 0:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for other in (control, woken, waker, socket.socket(fileno=reply), *replies.values()):
                other.close()
            locks.renew(shared_locks)
            protocol.serve(output, engine, memory, lambda role=role: load()[role.decode()]())  # type: ignore[misc]
        replies[child] = socket.socket(fileno=reply)
        for descriptor in (output, engine, memory):
            os.close(descriptor)


def _report_exits(replies: dict[int, socket.socket]) -> None:
    for child in list(replies):
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended != 0:
            with replies.pop(child) as reply, contextlib.suppress(ConnectionError):
                reply.send(struct.pack("i", status))
