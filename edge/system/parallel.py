"""Working on several frames at once, with the results, and one step of each, still in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


class Turn:
    """A `with` block that starts only when that of the item before has ended."""

    def __init__(self, before: Turn | None = None) -> None:
        self._over: threading.Event = threading.Event()
        self._ready = before._over if before else None

    def __enter__(self) -> None:
        if self._ready:
            self._ready.wait()

    def __exit__(self, *_: object) -> None:
        self._over.set()


def map_in_order[Item, Result](
    work: Callable[[Item, Turn], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """Holds only a few items at a time. If `items` raises, the results before that still come."""

    def attempt(item: Item, turn: Turn) -> Result:
        try:
            return work(item, turn)
        finally:
            with turn:  # An item that ended early must still pass the turn on.
                pass

    pending: deque[Future[Result]] = deque()
    turn, failure = None, None
    with ThreadPoolExecutor(workers, "worker") as pool:
        try:
            for item in items:
                pending.append(pool.submit(attempt, item, turn := Turn(turn)))
                if len(pending) > 2 * workers:
                    yield pending.popleft().result()
        except Exception as error:
            failure = error
        while pending:
            yield pending.popleft().result()
    if failure:
        raise failure
