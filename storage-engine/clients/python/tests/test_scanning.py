import functools
import math
import operator
import random
import subprocess
from datetime import UTC, date, datetime
from decimal import Decimal

import datafusion
import duckdb
import polars
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
import pytest
from pyarrow import flight
from servers import LAKE, LAUNCHER, by_id

import firth
from firth import _plan


def order(number, total):
    return {"id": number, "city": [None, "Oslo", "Århus"][number % 3], "total": total}


TIERED = [order(number, number) for number in range(1000)]
CURRENT = [order(number, -1 if number < 10 else number) for number in range(1, 1010)]


@pytest.fixture(scope="module", params=["paimon", "iceberg", "delta"])
def orders(request, create):
    options = {"table.datalake.format": request.param, **LAKE}
    table = create({"id": "BIGINT", "city": "STRING", "total": "INT"}, primary_key="id", options=options)
    table.write(TIERED)
    assert table.tier() == 1000
    table.write([row for row in CURRENT if row["id"] < 10 or row["id"] >= 1000])
    table.delete([{"id": 0}])
    return table


@pytest.fixture
def served(monkeypatch):
    """The batches that the server sends."""
    batches, stream = [], _plan._stream

    def watched(node, ticket):
        for batch in stream(node, ticket):
            batches.append(batch)
            yield batch

    monkeypatch.setattr(_plan, "_stream", watched)
    return batches


def test_a_scan_joins_the_lake_and_the_log(orders, served):
    assert by_id(orders.scan().to_arrow()) == CURRENT
    assert by_id(orders.scan(lake_only=True).to_polars().to_dicts()) == TIERED
    served.clear()
    assert [orders.scan(["ID"], limit=limit).to_arrow().num_rows for limit in (0, 3)] == [0, 3]
    assert max(batch.num_rows for batch in served) == 3
    assert sum(batch.num_rows for batch in orders.scan([]).to_batches()) == len(CURRENT)


@pytest.mark.parametrize("engine", ["duckdb", "datafusion", "polars"])
def test_an_engine_queries_it_again_and_again_and_pushes_down(orders, served, engine):
    if engine == "duckdb":
        database = duckdb.connect()
        orders.to_duckdb(database, "orders")
        run = lambda sql: database.sql(sql).fetchall()  # noqa: E731
    elif engine == "datafusion":
        context = datafusion.SessionContext()
        orders.to_datafusion(context, "orders")
        run = lambda sql: [tuple(row.values()) for row in context.sql(sql).to_pylist()]  # noqa: E731
    else:
        frames = polars.SQLContext(orders=orders.to_polars())
        run = lambda sql: frames.execute(sql).collect().rows()  # noqa: E731
    assert served == []

    for _ in range(2):
        served.clear()
        assert run("SELECT sum(id) FROM orders WHERE total < 0") == [(45,)]
        assert sum(batch.num_rows for batch in served) == 9 and "city" not in served[0].schema.names
        assert run("SELECT count(*) FROM orders") == [(len(CURRENT),)]
        assert run("SELECT id FROM orders WHERE city = 'Oslo' AND id IN (4, 5)") == [(4,)]
        assert len(run("SELECT * FROM orders LIMIT 5")) == 5
        assert run("SELECT count(*) FROM orders a JOIN orders b ON a.id = b.total") == [(1000,)]


def test_random_filters_mean_what_they_do_in_pyarrow(create, served):
    values = {
        "n": [-1, 0, 5, 2**20],
        "x": [-math.inf, -0.0, 0.0, 0.5, math.nan],
        "s": ["", "a", "ab", "é'"],
        "d": [Decimal("0.10"), Decimal("7.00")],
        "day": [date(1969, 12, 31), date(2026, 1, 31)],
        "at": [datetime(2026, 1, 31, tzinfo=UTC), datetime(2026, 1, 31, 0, 0, 0, 1, UTC)],
        "flag": [False, True],
    }
    kinds = ["INT", "DOUBLE", "STRING", "DECIMAL(5,2)", "DATE", "TIMESTAMP", "BOOLEAN"]
    table = create({"id": "INT"} | dict(zip(values, kinds, strict=True)))
    chance = random.Random(1)
    table.write([{"id": i} | {name: chance.choice([*some, None]) for name, some in values.items()} for i in range(300)])
    whole = table.scan().to_arrow()

    def condition(depth):
        name = chance.choice(list(values))
        column, value = pc.field(name), chance.choice(values[name] + [0.5, 2**40] * (name == "n"))
        if depth == 0:
            return chance.choice(
                [column < value, column >= value, pc.scalar(value) > column, column == value, column != value]
                + [column.is_null(), column.is_null(True), column.isin(chance.sample([*values[name], None], 2))]
                + [pc.field("flag"), pc.starts_with(pc.field("s"), "a"), pc.field("id") + 1 > 100]
            )
        one, other = condition(depth - 1), condition(chance.randrange(depth))
        return chance.choice([one & other, one | other, ~one])

    narrowed = 0
    for _ in range(120):
        wanted = condition(chance.randrange(3))
        served.clear()
        assert by_id(table.scan(["id"], wanted).to_arrow()) == by_id(whole.filter(wanted).select(["id"])), wanted
        narrowed += sum(batch.num_rows for batch in served) < 300
    assert narrowed > 60
    with pytest.raises(firth.InvalidError, match="no column 'nope'"):
        table.scan(filter=pc.field("nope") > 1)
    with pytest.raises(firth.InvalidError, match="does not fit"):
        table.scan(filter=pc.field("s") > 1)


