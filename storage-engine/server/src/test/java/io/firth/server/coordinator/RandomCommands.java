package io.firth.server.coordinator;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.commit.Conditions;
import io.firth.commit.Owners;
import io.firth.commit.RefusalMessages;
import io.firth.proto.Acknowledge;
import io.firth.proto.AllocateIds;
import io.firth.proto.AlterDatabase;
import io.firth.proto.AlterTable;
import io.firth.proto.Change;
import io.firth.proto.ClaimTiering;
import io.firth.proto.Clearing;
import io.firth.proto.ColumnChange;
import io.firth.proto.CommitRequest;
import io.firth.proto.ConnectorChange;
import io.firth.proto.ConnectorMeta;
import io.firth.proto.ConnectorProgress;
import io.firth.proto.ConnectorState;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.CoordinatorState;
import io.firth.proto.CreateSubscription;
import io.firth.proto.CreateTable;
import io.firth.proto.DatabaseMeta;
import io.firth.proto.DecidedCommit;
import io.firth.proto.Decision;
import io.firth.proto.DetachTable;
import io.firth.proto.DropDatabase;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.FieldMeta;
import io.firth.proto.ForgetHistory;
import io.firth.proto.Forgetting;
import io.firth.proto.InstallTable;
import io.firth.proto.Installation;
import io.firth.proto.LayoutChange;
import io.firth.proto.LeaseMeta;
import io.firth.proto.LeftFence;
import io.firth.proto.MarkView;
import io.firth.proto.MoveLakes;
import io.firth.proto.Nothing;
import io.firth.proto.OpenCommit;
import io.firth.proto.PartitionMeta;
import io.firth.proto.PrepareLayout;
import io.firth.proto.RaiseFloors;
import io.firth.proto.RenameTable;
import io.firth.proto.RestoreStep;
import io.firth.proto.Retire;
import io.firth.proto.SeamReport;
import io.firth.proto.Spent;
import io.firth.proto.StoredTable;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.SubscriptionRef;
import io.firth.proto.TableExtras;
import io.firth.proto.TableId;
import io.firth.proto.TableMeta;
import io.firth.proto.TableNames;
import io.firth.proto.TieringReport;
import io.firth.proto.Turn;
import io.firth.proto.WorkerOutcome;
import io.firth.spec.Lakes;
import io.firth.spec.TableRules;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;

/**
 * Commands of every kind, which mostly name things that the state has, and draw their names from so few that they
 * collide.
 */
final class RandomCommands {
    private static final List<TableDefinition> DEFINITIONS = List.of(
            TestTables.LOG,
            TestTables.KEYED,
            TestTables.LOG.partitionedBy("id"),
            TestTables.KEYED.partitionedBy("id").withOption("table.datalake.enabled", "true"),
            TestTables.with(TestTables.LOG, "table.datalake.enabled=true"),
            TestTables.with(TestTables.LOG, "table.datalake.enabled=true", "table.datalake.location=/own"));

    private final Random random;
    private CoordinatorState state = CoordinatorState.getDefaultInstance();
    private StoredTable table = StoredTable.getDefaultInstance();

    RandomCommands(long seed) {
        random = new Random(seed);
    }

    CoordinatorCommand next(CoordinatorState current) {
        state = current;
        table = any(state.getTablesList(), StoredTable.getDefaultInstance());
        CoordinatorCommand.Builder command = CoordinatorCommand.newBuilder()
                .setTime(state.getTime() + (oneIn(100) ? Duration.ofHours(13).toMillis() : random.nextInt(5000) - 500));
        return switch (kind()) {
            case CHANGE, KIND_NOT_SET -> command.setChange(change()).build();
            case DECIDE -> command.setDecide(decision()).build();
            case PUBLISHED_COMMIT ->
                command.setPublishedCommit(any(state.getDecidedCommitsList(), DecidedCommit.getDefaultInstance())
                                .getId())
                        .build();
            case SET_TOPOLOGY ->
                command.setSetTopology(state.getTopology().toBuilder()
                                .setProtocol(2)
                                .setVersion(state.getTopology().getVersion() + random.nextInt(3)))
                        .build();
            case RAISE_FLOORS ->
                command.setRaiseFloors(RaiseFloors.newBuilder()
                                .setTableId(tableId())
                                .setGrace(random.nextInt(3) * 1000L)
                                .putAllWanted(offsets()))
                        .build();
            case LAPSE -> command.setLapse(Nothing.getDefaultInstance()).build();
            case PURGED_TABLE ->
                command.setPurgedTable(TableId.newBuilder().setId(any(state.getUnpurgedTablesList(), 0L)))
                        .build();
            case ALLOCATE_IDS ->
                command.setAllocateIds(
                                AllocateIds.newBuilder().setTableId(tableId()).setCount(5))
                        .build();
            case RETIRE ->
                command.setRetire(Retire.newBuilder().setTableId(tableId()).addPartitions(partitionOf(table)))
                        .build();
            case FORGETTING -> command.setForgetting(forgetting()).build();
            case ACKNOWLEDGE -> command.setAcknowledge(acknowledgement()).build();
            case TAKE_TURN ->
                command.setTakeTurn(Turn.newBuilder()
                                .setId(name())
                                .addWrites(tableId())
                                .addReads(otherTableId())
                                .setModeValue(random.nextInt(2)))
                        .build();
            case FORGET_TURN -> command.setForgetTurn(name()).build();
            case MISSED_TURN ->
                command.setMissedTurn(any(state.getTurnsList(), Turn.getDefaultInstance()).toBuilder()
                                .addMissedGroups(1 + random.nextInt(4)))
                        .build();
            case LIFTED_FENCE ->
                command.setLiftedFence(any(state.getLeftFencesList(), LeftFence.getDefaultInstance()))
                        .build();
        };
    }

