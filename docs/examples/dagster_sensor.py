"""A sensor that starts one run for each partition of orders that has changed.

TIDEMARK_URL=http://127.0.0.1:8080 dagster dev -f dagster_sensor.py
"""

import os

import dagster as dg
import requests

URL = os.environ.get("TIDEMARK_URL", "http://127.0.0.1:8080")
TOKEN = os.environ.get("TIDEMARK_TOKEN")

hours = dg.DynamicPartitionsDefinition(name="order_hours")


@dg.asset(partitions_def=hours)
def hourly_report(context: dg.AssetExecutionContext) -> None:
    context.log.info(f"Reporting on {context.partition_key}")


report_job = dg.define_asset_job("report_job", [hourly_report])


@dg.sensor(job=report_job, minimum_interval_seconds=30)
def orders_changed(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    answer = requests.get(
        f"{URL}/v1/changes",
        # Without a cursor the feed starts at the beginning. "latest" would skip the past.
        params={"table": "clean.orders", "cursor": context.cursor, "limit": "1000"},
        headers={"Authorization": f"Bearer {TOKEN}"} if TOKEN else {},
        timeout=30,
    )
    answer.raise_for_status()
    page = answer.json()
    # A change's id is stable, so as a run key it keeps a repeated tick from repeating the run.
    newest = {change["partition"]: change["id"] for change in page["changes"]}
    return dg.SensorResult(
        run_requests=[dg.RunRequest(run_key, partition_key=p) for p, run_key in newest.items()],
        dynamic_partitions_requests=[hours.build_add_request(list(newest))],
        cursor=page["next"],
    )


defs = dg.Definitions(assets=[hourly_report], jobs=[report_job], sensors=[orders_changed])