def test_a_plan_is_released_when_its_reader_is_done(create, monkeypatch):
    table = create({"id": "INT"})
    table.write([{"id": 1}])
    actions, act = [], flight.FlightClient

    class Watched(act):
        def do_action(self, action, options):
            actions.append(list(super().do_action(action, options)))
            return []

    monkeypatch.setattr(flight, "FlightClient", Watched)
    with firth.connect(table._cluster.nodes[0].address) as own:
        batches = own.table(table.name).scan().to_batches()
        next(batches)
        assert actions == []
        batches.close()
    assert len(actions) == 1


def test_a_view_of_a_table_whose_columns_have_changed_says_so(connection, create):
    table = create({"id": "INT"})
    scan = table.scan()
    connection.drop_table(table.name)
    connection.create_table(table.name, {"id": "STRING"})

    with pytest.raises(firth.ConflictError, match="have changed"):
        scan.to_arrow()


def test_the_command_line_loads_what_pyarrow_saves_as_parquet(server, connection, create, tmp_path):
    rows = pa.table(
        {
            "id": pa.array([1, 2**32 - 1], pa.uint32()),
            "huge": pa.array([2**64 - 1, None], pa.uint64()),
            "at": pa.array([1000, None], pa.timestamp("ms", "UTC")),
            "nested": [{"tags": ["a", None]}, None],
            "counts": pa.array([{"x": 1}, {}], pa.map_(pa.string(), pa.int8())),
        }
    )
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/_SUCCESS").touch()
    for part, codec in enumerate(["snappy", "zstd"]):
        pyarrow.parquet.write_table(rows.slice(part, 1), tmp_path / f"parts/{part}.parquet", compression=codec)
    pyarrow.parquet.write_table(rows.select(["id"]), tmp_path / "ids")
    narrow = create({"ID": "INT"})

    def load(*arguments):
        command = [LAUNCHER, "table", "load", *arguments, "--servers", server.address]
        return subprocess.run(command, capture_output=True, text=True).stderr

    assert load(tmp_path / "parts") == ""
    assert by_id(connection.table("parts").scan().to_arrow()) == rows.to_pylist()
    assert "is INT and cannot take 4294967295" in load(tmp_path / "ids", "--table", narrow.name)


ODD = pa.table(
    {
        "id": pa.array(range(7), pa.int32()),
        "i": [1, None, 3, 4, 5, 6, 7],
        "d": [1.0, None, math.nan, 2.5, -0.0, 0.0, math.inf],
        "s": ["a", None, "b", "c", "d", "e", "f"],
    }
)


@pytest.fixture(scope="module")
def odd(create):
    table = create(ODD.schema)
    table.write(ODD)
    return table


def test_datafusion_answers_as_it_does_from_memory(odd):
    context = datafusion.SessionContext()
    odd.to_datafusion(context, "stored")
    context.register_record_batches("memory", [ODD.to_batches()])
    values = ("1", "0.0", "-0.0", "'NaN'::double")
    conditions = [f"d {sign} {value}" for sign in ("=", "!=", "<", "<=", ">", ">=") for value in values]
    conditions += ["i IN (1, 2, 7, 9)", "i IN (1, 2, 7, NULL)", "s IN ('a', 'b', 'x', 'y')", "d IN (1, 2.5, 7, 9)"]
    conditions += ["d IN (0.0, 'NaN'::double, 7, 9)", "d BETWEEN 1 AND 'NaN'::double", "d = d", "i IS NULL OR d > 2"]
    for condition in conditions + [f"NOT ({condition})" for condition in conditions]:
        found = [context.sql(f"SELECT id FROM {name} WHERE {condition}").to_pylist() for name in ("stored", "memory")]
        assert by_id(pa.Table.from_pylist(found[0])) == found[1], condition


def test_polars_answers_as_it_does_from_memory(odd):
    d, i = polars.col("d"), polars.col("i")
    signs = (d.eq, d.ne, d.lt, d.le, d.gt, d.ge)
    conditions = [sign(value) for sign in signs for value in (1, 0.0, -0.0, math.nan)]
    conditions += [i.is_in([1, 3]), i.is_in([1, None]), i.is_in([1, None], nulls_equal=True), d.is_in([0.0, math.nan])]
    conditions += [d.is_between(1, math.nan), d.is_nan(), i.is_null() | (d > 2), d * 2 > 3]
    for condition in conditions + [~condition for condition in conditions]:
        found = odd.to_polars().filter(condition).collect()["id"].sort().to_list()
        assert found == polars.DataFrame(ODD).filter(condition)["id"].to_list(), str(condition)


def test_a_filter_of_any_size_works(odd):
    many = functools.reduce(operator.or_, (pc.field("i") == 2 * number for number in range(2000)))
    long = pc.field("s").isin(["a", *(f"{number:300}" for number in range(4000))])

    assert sorted(odd.scan(["i"], many).to_arrow()["i"].to_pylist()) == [4, 6]
    assert odd.scan(["id"], long).to_arrow().to_pylist() == [{"id": 0}]