    /** Mostly changes, since most kinds are, and many decisions, since commits pass through several states. */
    private CoordinatorCommand.KindCase kind() {
        int draw = random.nextInt(10);
        if (draw < 7) {
            return draw == 0 ? CoordinatorCommand.KindCase.DECIDE : CoordinatorCommand.KindCase.CHANGE;
        }
        return any(List.of(CoordinatorCommand.KindCase.values()), CoordinatorCommand.KindCase.PUBLISHED_COMMIT);
    }

    private Change.Builder change() {
        Change.Builder change = Change.newBuilder()
                .setRequestId(oneIn(20) ? "r" + random.nextInt(200) : "")
                .setForce(oneIn(2))
                .setPurge(oneIn(4))
                .setPrincipal(name())
                .setKeepMillis(random.nextInt(3) * 100_000L);
        TableId id = TableId.newBuilder().setId(tableId()).build();
        return switch (any(List.of(Change.KindCase.values()), Change.KindCase.CREATE_TABLE)) {
            case PREPARE_LAYOUT ->
                change.setPrepareLayout(PrepareLayout.newBuilder()
                        .setCommitId(any(state.getOpenCommitsList(), OpenCommit.getDefaultInstance())
                                .getId())
                        .setBuckets(random.nextInt(4)));
            case CREATE_DATABASE ->
                change.setCreateDatabase(DatabaseMeta.newBuilder().setName(database()));
            case ALTER_DATABASE ->
                change.setAlterDatabase(
                        AlterDatabase.newBuilder().setName(database()).putSet(name(), name()));
            case DROP_DATABASE ->
                change.setDropDatabase(
                        DropDatabase.newBuilder().setName(database()).setCascade(oneIn(2)));
            case CREATE_TABLE, KIND_NOT_SET -> change.setCreateTable(creation());
            case INSTALL_TABLE ->
                change.setInstallTable(InstallTable.newBuilder()
                        .setTableId(tableId())
                        .setReplace(!oneIn(4))
                        .setTurn(oneIn(4) ? name() : ""));
            case ALTER_TABLE ->
                change.setAlterTable(
                        oneIn(2)
                                ? columnChange()
                                : AlterTable.newBuilder()
                                        .setTableId(tableId())
                                        .putSet("table.datalake.enabled", Boolean.toString(oneIn(2))));
            case UNDROP_TABLE ->
                change.setUndropTable(RenameTable.newBuilder()
                        .setTableId(any(
                                        state.getTablesList().stream()
                                                .map(StoredTable::getMeta)
                                                .filter(meta -> meta.getDroppedAt() > 0)
                                                .toList(),
                                        table.getMeta())
                                .getId())
                        .setDatabase(database())
                        .setName(name()));
            case TRIM_LOG ->
                change.setTrimLog(RaiseFloors.newBuilder().setTableId(tableId()).putAllWanted(offsets()));
            case TAKE_IDS ->
                change.setTakeIds(AllocateIds.newBuilder().setTableId(tableId()).setCount(4));
            case FORGET_HISTORY ->
                change.setForgetHistory(ForgetHistory.newBuilder()
                        .setTableId(tableId())
                        .setCommit(random.nextInt(3))
                        .putAllFloors(offsets()));
            case RENAME_TABLE ->
                change.setRenameTable(RenameTable.newBuilder()
                        .setTableId(tableId())
                        .setDatabase(database())
                        .setName(name()));
            case DROP_TABLE -> oneIn(2) ? change.setDropTable(id) : change.setBeginCommit(id);
            case ABANDON_TABLE -> oneIn(4) ? change.setAbandonTable(id) : change.setBeginCommit(id);
            case FORGET_LAKE -> change.setForgetLake(any(state.getAbandonedLakesList(), ""));
            case MOVE_LAKES ->
                change.setMoveLakes(MoveLakes.newBuilder().putFolders(oneIn(2) ? "/lake" : "/moved", "/moved/lake"));
            case ENSURE_PARTITIONS -> change.setEnsurePartitions(partitions());
            case PUT_LEASE -> change.setPutLease(lease());
            case RENEW_LEASE -> change.setRenewLease(name());
            case RELEASE_LEASE -> change.setReleaseLease(name());
            case BEGIN_COMMIT -> change.setBeginCommit(id);
            case RENEW_COMMIT -> change.setRenewCommit(openCommit().getId());
            case ABORT_COMMIT -> change.setAbortCommit(openCommit().getId());
            case CHECK_SEAM -> change.setCheckSeam(SeamReport.getDefaultInstance());
            case RENEW_TURN -> change.setRenewTurn(name());
            case END_TURN -> change.setEndTurn(name());
            case REPORT_SEAM ->
                change.setReportSeam(SeamReport.newBuilder()
                        .setTableId(tableId())
                        .setSnapshotId(random.nextInt(20))
                        .putAllEnds(offsets()));
            case SWITCH_LAKE -> lakeChange(change);
            case DETACH_TABLE ->
                oneIn(4)
                        ? change.setDetachTable(DetachTable.newBuilder().setTableId(tableId()))
                        : change.setBeginCommit(id);
            case CLAIM_TIERING ->
                change.setClaimTiering(ClaimTiering.newBuilder()
                        .setOwner(oneIn(10) ? "" : name())
                        .addTableIds(tableId())
                        .addTableIds(otherTableId())
                        .setDuration(200_000));
            case REQUEST_TIERING -> change.setRequestTiering(id);
            case REPORT_TIERING ->
                change.setReportTiering(TieringReport.newBuilder()
                        .setTableId(tableId())
                        .setAnswers(2)
                        .setError(name()));
            case CREATE_SUBSCRIPTION ->
                change.setCreateSubscription(CreateSubscription.newBuilder()
                        .setSubscription(SubscriptionMeta.newBuilder()
                                .setName(name())
                                .setTableId(tableId())
                                .putOptions("maxUnackedRecords", "1"))
                        .putAllOffsets(offsets()));
            case DELETE_SUBSCRIPTION -> change.setDeleteSubscription(name());
            case MARK_VIEW ->
                change.setMarkView(MarkView.newBuilder()
                        .setTableId(tableId())
                        .setPaused(oneIn(2))
                        .setError(name()));
            case CONNECTOR -> change.setConnector(connectorChange());
            case RESTORE -> change.setRestore(restoreStep());
        };
    }

