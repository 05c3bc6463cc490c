"""Uses a broker through confluent-kafka, and fails on a wrong answer. It leaves 600 records in the topic `python`."""

import sys

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewPartitions, NewTopic

TOPIC = "python"
TIME = 1_750_000_000_000
broker = {"bootstrap.servers": sys.argv[1]}

admin = AdminClient(broker)
admin.create_topics([NewTopic(TOPIC, 2, config={"retention.ms": "86400000"})])[TOPIC].result()
admin.create_partitions([NewPartitions(TOPIC, 3)])[TOPIC].result()
(settings,) = admin.describe_configs([ConfigResource("topic", TOPIC)]).values()
assert settings.result()["retention.ms"].value == "86400000"

sent = set()
for number, codec in enumerate(["none", "gzip", "snappy", "lz4", "zstd"]):
    producer = Producer(broker | {"compression.type": codec, "enable.idempotence": True})
    for i in range(100 * number, 100 * number + 100):
        key, value = str(i).encode(), codec.encode() * 20
        producer.produce(TOPIC, value, key, partition=i % 3, timestamp=TIME + i, headers=[("h", key)])
        sent.add((key, value, TIME + i, key))
    assert producer.flush(60) == 0

consumer = Consumer(broker | {"group.id": "pythons", "auto.offset.reset": "earliest", "enable.auto.commit": False})
consumer.subscribe([TOPIC])
records = consumer.consume(500, 60)
assert {(one.key(), one.value(), one.timestamp()[1], dict(one.headers())["h"]) for one in records} == sent
assert consumer.offsets_for_times([TopicPartition(TOPIC, 0, TIME + 30)])[0].offset == 10
assert len(admin.describe_consumer_groups(["pythons"])["pythons"].result().members) == 1

producer = Producer(broker | {"transactional.id": "python"})
producer.init_transactions()
for outcome in ["aborted", "committed"]:
    producer.begin_transaction()
    for i in range(100):
        producer.produce(TOPIC, outcome, partition=i % 3)
    producer.flush()
    producer.send_offsets_to_transaction(consumer.position(consumer.assignment()), consumer.consumer_group_metadata())
    if outcome == "aborted":
        producer.abort_transaction()
    else:
        producer.commit_transaction()
assert sum(one.offset for one in consumer.committed(consumer.assignment())) == 500
assert [one.value() for one in consumer.consume(100, 60)] == [b"committed"] * 100
consumer.close()
