"""Tells tidemark which table a job reads and which it writes.

Nothing here is particular to tidemark, so the same variables serve other OpenLineage producers:

    export OPENLINEAGE__TRANSPORT__TYPE=http
    export OPENLINEAGE__TRANSPORT__URL=http://127.0.0.1:8080
    export OPENLINEAGE__TRANSPORT__COMPRESSION=gzip      # optional
    export OPENLINEAGE__TRANSPORT__AUTH__TYPE=api_key    # these two for a token with `write`
    export OPENLINEAGE__TRANSPORT__AUTH__APIKEY=TOKEN
    python openlineage_run.py shop.inventory mart.hourly_revenue

A dataset is a table's name, or its location.
"""

import sys
from datetime import UTC, datetime

from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.uuid import generate_new_uuid


def report(source: str, target: str) -> None:
    client = OpenLineageClient()
    run = Run(runId=str(generate_new_uuid()))
    for state in (RunState.START, RunState.COMPLETE):
        event = RunEvent(
            eventType=state,
            eventTime=datetime.now(UTC).isoformat(),
            run=run,
            job=Job(namespace="shop", name="hourly_revenue"),
            inputs=[InputDataset(namespace="file", name=source)],
            outputs=[OutputDataset(namespace="file", name=target)],
        )
        client.emit(event)


if __name__ == "__main__":
    report(sys.argv[1], sys.argv[2])