    private AlterTable.Builder columnChange() {
        ColumnChange.Builder column = ColumnChange.newBuilder().addPath(name());
        return AlterTable.newBuilder()
                .setTableId(tableId())
                .addColumnChanges(
                        switch (random.nextInt(4)) {
                            case 0 -> column.setDrop(Nothing.getDefaultInstance());
                            case 1 -> column.setRename(name());
                            default ->
                                column.setAdd(FieldMeta.newBuilder()
                                                .setKind("INT")
                                                .setNullable(true))
                                        .setAfter("");
                        });
    }

    private Forgetting.Builder forgetting() {
        Forgetting.Builder command = Forgetting.newBuilder()
                .setTableId(tableId())
                .setStepValue(random.nextInt(5))
                .addAllPartitions(table.getPartitionsList());
        if (command.getStep() == Forgetting.Step.MARK) {
            command.getPartitionsBuilderList()
                    .forEach(partition -> partition.setSpent(Spent.newBuilder()
                            .addAllEnds(Collections.nCopies(partition.getBucketPlacementsCount(), 0L))));
        }
        return command;
    }

    private RestoreStep.Builder restoreStep() {
        RestoreStep.Builder step = RestoreStep.newBuilder();
        return switch (random.nextInt(3)) {
            case 0 -> step.setSkipIds(state.getLastId() + random.nextInt(10) - 5);
            case 1 ->
                step.setExtras(TableExtras.newBuilder()
                        .setTableId(tableId())
                        .setCommit(7)
                        .setLastAutoId(3)
                        .putAllFloors(offsets())
                        .addDroppedPartitions(partitionOf(table))
                        .setPaused(oneIn(4)));
            default -> step.setInstall(Installation.newBuilder().addTables(tableId()));
        };
    }

