"""Runs the requests of a fixture's .cases.json against a server, and compares the answers."""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from tests.support.service import Server

METHODS = ("get", "post", "put", "delete")
CLOCK = re.compile(r"((?:\d{4}-\d\d-\d\dT)?\d\d:\d\d:\d\d)(?:\.(\d*?)0*)?(Z?)")


def plain(text: str) -> str:
    """A time without the zeros that end its fraction; other text as it is."""
    found = CLOCK.fullmatch(text)
    return text if found is None else f"{found[1]}.{found[2] or ''}{found[3]}"


def agrees(want: Any, got: Any, loose_depth: int) -> bool:
    """Objects down to `loose_depth` may have more members than are wanted."""
    if isinstance(want, dict) and isinstance(got, dict):
        has_keys = want.keys() <= got.keys() if loose_depth > 0 else want.keys() == got.keys()
        return has_keys and all(agrees(want[key], got[key], loose_depth - 1) for key in want)
    if isinstance(want, list) and isinstance(got, list):
        return len(want) == len(got) and all(
            agrees(a, b, loose_depth) for a, b in zip(want, got, strict=True)
        )
    if isinstance(want, str) and isinstance(got, str):
        return plain(want) == plain(got)
    if isinstance(want, float) and type(got) in (int, float):
        return math.isclose(want, got, rel_tol=1e-6)
    return type(want) is type(got) and bool(want == got)


def compare_rows(key: str, want: list[Any], got: list[Any], ordered: bool, whole: bool) -> None:
    depth = 1 if key == "records" else 99
    if ordered:
        if not agrees(want, got, depth):
            raise AssertionError(f"{key}: want {want}, got {got}")
        return
    left = list(got)
    for row in want:
        at = next((i for i, other in enumerate(left) if agrees(row, other, depth)), None)
        if at is None:
            raise AssertionError(f"{key}: no {row} in {left}")
        del left[at]
    if whole and left:
        raise AssertionError(f"{key}: too many: {left}")


def check_case(server: Server, case: Mapping[str, Any]) -> None:
    """Raises AssertionError unless the server answers as the case says."""
    method = next(verb for verb in METHODS if verb in case)
    path, query = case[method], case.get("query")
    answer = server.call(method.upper(), path, query, case.get("body"), case.get("headers"))
    allowed = case.get("status", 200 if method in ("get", "post") else [200, 201, 204])
    if answer.status not in (allowed if isinstance(allowed, list) else [allowed]):
        raise AssertionError(f"want status {allowed}, got {answer.status}: {answer.body!r}")
    if "problem" in case and answer.problem()[1] != case["problem"]:
        raise AssertionError(f"want {case['problem']}, got {answer.body!r}")
    if "sha256" in case and hashlib.sha256(answer.body).hexdigest() != case["sha256"]:
        raise AssertionError(f"other bytes: {answer.body[:100]!r}")
    if "fields" in case and not agrees(case["fields"], answer.json(), 99):
        raise AssertionError(f"want {json.dumps(case['fields'])}, got {answer.body!r}")
    for kind in ("rows", "rows_include"):
        for key, want in case.get(kind, {}).items():
            page = answer.json()
            got = server.rows(path, key, query) if page.get("next") else page[key]
            compare_rows(key, want, got, case.get("ordered", False), kind == "rows")
    if "split_rows" in case:
        splits = answer.json()["splits"]
        got = [row for split in splits for row in server.rows(split["url"], "records")]
        compare_rows("records", case["split_rows"], got, ordered=False, whole=True)


def failures_of(server: Server, cases: Iterable[Mapping[str, Any]]) -> list[str]:
    """Runs them in order. Those about consumers need --write-consumers."""
    failures = []
    for case in cases:
        try:
            check_case(server, case)
        except AssertionError as failure:
            failures.append(f"{case['why']} {case.get('query', '')}: {str(failure)[:600]}")
    return failures
