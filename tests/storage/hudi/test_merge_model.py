"""Seeded histories against a plain model of Hudi's merge rules."""

import random
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tests.support import hudi_writer as hudi
from tests.support.hudi_writer import Row, Table, tuples
from tests.support.reading import Consumer, streamed
from tests.support.service import Server, ServerTest

KEYS = range(12)
UNSET = "<unset>"


@dataclass(frozen=True)
class Version:
    commit: str
    ts: int | None  # None for a delete without an ordering value
    cells: tuple[str | None, str | None] | None  # None for a delete


class History:
    """Writes one random table, and keeps what each of its states should be."""

    def __init__(self, root: Path, seed: int) -> None:
        self.random = random.Random(seed)
        self.by_event, self.fills_nulls = seed % 3 != 0, seed % 4 == 0
        properties = {
            "record.merge.mode": "EVENT_TIME_ORDERING" if self.by_event else "COMMIT_TIME_ORDERING",
            "table.partial.update.mode": "IGNORE_DEFAULTS" if self.fills_nulls else "NONE",
        }
        self.table = Table(root / f"seed{seed}", 6 if seed % 2 else 9, properties)
        self.base: dict[int, Version] = {}
        self.logged: dict[int, Version] = {}
        self.states: dict[str, list[Row]] = {}
        if seed % 5:
            rows = self.some_rows(8, unique=True)
            commit = self.table.insert(rows)
            self.base = {row[0]: Version(commit, row[1], row[2:]) for row in rows}
            self.states[commit] = self.rows()
        for _ in range(10):
            steps = [self.upsert, self.update_one_column, self.delete, self.fail, self.compact]
            self.random.choices(steps, [5, 2, 3, 1, 1])[0]()
        self.upsert()

    def merge(self, earlier: Version | None, later: Version) -> Version:
        if earlier is None:
            return later
        is_late = earlier.ts is not None and later.ts is not None and later.ts < earlier.ts
        is_redundant = earlier.ts is None and later.cells is None
        keeps = self.by_event and (is_late or is_redundant)
        winner, loser = (earlier, later) if keeps else (later, earlier)
        if winner.cells is None or loser.cells is None:
            return winner
        gaps = [UNSET, None] if self.fills_nulls else [UNSET]
        a, b = (
            other if cell in gaps and other != UNSET else cell
            for cell, other in zip(winner.cells, loser.cells, strict=True)
        )
        return replace(winner, cells=(a, b))

    def merged(self) -> dict[int, Version]:
        return self.base | {k: self.merge(self.base.get(k), v) for k, v in self.logged.items()}

    def rows(self) -> list[Row]:
        live = [(key, v.ts, v.cells) for key, v in self.merged().items() if v.cells]
        rows = [(key, ts, *(None if c == UNSET else c for c in cells)) for key, ts, cells in live]
        return sorted(rows, key=repr)

    def some_rows(self, count: int, unique: bool = False) -> list[Row]:
        pick = self.random
        keys = pick.sample(KEYS, count) if unique else pick.choices(KEYS, k=count)
        texts = [None, "x", "y", "z"]
        return [(key, pick.randint(-1, 5), pick.choice(texts), pick.choice(texts)) for key in keys]

    def log(self, commit: str, data: bytes, versions: list[tuple[int, Version]]) -> None:
        self.table.log(commit, data)
        self.table.finish(commit)
        for key, version in versions:
            self.logged[key] = self.merge(self.logged.get(key), version)
        self.states[commit] = self.rows()

    def upsert(self) -> None:
        commit, rows = self.table.begin(), self.some_rows(5)
        data = hudi.records(commit, rows[:2]) + hudi.records(commit, rows[2:])
        self.log(commit, data, [(row[0], Version(commit, row[1], row[2:])) for row in rows])

    def update_one_column(self) -> None:
        commit, rows = self.table.begin(), [row[:3] for row in self.some_rows(3)]
        columns = {"id": "long", "ts": "long", "a": "string"}
        data = hudi.records(commit, rows, columns, {hudi.IS_PARTIAL: "true"})
        self.log(commit, data, [(key, Version(commit, ts, (a, UNSET))) for key, ts, a in rows])

    def delete(self) -> None:
        commit = self.table.begin()
        entries = [(row[0], self.random.choice([row[1], None])) for row in self.some_rows(3)]
        versions = [(key, Version(commit, ts, None)) for key, ts in entries]
        self.log(commit, hudi.deletes(commit, entries), versions)

    def fail(self) -> None:
        """A write that never completes, and whose instant a rollback has removed."""
        commit = self.table.begin()
        data = hudi.records(commit, self.some_rows(4))
        if self.table.version < 8:
            self.table.log(commit, data + hudi.rollback(self.table.tick(), commit))
        for file in self.table.timeline.glob(f"{commit}.*"):
            file.unlink()

    def compact(self) -> None:
        if rows := self.rows():
            commit = self.table.compact(rows)
            self.base = {row[0]: Version(commit, row[1], row[2:]) for row in rows}
            self.logged = {}
            self.states[commit] = rows


class MergeModelTest(ServerTest):
    def check_states(self, server: Server, history: History) -> None:
        url = f"{history.table.url}/records"
        for commit, rows in history.states.items():
            self.assertEqual(tuples(streamed(server, url, {"as_of": commit})), rows, commit)
        self.assertEqual(server.rows(url, "records", {"limit": 3}), streamed(server, url))

    def check_keys(self, server: Server, history: History) -> None:
        live = {row[0]: row for row in history.rows()}
        body = {"keys": [{"id": key} for key in KEYS]}
        found = server.call("POST", f"{history.table.url}/lookup", body=body).json()["records"]
        self.assertEqual([row and tuples([row])[0] for row in found], [live.get(k) for k in KEYS])
        for key, version in history.merged().items():
            listed = server.get(f"{history.table.url}/versions", {"key.id": key})["versions"]
            winners = [(one["commit"], one["deleted"]) for one in listed if one["wins"]]
            self.assertIn((version.commit, version.cells is None), winners, listed)

    def check_changes(self, server: Server, history: History) -> None:
        consumer = Consumer(server, history.table.path.name)
        consumer.start("earliest")
        state: list[Row] = []
        for split in consumer.poll()["splits"]:
            changes: list[Any] = server.rows(split["url"], "records", {"limit": 4})
            for change in changes:
                apply = state.append if change["_row_kind"] in ("+I", "+U") else state.remove
                apply(tuples([change])[0])
            self.assertEqual(sorted(state, key=repr), history.states[split["offset"]["snapshotId"]])
        self.assertEqual(sorted(state, key=repr), history.rows())

    def test_every_way_of_reading_agrees_with_the_model(self) -> None:
        histories = [History(self.scratch / "lake", seed) for seed in range(15)]
        server = self.serve(self.scratch / "lake")
        for history in histories:
            with self.subTest(history.table.path.name):
                self.check_states(server, history)
                self.check_keys(server, history)
                self.check_changes(server, history)