    /** The next step towards another lake, for the table that is furthest along. */
    private Change.Builder lakeChange(Change.Builder change) {
        List<TableMeta> tables = Lists.transform(state.getTablesList(), StoredTable::getMeta);
        TableMeta copied = any(tables.stream().filter(TableMeta::hasNextLake).toList(), table.getMeta());
        if (!copied.hasNextLake()) {
            return change.setAlterTable(AlterTable.newBuilder()
                    .setTableId(tableId())
                    .putSet("table.datalake.format", oneIn(2) ? "delta" : "iceberg"));
        }
        return change.setSwitchLake(SeamReport.newBuilder()
                .setTableId(copied.getId())
                .setSnapshotId(Lakes.snapshotId(copied.getNextLake().getGeneration(), 1))
                .putAllEnds(offsets()));
    }

    private CreateTable.Builder creation() {
        boolean isView = oneIn(4);
        TableMeta.Builder meta = TableRules.toMeta(
                        new TablePath(database(), name()),
                        isView ? TestMetadata.VIEW : any(DEFINITIONS, TestTables.LOG))
                .toBuilder()
                .setUid(name());
        if (isView) {
            meta.getViewBuilder().setQuery("SELECT 1").addSourcesBuilder().setTableId(tableId());
        }
        return CreateTable.newBuilder().setTable(meta).setStaged(oneIn(3));
    }

    private EnsurePartitions.Builder partitions() {
        OpenCommit commit = oneIn(2)
                ? openCommit()
                : OpenCommit.newBuilder().setTableId(tableId()).build();
        EnsurePartitions.Builder request = EnsurePartitions.newBuilder()
                .setTableId(commit.getTableId())
                .setCommitId(commit.getId())
                .setMustBeNew(oneIn(5));
        random.ints(2, 0, 5).forEach(value -> request.addKeys(ByteString.fromHex("01000" + 2 * value)));
        return request;
    }

    private LeaseMeta.Builder lease() {
        return LeaseMeta.newBuilder()
                .setName(name())
                .setTableId(tableId())
                .setDuration(random.nextInt(4) * 100_000L)
                .setSnapshotId(random.nextInt(20))
                .putAllPins(offsets())
                .setOwner(oneIn(4) ? Owners.connector(connector().getMeta()) : "");
    }

    private Acknowledge.Builder acknowledgement() {
        Acknowledge.Builder command = Acknowledge.newBuilder()
                .setSubscription(SubscriptionRef.newBuilder().setName(name()))
                .setDeadLetters(random.nextInt(2));
        random.ints(3, 0, 20)
                .forEach(from -> command.addRangesBuilder().setFrom(from).setTo(from + 1L));
        return command;
    }

    private Decision.Builder decision() {
        OpenCommit commit = openCommit();
        CommitRequest.Builder request = part(commit).setOperation(name()).setReplaced(oneIn(8));
        OpenCommit other = openCommit();
        if (oneIn(3) && other.getTableId() != commit.getTableId()) {
            request.addTogether(part(other));
        }
        if (oneIn(2) && commit.getId() != 0) {
            request.addProperties(Conditions.epoch(commit.getTableId(), "query", random.nextInt(9)));
        }
        if (oneIn(4)) {
            request.addProperties(Conditions.idempotencyKey(ByteString.copyFromUtf8(name()), random.nextInt(2)));
        }
        if (oneIn(4)) {
            ConnectorState connector = connector();
            request.addProperties(Conditions.claim(connector.getMeta(), connector.getEpoch()))
                    .addProperties(Conditions.save(connector.getMeta(), random.nextInt(3)))
                    .addProperties(Conditions.position(connector.getMeta(), name(), ByteString.copyFromUtf8(name())));
        }
        if (oneIn(6)) {
            request.addHolds(any(state.getHoldsList(), LeaseMeta.getDefaultInstance()).toBuilder()
                    .putAllPins(offsets()));
        }
        Decision.Builder decision = Decision.newBuilder()
                .setRequest(request)
                .setPrincipal(name())
                .addGroups(1)
                .addReadTables(otherTableId())
                .setGoesFirst(oneIn(3))
                .setYields(oneIn(5))
                .setTurnVersion(
                        oneIn(3)
                                ? any(state.getTurnsList(), Turn.getDefaultInstance())
                                        .getVersion()
                                : 0);
        return oneIn(10)
                ? decision.setRefusal(RefusalMessages.of(ErrorCode.WRITE_CONFLICT.error("It lost.")))
                : decision;
    }

