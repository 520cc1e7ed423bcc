"""Decides which cases the GPU judges first. It can only pass a case: the host judges whatever else it sees."""

import concurrent.futures
import fcntl
import math
import os
import tempfile
import time
from collections.abc import Callable

import torch

from warpcheck.executor.protocol import Answer, Case
from warpcheck.reference import screen

_LARGE = 1 << 16  # the elements in the largest tensor of a case
_LEAST_ARRAY = 1 << 14
# Opening the GPU costs about this much, so it waits until the host has spent as much on large cases.
_SECONDS_BEFORE_OPENING = 0.5
_CASES_FOR_EACH_AUDIT = 32
_FIRST_AUDITED = 2
_ON_GPU = "the references of some large cases were evaluated on the GPU, and the host audited a share of them"
_ON_HOST = "large cases were judged on the host, which is slower than the GPU, since "


class Seats:
    """Limits how many of a fork server's children use the GPU, since each takes about a gigabyte there."""

    def __init__(self, count: int) -> None:
        self.count = count
        if count > 0:
            with tempfile.TemporaryFile() as file:
                # The lowest descriptors are given other uses in a child.
                self._file = fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, 32)

    def take(self) -> bool:
        """A seat is a lock on one byte, which ends with its process."""
        for seat in range(self.count):
            try:
                fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, seat, os.SEEK_SET)
            except (BlockingIOError, PermissionError):
                continue
            return True
        return False


class Screen:
    def __init__(self, seats: Seats, open_gpu: Callable[[], None] = screen.open_gpu) -> None:
        self._seats, self._open_gpu = seats, open_gpu
        self._opening: concurrent.futures.Future[None] | None = None
        self._host_seconds = 0.0
        self._passes = 0
        self._trouble: str | None = None  # why it is not used again

    def answer(self, case: Case, judge: Callable[[], Answer]) -> Answer:
        """`judge` evaluates the reference and sets the case's verdict. It may be called twice."""
        large = [each for each in case["tensors"] if math.prod(each["shape"]) >= _LARGE]
        # Only the cases of findings are mapped.
        if self._seats.count == 0 or not large or case["wants_map"]:
            return judge()
        if all(each["type"] == "f64" for each in large):
            return _noted(judge(), _ON_HOST + "a GPU has no type that is more precise than f64")
        if self._is_ready():
            return self._screened(judge)
        started = time.monotonic()
        answer = judge()
        self._host_seconds += time.monotonic() - started
        if self._opening is None and self._host_seconds >= _SECONDS_BEFORE_OPENING and self._seats.take():
            self._opening = concurrent.futures.ThreadPoolExecutor(1).submit(self._open_gpu)
        return _noted(answer, _ON_HOST + self._trouble) if self._trouble else answer

    def _is_ready(self) -> bool:
        if self._trouble or self._opening is None or not self._opening.done():
            return False
        try:
            self._opening.result()
            free, total = torch.cuda.mem_get_info()
        except Exception as error:
            self._trouble = str(error).strip().partition("\n")[0] or type(error).__name__
            return False
        # The code under test comes first.
        return bool(free > total // 4)

    def _screened(self, judge: Callable[[], Answer]) -> Answer:
        with screen.on_gpu(_LEAST_ARRAY):
            screened = judge()
        if screened.agrees:
            self._passes += 1
            if self._passes % _CASES_FOR_EACH_AUDIT != _FIRST_AUDITED:
                return _noted(screened, _ON_GPU)
        answer = judge()
        if screened.agrees and answer.agrees is False:
            self._trouble = "the GPU passed a case that the host did not"
        elif answer.agrees and screened.fault is not None:
            return _noted(answer, _ON_HOST + screened.fault.message.partition("\n")[0][:200])
        return answer


def _noted(answer: Answer, note: str) -> Answer:
    answer.notes.append(note)
    return answer
