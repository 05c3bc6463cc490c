from datetime import UTC, date, datetime
from decimal import Decimal

import pandas
import polars
import pyarrow as pa
import pytest
from servers import by_id

import firth

SCHEMA = pa.schema(
    {
        "id": pa.int32(),
        "flag": pa.bool_(),
        "ratio": pa.float32(),
        "price": pa.decimal128(20, 2),
        "a b/é": pa.string(),
        "bytes": pa.binary(),
        "day": pa.date32(),
        "at": pa.timestamp("us", "UTC"),
        "wall": pa.timestamp("us"),
        "tags": pa.list_(pa.string()),
        "counts": pa.map_(pa.string(), pa.int16()),
        "place": pa.struct({"city": pa.string(), "zips": pa.list_(pa.int32())}),
    }
)
FULL = {
    "id": 1,
    "flag": True,
    "ratio": 0.5,
    "price": Decimal("123456789012345678.90"),
    "a b/é": "😀",
    "bytes": b"\0\xff",
    "day": date(2026, 1, 31),
    "at": datetime(2026, 1, 31, 12, 0, 0, 1, UTC),
    "wall": datetime(1969, 12, 31, 23, 59, 59),
    "tags": ["a", None],
    "counts": {"x": 1, "y": None},
    "place": {"city": "Oslo", "zips": []},
}
ROWS = [FULL, dict.fromkeys(FULL) | {"id": 2}]
ARROW = pa.Table.from_pylist(ROWS, SCHEMA)


@pytest.mark.parametrize(
    "rows",
    [
        lambda: ROWS,
        lambda: ARROW,
        lambda: ARROW.to_reader(),
        lambda: ARROW.to_pandas().set_index("id"),
        lambda: pandas.DataFrame(ROWS),
        lambda: polars.DataFrame(ARROW),
    ],
    ids=["dicts", "arrow", "reader", "pandas from arrow", "pandas from dicts", "polars"],
)
def test_every_type_comes_back_from_every_source(create, rows):
    table = create(SCHEMA, primary_key="id")

    assert table.write(rows()) == 2

    assert table.lookup([{"id": 2}, {"id": 3}, {"id": 1}]) == [ROWS[1], None, ROWS[0]]
    assert by_id(table.scan().to_arrow()) == ARROW.to_pylist()


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"id": 2**31}, "'id' is INT and cannot take 2147483648"),
        ({"id": 1.5}, "cannot take 1.5"),
        ({"flag": "true"}, "'flag' is BOOLEAN"),
        ({"id": 2**70}, "'id'"),
        ({"ratio": 0.123456789012}, "'ratio' is FLOAT"),
        ({"price": Decimal("0.001")}, "'price'"),
        ({"at": datetime(2026, 1, 31)}, "time zone"),
        ({"day": datetime(2026, 1, 31, 12)}, "'day' is DATE"),
        ({"tags": "abc"}, "takes lists"),
        ({"place": {"zips": [1.5]}}, "place.zips"),
        ({"place": {"town": "Oslo"}}, "town"),
        ({"nope": 1}, "nope"),
    ],
)
def test_a_value_that_would_change_is_refused(create, row, words):
    table = create(SCHEMA)

    with pytest.raises(firth.InvalidError, match=words):
        table.write([{"id": 7}, row])

    assert table.scan().to_arrow().num_rows == 0


def test_what_loses_nothing_is_cast(create):
    table = create({"id": "INT", "n": "SMALLINT", "price": "DECIMAL(5,2)", "city": "STRING", "day": "DATE"})
    days = pandas.to_datetime(["2026-01-31", None]).as_unit("ns")
    city = pandas.Categorical(["a", "a"])

    table.write(pandas.DataFrame({"ID": [1, 2], "n": [3, None], "price": [0.1, 2], "city": city, "day": days}))

    assert [list(row.values()) for row in by_id(table.scan().to_arrow())] == [
        [1, 3, Decimal("0.10"), "a", date(2026, 1, 31)],
        [2, None, Decimal("2.00"), "a", None],
    ]


