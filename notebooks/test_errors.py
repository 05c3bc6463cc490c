"""Firth's errors reach PySpark as Spark's own classes, with a condition and an SQLSTATE."""

import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
from pyspark.errors import (
    AnalysisException,
    IllegalArgumentException,
    PySparkException,
    SparkRuntimeException,
    StreamingQueryException,
    UnsupportedOperationException,
)
from pyspark.sql import SparkSession

HOME = Path(__file__).parent.parent
CATALOG = "io.firth.spark.FirthCatalog"
KEYED = "(k INT, v INT) TBLPROPERTIES ('primary.key' = 'k', 'bucket.num' = '1')"

Expected = tuple[type[PySparkException], str, str]
BAD_ARGUMENT = (IllegalArgumentException, "FIRTH_INVALID_ARGUMENT", "22023")
BAD_OPTION = (IllegalArgumentException, "FIRTH_INVALID_OPTION", "42616")
BAD_ROW = (SparkRuntimeException, "FIRTH_INVALID_ROW", "22000")
BAD_SCHEMA = (AnalysisException, "FIRTH_INVALID_SCHEMA", "42P16")
NO_TABLE = (AnalysisException, "TABLE_OR_VIEW_NOT_FOUND", "42P01")
UNSUPPORTED = (UnsupportedOperationException, "FIRTH_UNSUPPORTED", "0A000")


@contextmanager
def raises(expected: Expected) -> Iterator[None]:
    kind, condition, state = expected
    with pytest.raises(kind) as caught:
        yield
    error = caught.value
    assert (error.getCondition(), error.getSqlState()) == (condition, state)
    parameters = error.getMessageParameters() or {}
    assert str(error).startswith(f"[{condition}] {parameters['message']}")


