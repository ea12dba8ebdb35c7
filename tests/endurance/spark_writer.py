"""Upserts into a merge-on-read table, with compaction, cleaning and archiving after each write.

Usage: python -m tests.endurance.spark_writer BUNDLE TABLE WRITES. Needs pyspark 3.5 and Java.
"""

import sys
from typing import Any

from pyspark.sql import SparkSession

from tests.endurance.spark import rows_written

OPTIONS = {
    "hoodie.table.name": "orders",
    "hoodie.datasource.write.table.type": "MERGE_ON_READ",
    "hoodie.datasource.write.recordkey.field": "id",
    "hoodie.datasource.write.partitionpath.field": "p",
    "hoodie.datasource.write.precombine.field": "turn",
    "hoodie.metadata.enable": "false",
    "hoodie.embed.timeline.server": "false",
    "hoodie.write.markers.type": "DIRECT",
    "hoodie.compact.inline": "true",
    "hoodie.compact.inline.max.delta.commits": "3",
    "hoodie.cleaner.commits.retained": "2",
    "hoodie.clean.commits.retained": "2",
    "hoodie.keep.min.commits": "4",
    "hoodie.keep.max.commits": "5",
    "hoodie.commits.archival.batch": "1",
    **{
        f"hoodie.{step}.parallelism": "1"
        for step in ("upsert.shuffle", "simple.index", "file.listing", "finalize.write", "cleaner")
    },
}


def main(bundle: str, table: str, writes: str) -> None:
    settings: dict[str, Any] = {
        "spark.driver.extraClassPath": bundle,
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC "
        "-Duser.timezone=UTC -Djol.skipHotspotSAAttach=true",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.sql.shuffle.partitions": "1",
    }
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    for turn in range(int(writes)):
        rows = ", ".join("({id}, {turn}, {at}, '{p}')".format(**row) for row in rows_written(turn))
        frame = spark.sql(f"SELECT * FROM VALUES {rows} AS t(id, turn, at, p)")
        frame.write.format("hudi").options(**OPTIONS).mode("append").save(table)


main(*sys.argv[1:])
