"""Pages, streams and splits of a table's rows."""

import base64
import csv
import io
import random
from typing import Any

from tests.support.reading import ReadingTest, bag, hold_back_last_commit, streamed
from tests.support.service import Server

ORDERS = "/v1/tables/raw.orders"
TABLES = [
    ("hudi_demo", "raw/orders", ORDERS),
    ("paimon_changelogs", "stream.db/input", "/v1/tables/stream.input"),
]


def paged(servers: list[Server], path: str, sizes: random.Random) -> list[Any]:
    """Each page from a random server, with a random size."""
    rows: list[Any] = []
    cursor: dict[str, str] = {}
    while True:
        limit = sizes.choice([1, 2, 3, 7, 40])
        page = sizes.choice(servers).get(path, {"limit": limit, **cursor})
        rows += page["records"]
        if page["next"] is None:
            return rows
        assert len(page["records"]) == limit
        cursor = {"cursor": page["next"]}


class Pages(ReadingTest):
    def test_pages_from_two_servers_are_the_stream(self) -> None:
        for name in (
            "hudi_random_1",
            "hudi_keys_v9",
            "hudi_log_blocks_v6",
            "paimon_random_1",
            "paimon_deletion_vectors",
            "paimon_append_streams",
        ):
            lake = self.lake(name)
            servers = [self.serve(lake), self.serve(lake)]
            for table in servers[0].rows("/v1/tables", "tables"):
                with self.subTest(name, table=table["name"]):
                    path = f"/v1/tables/{table['name']}/records"
                    rows = paged(servers, path, random.Random(table["name"]))
                    self.assertEqual(rows, streamed(servers[1], path))

    def test_a_cursor_and_a_split_keep_their_snapshot_across_a_commit(self) -> None:
        for name, directory, table in TABLES:
            with self.subTest(name):
                lake = self.lake(name)
                commit = hold_back_last_commit(lake / directory, self.scratch / f"{name}-held")
                server, path = self.serve(lake), f"{table}/records"
                before = streamed(server, path)
                first = server.get(path, {"limit": 2})
                splits = server.rows(f"{table}/splits", "splits")
                commit()
                self.assertNotEqual(streamed(server, path), before)
                rest = streamed(server, path, {"cursor": first["next"]})
                self.assertEqual(first["records"] + rest, before)
                self.assertEqual([r for s in splits for r in streamed(server, s["url"])], before)

    def test_a_page_that_takes_the_last_row_has_no_next(self) -> None:
        server, path = self.serve_lake("hudi_demo"), f"{ORDERS}/records"
        self.assertIsNone(server.get(path, {"limit": 160})["next"])
        self.assertIsNotNone(server.get(path, {"limit": 159})["next"])
        page = server.call("GET", path, {"limit": 159, "format": "ndjson"})
        self.assertEqual(len(streamed(server, path, {"cursor": page.headers["X-Next-Cursor"]})), 1)

    def test_a_cursor_belongs_to_its_query(self) -> None:
        server, path = self.serve_lake("hudi_demo"), f"{ORDERS}/records"
        cursor = server.get(path, {"limit": 1})["next"]
        for other, query in (
            (path, {"cursor": cursor, "view": "read_optimized"}),
            (path, {"cursor": cursor[:-3]}),
            (f"{ORDERS}/splits", {"cursor": cursor}),
            ("/v1/tables/clean.orders/records", {"cursor": cursor}),
        ):
            self.assert_refused(server.call("GET", other, query), 400, "bad-parameter", "cursor")

    def test_files_cleaned_between_pages_are_expired(self) -> None:
        for name, directory, table in TABLES:
            with self.subTest(name):
                lake = self.lake(name)
                server, path = self.serve(lake), f"{table}/records"
                query = {"cursor": server.get(path, {"limit": 1})["next"], "format": "ndjson"}
                for file in (lake / directory).glob("*=*/*/*"):
                    file.unlink()
                self.assert_refused(server.call("GET", path, query), 410, "expired", "")


