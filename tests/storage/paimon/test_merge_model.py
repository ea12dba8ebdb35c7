"""Seeded tables of overlapping runs, against a model that keeps every record in a list."""

import random
from collections import defaultdict
from typing import Any

from tests.support.paimon_writer import DELETE, INSERT, UPDATE_AFTER, UPDATE_BEFORE, Table
from tests.support.reading import ReadingTest, bag, streamed

NAMES = ("id", "part", "version", "amount", "note")
DESIGNS: dict[str, dict[str, str]] = {
    "latest": {},
    "ignoring": {"ignore-delete": "true"},
    "ordered": {"sequence.field": "version"},
    "descending": {"sequence.field": "version", "sequence.field.sort-order": "descending"},
    "partial": {"merge-engine": "partial-update", "partial-update.remove-record-on-delete": "true"},
    "summed": {"merge-engine": "aggregation", "fields.amount.aggregate-function": "sum"},
}
Record = tuple[int, int, tuple[Any, ...]]


def partial_update(records: list[Record]) -> tuple[Any, ...] | None:
    row = records[0][2] if records[0][1] % 2 else (None,) * len(NAMES)
    alive = False
    for _, kind, values in records:
        if kind == DELETE:
            row, alive = values, False
        elif kind != UPDATE_BEFORE:
            row = tuple(old if new is None else new for old, new in zip(row, values, strict=True))
            alive = True
    return row if alive else None


def summed(records: list[Record]) -> tuple[Any, ...]:
    amounts = [(-1) ** kind * row[3] for _, kind, row in records if row[3] is not None]
    last: dict[int, Any] = {}
    for _, kind, row in records:
        last |= {i: None if kind % 2 else row[i] for i in (2, 4) if row[i] is not None}
    return *records[0][2][:2], last.get(2), sum(amounts) if amounts else None, last.get(4)


def merged(design: str, records: list[Record]) -> tuple[Any, ...] | None:
    """`records` are those of one key, in the order written."""
    if len(records) > 1 and design in ("partial", "summed"):
        return partial_update(records) if design == "partial" else summed(records)
    if design == "ignoring":
        records = [record for record in records if record[1] % 2 == 0] or records
    if design in ("ordered", "descending"):
        sign = -1 if design == "descending" else 1
        records = sorted(records, key=lambda r: -99 if r[2][2] is None else sign * r[2][2])
    return None if records[-1][1] % 2 else records[-1][2]


def fill(table: Table, design: str, rng: random.Random, spell: Any) -> list[dict[str, Any]]:
    def sometimes(value: Any) -> Any:
        return None if rng.random() < 0.25 else value

    history: defaultdict[tuple[Any, ...], list[Record]] = defaultdict(list)
    sequence = 0
    for _ in range(rng.randint(2, 9)):
        start, width = rng.randrange(-300, 300), rng.choice([3, 40, 400])
        rows = []
        for number in rng.sample(range(start, start + width), width * 2 // 3):
            sequence += 1
            key = spell(number)
            cells = map(sometimes, (rng.randrange(4), rng.randint(-9, 9), f"n{sequence}"))
            kind = rng.choice([INSERT] * 5 + [UPDATE_BEFORE, UPDATE_AFTER, DELETE])
            rows.append((sequence, kind, (*key, *cells)))
            history[key].append(rows[-1])
        table.write(*rows)
    results = (merged(design, records) for records in history.values())
    return [dict(zip(NAMES, row, strict=True)) for row in results if row is not None]


class MergeModel(ReadingTest):
    def test_streams_pages_and_lookups_agree_with_the_model(self) -> None:
        keys = [
            ("BIGINT", "id", lambda n: (n, None)),
            ("STRING", "id", lambda n: (f"{'customer-' * (n % 2)}{n}", None)),
            ("INT", "id part", lambda n: (n // 5, n % 5)),
        ]
        expected = {}
        for design, options in DESIGNS.items():
            for kind, key, spell in keys:
                name = f"{design}_{kind}"
                columns = f"id {kind}, part INT, version INT, amount BIGINT, note STRING"
                small_splits = {"source.split.target-size": "8 mb"}
                table = Table(self.scratch / "lake" / name, columns, key, options | small_splits)
                expected[name] = key.split(), fill(table, design, random.Random(name), spell)

        server = self.serve(self.scratch / "lake")
        for name, (fields, rows) in expected.items():
            with self.subTest(name):
                path = f"/v1/tables/{name}/records"
                whole = streamed(server, path)
                self.assertEqual(bag(whole), bag(rows))
                self.assertEqual(server.rows(path, "records", {"limit": 23}), whole)
                notes = streamed(server, path, {"columns": "note"})
                self.assertEqual(notes, [{"note": row["note"]} for row in whole])
                body = {"keys": [{field: row[field] for field in fields} for row in rows[::7]]}
                found = server.call("POST", f"/v1/tables/{name}/lookup", body=body).json()
                self.assertEqual(found["records"], rows[::7])
