"""Writes small Paimon tables by hand, all in Avro, for histories that no fixture has."""

import json
import os
import struct
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

INSERT, UPDATE_BEFORE, UPDATE_AFTER, DELETE = range(4)
START_MS = 1_767_607_200_000  # 2026-01-05T10:00:00Z
SYNC = bytes(range(16))
AVRO_TYPES = {"INT": "int", "BIGINT": "long", "STRING": "string"}


def record(name: str, **fields: Any) -> dict[str, Any]:
    members = [{"name": key, "type": kind} for key, kind in fields.items()]
    return {"type": "record", "name": name, "fields": members}


LIST_RECORD = record(
    "list",
    _VERSION="int",
    _FILE_NAME="string",
    _FILE_SIZE="long",
    _NUM_ADDED_FILES="long",
    _NUM_DELETED_FILES="long",
)
ENTRY_RECORD = record(
    "entry",
    _VERSION="int",
    _KIND="int",
    _PARTITION="bytes",
    _BUCKET="int",
    _TOTAL_BUCKETS="int",
    _FILE=record(
        "file",
        _FILE_NAME="string",
        _FILE_SIZE="long",
        _ROW_COUNT="long",
        _MIN_KEY="bytes",
        _MAX_KEY="bytes",
        _MIN_SEQUENCE_NUMBER="long",
        _MAX_SEQUENCE_NUMBER="long",
        _SCHEMA_ID="long",
        _LEVEL="int",
        _DELETE_ROW_COUNT=["null", "long"],
        _EXTERNAL_PATH=["null", "string"],
    ),
)


def zigzag(number: int) -> bytes:
    rest, out = (number << 1) ^ (number >> 63), bytearray()
    while rest > 0x7F:
        out.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*out, rest])


def datum(schema: Any, value: Any) -> bytes:
    if isinstance(schema, list):
        return zigzag(0) if value is None else zigzag(1) + datum(schema[1], value)
    if isinstance(schema, dict):
        pairs = zip(schema["fields"], value, strict=True)
        return b"".join(datum(field["type"], member) for field, member in pairs)
    if isinstance(value, int):
        return zigzag(value)
    data: bytes = value.encode() if isinstance(value, str) else value
    return zigzag(len(data)) + data


def container(schema: Any, rows: Sequence[Any], block_rows: int = 37) -> bytes:
    out = b"Obj\1" + zigzag(1) + datum("string", "avro.schema")
    out += datum("string", json.dumps(schema)) + zigzag(0) + SYNC
    for start in range(0, len(rows), block_rows):
        block = rows[start : start + block_rows]
        data = b"".join(datum(schema, row) for row in block)
        out += zigzag(len(block)) + zigzag(len(data)) + data + SYNC
    return out


def binary_row(types: Sequence[str], values: Sequence[Any]) -> bytes:
    slots, rest = b"", b""
    for kind, value in zip(types, values, strict=True):
        if kind != "STRING":
            slots += struct.pack("<i4x" if kind == "INT" else "<q", value)
        elif len(data := value.encode()) < 8:
            slots += data.ljust(7, b"\0") + bytes([0x80 | len(data)])
        else:
            slots += struct.pack("<II", len(data), 8 + 8 * len(types) + len(rest))
            rest += data + bytes(-len(data) % 8)
    return struct.pack(">I", len(types)) + bytes(8) + slots + rest


