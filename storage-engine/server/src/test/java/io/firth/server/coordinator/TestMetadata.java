package io.firth.server.coordinator;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.proto.CatalogExport;
import io.firth.proto.Change;
import io.firth.proto.ChangeResult;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.CoordinatorState;
import io.firth.proto.CreateTable;
import io.firth.proto.Decision;
import io.firth.proto.GroupPlan;
import io.firth.proto.LeaseMeta;
import io.firth.proto.Nothing;
import io.firth.proto.RaiseFloors;
import io.firth.proto.SeamReport;
import io.firth.proto.StagedAttempt;
import io.firth.proto.TableId;
import io.firth.proto.TableView;
import io.firth.proto.Topology;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.commit.CommitLedger;
import io.firth.server.coordinator.connector.ConnectorCatalog;
import io.firth.server.coordinator.hold.Holds;
import io.firth.server.coordinator.tiering.TieringClaims;
import io.firth.server.coordinator.turn.TurnQueue;
import io.firth.spec.TableRules;
import io.firth.spec.ViewColumns;
import io.firth.table.Field;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.util.Collections;

/**
 * The coordinator's state machine, without Raft. Every command is first decided alone, which must change nothing whether it refuses or
 * not. The state is then saved and loaded after the command, so each test also covers its feature's part of the checkpoint.
 */
public final class TestMetadata {
    static final CoordinatorState FOUNDED = CoordinatorState.newBuilder()
            .setTopology(Topology.newBuilder()
                    .addAllGroups(Collections.nCopies(5, GroupPlan.getDefaultInstance()))
                    .setWarehouse("/lake"))
            .build();

    /** The columns of a materialized view's table. */
    public static final TableDefinition VIEW =
            TableDefinition.of(ViewColumns.ALL.toArray(Field[]::new)).withPrimaryKey(ViewColumns.KEY, ViewColumns.COPY);

    private Metadata metadata = new Metadata(FOUNDED);
    private long now = 1;

    public void pass(long millis) {
        now += millis;
    }

    public long now() {
        return now;
    }

    public CoordinatorState saved() {
        return metadata.save();
    }

    CatalogExport export() {
        return CatalogExporter.export(metadata);
    }

    public Catalog catalog() {
        return metadata.catalog;
    }

    public Holds holds() {
        return metadata.holds;
    }

    public TurnQueue turns() {
        return metadata.turns;
    }

    public TieringClaims tiering() {
        return metadata.tiering;
    }

    public ConnectorCatalog connectors() {
        return metadata.connectors;
    }

    public CommitLedger commits() {
        return metadata.commits;
    }

    @CanIgnoreReturnValue
    public ChangeResult apply(CoordinatorCommand.Builder builder) {
        CoordinatorCommand command = builder.setTime(now).build();
        CoordinatorState before = metadata.save();
        try {
            Effect unused = metadata.decide(command);
        } finally {
            assertThat(metadata.save()).as("the state after deciding").isEqualTo(before);
        }
        try {
            return metadata.apply(command);
        } finally {
            metadata = new Metadata(metadata.save());
        }
    }

    @CanIgnoreReturnValue
    public ChangeResult change(Change.Builder change) {
        return apply(CoordinatorCommand.newBuilder().setChange(change));
    }

    public TableView view(long table) {
        return metadata.describeForReading(table, true);
    }

    public void drop(long table, boolean force) {
        change(Change.newBuilder()
                .setDropTable(TableId.newBuilder().setId(table))
                .setForce(force));
    }

    public void lapse() {
        apply(CoordinatorCommand.newBuilder().setLapse(Nothing.getDefaultInstance()));
    }

    public static Change.Builder creation(TablePath path, TableDefinition definition, boolean staged) {
        return Change.newBuilder()
                .setCreateTable(CreateTable.newBuilder()
                        .setTable(TableRules.toMeta(path, definition))
                        .setStaged(staged));
    }

    public long create(TableDefinition definition) {
        return change(creation(TestTables.freshPath(), definition, false))
                .getTable()
                .getId();
    }

    public CommitRequest.Builder begin(long table) {
        return CommitRequest.newBuilder()
                .addAttempts(StagedAttempt.newBuilder().setAttempt(1))
                .setCommitId(change(Change.newBuilder()
                                .setBeginCommit(TableId.newBuilder().setId(table)))
                        .getCommit()
                        .getCommitId());
    }

    @CanIgnoreReturnValue
    public CommitStatus decide(CommitRequest.Builder request) {
        return apply(CoordinatorCommand.newBuilder()
                        .setDecide(Decision.newBuilder().setRequest(request)))
                .getCommit();
    }

    public long raiseFloor(long table, long grace) {
        apply(CoordinatorCommand.newBuilder()
                .setRaiseFloors(RaiseFloors.newBuilder()
                        .setTableId(table)
                        .setGrace(grace)
                        .putWanted(0, 1000)));
        return view(table).getFloorsOrDefault(0, 0);
    }

    @CanIgnoreReturnValue
    public long reportSeam(long table, long snapshot, long end) {
        return change(Change.newBuilder()
                        .setReportSeam(SeamReport.newBuilder()
                                .setTableId(table)
                                .setSnapshotId(snapshot)
                                .putEnds(0, end)))
                .getOldestSnapshot();
    }

    public void lease(long table, long offset) {
        change(Change.newBuilder()
                .setPutLease(LeaseMeta.newBuilder()
                        .setName("reader")
                        .setTableId(table)
                        .setDuration(100)
                        .putPins(0, offset)
                        .setSnapshotId(1)));
    }
}
