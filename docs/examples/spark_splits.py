"""Reads one snapshot of a table into Spark, a task to a split, from one or more replicas.

spark-submit spark_splits.py raw.orders 'order_id BIGINT, amount DECIMAL(10,2)' OUT URL [URL ...]
"""

import json
import os
import sys
from collections.abc import Iterator
from urllib.parse import quote

import requests
from pyspark.sql import DataFrame, SparkSession

TOKEN = os.environ.get("TIDEMARK_TOKEN")
HEADERS = {"Authorization": f"Bearer {TOKEN}"} if TOKEN else {}


def lines(url: str) -> Iterator[str]:
    """A stream that is broken off raises, so Spark tries the task again."""
    with requests.get(url, {"format": "ndjson"}, headers=HEADERS, stream=True, timeout=60) as got:
        got.raise_for_status()
        for line in got.iter_lines(1 << 16):
            yield line.decode()


def read(spark: SparkSession, table: str, schema: str, replicas: list[str]) -> DataFrame:
    plan = lines(f"{replicas[0]}/v1/tables/{quote(table, safe='')}/splits")
    # A split's URL names its snapshot, so any replica gives the same rows.
    urls = [replicas[i % len(replicas)] + json.loads(split)["url"] for i, split in enumerate(plan)]
    rows = spark.sparkContext.parallelize(urls, max(len(urls), 1)).flatMap(lines)
    return spark.read.json(rows, schema, mode="FAILFAST")


if __name__ == "__main__":
    table, schema, out, *replicas = sys.argv[1:]
    read(SparkSession.builder.getOrCreate(), table, schema, replicas).write.json(out)
