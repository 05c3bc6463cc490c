package io.firth.client;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.firth.ErrorCode;
import io.firth.aggregate.BitmapFormat;
import io.firth.client.write.StagedCommit;
import io.firth.commit.Conditions;
import io.firth.filter.Filters;
import io.firth.proto.Clearing;
import io.firth.proto.CommitRequest;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

@Timeout(120)
class MergingTest {
    @RegisterExtension
    static final ConnectedServer SERVER = new ConnectedServer();

    private static final TableDefinition COLUMNS = TestTables.with(
            TableDefinition.of(
                    Field.of("id", DataType.BIGINT), Field.of("n", DataType.BIGINT), Field.of("v", DataType.STRING)),
            "primary.key=id",
            "bucket.num=1");
    private static final TableDefinition SUMS =
            TestTables.with(COLUMNS, "table.merge-engine=aggregation", "fields.n.agg=sum");
    private static final TableDefinition VERSIONED =
            TestTables.with(COLUMNS, "table.merge-engine=versioned", "table.merge-engine.versioned.ver-column=n");

    private static Row stored(Table table) {
        return table.newLookup().get(Row.of(1L)).orElseThrow();
    }

    private static long logEnd(Table table) {
        return SERVER.admin().listBuckets(table.path()).get(0).endOffset();
    }

    static Stream<Arguments> noChanges() {
        return Stream.of(
                Arguments.of(COLUMNS, Row.of(1L, 5L, "a")),
                Arguments.of(COLUMNS.withOption("table.merge-engine", "first_row"), Row.of(1L, 6L, "b")),
                Arguments.of(VERSIONED, Row.of(1L, 4L, "b")),
                Arguments.of(VERSIONED, Row.of(1L, null, "b")),
                Arguments.of(SUMS, Row.of(1L, 0L, null)));
    }

    @ParameterizedTest
    @MethodSource("noChanges")
    void aWriteThatChangesNothingLogsNothingEvenAfterAColumnIsAdded(TableDefinition definition, Row repeat) {
        Table table = SERVER.create(definition);
        ConnectedServer.upsert(table, List.of(Row.of(1L, 5L, "a"), repeat));
        SERVER.admin().addColumns(table.path(), TestTables.fields("c", Collections.nCopies(9, DataType.INT)));
        ConnectedServer.upsert(table, List.of(repeat));

        assertThat(SERVER.log(table)).containsExactly(Row.of(1L, 5L, "a"));
    }

    @Test
    void aDeleteUnderAMergeEngineStartsTheKeyAnew() {
        Table table = SERVER.create(SUMS);
        try (UpsertWriter writer = table.newUpsertWriter()) {
            writer.upsert(Row.of(1L, 5L, "a"));
            writer.delete(Row.of(1L));
            writer.upsert(Row.of(1L, 2L, "b"));
        }
        assertThat(stored(table)).isEqualTo(Row.of(1L, 2L, "b"));
    }

    @Test
    void deletesCanBeRefusedButTruncationIsNot() {
        Table table = SERVER.create(SUMS.withOption("table.delete.behavior", "disable"));
        try (UpsertWriter writer = table.newUpsertWriter()) {
            assertRefused(ErrorCode.UNSUPPORTED, "table.delete.behavior", () -> writer.delete(Row.of(1L)));
            writer.upsert(Row.of(1L, 5L, "a"));
        }
        assertThat(stored(table)).isEqualTo(Row.of(1L, 5L, "a"));
        StagedCommit.clearNow(
                SERVER.connection().cluster(),
                SERVER.spec(table),
                Clearing.newBuilder().setMatching(Filters.ALL));
        assertThat(table.newLookup().get(Row.of(1L))).isEmpty();
    }

    @Test
    void aPartialWriteNeedsTheKeyAndTheVersion() {
        Table table = SERVER.create(VERSIONED);
        assertRefused(ErrorCode.INVALID_ARGUMENT, "'id'", () -> table.newUpsertWriter("n", "v"));

        UpsertWriter writer = table.newUpsertWriter("id", "v");
        writer.upsert(Row.of(1L, "a"));
        assertRefused(ErrorCode.INVALID_ARGUMENT, "version column 'n'", writer::close);
    }

    @Test
    void aMalformedBitmapIsRefusedAndChangesNothing() {
        Table table = SERVER.create(TestTables.with(
                TableDefinition.of(Field.of("id", DataType.BIGINT), Field.of("users", DataType.BINARY)),
                "primary.key=id",
                "table.merge-engine=aggregation",
                "fields.users.agg=rbm32"));
        Row good = Row.of(1L, BitmapFormat.RBM32.empty().toBytes());
        ConnectedServer.upsert(table, List.of(good));

        assertRefused(
                ErrorCode.INVALID_ROW,
                "'users'",
                () -> ConnectedServer.upsert(table, List.of(Row.of(1L, new byte[] {1, 2}))));
        assertThat(stored(table)).isEqualTo(good);
    }

