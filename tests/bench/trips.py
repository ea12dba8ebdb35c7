"""`python -m tests.bench.trips TABLE ROWS` has Hudi write the merge-on-read table.

Four days of two buckets, then three rounds of updates and one of deletes, which stay in log files.
"""

import os
import sys
from typing import Any

from tests.bench.java_tools import HUDI, jar

START_MS = 1_735_689_600_000
OPTIONS = {
    "hoodie.table.name": "trips",
    "hoodie.table.ordering.fields": "ts",
    "hoodie.datasource.write.table.type": "MERGE_ON_READ",
    "hoodie.datasource.write.recordkey.field": "trip_id",
    "hoodie.datasource.write.partitionpath.field": "day",
    "hoodie.datasource.write.hive_style_partitioning": "true",
    "hoodie.datasource.compaction.async.enable": "false",
    "hoodie.index.type": "BUCKET",
    "hoodie.bucket.index.num.buckets": "2",
    "hoodie.payload.event.time.field": "ts",
    "hoodie.write.track.event.time.watermark": "true",
    "hoodie.write.markers.type": "DIRECT",
    "hoodie.metadata.enable": "false",
    "hoodie.embed.timeline.server": "false",
    "hoodie.compact.inline": "false",
    "hoodie.clean.automatic": "false",
    "hoodie.archive.automatic": "false",
    **{
        f"hoodie.{step}.shuffle.parallelism": "1"
        for step in ("upsert", "insert", "bulkinsert", "delete")
    },
}


def start_spark() -> Any:
    from pyspark.sql import SparkSession

    os.environ.update(TZ="UTC", SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.extraClassPath": jar(HUDI),
        "spark.driver.memory": "6g",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
    }
    builder = SparkSession.Builder().master("local[1]")
    for key, value in settings.items():
        builder = builder.config(key, value)
    spark = builder.getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    return spark


def query(rows: int, where: str, revision: int) -> str:
    """A third of the updates are late: their ts is below the stored one."""
    return f"""
        select md5(cast(id as string)) trip_id,
            {START_MS} + id % 4 * 86400000 + id % 80000000 + if(id % 3 = 0, -1, 1) * {revision} ts,
            concat('rider-', pmod(hash(id, 1), 50000)) rider,
            concat('driver-', pmod(hash(id, 2), 5000)) driver,
            pmod(hash(id, {revision}), 10000) / 100d fare,
            cast(pmod(hash(id, 3), 2000) / 100 as decimal(10, 2)) tip,
            pmod(hash(id, 4), 90000) metres, id % 5 = 0 shared, {revision} revision,
            concat('2025-01-0', id % 4 + 1) day
        from range({rows}) where {where}"""


def main(table: str, rows: int) -> None:
    spark = start_spark()
    commits = [
        ("bulk_insert", "true", 0),
        *(("upsert", f"pmod(hash(id, {n}, 7), 100) < 3", n) for n in (1, 2, 3)),
        ("delete", "pmod(hash(id, 9), 200) = 0 and id % 3 != 0", 9),
    ]
    for operation, where, revision in commits:
        writer = spark.sql(query(rows, where, revision)).write.format("hudi").mode("append")
        writer.options(**OPTIONS).option("hoodie.datasource.write.operation", operation).save(table)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
