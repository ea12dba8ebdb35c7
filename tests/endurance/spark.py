"""Reads a Hudi table while Spark writes it. Every answer must be some committed state."""

import json
import os
import re
import subprocess
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

from tests.endurance.crowd import Crowd, expect
from tests.support.answers import start_server
from tests.support.reading import Consumer, bag
from tests.support.service import PROJECT, Answer, Server, eventually

TABLE = "/v1/tables/orders"
CONFIG = {"tables": {"orders": {"event_time": {"field": "at", "unit": "s"}}}}
START_SECONDS = 1_700_000_000
KEYS = 30
PAUSE_SECONDS = 0.1


def rows_written(turn: int) -> list[dict[str, Any]]:
    """All keys at first, and then a third of them, always in both partitions."""
    return [
        {"id": key, "turn": turn, "at": START_SECONDS + turn, "p": "ab"[key % 2]}
        for key in range(KEYS)
        if turn == 0 or key % 3 == turn % 3
    ]


def state_after(last_turn: int) -> list[str]:
    return bag({row["id"]: row for t in range(last_turn + 1) for row in rows_written(t)}.values())


def turn_of(row: dict[str, Any]) -> int:
    return round(datetime.fromisoformat(row["max_event_time"]).timestamp()) - START_SECONDS


def lines_of(answer: Answer) -> list[Any]:
    return [json.loads(line) for line in answer.body.splitlines()]


class Readers:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.consumer = Consumer(server, "orders")
        self.consumer.start("earliest")
        self.cursor: str | None = None
        self.changes: list[Any] = []
        self.consumed: list[Any] = []
        self.newest_turn = 0
        self.instants_of_files: set[str] = set()
        self.expired = 0

    def read_records(self) -> None:
        answer = self.server.call("GET", f"{TABLE}/records?format=ndjson")
        self.expired += answer.status == 410
        if answer.status != 410:
            expect(answer.status == 200, answer.body)
            turn = max(row["turn"] for row in lines_of(answer))
            expect(turn >= self.newest_turn and bag(lines_of(answer)) == state_after(turn), answer)
            self.newest_turn = turn

    def read_files(self) -> None:
        files = self.server.get(f"{TABLE}/files")["files"]
        names = [" ".join([row["base_file"], *row["log_files"]]) for row in files]
        instants = [re.findall(r"_(\d{17})\.", text) for text in names]
        expect(len(instants) == 2 and instants[0] == instants[1], files)
        self.instants_of_files.update(instants[0])

    def read_partitions(self) -> None:
        rows = self.server.get(f"{TABLE}/partitions")["partitions"]
        states = {(row["last_commit"], turn_of(row)) for row in rows}
        expect(len(rows) == 2 and len(states) == 1, rows)

    def follow_feed(self) -> None:
        after = {"cursor": self.cursor} if self.cursor else {}
        page = self.server.get("/v1/changes", {"wait": "1s", **after})
        self.changes += page["changes"]
        self.cursor = page["next"]

    def consume(self) -> None:
        plan = self.consumer.poll(wait="1s")
        for split in plan["splits"]:
            self.consumed += self.server.rows(split["url"], "records")
        if plan["end_offset"]:
            self.consumer.commit(plan["end_offset"])

    def check_end(self, writes: int) -> Counter[str]:
        """Gives the number of commits of each action."""
        commits = self.server.rows(f"{TABLE}/commits", "commits")
        expect(self.instants_of_files <= {commit["id"] for commit in commits}, "uncommitted files")
        self.read_records()
        expect(self.newest_turn == writes - 1, self.newest_turn)
        self.follow_feed()
        heard = [(change["kind"], turn_of(change)) for change in self.changes]
        expect(heard == [("write", turn) for turn in range(writes) for _ in "ab"], heard)
        self.consume()
        streamed = [row for row in self.consumed if row.pop("_row_kind").startswith("+")]
        written = [row for turn in range(writes) for row in rows_written(turn)]
        expect(bag(streamed) == bag(written), streamed)
        return Counter(commit["action"] for commit in commits)


def has_rows(server: Server) -> bool:
    return bool(server.call("GET", TABLE).json().get("last_commit"))


def read_while_written(server: Server, writer: "subprocess.Popen[bytes]", writes: int) -> Any:
    eventually(lambda: writer.poll() is not None or has_rows(server), "the first write", 900)
    expect(writer.returncode is None, "the writer ended at once")
    readers = Readers(server)
    with Crowd() as crowd:
        for reader in (readers.read_records, readers.read_files, readers.read_partitions):
            crowd.repeat(reader, PAUSE_SECONDS)
        for waiter in (readers.follow_feed, readers.consume):
            crowd.repeat(waiter, PAUSE_SECONDS)
        while writer.poll() is None and not crowd.has_ended.wait(1):
            pass
    expect(writer.returncode == 0, "the writer failed")
    commits = readers.check_end(writes)
    return {"commits": dict(commits), "reads": dict(crowd.rounds), "expired": readers.expired}


def read_beside_spark(scratch: Path, python: str, bundle: Path, writes: int) -> dict[str, Any]:
    root, state = scratch / "lake", scratch / "state"
    root.mkdir()
    server = start_server(root, state, CONFIG)
    arguments = (bundle.resolve(), root / "orders", writes)
    command = [python, "-m", "tests.endurance.spark_writer", *map(str, arguments)]
    env = os.environ | {"TZ": "UTC", "SPARK_LOCAL_IP": "127.0.0.1"}
    writer = subprocess.Popen(command, cwd=PROJECT, env=env)
    try:
        figures: dict[str, Any] = read_while_written(server, writer, writes)
        active = {file.name[:17] for file in root.glob("orders/.hoodie/**/2*")}
        figures["archived"] = sum(
            commit["id"] not in active for commit in server.rows(f"{TABLE}/commits", "commits")
        )
        expect(figures["archived"] > 0 and "clean" in figures["commits"], "too few writes")
    finally:
        writer.kill()
        writer.wait()
        server.stop()
    return figures