@contextmanager
def session(folder: Path, extensions: str) -> Iterator[SparkSession]:
    settings: dict[str, bool | float | str | None] = {
        "spark.jars": str(HOME / "spark-catalog/target/firth-spark-runtime.jar"),
        "spark.ui.enabled": "false",
        "spark.sql.extensions": extensions,
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.catalog.firth": CATALOG,
        "spark.sql.catalog.firth.path": str(folder / "data"),
        "spark.sql.defaultCatalog": "firth",
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:
        spark.sql("CREATE TABLE log (k INT, v INT)")
        spark.sql(f"CREATE TABLE keyed {KEYED}")
        spark.sql("CREATE TABLE small (s STRING) TBLPROPERTIES ('table.record.max-size' = '1kb')")
        spark.sql("INSERT INTO keyed VALUES (1, 1), (2, 2)")
        yield spark


class TestWithTheExtensions:
    @pytest.fixture(scope="class")
    @staticmethod
    def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
        with session(tmp_path_factory.mktemp("errors"), "io.firth.spark.FirthExtensions") as spark:
            yield spark

    @pytest.mark.parametrize(
        "expected, statement",
        [
            (BAD_OPTION, "CREATE TABLE t (k INT) TBLPROPERTIES ('primary-key' = 'k')"),
            (BAD_SCHEMA, "CREATE MATERIALIZED VIEW v (a) AS SELECT k, v FROM log"),
            (UNSUPPORTED, "ALTER TABLE keyed SET LOCATION '/placed'"),
            (BAD_ARGUMENT, "SELECT * FROM `log$nope`"),
            (BAD_OPTION, "SELECT * FROM log WITH ('nope' = '1')"),
            ((AnalysisException, "FIRTH_LEASE_NOT_FOUND", "42704"), "SELECT * FROM log VERSION AS OF 'absent'"),
            (BAD_ROW, "ALTER TABLE keyed ADD CONSTRAINT low CHECK (k < 0)"),
            ((SparkRuntimeException, "FIRTH_LIMIT_EXCEEDED", "54000"), "INSERT INTO small VALUES (repeat('x', 5000))"),
            (BAD_ROW, "SELECT sys.rbm32_cardinality(CAST(string(k) AS BINARY)) FROM keyed"),
            (BAD_ROW, "SELECT sys.rbm32_or_agg(CAST(string(k) AS BINARY)) FROM keyed"),
            (BAD_ARGUMENT, "CALL sys.nope()"),
            (NO_TABLE, "CALL sys.tier('absent')"),
            (BAD_ARGUMENT, "DROP MATERIALIZED VIEW `a b`"),
            (UNSUPPORTED, "CREATE MATERIALIZED VIEW v AS SELECT k, rand() r FROM log"),
        ],
    )
    def test_a_statement(self, spark: SparkSession, expected: Expected, statement: str) -> None:
        with raises(expected):
            spark.sql(statement).collect()

    def test_an_unrelated_option_gets_the_valid_ones_and_no_guess(self, spark: SparkSession) -> None:
        with pytest.raises(IllegalArgumentException, match="Valid names: .*txnAppId") as caught:
            spark.table("log").writeTo("log").option("userMetadata", "nightly").append()
        assert "Did you mean" not in str(caught.value)

    def test_the_format(self, spark: SparkSession) -> None:
        reader = spark.read.format("firth").option("path", spark.conf.get("spark.sql.catalog.firth.path"))
        with raises(NO_TABLE):
            reader.option("table", "absent").load()
        with raises(BAD_OPTION):
            reader.option("nope", "1").load()

    def test_a_catalogs_setting(self, spark: SparkSession) -> None:
        spark.conf.set("spark.sql.catalog.unplaced", CATALOG)
        with raises(BAD_OPTION):
            spark.sql("SHOW DATABASES IN unplaced")

    def test_a_server_that_cannot_be_reached(self, spark: SparkSession) -> None:
        with socket.socket() as silent:
            silent.bind(("127.0.0.1", 0))
            spark.conf.set("spark.sql.catalog.away", CATALOG)
            spark.conf.set("spark.sql.catalog.away.bootstrap.servers", f"127.0.0.1:{silent.getsockname()[1]}")
            spark.conf.set("spark.sql.catalog.away.client.connect.timeout", "1ms")
            with raises((SparkRuntimeException, "FIRTH_UNAVAILABLE", "08006")):
                spark.table("away.default.t").collect()

    def test_a_task_whose_rows_have_expired(self, spark: SparkSession) -> None:
        spark.sql("CREATE TABLE brief TBLPROPERTIES ('table.log.ttl' = '1ms') AS SELECT 1 k")
        planned = spark.table("brief")
        planned.collect()
        for lease in spark.sql("SELECT name FROM sys.leases WHERE `table` = 'default.brief'").collect():
            spark.sql(f"CALL sys.release_lease('{lease.name}')")
        spark.sql("CALL sys.expire('brief')")
        with raises((SparkRuntimeException, "FIRTH_OFFSET_EXPIRED", "72000")):
            planned.collect()

    @pytest.mark.parametrize(
        "option, key, condition",
        [("nope", "k", "FIRTH_INVALID_OPTION"), ("maxOffsetsPerTrigger", "nullif(k, 1)", "FIRTH_INVALID_ROW")],
    )
    def test_a_stream(self, spark: SparkSession, tmp_path: Path, option: str, key: str, condition: str) -> None:
        spark.sql(f"CREATE TABLE IF NOT EXISTS sink {KEYED}")
        rows = spark.readStream.option(option, 10).table("keyed").selectExpr(f"{key} k", "v")
        query = rows.writeStream.trigger(availableNow=True).toTable("sink", checkpointLocation=str(tmp_path))
        with pytest.raises(StreamingQueryException, match=rf"\[{condition}]") as caught:
            query.awaitTermination()
        assert caught.value.getCondition() == "STREAM_FAILED"

    def test_the_manuals_example(self, spark: SparkSession, capsys: pytest.CaptureFixture[str]) -> None:
        example = re.findall(r"```python\n(.*?)```", (HOME / "docs/reference/errors.md").read_text(), re.DOTALL)[0]
        exec(example, {"spark": spark})
        assert capsys.readouterr().out.split() == re.findall(r"# (\w+)", example)


def test_a_statement_that_loses_without_the_extensions(tmp_path: Path) -> None:
    with session(tmp_path, "") as spark:
        spark.sql("CACHE TABLE keyed")
        # Spark does not know that this is the cached table, so the cache goes stale.
        writer = spark.sql("SELECT 1 k, 5 v").write.format("firth").mode("append")
        writer.option("table", "keyed").save(str(tmp_path / "data"))
        with raises((SparkRuntimeException, "FIRTH_WRITE_CONFLICT", "40001")):
            spark.sql("INSERT INTO keyed SELECT k, v + 1 FROM keyed")
