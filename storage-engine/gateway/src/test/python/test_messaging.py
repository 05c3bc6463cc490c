"""Publishing and subscribing with nothing but the published .proto files."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import grpc
import pytest
from conftest import HOME, Node


@pytest.fixture
def pb(protos: Callable[[str], Any]) -> Any:
    return protos("messaging_pb2")


@pytest.fixture
def stubs(nodes: list[Node], protos: Callable[[str], Any]) -> Iterator[list[Any]]:
    with nodes[0].channel() as one, nodes[1].channel() as other:
        yield [protos("messaging_pb2_grpc").MessagingServiceStub(channel) for channel in (one, other)]


@pytest.mark.usefixtures("pb")
def test_the_manuals_example_runs(node: Node, capsys: pytest.CaptureFixture[str]) -> None:
    example = re.findall(r"```python\n(.*?)```", (HOME / "docs/reference/messaging.md").read_text(), re.DOTALL)[0]

    exec(example.replace("127.0.0.1:9410", node.address), {})

    assert capsys.readouterr().out == "alice b'hello'\n"
    assert node.rest("GET", "/v1/subscriptions/greeter")["backlog"] == 0


def test_records_arrive_in_order_through_any_node_in_replies_that_a_default_client_takes(
    stubs: list[Any], pb: Any
) -> None:
    stubs[0].CreateStream(pb.CreateStreamRequest(stream="blobs", options={"table.log.arrow.compression.type": "gzip"}))
    stubs[1].Subscribe(pb.SubscribeRequest(subscription="blobs", source="blobs", options={"delivery": "key_ordered"}))
    values = [bytes([number]) * (1 << 20) for number in range(10)]
    publish = pb.PublishRequest(table="blobs", messages=[{"key": "k", "value": v} for v in values], idempotency_key="1")
    for stub in stubs:
        stub.Publish(publish)

    received = []
    for turn in range(5):
        who = {"subscription": "blobs", "consumer": "python"}
        records = stubs[turn % 2].Receive(pb.ReceiveRequest(**who, wait_millis=20_000)).records
        received += [(record.message.value, record.attempt) for record in records]
        stubs[0].Acknowledge(pb.AcknowledgeRequest(**who, ids=[record.id for record in records]))

    assert received == [(value, 1) for value in values]
    assert not stubs[0].Receive(pb.ReceiveRequest(**who)).records


def test_a_table_with_a_schema_takes_and_gives_json(node: Node, stubs: list[Any], pb: Any) -> None:
    table = node.create({"id": "INT", "v": "STRING"}, {"primary.key": "id"})
    stubs[0].Publish(pb.PublishRequest(table=table, messages=[{"row": '{"id": 1, "v": "a"}'}]))
    stubs[0].Subscribe(pb.SubscribeRequest(subscription=table, source=f"{table}$binlog", options={"start": "latest"}))
    with pytest.raises(grpc.RpcError, match="Row 2: Field 'id'") as refusal:
        stubs[0].Publish(pb.PublishRequest(table=table, messages=[{"row": '{"id": 2}'}, {"row": '{"id": "x"}'}]))
    stubs[0].Publish(pb.PublishRequest(table=table, messages=[{"row": '{"id": 1, "v": "b"}'}]))

    (record,) = stubs[1].Receive(pb.ReceiveRequest(subscription=table, consumer="c", wait_millis=20_000)).records

    assert dict(refusal.value.trailing_metadata())["firth-error"] == "INVALID_ROW"
    assert [json.loads(record.before), json.loads(record.message.row)] == [{"id": 1, "v": "a"}, {"id": 1, "v": "b"}]
