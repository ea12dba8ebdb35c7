"""What a server says about all of its tables, for comparing it with one that has just started."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tests.support.reading import streamed
from tests.support.service import Server, eventually

FOLLOW_THE_CLOCK = ("age_seconds", "checked_at", "lag_seconds")


def start_server(
    root: Path,
    state: Path,
    config: Mapping[str, Any],
    *flags: str,
) -> Server:
    """Outside a ServerTest. Its configuration and log lie beside `state`. The caller stops it."""
    settings = state.with_suffix(".yaml")
    settings.write_text(json.dumps(config))
    arguments = ["serve", str(root), "--state", str(state), "--config", str(settings), *flags]
    return Server(arguments, state.with_suffix(".log"))


def all_answers(server: Server, with_rows: tuple[str, ...] = ()) -> set[str]:
    """A line for each row of each list. `with_rows` names the tables whose records count too."""
    lists = {"tables": server.rows("/v1/tables", "tables")}
    lists["changes"] = server.rows("/v1/changes", "changes", {"limit": 10_000})
    lists["edges"] = server.get("/v1/lineage")["edges"]
    for name in [table["name"] for table in lists["tables"] if table["status"] == "ok"]:
        for key in ["commits", "partitions", "files"] + ["records"] * (name in with_rows):
            lists[f"{key} of {name}"] = streamed(server, f"/v1/tables/{name}/{key}")
    return {
        f"{title}: { ({k: v for k, v in row.items() if k not in FOLLOW_THE_CLOCK}) }"
        for title, rows in lists.items()
        for row in rows
    }


def await_cold_answers(
    server: Server,
    root: Path,
    state: Path,
    config: Mapping[str, Any],
    with_rows: tuple[str, ...] = (),
) -> None:
    """Raises unless `server` comes to agree with one that has its state.db and no cache."""
    with tempfile.TemporaryDirectory(prefix="tidemark-") as scratch:
        cold_state = Path(scratch) / "state"
        cold_state.mkdir()
        (cold_state / "state.db").write_bytes((state / "state.db").read_bytes())
        cold = start_server(root, cold_state, config)
        try:
            cold.await_ready()
            want = all_answers(cold, with_rows)
        finally:
            cold.stop()
    try:
        eventually(lambda: all_answers(server, with_rows) == want, seconds=30)
    except AssertionError:
        got = all_answers(server, with_rows)
        differences = {"only cold": sorted(want - got)[:5], "only warm": sorted(got - want)[:5]}
        raise AssertionError(json.dumps(differences, indent=1)) from None