    @Test
    void anAddedColumnGetsAFunctionOnce() {
        TablePath path = SERVER.create(SUMS).path();
        SERVER.admin().addColumns(path, Field.of("most", DataType.INT));
        SERVER.admin().alterOptions(path, Map.of("fields.most.agg", "max"), List.of());
        Table table = SERVER.connection().table(path);
        ConnectedServer.upsert(table, List.of(Row.of(1L, 1L, "a", 7), Row.of(1L, 1L, "b", 3)));

        assertThat(stored(table)).isEqualTo(Row.of(1L, 2L, "b", 7));
        assertRefused(
                ErrorCode.INVALID_OPTION,
                "cannot be changed",
                () -> SERVER.admin().alterOptions(path, Map.of("fields.MOST.agg", "min"), List.of()));
        assertRefused(
                ErrorCode.INVALID_OPTION,
                "cannot be changed",
                () -> SERVER.admin().alterOptions(path, Map.of(), List.of("fields.most.agg")));
        assertRefused(
                ErrorCode.INVALID_SCHEMA,
                "NOT NULL",
                () -> SERVER.admin().addColumns(path, Field.required("x", DataType.INT)));
        assertRefused(
                ErrorCode.INVALID_SCHEMA,
                "MOST",
                () -> SERVER.admin().addColumns(path, Field.of("MOST", DataType.INT)));
    }

    @Test
    void aWriteThatWouldOverflowASumIsRefusedAndAReplayIsNot() {
        Table table = SERVER.create(SUMS);
        CommitRequest.Builder once = CommitRequest.newBuilder()
                .addProperties(Conditions.epoch(SERVER.spec(table).id(), "q", 0));
        for (int replay = 0; replay < 2; replay++) {
            SERVER.commit(table, List.of(Row.of(1L, Long.MAX_VALUE - 1, null)), once.clone());
        }
        List<Row> two = List.of(Row.of(1L, 1L, null), Row.of(1L, 1L, null));
        assertRefused(ErrorCode.INVALID_ROW, "[id] = [1]", () -> SERVER.commit(table, two, CommitRequest.newBuilder()));
        assertRefused(
                ErrorCode.INVALID_ROW, "overflow", () -> ConnectedServer.upsert(table, List.of(Row.of(1L, 2L, null))));
        assertThat(stored(table)).isEqualTo(Row.of(1L, Long.MAX_VALUE - 1, null));

        SERVER.commit(
                table,
                two,
                CommitRequest.newBuilder().setClearing(Clearing.newBuilder().setMatching(Filters.ALL)));
        assertThat(stored(table)).isEqualTo(Row.of(1L, 2L, null));
    }

    @Test
    void anOverflowIsFoundInACommitThatDoesNotFitInMemory() {
        Table table = SERVER.create(SUMS.withOption("bucket.num", "1"));
        List<Row> rows = LongStream.range(0, 200_001)
                .mapToObj(id -> Row.of(id % 200_000, Long.MAX_VALUE, null))
                .toList();
        assertRefused(
                ErrorCode.INVALID_ROW, "[id] = [0]", () -> SERVER.commit(table, rows, CommitRequest.newBuilder()));
    }

    @Test
    void aSumIsExactThroughALostReplyAReplayedEpochAndACrash() throws IOException {
        Table table = SERVER.create(SUMS);
        try (LossyProxy proxy = new LossyProxy(SERVER.address());
                Connection connection = Connection.open(proxy.address(), Map.of());
                UpsertWriter writer = connection.table(table.path()).newUpsertWriter()) {
            writer.upsert(Row.of(1L, 1L, null));
            writer.flush();
            proxy.loseReplies();
            writer.upsert(Row.of(1L, 10L, null));
            await().atMost(Duration.ofMinutes(1)).until(() -> logEnd(table) == 3);
            proxy.reset();
        }
        for (int replay = 0; replay < 2; replay++) {
            SERVER.commit(
                    table,
                    List.of(Row.of(1L, 100L, null)),
                    CommitRequest.newBuilder()
                            .addProperties(Conditions.epoch(SERVER.spec(table).id(), "q", 0)));
            SERVER.crash();
            SERVER.start();
        }

        assertThat(stored(table)).isEqualTo(Row.of(1L, 111L, null));
    }

    @Test
    void aHotKeyWithALargeRowIsMergedOncePerWrite() {
        Table table = SERVER.create(SUMS);
        String large = "x".repeat(20_000);
        ConnectedServer.upsert(table, List.of(Row.of(1L, 0L, large)));
        SERVER.commit(table, Collections.nCopies(2000, Row.of(1L, 1L, null)), CommitRequest.newBuilder());

        assertThat(stored(table)).isEqualTo(Row.of(1L, 2000L, large));
        assertThat(logEnd(table)).isEqualTo(4001);
    }

    @Test
    void aRowThatMergingGrewPastTheWriteLimitStaysReadable() {
        Table table = SERVER.create(TestTables.with(
                TableDefinition.of(
                        Field.of("id", DataType.BIGINT),
                        Field.of("a", DataType.STRING),
                        Field.of("b", DataType.STRING)),
                "primary.key=id",
                "table.merge-engine=aggregation",
                "fields.a.agg=listagg",
                "fields.b.agg=listagg",
                "table.log.arrow.compression.type=none"));
        String part = "x".repeat(2_700_000);
        ConnectedServer.upsert(table, Collections.nCopies(3, Row.of(1L, part, part)));

        assertThat((String) stored(table).get(2)).hasSize(3 * part.length() + 2);
        assertThat(SERVER.log(table).size()).isEqualTo(5);
    }
}
