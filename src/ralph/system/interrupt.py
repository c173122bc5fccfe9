"""Stopping on request. Everything that waits does so through here, in whichever thread it runs."""

import contextlib
import contextvars
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")
POLL_SECONDS = 0.1
_ENDINGS = (signal.SIGTERM, signal.SIGHUP)

_scopes: contextvars.ContextVar[tuple[threading.Event, ...]] = contextvars.ContextVar("scopes", default=())


class Interrupted(KeyboardInterrupt):
    """The surrounding `scope` was cancelled."""


def treat_signals_as_ctrl_c() -> None:
    """Make a closed terminal and SIGTERM unwind like Ctrl-C.

    Under `nohup` a hang-up stays ignored.
    """
    for number in _ENDINGS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


@contextlib.contextmanager
def scope(cancel: threading.Event | None = None) -> Iterator[threading.Event]:
    """Make work that can be cancelled.

    Once the event is set, from any thread, the work started inside raises `Interrupted`.
    """
    cancel = cancel or threading.Event()
    with holding(_scopes, (*_scopes.get(), cancel)):
        yield cancel


@contextlib.contextmanager
def holding(variable: contextvars.ContextVar[T], value: T) -> Iterator[None]:
    """Give a variable a value in the block, and in the threads that are started there through this module."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextlib.contextmanager
def pool(workers: int) -> Iterator["Executor"]:
    """Give threads that are interrupted when the block fails. It waits for them, through a second Ctrl-C too."""
    from concurrent.futures import ThreadPoolExecutor  # slow to import, and every command imports this module

    executor = ThreadPoolExecutor(max(workers, 1))
    with scope() as cancel:
        try:
            yield executor
            executor.shutdown()
        except BaseException:
            cancel.set()
            with contextlib.ExitStack() as stack:
                if threading.current_thread() is threading.main_thread():
                    for number in signal.SIGINT, *_ENDINGS:
                        stack.callback(signal.signal, number, signal.signal(number, lambda *_: None))
                executor.shutdown(cancel_futures=True)
            raise


def submit(pool: "Executor", work: Callable[[], T]) -> "Future[T]":
    """Run `work` in a thread that belongs to the caller's scopes."""
    return pool.submit(contextvars.copy_context().run, work)


def check() -> None:
    if any(cancel.is_set() for cancel in _scopes.get()):
        raise Interrupted


def sleep(seconds: float) -> None:
    """Sleep, unless interrupted. It goes by the wall clock, which keeps running while a laptop is suspended."""
    until = time.time() + seconds
    while (left := until - time.time()) > 0:
        check()
        time.sleep(min(left, POLL_SECONDS))
    check()
