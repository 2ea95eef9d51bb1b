"""Keeps threads that have nothing to do from taking the processor."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

SWITCH_SECONDS_PER_READER = 0.00025

# The limit is the whole process's, so the first to enter sets it, and the last to leave lifts it.
_lock, _limit, _users = threading.Lock(), ExitStack(), 0


@contextmanager
def one_thread() -> Iterator[None]:
    """Keeps BLAS to one thread. Between two small products, its idle threads would spin."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_thread_pools().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


def allow_for_readers(count: int) -> None:
    """Lengthens Python's switch interval, which changes nothing for up to 20 readers.

    Each thread that waits for the interpreter wakes once in that interval. With hundreds waiting,
    those wakes would leave no time to hear the audio, and so the queue would never clear.
    """
    sys.setswitchinterval(max(sys.getswitchinterval(), count * SWITCH_SECONDS_PER_READER))


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()  # it searches every loaded library, which is slow