    private CommitRequest.Builder part(OpenCommit commit) {
        StoredTable written = state.getTablesList().stream()
                .filter(stored -> stored.getMeta().getId() == commit.getTableId())
                .findFirst()
                .orElse(table);
        CommitRequest.Builder part = CommitRequest.newBuilder().setCommitId(commit.getId());
        List<PartitionMeta> prepared = written.getPartitionsList().stream()
                .filter(partition -> partition.getPreparedBy() == commit.getId())
                .toList();
        if (!prepared.isEmpty()) {
            LayoutChange.Builder layout = part.getLayoutBuilder()
                    .setSchemaId(written.getMeta().getSchemaId())
                    .setBuckets(prepared.get(0).getBucketPlacementsCount());
            prepared.forEach(next -> layout.addSuccessionsBuilder()
                    .setPartition(next.getId())
                    .addAllKeys(Collections.nCopies(next.getBucketPlacementsCount(), 0L))
                    .addAllEnds(Collections.nCopies(written.getPartitions(0).getBucketPlacementsCount(), 3L)));
            return part;
        }
        if (!oneIn(4)) {
            part.addWrittenPartitions(partitionOf(written)).addAttemptsBuilder().setAttempt(1);
        }
        return oneIn(4)
                ? part.setClearing(Clearing.newBuilder()
                        .addPartitions(partitionOf(written))
                        .setDrop(oneIn(2)))
                : part;
    }

    private ConnectorChange.Builder connectorChange() {
        ConnectorState known = connector();
        ConnectorChange.Builder change =
                ConnectorChange.newBuilder().setName(known.getMeta().getName()).setEpoch(known.getEpoch());
        Nothing nothing = Nothing.getDefaultInstance();
        return switch (any(List.of(ConnectorChange.KindCase.values()), ConnectorChange.KindCase.CREATE)) {
            case CREATE ->
                change.setCreate(ConnectorMeta.newBuilder()
                        .setName(name())
                        .setUid(name().repeat(32))
                        .setUrl("postgresql://user@localhost/shop")
                        .addTables("orders"));
            case DELETE -> change.setDelete(name().repeat(32));
            case SET_PAUSED -> change.setSetPaused(oneIn(3));
            case BEGIN_DROP -> oneIn(3) ? change.setBeginDrop(nothing) : change;
            case CLAIM, KIND_NOT_SET -> change.setClaim(name());
            case RENEW -> change.setRenew(nothing);
            case RELEASE -> change.setRelease(WorkerOutcome.newBuilder().setError(oneIn(2) ? "" : name()));
            case PROGRESS ->
                change.setProgress(ConnectorProgress.newBuilder().setRows(3).setCaughtUp(oneIn(2)));
            case COPY_AGAIN -> change.setCopyAgain(nothing);
            case COPY_TABLES -> change.setCopyTables(TableNames.newBuilder().addNames(name()));
            case SOURCE_LOG -> change.setSourceLog(random.nextInt(100));
        };
    }

    private ConnectorState connector() {
        return any(state.getConnectorsList(), ConnectorState.getDefaultInstance());
    }

    private OpenCommit openCommit() {
        return any(state.getOpenCommitsList(), OpenCommit.getDefaultInstance());
    }

    private long partitionOf(StoredTable stored) {
        return any(stored.getPartitionsList(), PartitionMeta.getDefaultInstance())
                .getId();
    }

    private Map<Long, Long> offsets() {
        return Map.of(partitionOf(table) + 1, (long) random.nextInt(100));
    }

    private long tableId() {
        return table.getMeta().getId();
    }

    private long otherTableId() {
        return any(state.getTablesList(), table).getMeta().getId();
    }

    private String database() {
        return oneIn(2) ? "default" : "other";
    }

    /** A hexadecimal digit. */
    private String name() {
        return Character.toString('a' + random.nextInt(5));
    }

    private boolean oneIn(int draws) {
        return random.nextInt(draws) == 0;
    }

    /** Now and then it is the other one although there are some. */
    private <T> T any(List<T> some, T other) {
        return some.isEmpty() || oneIn(20) ? other : some.get(random.nextInt(some.size()));
    }
}
