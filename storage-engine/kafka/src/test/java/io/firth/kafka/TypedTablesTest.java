package io.firth.kafka;

import static io.firth.kafka.TestKafka.assertFails;
import static io.firth.kafka.TestKafka.send;
import static io.firth.kafka.TestKafka.text;
import static io.firth.kafka.TestKafka.values;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spec.TypeNames;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestCluster;
import io.firth.wire.Threads;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TopicExistsException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Any table is a topic of JSON. */
class TypedTablesTest {
    @RegisterExtension
    static final TestKafka kafka = TestKafka.shared();

    private static final TableDefinition LOG = TableDefinition.of(
                    Field.of("k", DataType.BIGINT), Field.of("v", DataType.STRING))
            .withOption("bucket.num", "3");
    private static final TableDefinition SUMS = TableDefinition.of(
                    Field.of("k", DataType.BIGINT), Field.of("n", DataType.BIGINT))
            .withPrimaryKey("k")
            .withOption("table.merge-engine", "aggregation")
            .withOption("fields.n.agg", "sum");
    private final Producer<byte[], byte[]> producer = kafka.producer();

    @Test
    void aKeyedTableTakesUpsertsAndDeletesAndReadsAsItsChanges() {
        String topic = kafka.table(LOG.withPrimaryKey("k"));
        send(producer, topic, "{\"k\": 1}", "{\"v\": \"a\"}");
        send(producer, topic, "for the partitioner", "{\"k\": 1, \"v\": \"b\"}");
        send(producer, topic, "2", "{\"v\": \"c\"}");
        send(producer, topic, "1", null);
        assertThat(kafka.rows(topic)).containsExactly(Row.of(2L, "c"));
        assertThat(kafka.drain(topic))
                .filteredOn(record -> text(record.key()).equals("{\"k\":1}"))
                .map(record -> text(record.value()))
                .containsExactly("{\"k\":1,\"v\":\"a\"}", "{\"k\":1,\"v\":\"b\"}", null);
    }

