from datetime import UTC, datetime

import pytest
from servers import LAKE

import firth


def changes(pages):
    return [(record.change, record.row["n"]) for page in pages for record in page]


@pytest.fixture
def stock(create):
    table = create({"id": "INT", "n": "INT"}, primary_key="id", options=LAKE)
    table.write([{"id": 1, "n": 1}])
    return table


def test_a_follower_starts_where_it_is_told_and_goes_on_from_a_cursor(stock):
    latest = stock.follow(idle_timeout=0)
    stock.write([{"id": 1, "n": 2}])
    (page,) = latest
    stock.delete([{"id": 1}])

    assert page.to_arrow().drop_columns("_commit_timestamp").to_pylist() == [
        {"id": 1, "n": 2, "_change_type": "update_after"}
    ]
    assert changes(stock.follow(cursor=page.cursor, idle_timeout=0)) == [("delete", 2)]
    assert [change for change, _ in changes(stock.follow("earliest", feed="changelog", idle_timeout=0))] == [
        "insert",
        "update_before",
        "update_after",
        "delete",
    ]
    paired = next(stock.follow(datetime(2020, 1, 1, tzinfo=UTC), feed="binlog"))
    assert [record.before for record in paired][:2] == [None, {"id": 1, "n": 1}]


def test_a_snapshot_is_followed_by_exactly_the_later_changes(stock):
    stock.tier()
    stock.write([{"id": 1, "n": 2}])
    pages = stock.follow("snapshot", idle_timeout=0)
    first = next(pages)
    stock.write([{"id": 1, "n": 3}])

    assert changes([first, *pages]) == [("insert", 2), ("update_after", 3)]


def test_a_consumer_gets_again_what_it_has_not_acknowledged(connection, stock):
    stock.write([{"id": 2, "n": 2}])
    connection.create_subscription("billing", stock.name, options={"retryDelay": "1ms"})

    with connection.consumer("billing") as consumer:
        (first,), (second,) = consumer.receive(1, 60), consumer.receive(1, 60)
        consumer.acknowledge([first])
        consumer.reject([second])
        assert [(record.id, record.attempt) for record in consumer.receive(timeout=60)] == [(second.id, 2)]
    with connection.consumer("billing") as consumer:
        page = consumer.receive(timeout=60)
        assert [record.row for record in page] == [second.row]
        consumer.acknowledge(page)
        assert consumer.receive(timeout=0).to_arrow().num_rows == 0

    connection.drop_subscription("billing")
    with pytest.raises(firth.NotFoundError):
        connection.consumer("billing")


def test_the_snapshot_of_an_empty_table_has_a_cursor(create):
    table = create({"id": "INT"})
    (page,) = table.follow("snapshot", idle_timeout=0)
    table.write([{"id": 1}])

    assert len(page) == 0
    assert [record.row for later in table.follow(cursor=page.cursor, idle_timeout=0) for record in later] == [{"id": 1}]
