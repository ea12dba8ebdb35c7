"""What tidemark is compared with on Hudi tables."""

import contextlib
import hashlib
import os
import shutil
import socket
import subprocess
import tempfile
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from tests.bench.java_tools import hudi_command
from tests.bench.lakes import trip_keys
from tests.bench.measure import median_seconds, peak_mib, requests_per_second
from tests.support.service import eventually

JIT_WARM_UP_SECONDS = 60


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def running(command: list[str], url: str) -> Iterator[int]:
    """The id of the process, once it answers."""

    def answers() -> bool:
        with contextlib.suppress(OSError), urllib.request.urlopen(url):
            return True
        return False

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(answers, f"{command[0]} to answer")
            yield process.pid
        finally:
            process.terminate()


def nginx_rate() -> float:
    with tempfile.TemporaryDirectory() as home:
        port = free_port()
        Path(home, "nginx.conf").write_text(
            f"daemon off; worker_processes auto; pid {home}/pid; error_log stderr; events {{}}"
            " http { access_log off; keepalive_requests 1000000;"
            f" server {{ listen 127.0.0.1:{port}; location / {{ return 200 '{'x' * 300}'; }} }} }}"
        )
        command = [shutil.which("nginx") or "/usr/sbin/nginx", "-c", f"{home}/nginx.conf"]
        with running(command, f"http://127.0.0.1:{port}/"):
            return requests_per_second(port, ["/"])


def timeline_server_path(table: Path, partition: str) -> str:
    """As Hudi's client asks: with its view of the timeline, so that the server need not reload."""
    files = table.glob(".hoodie/timeline/*_*commit")
    done = sorted((file.name[:17], file.suffix[1:]) for file in files)
    view = "".join(f"{instant}_{action}_COMPLETED" for instant, action in done)
    query = {
        "basepath": table,
        "partition": partition,
        "lastinstantts": done[-1][0],
        "timelinehash": hashlib.sha256(view.encode()).hexdigest(),
    }
    return "/v1/hoodie/view/slices/partition/latest/?" + urllib.parse.urlencode(query)


def timeline_server(table: Path, partition: str) -> tuple[float, float]:
    """Its requests a second, and its peak MiB."""
    port, path = free_port(), timeline_server_path(table, partition)
    command = hudi_command("ServeTimeline", "-Xmx256m")
    command += ["--server-port", str(port), "--view-storage", "MEMORY"]
    with running(command, f"http://127.0.0.1:{port}{path}") as pid:
        return requests_per_second(port, [path], JIT_WARM_UP_SECONDS), peak_mib(pid)


def java_fold_seconds(table: Path) -> float:
    """The best of four rounds in one JVM."""
    command = [*hudi_command("FoldTimeline"), str(table)]
    lines = subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True).splitlines()
    return min(float(line.split()[2]) for line in lines if line.startswith("fold "))


def hudi_rs_revisions(table: Path) -> dict[str, int]:
    """Each live key's winning revision."""
    import hudi

    revisions: dict[str, int] = {}
    for batch in hudi.HudiTable(str(table)).read():
        revisions.update(
            zip(batch["trip_id"].to_pylist(), batch["revision"].to_pylist(), strict=True)
        )
    return revisions


def hudi_rs_seconds(table: Path) -> tuple[float, float]:
    """For a scan that DuckDB writes as NDJSON, and for a lookup."""
    import duckdb
    import hudi
    import pyarrow

    opened = hudi.HudiTable(str(table))

    def scan() -> None:
        rows = pyarrow.Table.from_batches(opened.read())
        rows = rows.select([name for name in rows.column_names if not name.startswith("_hoodie_")])
        duckdb.sql(f"copy rows to '{os.devnull}' (format json, use_tmp_file false)")

    def lookup() -> None:
        opened.read(hudi.HudiReadOptions(filters=[("trip_id", "=", trip_keys(1)[0])]))

    return median_seconds(scan), median_seconds(lookup)
