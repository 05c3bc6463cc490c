package io.firth.connect.source;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.client.rpc.Connectors;
import io.firth.connect.job.Assignment;
import io.firth.proto.ConnectorChange;
import io.firth.proto.ConnectorMeta;
import io.firth.proto.UpstreamTable;
import io.firth.proto.WorkerOrder;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The test stands in for Debezium's engine, and gives the changes itself. */
class MirrorTest {
    @RegisterExtension
    static final TestCluster CLUSTER = new TestCluster();

    private static final Schema KEY =
            SchemaBuilder.struct().field("id", Schema.INT32_SCHEMA).build();
    private static final Schema ROW = columns("v");

    private final String name = TestTables.freshPath().name();
    private final Connectors connectors = new Connectors(CLUSTER.connection().cluster());

    private Assignment assignment;
    private Staging staging;
    private Mirror orders;
    private Mirror items;

    private static Schema columns(String... texts) {
        SchemaBuilder row = SchemaBuilder.struct().field("id", Schema.INT32_SCHEMA);
        List.of(texts).forEach(column -> row.field(column, Schema.OPTIONAL_STRING_SCHEMA));
        return row.build();
    }

    private static Struct key(int id) {
        return new Struct(KEY).put("id", id);
    }

    @BeforeEach
    void claim() {
        connectors.change(ConnectorChange.newBuilder()
                .setName(name)
                .setCreate(ConnectorMeta.newBuilder()
                        .setName(name)
                        .setUid(UUID.randomUUID().toString().replace("-", ""))
                        .setUrl("postgresql://app@127.0.0.1/shop")
                        .setInto(name)
                        .addTables("*")));
        connectors.change(ConnectorChange.newBuilder().setName(name).setClaim("test"));
        assignment = new Assignment(WorkerOrder.newBuilder()
                .setServer(CLUSTER.address())
                .setConnector(connectors.withPosition(name).getConnectors(0))
                .build());
        staging = new Staging(assignment, true);
        orders = mirror("orders", Mirror.Use.COPY);
        items = mirror("items", Mirror.Use.COPY);
    }

    @AfterEach
    void disconnect() {
        staging.abandon();
        assignment.cluster().close();
    }

    private Mirror mirror(String table, Mirror.Use use) {
        return new Mirror(
                new MirrorTables(assignment.cluster(), assignment.meta()),
                UpstreamTable.newBuilder().setSchema("public").setName(table).build(),
                use);
    }

    private static RowChange upserting(int id, String value) {
        return new RowChange(key(id), ROW, new Struct(ROW).put("id", id).put("v", value), Optional.of(key(id)));
    }

    private static RowChange deleting(int id) {
        return new RowChange(key(id), ROW, null, Optional.empty());
    }

    private static RowChange widening(int id) {
        return new RowChange(
                key(id),
                columns("v", "note"),
                new Struct(columns("v", "note")).put("id", id).put("v", "wide").put("note", "n"),
                Optional.empty());
    }

    private void upsert(Mirror mirror, int id, String value) throws IOException {
        mirror.apply(upserting(id, value), false, staging);
    }

    private void commitAt(String position) throws IOException {
        staging.commit(Map.of("at", ByteString.copyFromUtf8(position)));
    }

    private List<String> differences(TableCopies copies) throws IOException {
        List<String> found = new ArrayList<>();
        try (MirrorRows rows = new MirrorRows(
                assignment.cluster(), orders.table().orElseThrow().id())) {
            copies.compare(rows, (difference, key, row) -> found.add(difference + " " + rows.layout.describe(key)));
        }
        return found;
    }

    private String position() {
        return connectors
                .withPosition(name)
                .getConnectors(0)
                .getPositionOrThrow("at")
                .toStringUtf8();
    }

    private List<Row> stored(String table) {
        return CLUSTER
                .connection()
                .table(new TablePath(name, table))
                .newLookup()
                .getAll(IntStream.range(0, 10).mapToObj(id -> Row.of(id)).toList())
                .stream()
                .flatMap(Optional::stream)
                .toList();
    }

    @Test
    void theRowsOfAllTablesAppearWithThePosition() throws IOException {
        upsert(orders, 1, "a");
        upsert(orders, 2, "b");
        orders.apply(deleting(1), false, staging);
        upsert(items, 1, "c");
        staging.flush();
        assertThat(stored("orders")).isEmpty();

        commitAt("first");

        assertThat(stored("orders")).containsExactly(Row.of(2, "b"));
        assertThat(stored("items")).containsExactly(Row.of(1, "c"));
        assertThat(position()).isEqualTo("first");
        // A connector knows its tables by this text, also those that an earlier release made.
        assertThat(CLUSTER.spec(new TablePath(name, "orders")).meta().getComment())
                .isEqualTo("Mirrors public.orders for the connector " + name + ".");
    }

