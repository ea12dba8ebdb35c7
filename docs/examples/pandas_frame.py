"""Reads a table into pandas, and prints it as JSON.

python pandas_frame.py shop.inventory csv
"""

import os
import sys
from urllib.parse import quote

import pandas as pd

URL = os.environ.get("TIDEMARK_URL", "http://127.0.0.1:8080")
TOKEN = os.environ.get("TIDEMARK_TOKEN")


def read(table: str, form: str) -> pd.DataFrame:
    url = f"{URL}/v1/tables/{quote(table, safe='')}/records?format={form}"
    headers = {"Authorization": f"Bearer {TOKEN}"} if TOKEN else None
    if form == "ndjson":  # left to guess, pandas would turn the text "07" into 7
        return pd.read_json(
            url, lines=True, dtype=False, convert_dates=False, storage_options=headers
        )
    # csv=exact leaves out the apostrophe that keeps a spreadsheet from running a cell.
    return pd.read_csv(
        f"{url}&csv=exact", keep_default_na=False, na_values=[""], storage_options=headers
    )


if __name__ == "__main__":
    print(read(sys.argv[1], sys.argv[2]).to_json(orient="records", indent=1))
