"""How soon the server answers: after a commit, among waiting clients, and beside scans."""

import contextlib
import os
import selectors
import socket
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench.figures import Run
from tests.bench.lakes import TRIPS_CONFIG, freshness_paths
from tests.bench.measure import (
    latencies_ms,
    p99,
    require,
    resident_mib,
    scan_command,
    serving,
    status_number,
)
from tests.support.service import Server, eventually
from tests.support.timeline import Timeline, hour, moment

WAITERS = 5_000
DEMO_SECONDS = 10


@contextlib.contextmanager
def live_table(commits: int) -> Iterator[tuple[Server, Timeline]]:
    with tempfile.TemporaryDirectory() as lake:
        timeline = Timeline(Path(lake, "t"))
        for number in range(commits):
            timeline.commit({hour(0): number / commits})
        with serving(Path(lake)) as (server, _):
            yield server, timeline


def commit(run: Run) -> None:
    """from a commit's file to its place in an answer"""
    for history in (30, 2_000):
        spans = []
        with live_table(history) as (server, timeline):
            for number in range(100):
                begun = timeline.begin()
                time.sleep(0.03)
                start = time.perf_counter()
                timeline.finish(begun, {hour(1): 60 + number})
                while server.get("/v1/tables/t")["last_commit"] != begun:
                    require(time.perf_counter() < start + 10, "the commit to show")
                spans.append(1000 * (time.perf_counter() - start))
        run.at_most(f"median, after {history:,} commits", statistics.median(spans), "ms", 20)
        run.note("p99", p99(spans), "ms")


def wait_for(server: Server, minutes: float) -> socket.socket:
    client = socket.create_connection(("127.0.0.1", server.port))
    target = f"/v1/ready?table=t&until={moment(minutes)}&wait=2m"
    client.sendall(f"GET {target} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
    return client


def await_answers(clients: selectors.BaseSelector) -> None:
    while clients.get_map():
        for key, _ in clients.select():
            require(os.read(key.fd, 4096).startswith(b"HTTP/1.1 200"), "200 for every waiter")
            clients.unregister(key.fd)


def waiters(run: Run) -> None:
    """5,000 clients that wait on /v1/ready"""
    paths = ["/v1/tables/t/partitions"] * 3000
    with live_table(30) as (server, timeline), contextlib.ExitStack() as stack:
        pid = server.process.pid
        alone = statistics.median(latencies_ms(server, paths))
        threads, memory = status_number(pid, "Threads"), resident_mib(pid)
        clients = stack.enter_context(selectors.DefaultSelector())
        for _ in range(WAITERS):
            clients.register(stack.enter_context(wait_for(server, 600)), selectors.EVENT_READ)
        held = f" {WAITERS}\n".encode()
        eventually(lambda: b"http_waiters" + held in server.call("GET", "/metrics").body)
        run.at_most("threads added", status_number(pid, "Threads") - threads, "", WAITERS / 1000)
        run.note("memory for each", 1024 * (resident_mib(pid) - memory) / WAITERS, "KiB")
        among = statistics.median(latencies_ms(server, paths))
        run.note("another request, without them", alone, "ms")
        run.at_most("another request, among them", among, "ms", round(2 * alone, 2))
        start = time.perf_counter()
        timeline.commit({hour(10): 630})
        await_answers(clients)
        run.at_most("from the commit until all have 200", time.perf_counter() - start, "s", 1)


def busy(run: Run) -> None:
    """freshness requests while two scans for each core run"""
    scans = 2 * len(os.sched_getaffinity(0))
    is_over = threading.Event()
    with serving(run.lakes.history_and_trips(), TRIPS_CONFIG) as (server, _):

        def keep_scanning() -> None:
            while not is_over.is_set():
                subprocess.run(scan_command(server, "trips"), stdout=subprocess.DEVNULL, check=True)

        with ThreadPoolExecutor(scans) as pool:
            scanners = [pool.submit(keep_scanning) for _ in range(scans)]
            try:
                spans = latencies_ms(server, freshness_paths(2000), pause=0.003)
            finally:
                is_over.set()
        for scanner in scanners:
            scanner.result()
    run.note("median", statistics.median(spans), "ms")
    run.at_most("p99", p99(spans), "ms", 20)


def idle(run: Run) -> None:
    """memory with the demo lake"""
    with tempfile.TemporaryDirectory() as home:
        server = Server(["demo", "--pace", "50ms"], Path(home, "log"))
        try:
            server.await_ready()
            time.sleep(DEMO_SECONDS)
            run.at_most("resident, after the replay", resident_mib(server.process.pid), "MiB", 20)
        finally:
            server.stop()
