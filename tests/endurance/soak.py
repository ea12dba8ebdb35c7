"""Readers, waiters, consumers, reloads and ingest at once. Every answer is checked, and memory and
descriptors must stay flat."""

import itertools
import json
import os
import random
import re
import shutil
import signal
import statistics
import time
from pathlib import Path
from typing import Any

from tests.endurance.crowd import Crowd, expect
from tests.endurance.live_lake import CONFIG, LiveLake, lineage_event
from tests.support.answers import start_server
from tests.support.cases import check_case
from tests.support.reading import Consumer, bag
from tests.support.service import Server, cases_of, eventually, unpack
from tests.support.timeline import Timeline, await_table
from tests.support.wire import begin_get, metric

STILL_LAKE = "hudi_log_blocks_v9"  # real files, with the engine's answers
LISTS = (
    "/v1/tables",
    "/v1/tables/clean",
    "/v1/tables/clean/partitions",
    "/v1/tables/raw/commits?format=csv&limit=200",
    "/v1/tables/ledger/files?format=ndjson",
    "/v1/tables/raw/consumers",
    "/v1/changes",
    "/v1/lineage",
    "/metrics",
    "/openapi.json",
)
KEPT_SNAPSHOTS = 30
SAMPLES = 60
MOST_GROWTH_KIB = 4096
MOST_MORE_DESCRIPTORS = 16


class Clients:
    def __init__(self, server: Server, lake: LiveLake, settings: Path) -> None:
        self.server, self.lake, self.settings = server, lake, settings
        self.cases = [c for c in cases_of(STILL_LAKE)["cases"] if c["area"] == "records"]
        self.consumer = Consumer(server, "ledger")
        self.consumer.start("latest")
        self.cursor = server.get("/v1/changes?table=raw")["next"]
        self.heard = len(lake.raw_commits)
        self.thresholds = itertools.cycle(["1h", "2h"])

    def read_rows(self) -> None:
        answer = self.server.call("GET", "/v1/tables/ledger/records?format=ndjson")
        if answer.status != 410:
            expect(answer.status == 200, answer.body)
            want = self.lake.ledger.rows_at(int(answer.headers["X-Commit"]))
            expect(bag(map(json.loads, answer.body.splitlines())) == bag(want), answer.body)

    def read_still_rows(self) -> None:
        check_case(self.server, random.choice(self.cases))

    def read_list(self) -> None:
        answer = self.server.call("GET", random.choice(LISTS))
        expect(answer.status == 200, answer.body)

    def follow_feed(self) -> None:
        page = self.server.get("/v1/changes", {"table": "raw", "cursor": self.cursor, "wait": "1s"})
        for change in page["changes"]:
            eventually(lambda: len(self.lake.raw_commits) > self.heard, "the writer's note")
            expect(change["commit"] == self.lake.raw_commits[self.heard], change)
            self.heard += 1
        self.cursor = page["next"]

    def wait_in_vain(self) -> None:
        target = "/v1/ready?table=clean&until=2999-01-01&wait=200ms"
        waiters = [begin_get(self.server, target) for _ in range(10)]
        statuses = [waiter.getresponse().status for waiter in waiters[:5]]  # the others hang up
        for waiter in waiters:
            waiter.close()
        expect(statuses == [404] * 5, statuses)

    def consume(self) -> None:
        answer = self.server.call("POST", f"{self.consumer.path}/poll", body={"wait": "1s"})
        if answer.status == 410:  # this writer does not honour consumers
            self.consumer.start("latest")
            return
        expect(answer.status == 200, answer.body)
        for split in answer.json()["splits"]:
            rows = self.server.call("GET", split["url"])
            if rows.status != 410:
                turns = {row["turn"] for row in rows.json()["records"]}
                expect(turns == {split["offset"]["snapshotId"]}, rows.body)
        if offset := answer.json()["end_offset"]:
            self.consumer.commit(offset)

    def reload(self) -> None:
        tables = CONFIG["tables"] | {"*": {"warn_after": next(self.thresholds)}}
        self.settings.with_suffix(".new").write_text(json.dumps({"tables": tables}))
        self.settings.with_suffix(".new").replace(self.settings)
        self.server.process.send_signal(signal.SIGHUP)

    def add_and_remove_table(self) -> None:
        Timeline(self.lake.root / "guest").commit({"p": 1})
        await_table(self.server, "guest", status="ok", partition_count=1)
        posted = self.server.call("POST", "/api/v1/lineage", body=lineage_event("raw", "guest"))
        removed = self.server.call("DELETE", "/v1/lineage?upstream=raw&downstream=guest")
        expect(posted.status == 200 and removed.status < 300, (posted.body, removed.body))
        shutil.rmtree(self.lake.root / "guest")
        eventually(lambda: self.server.call("GET", "/v1/tables/guest").status == 404, "its end")


