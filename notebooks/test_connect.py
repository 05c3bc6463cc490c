"""Firth through Spark Connect, whose server makes and runs plans in other ways than a classic session."""

import os
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import pytest
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql.functions import expr

HOME = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    folder = tmp_path_factory.mktemp("connect")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        "spark-submit",
        "--class=org.apache.spark.sql.connect.service.SparkConnectServer",
        f"--jars={HOME}/spark-catalog/target/firth-spark-runtime.jar",
        "--conf=spark.connect.grpc.binding.address=127.0.0.1",
        f"--conf=spark.connect.grpc.binding.port={port}",
        "--conf=spark.ui.enabled=false",
        "--conf=spark.sql.shuffle.partitions=2",
        "--conf=spark.sql.extensions=io.firth.spark.FirthExtensions",
        "--conf=spark.sql.catalog.firth=io.firth.spark.FirthCatalog",
        f"--conf=spark.sql.catalog.firth.path={folder}/data",
        "--conf=spark.sql.defaultCatalog=firth",
        "spark-internal",
    ]
    # The client marks the environment, which would keep later tests from making a classic session.
    with mock.patch.dict(os.environ), subprocess.Popen(command, cwd=folder) as server:
        try:
            # The client waits for the server.
            session = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").getOrCreate()
            yield session
            session.stop()
        finally:
            server.terminate()


def rows(spark: SparkSession, query: str) -> list[tuple[object, ...]]:
    return sorted(tuple(row) for row in spark.sql(query).collect())


@pytest.mark.parametrize("options", ["'team' = 'a'", "'primary.key' = 'k'"], ids=["log", "keyed"])
def test_rows_and_columns_change_and_are_restored(spark: SparkSession, options: str) -> None:
    spark.sql(f"CREATE OR REPLACE TABLE t (k INT, v STRING DEFAULT 'new') USING delta TBLPROPERTIES ({options})")
    spark.sql("INSERT INTO t (k) VALUES (1), (2), (3)")
    spark.sql("CALL sys.tier('default.t')")
    spark.sql("UPDATE t SET v = :v WHERE k = 1", args={"v": "x"})
    spark.sql("DELETE FROM t WHERE k = 2")
    spark.sql("ALTER TABLE t RENAME COLUMN v TO w")
    spark.sql("SELECT 4 AS k, 1 AS a").write.mode("append").option("mergeSchema", True).saveAsTable("t")
    merge = spark.sql("SELECT 5 AS k, 2 AS b").mergeInto("t", expr("false"))
    merge.withSchemaEvolution().whenNotMatched().insertAll().merge()
    spark.sql("SELECT 3 AS k, 'y' AS w").write.mode("overwrite").option("replaceWhere", "k = 3").saveAsTable("t")

    assert rows(spark, "TABLE t") == [
        (1, "x", None, None),
        (3, "y", None, None),
        (4, "new", 1, None),
        (5, "new", None, 2),
    ]
    assert spark.read.option("versionAsOf", 1).table("t").count() == 3
    feed = spark.read.options(readChangeFeed=True, startingVersion=3, endingVersion=3).table("t")
    assert [(row.k, row["_change_type"]) for row in feed.collect()] == [(2, "delete")]

    spark.sql("DELETE FROM t")
    spark.sql("RESTORE TABLE t TO VERSION AS OF 1")
    assert spark.sql("DESCRIBE HISTORY t").collect()[0].operation == "RESTORE"
    spark.sql("CALL sys.purge('default.t')")
    assert rows(spark, "TABLE t") == [(1, "new"), (2, "new"), (3, "new")]


def test_definitions_views_and_undrop(spark: SparkSession) -> None:
    spark.sql("CREATE TABLE d (id BIGINT GENERATED ALWAYS AS IDENTITY, at TIMESTAMP, n INT) PARTITIONED BY (days(at))")
    spark.sql("ALTER TABLE d ADD CONSTRAINT positive CHECK (n > 0)")
    spark.sql("SELECT current_timestamp() AS at, 1 AS n").writeTo("d").append()
    with pytest.raises(PySparkException, match="positive"):
        spark.sql("INSERT INTO d (n) VALUES (0)")
    spark.sql("CREATE TABLE alike LIKE d")
    spark.sql("CREATE VIEW plain AS SELECT id, n FROM d")
    spark.sql("CREATE MATERIALIZED VIEW kept PARTITIONED BY (n) AS SELECT n, count(*) AS c FROM d GROUP BY n")

    assert rows(spark, "TABLE plain") == rows(spark, "TABLE kept") == [(1, 1)]
    assert "IDENTITY" in spark.sql("SHOW CREATE TABLE alike").collect()[0][0]

    spark.sql("SELECT 7 AS n").write.mode("overwrite").option("overwriteSchema", True).saveAsTable("alike")
    spark.sql("UNDROP TABLE alike AS former")
    assert (spark.table("alike").columns, spark.table("former").columns) == (["n"], ["id", "at", "n"])


def test_a_stream_passes_over_a_correction(spark: SparkSession, tmp_path: Path) -> None:
    spark.sql("CREATE TABLE source AS SELECT * FROM range(2)")
    spark.sql("UPDATE source SET id = 9")
    spark.sql("INSERT INTO source VALUES (5)")

    stream = spark.readStream.options(startingVersion=0, skipChangeCommits=True).table("source").writeStream
    stream.option("checkpointLocation", str(tmp_path)).trigger(availableNow=True).toTable("copied").awaitTermination()

    assert rows(spark, "TABLE copied") == [(0,), (1,), (5,)]
