"""Arrow Flight from pyarrow alone."""

import json
import re
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pytest
from conftest import HOME, Node
from pyarrow import flight

ORDERS = {"id": "BIGINT", "city": "STRING", "total": "INT"}
LAKE = {"table.datalake.enabled": "true", "table.datalake.freshness": "1d"}


def order(number: int, total: int | None = None) -> dict[str, Any]:
    return {"id": number, "city": [None, "Oslo", "Århus"][number % 3], "total": number if total is None else total}


TIERED = [order(number) for number in range(100)]
CURRENT = [order(number, -1 if number < 10 else None) for number in range(1, 110)]


def command(**fields: object) -> flight.FlightDescriptor:
    return flight.FlightDescriptor.for_command(json.dumps(fields))


def read(node: Node, descriptor: flight.FlightDescriptor, reader: Node | None = None) -> pa.Table:
    plan = flight.connect(node.flight).get_flight_info(descriptor)
    client = flight.connect((reader or node).flight)
    return pa.concat_tables([plan.schema.empty_table(), *(client.do_get(e.ticket).read_all() for e in plan.endpoints)])


def by_id(table: pa.Table) -> list[dict[str, Any]]:
    return sorted(table.to_pylist(), key=lambda row: row["id"])


def put(node: Node, descriptor: flight.FlightDescriptor, *parts: pa.Table) -> Any:
    client = flight.connect(node.flight)
    writer, results = client.do_put(descriptor, parts[0].schema)
    with writer:
        for part in parts:
            writer.write_table(part, max_chunksize=1000)
        writer.write_metadata(b"commit")
        writer.done_writing()
        result = results.read()
    return json.loads(result.to_pybytes())


@pytest.fixture(scope="module", params=["paimon", "iceberg", "delta"])
def orders(request: pytest.FixtureRequest, node: Node) -> str:
    """Has TIERED in its lake, and CURRENT with the log after that."""
    table = node.create(ORDERS, {"primary.key": "id", "table.datalake.format": request.param, **LAKE})
    node.write(table, TIERED)
    node.tier(table)
    node.write(table, [row for row in CURRENT if row not in TIERED])
    node.rest("POST", f"/v1/tables/default/{table}/deletes", [{"id": 0}])
    return table


def test_one_node_plans_a_union_read_and_another_serves_it(nodes: list[Node], orders: str) -> None:
    whole = flight.FlightDescriptor.for_path("default", orders)

    assert len(flight.connect(nodes[0].flight).get_flight_info(whole).endpoints) == 4
    assert by_id(read(nodes[0], whole, nodes[1])) == CURRENT
    assert by_id(read(nodes[0], command(table=orders, lake_only=True))) == TIERED
    assert by_id(read(nodes[0], flight.FlightDescriptor.for_path("default", f"{orders}$lake"))) == TIERED


def test_filters_are_exact_and_need_not_be_on_the_columns_read(node: Node, orders: str) -> None:
    cases: list[tuple[object, Callable[[dict[str, Any]], bool]]] = [
        (["total", "=", 5], lambda row: False),
        ([["total", "<", 20], ["CITY", "!=", "Oslo"]], lambda row: row["total"] < 20 and row["city"] == "Århus"),
        ({"or": [["city", "is null"], ["id", "in", [1, 104]]]}, lambda row: not row["city"] or row["id"] in (1, 104)),
        ({"not": ["city", "starts with", "Å"]}, lambda row: row["city"] == "Oslo"),
    ]
    for condition, matches in cases:
        found = read(node, command(table=f"default.{orders}", columns=["id"], filter=condition))
        assert by_id(found) == [{"id": row["id"]} for row in CURRENT if matches(row)], condition


def test_the_manuals_read_gives_the_current_rows(node: Node, orders: str) -> None:
    example = re.findall(r"```python\n(.*?)```", (HOME / "docs/reference/flight.md").read_text(), re.DOTALL)[0]
    names: dict[str, Any] = {}
    exec(example.replace("grpc://127.0.0.1:9413", node.flight).replace("default.orders", orders), names)

    totals = pa.concat_tables(names["parts"])["total"].to_pylist()
    assert sorted(totals) == sorted(row["total"] for row in CURRENT)