    @Test
    void aPausedConnectorWritesNeitherRowsNorPosition() throws IOException {
        assignment.save(Map.of("at", ByteString.copyFromUtf8("saved")));
        upsert(orders, 1, "a");
        upsert(items, 1, "b");
        connectors.pause(name);

        assertRefused(ErrorCode.IN_USE, "stopped", () -> commitAt("late"));

        assertThat(stored("orders")).isEmpty();
        assertThat(stored("items")).isEmpty();
        assertThat(position()).isEqualTo("saved");
    }

    @Test
    void aTruncationRemovesWhatCameBeforeItInItsOwnTable() throws IOException {
        upsert(orders, 1, "committed");
        commitAt("first");
        upsert(orders, 2, "staged");
        upsert(items, 2, "other");
        orders.clear(staging);
        upsert(orders, 3, "after");
        commitAt("second");

        assertThat(stored("orders")).containsExactly(Row.of(3, "after"));
        assertThat(stored("items")).containsExactly(Row.of(2, "other"));

        // A new process has seen no record yet.
        mirror("orders", Mirror.Use.FOLLOW).clear(staging);
        commitAt("third");
        assertThat(stored("orders")).isEmpty();
    }

    @Test
    void aColumnMayArriveInTheMiddleOfACommit() throws IOException {
        upsert(orders, 1, "narrow");
        upsert(orders, 2, "narrow");
        orders.apply(widening(2), false, staging);
        commitAt("first");

        assertThat(stored("orders")).containsExactly(Row.of(1, "narrow", null), Row.of(2, "wide", "n"));
    }

    @Test
    void aValueThatAnUpdateLeavesOutIsKept() throws IOException {
        upsert(orders, 1, "committed");
        commitAt("first");
        upsert(orders, 2, "staged");
        upsert(orders, 1, OmittedValues.MARK);
        upsert(orders, 2, OmittedValues.MARK);
        commitAt("second");

        assertThat(stored("orders")).containsExactly(Row.of(1, "committed"), Row.of(2, "staged"));
        assertThatThrownBy(() -> upsert(orders, 3, OmittedValues.MARK)).isInstanceOf(OutdatedMirror.class);
    }

    @Test
    void onlyACopyMakesATable() {
        assertThatThrownBy(() -> upsert(mirror("orders", Mirror.Use.FOLLOW), 1, "a"))
                .isInstanceOf(OutdatedMirror.class);
    }

    @Test
    void aComparisonFindsExactlyTheKeysThatDifferAndChangesNothing() throws IOException {
        Mirror compared = mirror("orders", Mirror.Use.COMPARE);
        try (TableCopies read = TableCopies.ofDigests()) {
            // More keys than ranges, so that those that differ share theirs.
            for (int id = 0; id < 100_000; id++) {
                upsert(orders, id, "v" + id);
                compared.apply(upserting(id, "v" + id), false, read);
            }
            commitAt("first");
            compared.apply(deleting(1), false, read);
            compared.apply(upserting(2, "v3"), false, read);
            compared.apply(upserting(3, "v2"), false, read);
            compared.apply(upserting(-4, "new"), false, read);
            compared.apply(widening(5), false, read);

            assertThat(differences(read))
                    .containsExactlyInAnyOrder(
                            "EXTRA id=1", "CHANGED id=2", "CHANGED id=3", "MISSING id=-4", "CHANGED id=5");
        }
        assertThat(CLUSTER.spec(new TablePath(name, "orders")).schema().names()).containsExactly("id", "v");
    }

    @Test
    void changesOverACopyKeepOmittedValuesThroughAChangeOfKey() throws IOException {
        upsert(orders, 2, "large");
        commitAt("first");
        try (TableCopies read = TableCopies.ofRows()) {
            orders.apply(upserting(9, "truncated"), false, read);
            orders.clear(read);
            orders.apply(upserting(1, "large"), false, read);
            orders.apply(deleting(1), false, read);
            orders.apply(
                    new RowChange(key(2), ROW, upserting(2, OmittedValues.MARK).row(), Optional.of(key(1))),
                    false,
                    read);

            assertThat(differences(read)).isEmpty();
        }
    }
}
