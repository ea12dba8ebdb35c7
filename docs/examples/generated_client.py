"""A tour of the API through a typed client, which is generated from the server's own description:

openapi-python-client generate --url http://127.0.0.1:8080/openapi.json \\
    --meta none --output-path tidemark_client
PYTHONPATH=. python generated_client.py
"""

import json
import os
from typing import Any, TypeVar

from tidemark_client import Client, models
from tidemark_client.api.buckets import get_bucket
from tidemark_client.api.consumers import commit_consumer, poll_consumer, start_consumer
from tidemark_client.api.freshness import ask_ready, get_lineage, list_changes, list_partitions
from tidemark_client.api.records import list_records, list_versions, look_up_records
from tidemark_client.api.tables import list_commits, list_tables

URL = os.environ.get("TIDEMARK_URL", "http://127.0.0.1:8080")
TOKEN = os.environ.get("TIDEMARK_TOKEN")
TABLE, PARTITION = "raw.orders", "dt=2026-12-01/hr=06"
T = TypeVar("T")

api = Client(URL, headers={"Authorization": f"Bearer {TOKEN}"} if TOKEN else {})


def ok(answer: "T | models.Problem | None") -> T:
    """Each call gives its own model, or a Problem."""
    if answer is None or isinstance(answer, models.Problem):
        raise SystemExit(answer.detail if answer else "no answer")
    return answer


def freshness() -> dict[str, Any]:
    tables = ok(list_tables.sync(client=api)).tables
    return {
        "verdicts": {table.name: table.verdict for table in tables},
        "commit": ok(list_commits.sync(TABLE, client=api, limit=1)).commits[0].id,
        "partitions": len(ok(list_partitions.sync(TABLE, client=api)).partitions),
        "ready": ok(ask_ready.sync(client=api, table=[TABLE], partition=PARTITION)).ready,
        "ready_for_2030": ok(ask_ready.sync(client=api, table=[TABLE], until="2030-01-01")).ready,
        "changes": len(ok(list_changes.sync(client=api, table=[TABLE])).changes),
        "edges": [[e.upstream, e.downstream] for e in ok(get_lineage.sync(client=api)).edges],
    }


def one_order(order_id: int) -> dict[str, Any]:
    key = {"key.order_id": str(order_id)}
    keys = models.LookupRequest.from_dict({"keys": [{"order_id": order_id}]})
    versions = list_versions.sync(TABLE, client=api, key=models.ListVersionsKey.from_dict(key))
    place = get_bucket.sync(TABLE, client=api, key=models.GetBucketKey.from_dict(key))
    return {
        "found": ok(look_up_records.sync(TABLE, client=api, body=keys)).to_dict()["records"],
        "wins": [version.wins for version in ok(versions).versions],
        "bucket": ok(place).bucket,
    }


def count_rows() -> int:
    page = ok(list_records.sync(TABLE, client=api))
    count = len(page.records)
    while page.next_:
        page = ok(list_records.sync(TABLE, client=api, cursor=page.next_))
        count += len(page.records)
    return count


def consume() -> int:
    """Reads the table once under a consumer's name, and leaves that consumer at its end."""
    ok(start_consumer.sync(TABLE, "tour", client=api, body=models.StartRequest(start="full")))
    splits = ok(poll_consumer.sync(TABLE, "tour", client=api, body=models.PollRequest())).splits
    count = 0
    for split in splits:
        rows = api.get_httpx_client().get(f"{split.url}&format=ndjson").raise_for_status()
        count += rows.content.count(b"\n")
        ok(commit_consumer.sync(TABLE, "tour", client=api, body=models.CommitRequest(split.offset)))
    return count


if __name__ == "__main__":
    facts = freshness() | one_order(1001) | {"rows": count_rows(), "consumed": consume()}
    print(json.dumps(facts, indent=1))
