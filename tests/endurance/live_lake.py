"""A lake that is being written, and that knows each state that it has committed."""

from collections import deque
from pathlib import Path
from typing import Any

from tests.support.paimon_writer import ENTRY_RECORD, INSERT, File, Table
from tests.support.timeline import Timeline, hour

CONFIG = {"tables": {"clean": {"upstreams": ["raw"]}}}
PARTITIONS = ("east", "west")
KEYS = 40
COMPACT_EVERY = 6
PERIODS = 24


class Ledger(Table):
    """A Paimon table whose every write changes a quarter of the rows, in all partitions."""

    def __init__(self, path: Path, kept_snapshots: int | None) -> None:
        super().__init__(path, "id INT, turn BIGINT, p STRING", "id")
        self.kept_snapshots = kept_snapshots
        self.turns: list[dict[int, int]] = [{}]  # by snapshot: the turn that each id has
        self.live: list[File] = []
        self.replaced: deque[tuple[int, list[File]]] = deque()

    def rows_at(self, snapshot: int) -> list[dict[str, Any]]:
        turns = self.turns[snapshot]
        return [{"id": i, "turn": turns[i], "p": p} for p in PARTITIONS for i in sorted(turns)]

    def newest(self) -> int:
        """Counts a snapshot only once its file is there."""
        return len(self.states) - 1 - (not self.snapshot(len(self.states) - 1).exists())

    def _files(self, turns: dict[int, int], level: int) -> list[File]:
        return [
            self.file([(turn, INSERT, (i, turn, p)) for i, turn in turns.items()], p, level)
            for p in PARTITIONS
        ]

    def step(self) -> None:
        number = len(self.turns)
        if number % COMPACT_EVERY == 0:
            self._compact()
        else:
            written = dict.fromkeys(range(number % 4, KEYS, 4), number)
            self.turns.append(self.turns[-1] | written)
            files = self._files(written, level=0)
            self.live += files
            self.commit(*files)
        if self.kept_snapshots is not None and number > self.kept_snapshots:
            self._clean(number - self.kept_snapshots)

    def _compact(self) -> None:
        self.turns.append(self.turns[-1])
        old, self.live = self.live, self._files(self.turns[-1], level=5)
        self.replaced.append((self.commit(*self.live, removed=old, kind="COMPACT"), old))
        entries = [self._entry(0, file) for file in self.live]
        self.states[-1] = [(2, *self._manifest(ENTRY_RECORD, entries), len(entries), 0)]

    def _clean(self, expired: int) -> None:
        """In Paimon's order: the data first."""
        while self.replaced and self.replaced[0][0] <= expired + 1:
            for file in self.replaced.popleft()[1]:
                (self.place(file.partition) / file.name).unlink()
        self.snapshot(expired).unlink()


class LiveLake:
    """The Paimon table `ledger`, and the Hudi timelines `raw` and `clean`, which reads it."""

    def __init__(self, root: Path, kept_snapshots: int | None = None) -> None:
        self.root = root
        self.ledger = Ledger(root / "ledger", kept_snapshots)
        self.raw = Timeline(root / "raw")
        self.clean = Timeline(root / "clean")
        self.raw_commits: list[str] = []
        self.step()

    def step(self) -> None:
        """One commit on each table."""
        self.ledger.step()
        turn = len(self.raw_commits)
        partition = hour(turn % PERIODS)
        self.raw_commits.append(self.raw.commit({partition: turn}))
        self.clean.commit({partition: None}, extra=self.raw.checkpoint(), at=self.raw.clock + 0.25)
        if (kept := self.ledger.kept_snapshots) is not None and turn >= kept:
            for table in self.raw, self.clean:
                for file in sorted(table.directory.iterdir())[:2]:
                    file.unlink()  # as archiving does: the request first, then the commit


def lineage_event(upstream: str, downstream: str) -> dict[str, Any]:
    return {
        "eventType": "COMPLETE",
        "job": {"namespace": "jobs", "name": "copy"},
        "inputs": [{"namespace": "lake", "name": upstream}],
        "outputs": [{"namespace": "lake", "name": downstream}],
    }
