"""Runs SQL over a table's rows in DuckDB, where they are called `records`.

python duckdb_query.py raw.orders ndjson 'SELECT country, count(*) FROM records GROUP BY ALL'
"""

import os
import sys
import tempfile
from typing import Any
from urllib.parse import quote

import duckdb
import requests

URL = os.environ.get("TIDEMARK_URL", "http://127.0.0.1:8080")
TOKEN = os.environ.get("TIDEMARK_TOKEN")
READERS = {
    "ndjson": "read_ndjson($1)",
    "csv": "read_csv($1, header = true, allow_quoted_nulls = false)",  # "" is text, and not null
}


def query(table: str, form: str, sql: str) -> list[tuple[Any, ...]]:
    # DuckDB reads a file more than once. One download is one scan of one snapshot.
    answer = requests.get(
        f"{URL}/v1/tables/{quote(table, safe='')}/records",
        params={"format": form, "csv": "exact"},
        headers={"Authorization": f"Bearer {TOKEN}"} if TOKEN else {},
        stream=True,
        timeout=60,
    )
    answer.raise_for_status()
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    with tempfile.NamedTemporaryFile() as file:
        file.writelines(answer.iter_content(1 << 20))
        file.flush()
        database.execute(f"CREATE TABLE records AS FROM {READERS[form]}", [file.name])
    return list(database.execute(sql).fetchall())


if __name__ == "__main__":
    for row in query(*sys.argv[1:]):
        print(*row, sep="\t")
