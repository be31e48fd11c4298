"""Threads that do the server's work, so that its event loop only reads and writes."""

import asyncio
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from fastapi import HTTPException

from tercet.training.halting import halting_when

Result = TypeVar("Result")
Work = Callable[[list[Any]], Sequence[Any]]

_PATIENCE_SECONDS, _LONGEST_WAIT_SECONDS, _GLANCE_SECONDS = 2, 0.025, 0.001


class Lane:
    """One thread. Items that wait under the same key are done in one call."""

    def __init__(self, name: str, room: int) -> None:
        self._thread, self._room = ThreadPoolExecutor(1, name), room
        self._waiting: deque[tuple[Hashable, Work, Any, Future[Any]]] = deque()
        self._is_called, self._expected, self._patient_until = False, 0, 0.0

    async def call(self, work: Callable[[], Result]) -> Result:
        result: Result = await self.batch(object(), lambda _: [work()], None)
        return result

    async def batch(self, key: Hashable, work: Work, item: Any) -> Any:
        if len(self._waiting) >= self._room:
            message = f"{self._room:,} requests like this one are waiting. Try again shortly."
            raise HTTPException(429, message, {"Retry-After": "1"})
        future: Future[Any] = Future()
        self._waiting.append((key, work, item, future))
        if not self._is_called:
            self._is_called = True
            self._thread.submit(self._drain)
        return await asyncio.wrap_future(future)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _drain(self) -> None:
        # The last batch's clients are likely to ask again, and are worth a moment's wait.
        while len(self._waiting) < self._expected and time.monotonic() < self._patient_until:
            time.sleep(_GLANCE_SECONDS)
        self._is_called = False
        start, batches = time.monotonic(), defaultdict(list)
        for _ in range(len(self._waiting)):
            key, work, item, future = self._waiting.popleft()
            batches[key].append((work, item, future))
        for batch in batches.values():
            if wanted := [job for job in batch if job[2].set_running_or_notify_cancel()]:
                _finish(*zip(*wanted, strict=True))
        self._expected = max(map(len, batches.values()), default=0) + len(self._waiting)
        end = time.monotonic()
        self._patient_until = end + min(end - start, _LONGEST_WAIT_SECONDS)


def _finish(works: Sequence[Work], items: Sequence[Any], futures: Sequence[Future[Any]]) -> None:
    try:
        results = works[0](list(items))
    except Exception as fault:
        for future in futures:
            future.set_exception(fault)
    else:
        for future, result in zip(futures, results, strict=True):
            future.set_result(result)


class Chore:
    """Long work that is begun when it is first asked for, and done once."""

    def __init__(self, work: Callable[[], Any]) -> None:
        self._work, self._closing = work, threading.Event()
        self._thread = ThreadPoolExecutor(1, "chore")
        self._future: Future[Any] | None = None

    async def result(self) -> Any:
        """None while it is under way. After a failure, the next call begins it again."""
        future = self._future = self._future or self._thread.submit(self._run)
        await asyncio.to_thread(wait, [future], _PATIENCE_SECONDS)
        if future.done() and future.exception():
            self._future = None
        return future.result() if future.done() else None

    def close(self) -> None:
        self._closing.set()
        self._thread.shutdown()

    def _run(self) -> Any:
        with halting_when(self._closing.is_set):
            return self._work()
