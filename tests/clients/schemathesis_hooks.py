"""Steers schemathesis: waits are kept short, and most requests are made to reach real data.

Left to itself it would hardly ever name a table, and so would try little but the router.
REAL_VALUES names a JSON file with, for each table, the choices for each parameter and member.
"""

import json
import os
import random
import re
from pathlib import Path
from typing import Any

import schemathesis

REAL: dict[str, dict[str, list[Any]]] = json.loads(Path(os.environ["REAL_VALUES"]).read_text())
chance = random.Random(os.environ["SEED"])


def shorten_wait(values: dict[str, Any]) -> None:
    if re.search(r"\d", str(values.get("wait"))):
        values["wait"] = "5ms"


def steer(values: dict[str, Any], real: dict[str, list[Any]], wildness: float) -> None:
    """Replaces generated values with real ones, and drops those that have none."""
    for name in list(values):
        if chance.random() < wildness:
            continue
        if name in real:
            values[name] = chance.choice(real[name])
        elif name.startswith("key.") or name in ("cursor", "split", "branch", "record_keys"):
            del values[name]


def before_call(context: Any, case: Any, kwargs: dict[str, Any]) -> None:
    table = chance.choice(sorted(REAL))
    real: dict[str, list[Any]] = REAL[table] | {"table": [table]}
    wildness = chance.choice([0, 0, 0.2, 0.5, 1])
    steer(case.path_parameters or {}, real, wildness / 4)
    if isinstance(case.query, dict):
        steer(case.query, real, wildness)
        shorten_wait(case.query)
        if any(p.name == "key" for p in case.operation.query) and chance.random() > wildness:
            key = chance.choice(real["keys"])[0]
            case.query.update({f"key.{field}": value for field, value in key.items()})
    if isinstance(case.body, dict):
        if case.path != "/v1/buckets":
            steer(case.body, real, wildness)
        elif chance.random() > wildness:
            steer(case.body, {"fields": real["fields"]}, 0)
            case.body["keys"] = [list(key.values()) for key in chance.choice(real["keys"])]
        shorten_wait(case.body)


schemathesis.hook(before_call)
