"""Kills the server during ingest, consumer commits and lineage posts, again and again."""

import contextlib
import http.client
import itertools
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.endurance.crowd import Crowd
from tests.endurance.live_lake import CONFIG, LiveLake, lineage_event
from tests.support.answers import await_cold_answers, start_server
from tests.support.reading import Consumer
from tests.support.service import Answer, Server
from tests.support.timeline import Timeline

MARTS = [f"mart{i}" for i in range(5)]
EDGES = list(itertools.combinations(["raw", *MARTS], 2))
LONGEST_LIFE_SECONDS = 0.25
COMPARE_EVERY = 10


class Promise:
    """A value that the server keeps. A kill may lose only a change that was not acknowledged."""

    def __init__(self, value: Any) -> None:
        self.acknowledged = self.sent = value
        self.changes = 0

    def change(self, value: Any, request: Callable[[], Answer]) -> None:
        if self.sent != self.acknowledged:
            return  # the server is dead
        self.sent = value
        with contextlib.suppress(OSError, http.client.HTTPException):
            answer = request()
            if answer.status >= 300:
                raise AssertionError(f"{answer.status} {answer.body!r}")
            self.acknowledged = value
            self.changes += 1

    def settle(self, found: Any) -> None:
        if found not in (self.acknowledged, self.sent):
            raise AssertionError(f"{self.acknowledged} was acknowledged, but {found} was kept")
        self.acknowledged = self.sent = found


class Trial:
    def __init__(self, scratch: Path, seed: int) -> None:
        self.draw = random.Random(seed)
        self.lake, self.state = LiveLake(scratch / "lake"), scratch / "state"
        for mart in MARTS:
            Timeline(self.lake.root / mart).commit({"dt=2026-01-05/hr=00": None}, at=3000)
        self.server = self.start()
        self.hudi, self.paimon, self.edges = Promise(None), Promise(None), Promise(frozenset())

    def start(self) -> Server:
        return start_server(self.lake.root, self.state, CONFIG, "--write-consumers")

    def move(self, table: str, promise: Promise, commits: list[Any]) -> None:
        """Commits the next one, or at the end goes back to the beginning."""
        path, done = f"/v1/tables/{table}/consumers/reader", promise.acknowledged
        place = 0 if done is None else [str(commit) for commit in commits].index(done) + 1
        if place < len(commits):
            last = {"snapshotId": commits[place], "index": 0, "totalSplits": 1}
            body = {"offset": last | {"scanSnapshot": False}}
            promise.change(
                str(commits[place]), lambda: self.server.call("POST", f"{path}/commit", body=body)
            )
        else:
            promise.change(None, lambda: self.server.call("PUT", path, body={"start": "earliest"}))

    def move_hudi_consumer(self) -> None:
        self.move("raw", self.hudi, self.lake.raw_commits)

    def move_paimon_consumer(self) -> None:
        self.move("ledger", self.paimon, list(range(1, self.lake.ledger.newest() + 1)))

    def toggle_edge(self) -> None:
        edge = self.draw.choice(EDGES)
        ends = {"upstream": edge[0], "downstream": edge[1]}
        self.edges.change(
            self.edges.acknowledged ^ {edge},
            (lambda: self.server.call("DELETE", "/v1/lineage", ends))
            if edge in self.edges.acknowledged
            else (lambda: self.server.call("POST", "/api/v1/lineage", body=lineage_event(*edge))),
        )

    def check_promises(self) -> None:
        self.hudi.settle(Consumer(self.server, "raw").listed()["last_commit"])
        self.paimon.settle(Consumer(self.server, "ledger").listed()["last_commit"])
        edges = {(e["upstream"], e["downstream"]) for e in self.server.get("/v1/lineage")["edges"]}
        self.edges.settle(frozenset(edges - {("raw", "clean")}))

    def kill_at_work(self) -> None:
        with Crowd() as crowd:
            crowd.repeat(self.lake.step, 0.02)
            for action in (self.move_hudi_consumer, self.move_paimon_consumer, self.toggle_edge):
                crowd.repeat(action, 0.001)
            crowd.has_ended.wait(self.draw.uniform(0.01, LONGEST_LIFE_SECONDS))
            self.kill()

    def kill(self) -> None:
        if self.server.process.poll() is not None:
            raise AssertionError(f"it ended by itself:\n{self.server.log()[-6000:]}")
        self.server.kill()

    def kill_in_first_scan(self) -> None:
        self.kill()
        for file in self.state.glob("cache.db*"):
            file.unlink()
        self.server = self.start()
        self.kill()
        self.server = self.start()
        self.server.await_ready()

    def run(self, kills: int) -> None:
        self.server.await_ready()
        for table in ("raw", "ledger"):
            Consumer(self.server, table).start("earliest")
        for number in range(1, kills + 1):
            self.kill_at_work()
            self.server = self.start()
            self.server.await_ready()
            self.check_promises()
            if number % COMPARE_EVERY == 0 or number == kills:
                await_cold_answers(self.server, self.lake.root, self.state, CONFIG, ("ledger",))
            if number % (2 * COMPARE_EVERY) == 0 and number < kills:
                self.kill_in_first_scan()


def survive_kills(scratch: Path, kills: int, seed: int) -> dict[str, int]:
    trial = Trial(scratch, seed)
    try:
        trial.run(kills)
    finally:
        trial.server.stop()
    return {
        "kills": kills,
        "commits": 3 * len(trial.lake.raw_commits),
        "hudi_positions": trial.hudi.changes,
        "paimon_positions": trial.paimon.changes,
        "edges": trial.edges.changes,
    }
