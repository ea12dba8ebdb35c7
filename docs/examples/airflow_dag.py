"""An hourly report that starts only once its hour of orders is complete.

It needs an HTTP connection named `tidemark`. A token goes in as the password, with any login:

    export AIRFLOW_CONN_TIDEMARK=http://airflow:TOKEN@127.0.0.1:8080
"""

from datetime import UTC, datetime, timedelta

from airflow.providers.http.sensors.http import HttpSensor
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, CronDataIntervalTimetable

PARTITION = "{{ data_interval_start.strftime('dt=%Y-%m-%d/hr=%H') }}"

with DAG(
    "hourly_report",
    schedule=CronDataIntervalTimetable("0 * * * *", timezone="UTC"),
    start_date=datetime(2026, 12, 1, tzinfo=UTC),
    params={"table": "clean.orders"},
):
    # The sensor waits on 404 alone, so a misspelt table fails it at once.
    complete = HttpSensor(
        task_id="await_orders",
        http_conn_id="tidemark",
        endpoint="/v1/ready",
        request_params={"table": "{{ params.table }}", "partition": PARTITION},
        poke_interval=timedelta(seconds=10),
        timeout=timedelta(hours=6),
    )
    complete >> BashOperator(task_id="report", bash_command=f"echo 'Reporting on {PARTITION}'")