def put(path: Path, content: bytes | str) -> int:
    """Makes a file appear whole, and old enough not to pass for one that is being written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.tmp")
    size = temporary.write_bytes(content.encode() if isinstance(content, str) else content)
    os.utime(temporary, (1e9, 1e9))
    temporary.replace(path)
    return size


@dataclass(frozen=True)
class File:
    name: str
    partition: str
    size: int
    rows: int
    keys: tuple[bytes, bytes]
    sequences: tuple[int, int]
    retractions: int
    schema_id: int
    level: int = 0
    external: str | None = None

    def at_level(self, level: int) -> "File":
        return replace(self, level=level)


class Table:
    """One bucket for each value of the string column `p`, if there is such a column. With `key`,
    rows are (sequence, kind, values), and otherwise values."""

    def __init__(
        self,
        path: Path,
        columns: str,
        key: str = "",
        options: Mapping[str, str] | None = None,
        branch: str | None = None,
    ) -> None:
        self.path = path
        self.root = path / f"branch/branch-{branch}" if branch else path
        self.columns = dict(column.split() for column in columns.split(", "))
        self.key = key.split()
        self.options = {"bucket": "1" if key else "-1"}
        self.schema_id = -1
        self.states: list[list[tuple[Any, ...]]] = [[]]  # the manifests after each snapshot
        self.watermark: int | None = None  # of the snapshots to come
        self.alter(options or {})

    def alter(self, options: Mapping[str, str], **renamed: str) -> None:
        self.options |= options
        self.columns = {renamed.get(name, name): kind for name, kind in self.columns.items()}
        self.schema_id += 1
        by = ["p"] if "p" in self.columns else []
        fields = [{"id": i, "name": n, "type": t} for i, (n, t) in enumerate(self.columns.items())]
        schema = {
            "version": 3,
            "id": self.schema_id,
            "fields": fields,
            "partitionKeys": by,
            "primaryKeys": self.key + by if self.key else [],
            "options": self.options,
            "comment": str(uuid.uuid4()),
        }
        put(self.root / f"schema/schema-{self.schema_id}", json.dumps(schema))

    def file(self, rows: Sequence[Any], partition: str = "", level: int = 0) -> File:
        stored = {name: ["null", AVRO_TYPES.get(t, "bytes")] for name, t in self.columns.items()}
        places = [list(self.columns).index(name) for name in self.key]
        types = [self.columns[name] for name in self.key]
        keys, sequences, retractions = (binary_row([], []),) * 2, (0, 0), 0
        if self.key:
            rows = sorted(rows, key=lambda row: [row[2][i] for i in places])
            low, high = (binary_row(types, [rows[end][2][i] for i in places]) for end in (0, -1))
            keys, sequences = (low, high), (min(r[0] for r in rows), max(r[0] for r in rows))
            retractions = sum(kind % 2 for _, kind, _ in rows)
            rows = [(sequence, kind, *values) for sequence, kind, values in rows]
        own = {"_SEQUENCE_NUMBER": "long", "_VALUE_KIND": "int"} if self.key else {}
        name = f"data-{uuid.uuid4()}.avro"
        size = put(self.place(partition) / name, container(record("row", **own, **stored), rows))
        return File(
            name, partition, size, len(rows), keys, sequences, retractions, self.schema_id, level
        )

    def place(self, partition: str) -> Path:
        return self.path / (f"p={partition}" if partition else "") / "bucket-0"

    def _manifest(self, schema: Any, rows: Sequence[Any]) -> tuple[str, int]:
        name = f"manifest-{uuid.uuid4()}"
        return name, put(self.path / "manifest" / name, container(schema, rows))

    def _entry(self, kind: int, file: File) -> tuple[Any, ...]:
        values = [file.partition] if file.partition else []
        meta = (file.name, file.size, file.rows, *file.keys, *file.sequences, file.schema_id)
        tail = (file.level, file.retractions, file.external)
        partition = binary_row(["STRING"] * len(values), values)
        return 2, kind, partition, 0, int(self.options["bucket"]), meta + tail

    def commit(self, *added: File, removed: Sequence[File] = (), kind: str = "APPEND") -> int:
        entries = [self._entry(1, f) for f in removed] + [self._entry(0, f) for f in added]
        delta = [(2, *self._manifest(ENTRY_RECORD, entries), len(added), len(removed))]
        number = len(self.states)
        snapshot = {
            "id": number,
            "schemaId": self.schema_id,
            "baseManifestList": self._manifest(LIST_RECORD, self.states[-1])[0],
            "deltaManifestList": self._manifest(LIST_RECORD, delta)[0],
            "commitKind": kind,
            "timeMillis": START_MS + 60_000 * number,
            "watermark": self.watermark,
        }
        self.states.append(self.states[-1] + delta)
        put(self.snapshot(number), json.dumps(snapshot))
        return number

    def write(self, *rows: Any, partition: str = "") -> File:
        file = self.file(rows, partition)
        self.commit(file)
        return file

    def snapshot(self, number: int) -> Path:
        return self.root / f"snapshot/snapshot-{number}"

    def tag(self, name: str) -> None:
        put(self.root / f"tag/tag-{name}", self.snapshot(len(self.states) - 1).read_bytes())

    def roll_back(self, number: int) -> None:
        while len(self.states) > number + 1:
            self.states.pop()
            self.snapshot(len(self.states)).unlink()

    def expire(self, before: int) -> None:
        for number in range(1, before):
            self.snapshot(number).unlink(missing_ok=True)
