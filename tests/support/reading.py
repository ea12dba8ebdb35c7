"""What the tests of rows share."""

import json
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from tests.support.service import Answer, Server, ServerTest


def bag(rows: Iterable[Any]) -> list[str]:
    """For comparing rows in any order."""
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


def streamed(server: Server, path: str, query: Mapping[str, Any] | None = None) -> list[Any]:
    answer = server.call("GET", path, {**(query or {}), "format": "ndjson"})
    if answer.status != 200:
        raise AssertionError(f"GET {path} {query or ''}: {answer.status} {answer.body!r}")
    return [json.loads(line) for line in answer.body.splitlines()]


def hold_back(files: Iterable[Path], aside: Path) -> Callable[[], None]:
    """Takes a commit's files out of a table, and gives the function that commits them again."""
    aside.mkdir()
    moved = [(shutil.move(file, aside / str(i)), file) for i, file in enumerate(sorted(files))]
    assert moved

    def restore() -> None:
        for held, file in moved:
            shutil.move(held, file)

    return restore


def hold_back_last_commit(table: Path, aside: Path) -> Callable[[], None]:
    if (table / "snapshot").is_dir():
        last = max(table.glob("snapshot/snapshot-*"), key=lambda file: int(file.name[9:]))
        return hold_back([last, table / "snapshot/LATEST"], aside)
    instant = max(file.name[:17] for file in table.glob(".hoodie/timeline/2*"))
    return hold_back(table.glob(f".hoodie/timeline/{instant}*"), aside)


class ReadingTest(ServerTest):
    def assert_refused(self, answer: Answer, status: int, word: str, detail: str) -> None:
        self.assertEqual(answer.status, status, answer.body[:500])
        self.assertEqual(answer.problem(), (status, word))
        self.assertIn(detail, answer.json()["detail"])


class Consumer:
    """A client whose calls must succeed."""

    def __init__(self, server: Server, table: str, name: str = "reader") -> None:
        self.server, self.name = server, name
        self.list_path = f"/v1/tables/{table}/consumers"
        self.path = f"{self.list_path}/{name}"

    def _call(self, method: str, tail: str, body: Mapping[str, Any]) -> Any:
        answer = self.server.call(method, self.path + tail, body=body)
        if answer.status != 200:
            raise AssertionError(f"{self.path}{tail} {body}: {answer.status} {answer.body!r}")
        return answer.json()

    def start(self, start: str) -> Any:
        return self._call("PUT", "", {"start": start})

    def poll(self, **body: Any) -> Any:
        return self._call("POST", "/poll", body)

    def commit(self, offset: Mapping[str, Any]) -> Any:
        return self._call("POST", "/commit", {"offset": offset})

    def listed(self) -> Any:
        rows = self.server.rows(self.list_path, "consumers")
        return next(row for row in rows if row["id"] == self.name)