def test_a_keyed_write_keeps_the_columns_that_it_lacks(create):
    table = create({"id": "BIGINT", "a": "BIGINT", "b": "INT"}, primary_key=["id"])
    table.write([{"id": number, "a": 2**62 + 1, "b": 1} for number in range(2500)])

    table.write([{"id": 1, "a": None}])
    table.delete([{"id": 2}])

    found = table.lookup([{"id": number} for number in range(2500)])
    assert (len(found), found[1:3], found[-1]["id"]) == (2500, [{"id": 1, "a": None, "b": 1}, None], 2499)
    assert set(table.scan(["a"]).to_pandas()["a"].dropna()) == {2**62 + 1}
    with pytest.raises(firth.InvalidError, match="same columns"):
        table.write([{"id": 1, "a": 1}, {"id": 3, "b": 1}])


def test_a_write_is_one_commit_and_a_repeat_adds_nothing(create):
    table = create({"id": "BIGINT", "text": "STRING"})
    large = pa.table({"id": range(40), "text": ["x" * 1_000_000] * 40})

    def failing():
        yield from large.to_batches()
        raise KeyError("the source has failed")

    with pytest.raises(Exception, match="the source has failed"):
        table.write(pa.RecordBatchReader.from_batches(large.schema, failing()))
    assert [table.write(large, idempotency_key="k") for _ in range(2)] + [table.write([])] == [40, 40, 0]
    assert table.scan(["id"]).to_arrow().num_rows == 40


def test_tables_are_made_described_and_dropped(connection):
    connection.create_database("shop")
    schema = pa.schema([pa.field("id", pa.uint32(), False), pa.field("region", pa.large_string())])
    table = connection.create_table("shop.orders", schema, partitioned_by="region", options={"bucket.num": 2})

    described = connection.table("shop.orders").describe()

    assert described.columns == [firth.Column("id", "BIGINT", False, ""), firth.Column("region", "STRING", True, "")]
    assert (described.partitioned_by, described.options["bucket.num"]) == (["region"], "2")
    assert connection.tables("shop") == [connection.create_table("shop.orders", schema, exist_ok=True).name]
    with pytest.raises(firth.ExistsError):
        connection.create_table("shop.orders", schema)
    with pytest.raises(firth.InvalidError, match="no type for column 'span'"):
        connection.create_table("spans", {"span": pa.duration("s")})
    connection.drop_table("shop.orders")
    with pytest.raises(firth.NotFoundError, match=r"^There is no table shop.orders\.$") as refusal:
        table.write([{"id": 1}])
    assert refusal.value.code == "TABLE_NOT_FOUND"
    with pytest.raises(firth.FirthError, match=r"a/b\?c"):
        connection.table("a/b?c")


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("DATE", [date(2026, 1, 1), datetime(2026, 1, 2, 12, 30)]),
        ("TIMESTAMP", [datetime(2026, 1, 2, tzinfo=UTC), 1767225600]),
        ("DOUBLE", [1.5, True]),
        ("TIMESTAMP_NTZ", [pandas.Timestamp("2026-01-01 00:00:00.000000001")]),
    ],
)
def test_a_value_is_not_cut_to_fit_its_neighbours(create, kind, values):
    table = create({"v": kind})
    for rows in ([{"v": value} for value in values], pandas.DataFrame({"v": values}, dtype=object)):
        with pytest.raises(firth.InvalidError, match="'v'"):
            table.write(rows)


@pytest.mark.parametrize(
    ("kind", "rows", "stored"),
    [
        (
            "TIMESTAMP_NTZ",
            [{"v": date(2026, 1, 1)}, {"v": datetime(2026, 1, 2, 12, 30)}, {"v": pandas.NaT}],
            [datetime(2026, 1, 1), datetime(2026, 1, 2, 12, 30), None],
        ),
        ("DECIMAL(38,2)", [{"v": Decimal("9.99")}, {"v": 100}, {"v": 10**20}], [Decimal("9.99"), 100, 10**20]),
        ("STRING", polars.DataFrame({"v": ["a", None]}, {"v": polars.Categorical}), ["a", None]),
        ("STRING", pandas.DataFrame({"v": [float("nan")]}), [None]),
        ("INT", [{"v": None}], [None]),
        ("ARRAY<INT>", [{"v": [None] * 1000}], [[None] * 1000]),
    ],
)
def test_mixed_and_missing_values_are_stored_as_they_are(create, kind, rows, stored):
    table = create({"v": kind}, options={"bucket.num": "1"})
    table.write(rows)
    assert table.scan().to_arrow()["v"].to_pylist() == stored