def footprint(server: Server) -> tuple[int, int]:
    """KiB of memory that no file backs, and open descriptors."""
    process = Path(f"/proc/{server.process.pid}")
    found = re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())
    assert found is not None
    return int(found[1]), len(os.listdir(process / "fd"))


def strain(clients: Clients, seconds: float, pause: float) -> tuple[Crowd, list[tuple[int, int]]]:
    samples = []
    with Crowd() as crowd:
        crowd.repeat(clients.lake.step, 10 * pause)
        for reader in (clients.read_rows, clients.read_still_rows, clients.read_list) * 2:
            crowd.repeat(reader, pause)
        for waiter in (clients.follow_feed, clients.wait_in_vain, clients.consume):
            crowd.repeat(waiter, pause)
        crowd.repeat(clients.reload, 20 * pause)
        crowd.repeat(clients.add_and_remove_table, 30 * pause)
        deadline = time.monotonic() + seconds
        while not crowd.has_ended.wait(seconds / SAMPLES):
            samples.append(footprint(clients.server))
            if time.monotonic() > deadline and crowd.has_each_had_a_turn():
                break
    return crowd, samples


def requests_served(server: Server) -> int:
    text = server.call("GET", "/metrics").body.decode()
    return sum(map(int, re.findall(r"^tidemark_http_requests_total\S* (\d+)$", text, re.MULTILINE)))


def soak(scratch: Path, seconds: float, pause: float) -> dict[str, Any]:
    """`pause` is the seconds between one client's requests."""
    lake = LiveLake(unpack(STILL_LAKE, scratch), KEPT_SNAPSHOTS)
    flags = ("--write-consumers", "--limits-cache-memory", "1MiB")  # a cache that fills early
    server = start_server(lake.root, scratch / "state", CONFIG, *flags)
    try:
        server.await_ready()
        crowd, samples = strain(Clients(server, lake, scratch / "state.yaml"), seconds, pause)
        await_table(server, "raw", last_commit=lake.raw_commits[-1])
        eventually(lambda: metric(server, "http_waiters") == 0, "the waiters to go")
        requests = requests_served(server)
    finally:
        server.stop()
    quarters = [samples[len(samples) * i // 4 : len(samples) * (i + 1) // 4 + 1] for i in range(4)]
    return {
        "requests": requests,
        "rounds": dict(crowd.rounds),
        "memory_kib_by_quarter": [statistics.median_low(s[0] for s in q) for q in quarters],
        "descriptors_by_quarter": [statistics.median_low(s[1] for s in q) for q in quarters],
    }


def check_flat(figures: dict[str, Any]) -> None:
    """The first quarter is for warming up."""
    memory, descriptors = figures["memory_kib_by_quarter"], figures["descriptors_by_quarter"]
    expect(memory[3] - memory[1] <= MOST_GROWTH_KIB, f"memory grows: {memory}")
    expect(descriptors[3] - descriptors[1] <= MOST_MORE_DESCRIPTORS, f"files leak: {descriptors}")