def test_many_small_partitions_share_endpoints_and_a_short_cursor(node: Node) -> None:
    columns = [{"name": "day", "type": "INT"}, {"name": "id", "type": "BIGINT"}]
    node.rest("POST", "/v1/tables", {"name": "days", "columns": columns, "partitioned_by": ["day"]})
    path = flight.FlightDescriptor.for_path("default", "days")
    rows = pa.table({"day": [number % 500 for number in range(4000)], "id": range(4000)})
    put(node, path, rows)

    plan = flight.connect(node.flight).get_flight_info(path)

    assert len(plan.endpoints) <= 20
    assert len(json.loads(plan.app_metadata)["cursor"]) < 2000
    assert by_id(read(node, path)) == rows.to_pylist()


def test_a_plan_stays_frozen_and_all_its_endpoints_can_be_open_at_once(node: Node) -> None:
    table = node.create({"id": "BIGINT", "text": "STRING"}, {"bucket.num": "12", "bucket.key": "id"})
    path = flight.FlightDescriptor.for_path("default", table)
    rows = pa.table({"id": range(6000), "text": ["x" * 4000] * 6000})
    assert put(node, path, rows, rows) == {"rows": 12000}
    client = flight.connect(node.flight)
    plan = client.get_flight_info(path)
    node.write(table, [{"id": -1}])

    # Readers that leave early must give their turns back.
    for endpoint in plan.endpoints:
        client.do_get(endpoint.ticket).cancel()
    streams = [client.do_get(endpoint.ticket) for endpoint in plan.endpoints]

    assert sum(stream.read_all().num_rows for stream in streams) == 12000


def test_stalled_calls_keep_nobody_waiting_and_later_go_on(node: Node) -> None:
    table = node.create({"id": "BIGINT", "text": "STRING"}, {"bucket.num": "1", **LAKE})
    path = flight.FlightDescriptor.for_path("default", table)
    rows = pa.table({"id": range(20_000), "text": ["x" * 2000] * 20_000})
    put(node, path, rows)
    node.tier(table)
    client = flight.connect(node.flight)
    (endpoint,) = client.get_flight_info(path).endpoints

    readers = [client.do_get(endpoint.ticket) for _ in range(6)]
    begun = [reader.read_chunk().data for reader in readers]
    writers = [client.do_put(path, rows.schema)[0] for _ in range(6)]
    for writer in writers:
        writer.write_table(rows.slice(0, 100))

    assert client.do_get(endpoint.ticket).read_all().equals(rows)
    assert put(node, path, rows.slice(0, 1)) == {"rows": 1}
    for first, reader in zip(begun, readers, strict=True):
        assert pa.Table.from_batches([first, *reader.read_all().to_batches()]).equals(rows)
    for writer in writers:
        writer.write_metadata(b"commit")
        writer.close()
    assert read(node, path).num_rows == 20_601


def test_every_kind_of_value_goes_in_and_comes_out(node: Node) -> None:
    values = {
        "BIGINT": 2**62,
        "BOOLEAN": True,
        "FLOAT": 0.5,
        "DECIMAL(30,2)": Decimal("-12.34"),
        "BINARY": b"\0\xff",
        "DATE": date(1500, 1, 1),
        "TIMESTAMP": datetime(2026, 1, 31, 12, tzinfo=UTC),
        "TIMESTAMP_NTZ": datetime(2026, 1, 31, 12),
        "ARRAY<STRUCT<a: STRING>>": [{"a": "é"}, None],
        "MAP<STRING, INT>": [("k", None)],
    }
    table = node.create({f"c{i}": kind for i, kind in enumerate(values)}, {})
    path = flight.FlightDescriptor.for_path("default", table)
    client = flight.connect(node.flight)
    schema = client.get_schema(path).schema
    rows = pa.Table.from_pylist([{}, {f"c{i}": value for i, value in enumerate(values.values())}, {}], schema)

    put(node, path, rows.slice(1), rows.slice(0, 0))

    assert read(node, path).to_pylist() == rows.slice(1).to_pylist()
    assert [info.schema for info in client.list_flights() if info.descriptor == path] == [schema]


