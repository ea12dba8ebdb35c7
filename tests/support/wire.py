"""Requests that stay open, and the program's own view of them."""

import http.client
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from tests.support.service import PROGRAM, Server, eventually


def begin_get(server: Server, target: str) -> http.client.HTTPConnection:
    """Sends the request and leaves the answer unread. The caller closes the connection."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.request("GET", target)
    return connection


def metric(server: Server, series: str) -> float | None:
    text = server.call("GET", "/metrics").body.decode()
    found = re.search(rf"^tidemark_{re.escape(series)} (\S+)$", text, re.MULTILINE)
    return float(found[1]) if found else None


def await_metric(server: Server, series: str, value: float) -> None:
    eventually(lambda: metric(server, series) == value, f"{series} to be {value}")


def run_program(
    *arguments: str | Path, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [PROGRAM, *arguments],
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        timeout=120,
        check=False,
    )


def damage(file: Path) -> None:
    """Dated long ago, so that it is not taken for a file still being written."""
    file.write_text("{]")
    os.utime(file, (1e9, 1e9))


class WithheldCommit:
    """Hides the last commit of the lake paimon_demo, to land it later."""

    def __init__(self, lake: Path) -> None:
        self.snapshots = lake / "shop.db/inventory/snapshot"
        self.hidden = (self.snapshots / "snapshot-8").rename(lake.parent / "snapshot-8")
        (self.snapshots / "LATEST").write_text("7")

    def land(self) -> None:
        self.hidden.rename(self.snapshots / "snapshot-8")
        (self.snapshots / "LATEST").write_text("8")
