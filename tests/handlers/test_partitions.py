"""Filters, orders and pages of partitions, against a plain model."""

import itertools
import json
import random
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tests.support.service import Server, ServerTest
from tests.support.timeline import START, Timeline, await_table, moment

PATH = "/v1/tables/t/partitions"
NOW = (datetime.now(UTC) - START).total_seconds() // 60


class Partitions(ServerTest):
    def test_every_filter_order_and_page_agrees_with_sorting_all_rows(self) -> None:
        draw, table = random.Random(5), Timeline(self.scratch / "lake/t")
        table.clock = NOW - 200
        config = {"tables": {"t": {"warn_after": "330m", "error_after": "930m"}}}
        server = self.serve(table.path.parent, config=config)
        for _ in range(8):
            shops = draw.sample(range(4600), 1200)
            # Mostly stale, and never within ten minutes of a threshold.
            ages = draw.choices(
                [None, 300, 360, 600, 1000, 1001, 5000], [1, 1, 1, 1, 30, 30, 30], k=1200
            )
            last = table.commit(
                {f"s={shop}": age and NOW - age for shop, age in zip(shops, ages, strict=True)}
            )
            await_table(server, "t", last_commit=last)
        await_table(
            server, "t", last_commit=table.commit({}, dropped=[f"s={n}" for n in range(100, 300)])
        )

        lines = server.call("GET", PATH, {"format": "ndjson"}).body.splitlines()
        everything = [json.loads(line) for line in lines]
        self.assertEqual(len(everything), server.get("/v1/tables/t")["partition_count"])
        self.assertEqual({row["verdict"] for row in everything}, {"pass", "warn", "error"})
        filters: list[tuple[dict[str, str], Any]] = [
            ({}, lambda row: True),
            ({"prefix": "s=3"}, lambda row: row["partition"].startswith("s=3")),
            ({"prefix": "s="}, lambda row: True),
            ({"verdict": "Warn"}, lambda row: row["verdict"] == "warn"),
            ({"verdict": "pass, error"}, lambda row: row["verdict"] != "warn"),
            (
                {"older_than": "8h", "verdict": "warn"},
                lambda row: 480 < row["age_seconds"] / 60 < 930,
            ),
        ]
        keys = {
            "partition": lambda row: "",
            "-age_seconds": lambda row: row["max_event_time"] or row["last_change_time"],
            "max_event_time": lambda row: row["max_event_time"] or "",
            "last_change_time": lambda row: row["last_change_time"],
        }
        for (query, passes), (sort, key), reverse in itertools.product(
            filters, keys.items(), (False, True)
        ):
            word = f"-{sort}".removeprefix("--") if reverse else sort
            want = sorted(
                ((key(row), row["partition"]) for row in everything if passes(row)), reverse=reverse
            )
            with self.subTest(query=query, sort=word):
                got = server.rows(
                    PATH, "partitions", {**query, "sort": word, "limit": len(want) // 3 + 1}
                )
                self.assertEqual([row["partition"] for row in got], [path for _, path in want])

    def test_rows_far_down_an_order_are_found_under_a_filter(self) -> None:
        table = Timeline(self.scratch / "lake/t")
        table.clock = NOW - 200
        for group in "abc":  # in each, age follows the path, and the last change is one
            table.commit({f"{group}/{n:04}": NOW - 300 - n % 1500 for n in range(2000)})
        server = self.serve(table.path.parent)
        everything = server.rows(PATH, "partitions", {"prefix": "b/", "limit": 5000})
        for field, sign in itertools.product(("max_event_time", "last_change_time"), ("", "-")):
            want = sorted(
                ((row[field], row["partition"]) for row in everything), reverse=bool(sign)
            )
            with self.subTest(sort=sign + field):
                query = {"prefix": "b/", "sort": sign + field, "limit": 700}
                got = server.rows(PATH, "partitions", query)
                self.assertEqual([row["partition"] for row in got], [path for _, path in want])

    def test_pages_of_the_past_are_those_that_were_given_then(self) -> None:
        def paths(server: Server, **query: Any) -> list[Any]:
            rows = server.rows(PATH, "partitions", {"limit": 400, **query})
            return [(row["partition"], row["max_event_time"], row["last_commit"]) for row in rows]

        table = Timeline(self.scratch / "lake/t")
        for turn in range(4):
            then = table.commit({f"s={n:04}": turn for n in range(300 * turn, 300 * turn + 500)})
        server = self.serve(table.path.parent)
        queries: list[dict[str, str]] = [{}, {"sort": "-partition"}, {"partition": "s=0400"}]
        queries += [{"prefix": "s=1"}, {"sort": "max_event_time"}]
        before = [paths(server, **query) for query in queries]
        table.commit({f"s={n:04}": 9 for n in range(1000, 2000)})
        last = table.commit({}, dropped=[f"s={n:04}" for n in range(450)])
        await_table(server, "t", last_commit=last)
        self.assertEqual([paths(server, as_of=then, **query) for query in queries], before)

    def test_every_filter_and_order_of_the_past_gives_the_rows_of_then(self) -> None:
        def listing(query: dict[str, Any]) -> list[Any]:
            rows = server.rows(PATH, "partitions", query)
            return [(row["partition"], row["max_event_time"], row["last_commit"]) for row in rows]

        def write(commits: int) -> str:
            for _ in range(commits):
                first = draw.randrange(0, 5000, 100)
                shops = [*range(first, first + 300), *draw.sample(range(5000), draw.choice([0, 9]))]
                usual = draw.choice([None, 300, 600, 1000, 5000])
                ages = {f"s={n:04}": draw.choice([usual] * 9 + [None, 360, 1001]) for n in shops}
                last = table.commit({path: age and NOW - age for path, age in ages.items()})
                if draw.random() < 0.2:
                    last = table.commit({}, dropped=draw.sample(sorted(ages), 40))
            await_table(server, "t", last_commit=last)
            return last

        draw, table = random.Random(11), Timeline(self.scratch / "lake/t")
        table.clock = NOW - 200
        config = {"tables": {"t": {"warn_after": "330m", "error_after": "930m"}}}
        server = self.serve(table.path.parent, config=config)
        filters = [
            {},
            {"prefix": "s=21"},
            {"verdict": "pass"},
            {"verdict": "warn", "prefix": "s=3"},
        ]
        filters += [{"older_than": "20h"}, {"older_than": "200h"}]
        fields = "partition", "age_seconds", "max_event_time", "last_change_time"
        queries = [
            {"sort": sign + field, "limit": 900, **query}
            for query, field, sign in itertools.product(filters, fields, ("", "-"))
        ]
        then = write(30)
        before = [listing(query) for query in queries]
        write(30)
        self.assertGreater(server.get("/v1/tables/t")["partition_count"], 4096)  # for two rounds
        for query, want in zip(queries, before, strict=True):
            with self.subTest(query=query):
                self.assertEqual(bool(want), query.get("older_than") != "200h")
                self.assertTrue(listing({**query, "as_of": then}) == want)

    def test_a_partition_that_was_asked_for_follows_each_commit(self) -> None:
        table, other = (Timeline(self.scratch / "lake" / name) for name in "tu")
        paths = ["a", "long" * 30]
        first = table.commit(dict.fromkeys(paths, 1))
        other.commit(dict.fromkeys(paths, 7))
        server = self.serve(table.path.parent)

        def check(url: str, times: list[str]) -> None:
            for path in paths * 2:
                rows = server.get(url, {"partition": path})["partitions"]
                self.assertEqual([row["max_event_time"] for row in rows], times)

        check(PATH, [moment(1)])
        check("/v1/tables/u/partitions", [moment(7)])
        second = table.commit(dict.fromkeys(paths, 2))
        await_table(server, "t", last_commit=second)
        check(PATH, [moment(2)])
        table.roll_back(second)
        await_table(server, "t", last_commit=first)
        check(PATH, [moment(1)])
        await_table(server, "t", last_commit=table.commit({}, dropped=paths))
        check(PATH, [])

    def test_as_of_is_found_without_reading_the_whole_history(self) -> None:
        table, state = Timeline(self.scratch / "lake/t"), self.scratch / "state"
        commits = [table.commit({f"c={n:04}/s={s}": 1 for s in range(100)}) for n in range(500)]
        self.serve(table.path.parent, state=state).stop()
        for as_of, status in (commits[-1], 200), ("commit:12345678901234567", 400):
            server = self.serve(table.path.parent, state=state)
            counters = Path(f"/proc/{server.process.pid}/io")
            server.get("/v1/tables/t/commits", {"limit": 1})
            before = int(counters.read_text().split()[1])
            answer = server.call("GET", PATH, {"as_of": as_of, "partition": "c=0499/s=1"})
            self.assertEqual(answer.status, status)
            self.assertLess(int(counters.read_text().split()[1]) - before, 200_000, as_of)
            server.stop()

    def test_as_of_takes_a_commit_or_a_time_and_refuses_the_unknown(self) -> None:
        table = Timeline(self.scratch / "lake/t")
        first = table.commit({"a": 1, "b": 2})
        between = moment(table.clock + 0.1)
        table.commit({"a": 9}, dropped=["b"])
        server = self.serve(table.path.parent)
        for as_of in first, f"commit:{first}", between, f"time:{between}":
            rows = server.rows(
                PATH, "partitions", {"as_of": as_of, "limit": 1, "sort": "age_seconds"}
            )
            self.assertEqual([row["max_event_time"] for row in rows], [moment(2), moment(1)])
        self.assertEqual(server.get(PATH, {"as_of": "2020-01-01"})["partitions"], [])
        for as_of in "20200101000000000", "yesterday", "tag:none":
            answer = server.call("GET", PATH, {"as_of": as_of})
            self.assertEqual(answer.problem(), (400, "bad-parameter"))
            self.assertIn("as_of", answer.json()["detail"])

    def test_a_cursor_of_another_order_is_refused(self) -> None:
        Timeline(self.scratch / "lake/t").commit({"a": 1, "b": 2})
        server = self.serve(self.scratch / "lake")
        cursor = server.get(PATH, {"limit": 1})["next"]
        answer = server.call("GET", PATH, {"cursor": cursor, "sort": "age_seconds"})
        self.assertEqual(answer.problem(), (400, "bad-parameter"))

    def test_periods_are_given_on_request(self) -> None:
        Timeline(self.scratch / "lake/t").commit({"dt=2026-01-05": 1, "dt=unknown": 2})
        rows = self.serve(self.scratch / "lake").get(PATH, {"periods": True})["partitions"]
        self.assertEqual([row["period_end"] for row in rows], [moment(24 * 60), None])

    def test_pages_of_files_commits_and_tables_make_up_the_whole(self) -> None:
        server = self.serve_lake("hudi_demo")
        for path, key in (
            ("/raw.orders/files", "files"),
            ("/raw.orders/commits", "commits"),
            ("", "tables"),
        ):
            whole, paged = (server.rows(f"/v1/tables{path}", key, {"limit": n}) for n in (1000, 3))
            self.assertGreater(len(whole), 3)
            for row in whole + paged:
                row.pop("age_seconds", None), row.pop("checked_at", None)
            self.assertEqual(paged, whole)
