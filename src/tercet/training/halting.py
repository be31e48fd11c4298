"""Stopping work between two steps, where every table is whole."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger(__name__)

Condition = Callable[[], bool]

_condition: ContextVar[Condition | None] = ContextVar("halting", default=None)


class Halted(BaseException):
    """The condition given to `halting_when` has come true."""


@contextmanager
def halting_when(condition: Condition) -> Iterator[None]:
    token = _condition.set(condition)
    try:
        yield
    finally:
        _condition.reset(token)


def halt_if_asked() -> None:
    if (condition := _condition.get()) and condition():
        raise Halted


@contextmanager
def ctrl_c_noted() -> Iterator[Condition]:
    """Yields whether Ctrl-C has been pressed. A second press interrupts as usual."""
    pressed = threading.Event()

    def note(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        pressed.set()
        logger.warning("Stopping, and keeping what has been learned. Ctrl-C again quits at once.")

    is_ours = threading.current_thread() is threading.main_thread()
    is_ours &= signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_ours:
        signal.signal(signal.SIGINT, note)
    try:
        yield pressed.is_set
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
