"""Times the scan and the lookups of a table of trips, in either format."""

import json
import statistics
import subprocess
from collections.abc import Mapping
from pathlib import Path

from tests.bench.figures import Run
from tests.bench.lakes import TRIPS_CONFIG, trip_keys
from tests.bench.measure import (
    latencies_ms,
    p99,
    peak_mib,
    require,
    scan_command,
    scan_seconds,
    serving,
)
from tests.support.service import Server

LOOKUPS = 300


def check_answers(server: Server, revisions: Mapping[str, int]) -> None:
    lines = subprocess.check_output(scan_command(server, "trips")).splitlines()
    scanned = {row["trip_id"]: row["revision"] for row in map(json.loads, lines)}
    require(len(lines) == len(revisions) and scanned == revisions, "the peer's rows from the scan")
    for key in trip_keys(LOOKUPS):
        rows = server.get("/v1/tables/trips/records", {"key.trip_id": key})["records"]
        wanted = [revisions[key]] if key in revisions else []
        require([row["revision"] for row in rows] == wanted, f"the peer's row for {key}")


def measure(run: Run, table: Path, revisions: Mapping[str, int] | None) -> tuple[float, float]:
    """The seconds of a scan, and the milliseconds of a lookup. `revisions` are a peer's rows."""
    with serving(table, TRIPS_CONFIG) as (server, _):
        scan = scan_seconds(server, "trips")
        run.at_most("peak memory of the scans", peak_mib(server.process.pid), "MiB", 256)
        paths = [f"/v1/tables/trips/records?key.trip_id={key}" for key in trip_keys(LOOKUPS)]
        lookups = latencies_ms(server, paths)
        run.note("the first lookup", lookups[0], "ms")
        run.note("p99 of the lookups", p99(lookups), "ms")
        run.note("peak memory after the lookups", peak_mib(server.process.pid), "MiB")
        if revisions is not None:
            check_answers(server, revisions)
    return scan, statistics.median(lookups)