class Splits(ReadingTest):
    def test_splits_give_each_row_once_on_another_server(self) -> None:
        for name, table, query in (
            ("hudi_demo", "raw.orders", {"columns": "status,order_id", "view": "read_optimized"}),
            ("hudi_keys_v9", "encoded_paths", {"meta": True}),
            ("paimon_changelogs", "stream.input", {"as_of": "3", "partition": "region=eu"}),
            ("paimon_append_streams", "stream.unbucketed", {}),
        ):
            with self.subTest(name):
                lake, path = self.lake(name), f"/v1/tables/{table}"
                planner, reader = self.serve(lake), self.serve(lake)
                splits = planner.rows(f"{path}/splits", "splits", {**query, "limit": 2})
                rows = [r for s in splits for r in reader.rows(s["url"], "records", {"limit": 3})]
                self.assertTrue(rows)
                self.assertEqual(bag(rows), bag(streamed(planner, f"{path}/records", query)))

    def test_a_split_belongs_to_its_table_and_snapshot(self) -> None:
        server = self.serve_lake("hudi_demo")
        url = server.get(f"{ORDERS}/splits")["splits"][0]["url"]
        for changed in (url[:-2], url.replace("raw.", "clean."), f"{url}&as_of=2026-12-01"):
            self.assert_refused(server.call("GET", changed), 400, "bad-parameter", "split")


class Output(ReadingTest):
    def test_csv_holds_the_same_cells(self) -> None:
        server, path = self.serve_lake("hudi_types_v9"), "/v1/tables/avro_logs_snappy/records"
        query = {"columns": "text,big,d38,bytes"}
        answer = server.call("GET", path, {**query, "format": "csv", "csv": "exact"})
        header, *rows = csv.reader(io.StringIO(answer.body.decode(), newline=""))
        self.assertEqual(header, ["text", "big", "d38", "bytes"])
        expected = streamed(server, path, query)
        self.assertEqual(
            rows, [["" if v is None else str(v) for v in r.values()] for r in expected]
        )
        self.assertIn(b"\x00\xff\x10 ", [base64.b64decode(row[3]) for row in rows])

    def test_bad_parameters_are_named(self) -> None:
        server = self.serve_lake("hudi_demo")
        for name, value, words in (
            ("columns", "order_id,nope", "nope"),
            ("columns", "sku,sku", "sku twice"),
            ("key.order_id", "seven", "seven"),
            ("merge", "newest", "commit_time"),
            ("view", "fast", "read_optimized"),
            ("blob_lookahead", "0", "blob_lookahead"),
            ("split", "!", "split"),
            ("limit", "10001", "limit"),
        ):
            for form in ("json", "ndjson"):
                with self.subTest(name, form=form):
                    answer = server.call("GET", f"{ORDERS}/records", {name: value, "format": form})
                    self.assert_refused(answer, 400, "bad-parameter", words)

    def test_a_faulty_script_fails_only_its_own_request(self) -> None:
        server = self.serve(
            self.lake("hudi_custom_merge_v9"),
            config={"tables": {"counters": {"merge": {"script": "spin.lua"}}}},
            files={"spin.lua": "function merge(a, b)\n  while true do pcall(merge) end\nend"},
        )
        path = "/v1/tables/counters/records"
        answer = server.call("GET", path, {"merge": "custom", "format": "ndjson"})
        self.assert_refused(answer, 422, "script", "spin.lua:2:")
        self.assertEqual(len(streamed(server, path, {"merge": "OVERWRITE_WITH_LATEST"})), 5)

    def test_rows_need_their_scope(self) -> None:
        tokens = self.scratch / "tokens"
        tokens.write_text("a-token-for-metadata metadata\n")
        server = self.serve(self.lake("hudi_demo"), "--token-file", str(tokens))
        headers = {"Authorization": "Bearer a-token-for-metadata"}
        for route in (
            "GET records",
            "GET versions",
            "GET blob",
            "GET splits",
            "POST lookup",
            "POST consumers/c/poll",
            "POST consumers/c/commit",
            "PUT consumers/c",
            "DELETE consumers/c",
        ):
            method, path = route.split()
            answer = server.call(method, f"{ORDERS}/{path}", headers=headers)
            self.assertEqual(answer.problem(), (403, "forbidden"), route)
        self.assertEqual(server.call("GET", f"{ORDERS}/consumers", headers=headers).status, 200)
