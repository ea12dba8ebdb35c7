"""Repeats several actions at once, each on its own thread."""

import threading
from collections import Counter
from collections.abc import Callable
from types import TracebackType


def expect(is_so: bool, what: object) -> None:
    if not is_so:
        raise AssertionError(what)


class Crowd:
    """Leaving the `with` block ends them all, and raises the first failure."""

    def __init__(self) -> None:
        self.rounds: Counter[str] = Counter()
        self.has_ended = threading.Event()
        self._threads: list[threading.Thread] = []
        self._failures: list[Exception] = []

    def repeat(self, action: Callable[[], object], pause_seconds: float = 0) -> None:
        thread = threading.Thread(
            target=self._run, name=action.__name__, args=(action, pause_seconds)
        )
        self._threads.append(thread)
        thread.start()

    def has_each_had_a_turn(self) -> bool:
        return self.rounds.keys() == {thread.name for thread in self._threads}

    def _run(self, action: Callable[[], object], pause_seconds: float) -> None:
        try:
            while not self.has_ended.wait(pause_seconds):
                action()
                self.rounds[action.__name__] += 1
        except Exception as failure:
            self._failures.append(failure)
            self.has_ended.set()

    def __enter__(self) -> "Crowd":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        value: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.has_ended.set()
        for thread in self._threads:
            thread.join()
        if self._failures and value is None:
            raise self._failures[0]
