"""The Dagster sensor, a tick to a process, with the runs that it asks for."""

import json
from typing import Any

from tests.clients.harness import EXAMPLES, HERE, ClientTest, access
from tests.support.service import Server


def runs_for(changes: list[Any]) -> list[list[str]]:
    """Each partition with its last change."""
    partitions = sorted({change["partition"] for change in changes})
    return [[p, [c["id"] for c in changes if c["partition"] == p][-1]] for p in partitions]


class Dagster(ClientTest):
    client = "dagster"

    def tick(self, server: Server, cursor: str) -> tuple[str, list[list[str]]]:
        settings = access(server) | {"PYTHONPATH": str(EXAMPLES)}
        tick = json.loads(self.succeed(["python", HERE / "dagster_tick.py", cursor], settings))
        return tick["cursor"], sorted(tick["runs"])

    def test_each_changed_partition_gets_one_run_and_the_cursor_is_kept(self) -> None:
        morning, evening = self.still_demo(), self.finished_demo()
        early, every = (
            server.rows("/v1/changes", "changes", {"table": "clean.orders"})
            for server in (morning, evening)
        )
        cursor, runs = self.tick(morning, "")
        self.assertEqual((len(early), len(runs)), (7, 3))
        self.assertEqual(runs, runs_for(early))

        cursor, runs = self.tick(evening, cursor)  # another server, with a cache of its own
        self.assertEqual(len(runs), 10)
        self.assertEqual(runs, runs_for(every[len(early) :]))

        self.assertEqual(self.tick(evening, cursor)[1], [])