def test_writes_are_whole_and_can_be_partial_deletes_or_repeated(node: Node) -> None:
    table = node.create(ORDERS, {"primary.key": "id"})
    path = flight.FlightDescriptor.for_path("default", table)
    node.write(table, TIERED[:3])

    with pytest.raises(pa.ArrowInvalid, match="'id' is in the primary key"):
        put(node, path, pa.table({"id": [7]}), pa.table({"id": pa.array([None], pa.int64())}))
    with pytest.raises(pa.ArrowInvalid, match="'total' is INT and cannot take 2147483648"):
        put(node, path, pa.table({"id": [7, 8], "total": [1, 2**31]}))
    with pytest.raises(pa.ArrowInvalid, match="after 1 of its 2 rows"):
        put(node, command(table=table, rows=2), pa.table({"id": [7]}))
    once = command(table=table, idempotency_key="first")
    put(node, once, pa.table({"ID": [1, 2], "city": ["Bergen", "Bergen"]}))
    put(node, command(table=table, delete=True), pa.table({"id": [2]}))
    put(node, once, pa.table({"ID": [1, 2], "city": ["Bergen", "Bergen"]}))

    assert by_id(read(node, path)) == [order(0), {"id": 1, "city": "Bergen", "total": 1}]


def test_a_write_commits_only_if_its_client_says_that_it_is_complete(node: Node) -> None:
    table = node.create({"id": "BIGINT"}, {})
    path = flight.FlightDescriptor.for_path("default", table)
    client = flight.connect(node.flight)

    def send(descriptor: flight.FlightDescriptor, *messages: int | bytes | tuple[int, bytes] | Exception) -> None:
        writer, _ = client.do_put(descriptor, pa.schema({"id": pa.int64()}))
        with writer:
            for message in messages:
                match message:
                    case int():
                        writer.write_batch(pa.record_batch({"id": [message]}))
                    case bytes():
                        writer.write_metadata(message)
                    case (number, metadata):
                        writer.write_with_metadata(pa.record_batch({"id": [number]}), metadata)
                    case Exception():
                        raise message

    for unfinished in [(-1, RuntimeError("the source failed")), (-2,), (-3, b"commit", -4), (-5, b"done"), ()]:
        with pytest.raises(pa.ArrowInvalid, match="without saying that it was complete"):
            send(path, *unfinished)
    with pytest.raises(pa.ArrowInvalid, match="after 1 of its 2 rows"):
        send(command(table=table, rows=2), -6, b"commit")

    send(path, 1, b"progress", 2, b"commit")
    send(path, (3, b"commit"))
    send(path, b"commit")
    send(command(table=table, rows=2), 4, 5)
    assert [row["id"] for row in by_id(read(node, path))] == [1, 2, 3, 4, 5]


def test_the_manuals_write_commits(node: Node) -> None:
    table = node.create(ORDERS, {})
    example = re.findall(r"```python\n(.*?)```", (HOME / "docs/reference/flight.md").read_text(), re.DOTALL)[1]
    exec(example.replace("default.orders", table), {"pa": pa, "flight": flight, "client": flight.connect(node.flight)})
    assert by_id(read(node, command(table=table))) == [{"id": 1, "city": "Oslo", "total": 20}]


def test_a_map_with_a_repeated_key_is_refused(node: Node) -> None:
    table = node.create({"id": "BIGINT", "m": "ARRAY<MAP<STRING, INT>>"}, {})
    maps = pa.array([[[("a", 1), ("b", 2)]], [[("a", 1), ("a", 2)]]], pa.list_(pa.map_(pa.string(), pa.int32())))
    with pytest.raises(pa.ArrowInvalid, match="has a key twice"):
        put(node, command(table=table), pa.table({"id": [1, 2], "m": maps}))
    assert read(node, command(table=table)).num_rows == 0


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"table": "absent"}, "no table default.absent"),
        ({"colums": []}, "unknown field 'colums'"),
        ({"columns": ["totl"]}, "Did you mean 'total'"),
        ({"filter": "total > 1"}, "is not a filter"),
        ({"filter": ["total", ">", 1.5]}, "cannot take 1.5"),
        ({"filter": ["total", "=", None]}, "is null"),
        ({"lake_only": True}, "has no lake"),
    ],
)
def test_a_mistake_is_named(node: Node, fields: dict[str, object], named: str) -> None:
    with pytest.raises((pa.ArrowException, flight.FlightError), match=named):
        read(node, command(**{"table": node.create(ORDERS, {}), **fields}))


def test_a_handshake_gives_a_token_that_later_calls_carry(node: Node) -> None:
    client = flight.connect(node.flight)
    header = client.authenticate_basic_token("alice", "secret")

    assert header == (b"authorization", b"Bearer YWxpY2U6c2VjcmV0")