    /** A sum that can overflow takes commits, and the other direct writes. */
    @ParameterizedTest
    @ValueSource(strings = {"BIGINT", "DOUBLE"})
    void aBatchThatSpansBucketsCountsOnceThroughARescale(String type) throws IOException {
        String topic =
                kafka.table(TableDefinition.of(Field.of("k", DataType.BIGINT), Field.of("n", TypeNames.type(type)))
                        .withOptions(SUMS.options()));
        String[] rows = IntStream.range(0, 20)
                .mapToObj(k -> "{\"k\": %d, \"n\": 1}".formatted(k))
                .toArray(String[]::new);
        for (int buckets : List.of(4, 7, 2)) {
            kafka.firth().admin().rescale(TablePath.parse(topic), buckets);
            try (RawKafka raw = new RawKafka(kafka)) {
                assertThat(List.of(raw.send(topic, 0, 0, rows), raw.send(topic, 0, 20, rows[3])))
                        .containsOnly("-1");
            }
        }
        assertThat(kafka.rows(topic))
                .hasSize(20)
                .allMatch(row -> ((Number) row.get(1)).intValue() == (row.get(0).equals(3L) ? 2 : 1));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "|{\"k\": \"three\"}|'k'",
                "|{\"k\": 1, \"w\": 1}|'w'",
                "|not JSON|not JSON",
                "|{\"v\": \"a\"}|cannot be null",
                "{\"k\": 1}|{\"k\": 2}|differ",
                "||neither"
            })
    void aRecordThatDoesNotFitIsRefusedWithItsReason(String key, String value, String words) {
        String topic = kafka.table(LOG.withPrimaryKey("k"));
        send(producer, topic, null, "{\"k\": 7}");
        assertFails(InvalidRecordException.class, words, () -> send(producer, topic, key, value));
        send(producer, topic, null, "{\"k\": 8}");
        assertThat(kafka.rows(topic)).containsExactlyInAnyOrder(Row.of(7L, null), Row.of(8L, null));
    }

    @Test
    void whatOnlyTheGroupCanRefuseStopsNoOtherRecord() {
        String topic = kafka.table(SUMS);
        send(producer, topic, "1", "{\"n\": " + Long.MAX_VALUE + "}");
        assertFails(InvalidRecordException.class, "'n'", () -> send(producer, topic, "1", "{\"n\": 1}"));
        send(producer, topic, "1", "{\"n\": -1}");
        assertThat(kafka.rows(topic)).containsExactly(Row.of(1L, Long.MAX_VALUE - 1));
    }

    @Test
    void aDeadLetterTableGetsThemOnceEach() throws IOException {
        String letters = TestKafka.name();
        String topic = kafka.table(LOG.withOption("table.kafka.dead-letter-table", letters));
        try (RawKafka raw = new RawKafka(kafka)) {
            for (int again = 0; again < 2; again++) {
                assertThat(List.of(
                                raw.send(topic, 0, 0, "{\"k\": 1}", "bad"),
                                raw.send(topic, 0, 2, "{\"k\": true}"),
                                raw.send(topic, 0, 3, "{\"k\": 2}")))
                        .containsExactly("-1", "-1", "1");
            }
        }
        assertThat(kafka.rows(topic)).containsExactly(Row.of(1L, null), Row.of(2L, null));
        assertThat(kafka.rows(letters))
                .map(row -> text(row.get(1)) + " " + row.get(4) + " " + row.get(5))
                .satisfiesExactly(
                        one -> assertThat(one).startsWith("bad " + topic).contains("not JSON"),
                        other -> assertThat(other).contains("'k'"));
        assertThat(values(kafka.drain(letters))).containsExactly("bad", "{\"k\": true}");
    }

    @Test
    void rowsThatOthersWriteAreRecordsAtTheTimeOfTheirCommit() {
        String topic = kafka.table(LOG.withOption("bucket.num", "1"));
        TestCluster.write(kafka.firth(), TablePath.parse(topic), List.of(Row.of(1L, "é")));
        long time = kafka.drain(topic).get(0).timestamp();
        TopicPartition partition = new TopicPartition(topic, 0);
        assertThat(values(kafka.drain(topic))).containsExactly("{\"k\":1,\"v\":\"é\"}");
        assertThat(kafka.consumer()
                        .offsetsForTimes(Map.of(partition, time))
                        .get(partition)
                        .offset())
                .isZero();
        assertThat(kafka.consumer().offsetsForTimes(Map.of(partition, time + 1)).get(partition))
                .isNull();
    }

    @Test
    void aSchemalessStreamHasKeysAndValuesAsTheyAre() {
        String topic = kafka.table(io.firth.client.Streams.RAW);
        send(producer, topic, "key", "no JSON");
        assertThat(kafka.drain(topic))
                .map(record -> text(record.key()) + " " + text(record.value()))
                .containsExactly("key no JSON");
    }

    @Test
    void aPartitionedTableIsNoTopic() {
        String table = kafka.table(LOG.partitionedBy("v"));
        assertThat(Threads.join(kafka.admin().listTopics().names())).doesNotContain(table);
        assertFails(
                TopicExistsException.class,
                "",
                () -> Threads.join(kafka.admin()
                        .createTopics(List.of(new NewTopic(table, 1, (short) 1)))
                        .all()));
    }

    @Test
    void aSumThatOverflowsInOneBucketLeavesNothingOfItsBatchAndHoldsUpNoOther() throws IOException {
        String topic = kafka.table(SUMS);
        String[] ones = IntStream.range(0, 20)
                .mapToObj(k -> "{\"k\": %d, \"n\": 1}".formatted(k))
                .toArray(String[]::new);
        try (RawKafka raw = new RawKafka(kafka)) {
            assertThat(List.of(
                            raw.send(topic, 0, 0, "{\"k\": 0, \"n\": " + Long.MAX_VALUE + "}"),
                            raw.send(topic, 0, 1, ones),
                            raw.send(topic, 0, 21, Arrays.copyOfRange(ones, 1, 20)),
                            raw.send(topic, 0, 21, Arrays.copyOfRange(ones, 1, 20))))
                    .containsExactly("-1", "INVALID_RECORD", "-1", "-1");
        }
        assertThat(kafka.rows(topic)).hasSize(20).extracting(row -> row.get(1)).containsOnly(1L, Long.MAX_VALUE);
    }
}
