"""A client that openapi-python-client generates from /openapi.json."""

import json

from tests.clients.harness import EXAMPLES, LAST_COMMITS, ClientTest, access

TABLE = "/v1/tables/raw.orders"
KEY = {"key.order_id": 1001}


class Generated(ClientTest):
    client = "generated"

    def test_it_is_generated_without_a_warning_and_reads_what_plain_http_reads(self) -> None:
        demo = self.finished_demo()
        generate = ["openapi-python-client", "generate", "--url", f"{demo.url}/openapi.json"]
        self.succeed(
            [*generate, "--meta=none", "--output-path=tidemark_client", "--fail-on-warning"]
        )
        tour = self.succeed(
            ["python", EXAMPLES / "generated_client.py"], access(demo) | {"PYTHONPATH": "."}
        )
        rows = len(demo.rows(f"{TABLE}/records", "records"))
        self.assertGreater(rows, 100)  # more than a page
        self.assertEqual(
            json.loads(tour),
            {
                "verdicts": {t["name"]: t["verdict"] for t in demo.rows("/v1/tables", "tables")},
                "commit": LAST_COMMITS["raw.orders"],
                "partitions": 12,
                "ready": True,
                "ready_for_2030": False,
                "changes": len(demo.rows("/v1/changes", "changes", {"table": "raw.orders"})),
                "edges": [["raw.orders", "clean.orders"], ["clean.orders", "mart.hourly_revenue"]],
                "found": demo.get(f"{TABLE}/records", KEY)["records"],
                "wins": [v["wins"] for v in demo.rows(f"{TABLE}/versions", "versions", KEY)],
                "bucket": demo.get(f"{TABLE}/bucket", KEY)["bucket"],
                "rows": rows,
                "consumed": rows,
            },
        )
        (consumer,) = (c for c in demo.rows(f"{TABLE}/consumers", "consumers") if c["id"] == "tour")
        self.assertEqual(consumer["last_commit"], LAST_COMMITS["raw.orders"])
