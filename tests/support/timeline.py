"""Writes Hudi timelines without data files, for histories that no fixture has.

Times are minutes after 2026-01-05T00:00Z. A commit is by default a day later than that, so that its
event times lie behind it.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from tests.support.service import Server, eventually

START = datetime(2026, 1, 5, tzinfo=UTC)
DAY = 24 * 60
SCHEMA = {
    "type": "record",
    "name": "row",
    "fields": [
        {"name": "id", "type": "long"},
        {"name": "created_at", "type": "long"},
        {"name": "price", "type": "double"},
    ],
}
Span = float | tuple[float, float] | None


def moment(minutes: float) -> str:
    time = START + timedelta(minutes=minutes)
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def instant(minutes: float) -> str:
    return (START + timedelta(minutes=minutes)).strftime("%Y%m%d%H%M%S%f")[:17]


def hour(number: int) -> str:
    return f"dt={START + timedelta(hours=number):%Y-%m-%d/hr=%H}"


def write_stat(partition: str, span: Span, commit: str) -> dict[str, Any]:
    ends = span if isinstance(span, tuple) else (span, span)
    low, high = (
        None if end is None else round((START.timestamp() + end * 60) * 1000) for end in ends
    )
    path = f"{partition}/f-0_0-1-2_{commit}.parquet".lstrip("/")
    return {
        "fileId": "f-0",
        "path": path,
        "partitionPath": partition,
        "prevCommit": "null",
        "numWrites": 1,
        "minEventTime": low,
        "maxEventTime": high,
    }


class Timeline:
    def __init__(self, path: Path, version: int = 8) -> None:
        self.path, self.version, self.clock = path, version, float(DAY)
        self.directory = path / (".hoodie/timeline" if version >= 8 else ".hoodie")
        self.directory.mkdir(parents=True)
        self.place(
            path / ".hoodie/hoodie.properties",
            "hoodie.table.name=t\nhoodie.table.type=COPY_ON_WRITE\n"
            f"hoodie.table.version={version}\nhoodie.table.recordkey.fields=id\n"
            f"hoodie.timeline.layout.version={1 + (version >= 8)}\n",
        )

    def place(self, path: Path, text: str) -> None:
        (self.path / ".hoodie/.draft").write_text(text)
        (self.path / ".hoodie/.draft").rename(path)

    def begin(self, at: float | None = None) -> str:
        self.clock = self.clock + 1 if at is None else at
        (self.directory / f"{instant(self.clock)}.commit.requested").touch()
        return instant(self.clock)

    def completed_file(self, commit: str, action: str = "commit", at: float | None = None) -> Path:
        self.clock = self.clock + 0.5 if at is None else at
        stem = f"{commit}_{instant(self.clock)}" if self.version >= 8 else commit
        return self.directory / f"{stem}.{action}"

    def content(
        self,
        commit: str,
        written: Mapping[str, Span],
        dropped: Sequence[str] = (),
        extra: Mapping[str, str] | None = None,
    ) -> str:
        return json.dumps(
            {
                "partitionToWriteStats": {
                    p: [write_stat(p, span, commit)] for p, span in written.items()
                },
                "partitionToReplaceFileIds": {partition: ["f-0"] for partition in dropped},
                "extraMetadata": {"schema": json.dumps(SCHEMA), **(extra or {})},
                "operationType": "DELETE_PARTITION" if dropped else "UPSERT",
            }
        )

    def finish(
        self,
        commit: str,
        written: Mapping[str, Span],
        dropped: Sequence[str] = (),
        extra: Mapping[str, str] | None = None,
        at: float | None = None,
    ) -> str:
        file = self.completed_file(commit, "replacecommit" if dropped else "commit", at)
        self.place(file, self.content(commit, written, dropped, extra))
        return commit

    def commit(
        self,
        written: Mapping[str, Span],
        dropped: Sequence[str] = (),
        extra: Mapping[str, str] | None = None,
        at: float | None = None,
    ) -> str:
        return self.finish(self.begin(at), written, dropped, extra)

    def checkpoint(self) -> dict[str, str]:
        """What a streamer stores once it has read all of this table."""
        return {"streamer.checkpoint.key.v2": instant(self.clock)}

    def roll_back(self, commit: str) -> None:
        for file in sorted(self.directory.glob(f"{commit}*"), key=lambda file: len(file.suffixes)):
            file.unlink()


def await_table(server: Server, name: str, **fields: Any) -> dict[str, Any]:
    """The table's description, once it has these fields."""

    def described() -> dict[str, Any] | None:
        table = server.call("GET", f"/v1/tables/{name}").json()
        return table if all(table.get(key) == want for key, want in fields.items()) else None

    found = eventually(described, f"{name} to have {fields}")
    assert found is not None
    return found
