package io.firth.connect.source;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.client.rpc.Connectors;
import io.firth.client.write.StagedCommit;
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
    private final OmittedValues omitted = new OmittedValues();
    private Assignment assignment;
    private StagedCommit commit;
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
        commit = new StagedCommit(assignment.cluster());
        orders = mirror("orders");
        items = mirror("items");
    }

    @AfterEach
    void disconnect() {
        commit.close();
        assignment.cluster().close();
    }

    private Mirror mirror(String table) {
        return new Mirror(
                new MirrorTables(assignment.cluster(), assignment.meta()),
                UpstreamTable.newBuilder().setSchema("public").setName(table).build(),
                omitted);
    }

    private void upsert(Mirror mirror, int id, String value) throws IOException {
        mirror.upsert(commit, key(id), new Struct(ROW).put("id", id).put("v", value), Optional.of(key(id)));
    }

    private void commitAt(String position) throws IOException {
        assignment.commit(commit, Map.of("at", ByteString.copyFromUtf8(position)));
        omitted.forget();
        commit = new StagedCommit(assignment.cluster());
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
        orders.delete(commit, key(1), ROW);
        upsert(items, 1, "c");
        commit.flush();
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
        orders.clear(commit);
        upsert(orders, 3, "after");
        commitAt("second");

        assertThat(stored("orders")).containsExactly(Row.of(3, "after"));
        assertThat(stored("items")).containsExactly(Row.of(2, "other"));

        // A process that starts a new copy has seen no record yet.
        mirror("orders").clear(commit);
        commitAt("third");
        assertThat(stored("orders")).isEmpty();
    }

    @Test
    void aColumnMayArriveInTheMiddleOfACommit() throws IOException {
        upsert(orders, 1, "narrow");
        upsert(orders, 2, "narrow");
        orders.upsert(
                commit,
                key(2),
                new Struct(columns("v", "note")).put("id", 2).put("v", "wide").put("note", "n"),
                Optional.empty());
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
        assertRefused(ErrorCode.INVALID_ROW, "(id=3) of public.orders", () -> upsert(orders, 3, OmittedValues.MARK));
    }
}
