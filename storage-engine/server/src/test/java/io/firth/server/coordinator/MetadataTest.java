package io.firth.server.coordinator;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.commit.Conditions;
import io.firth.proto.Acknowledge;
import io.firth.proto.BucketRange;
import io.firth.proto.Change;
import io.firth.proto.ChangeResult;
import io.firth.proto.Clearing;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.CoordinatorState;
import io.firth.proto.CreateSubscription;
import io.firth.proto.CreateTable;
import io.firth.proto.DecidedCommit;
import io.firth.proto.Decision;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.Filter;
import io.firth.proto.GroupPlan;
import io.firth.proto.InstallTable;
import io.firth.proto.LeaseMeta;
import io.firth.proto.Nothing;
import io.firth.proto.PropertyUpdate;
import io.firth.proto.RaiseFloors;
import io.firth.proto.SeamReport;
import io.firth.proto.StagedAttempt;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.SubscriptionRef;
import io.firth.proto.TableId;
import io.firth.proto.TableView;
import io.firth.proto.Topology;
import io.firth.proto.Turn;
import io.firth.spec.TableRules;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.util.Collections;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** The coordinator's rules. The state is saved and loaded after every command, so each test also covers its checkpoint. */
class MetadataTest {
    private Metadata metadata = new Metadata(CoordinatorState.newBuilder()
            .setTopology(Topology.newBuilder()
                    .addAllGroups(Collections.nCopies(5, GroupPlan.getDefaultInstance()))
                    .setWarehouse("/lake"))
            .build());
    private long now = 1;

    @CanIgnoreReturnValue
    private ChangeResult apply(CoordinatorCommand.Builder command) {
        ChangeResult result = metadata.apply(command.setTime(now).build());
        metadata = new Metadata(metadata.save());
        return result;
    }

    @CanIgnoreReturnValue
    private ChangeResult change(Change.Builder change) {
        return apply(CoordinatorCommand.newBuilder().setChange(change));
    }

    private static Change.Builder creation(TablePath path, TableDefinition definition, boolean staged) {
        return Change.newBuilder()
                .setCreateTable(CreateTable.newBuilder()
                        .setTable(TableRules.toMeta(path, definition))
                        .setStaged(staged));
    }

    private long create(TableDefinition definition) {
        return change(creation(TestTables.freshPath(), definition, false))
                .getTable()
                .getId();
    }

    private TableView view(long table) {
        return metadata.catalog.table(table).view(true);
    }

    private CommitRequest.Builder begin(long table) {
        return CommitRequest.newBuilder()
                .addAttempts(StagedAttempt.newBuilder().setAttempt(1))
                .setCommitId(change(Change.newBuilder()
                                .setBeginCommit(TableId.newBuilder().setId(table)))
                        .getCommit()
                        .getCommitId());
    }

    @CanIgnoreReturnValue
    private CommitStatus decide(CommitRequest.Builder request) {
        return apply(CoordinatorCommand.newBuilder()
                        .setDecide(Decision.newBuilder().setRequest(request)))
                .getCommit();
    }

    private long raiseFloor(long table, long grace) {
        apply(CoordinatorCommand.newBuilder()
                .setRaiseFloors(RaiseFloors.newBuilder()
                        .setTableId(table)
                        .setGrace(grace)
                        .putWanted(0, 1000)));
        return view(table).getFloorsOrDefault(0, 0);
    }

    @CanIgnoreReturnValue
    private long reportSeam(long table, long snapshot, long end) {
        return change(Change.newBuilder()
                        .setReportSeam(SeamReport.newBuilder()
                                .setTableId(table)
                                .setSnapshotId(snapshot)
                                .putEnds(0, end)))
                .getOldestSnapshot();
    }

    private void lease(long table, long offset) {
        change(Change.newBuilder()
                .setPutLease(LeaseMeta.newBuilder()
                        .setName("reader")
                        .setTableId(table)
                        .setDuration(100)
                        .putPins(0, offset)
                        .setSnapshotId(1)));
    }

    @Test
    void commitsAreNumberedAsTheyAreDecidedAndADecisionStands() {
        long table = create(TestTables.LOG);
        CommitRequest.Builder early = begin(table);
        CommitRequest.Builder aborted = begin(table);
        change(Change.newBuilder().setAbortCommit(aborted.getCommitId()));
        assertThat(decide(aborted).getState()).isEqualTo(CommitStatus.State.ABORTED);
        assertThat(decide(begin(table)).getNumber()).isEqualTo(1);
        assertThat(decide(early).getNumber()).isEqualTo(2);
        assertThat(change(Change.newBuilder().setAbortCommit(early.getCommitId()))
                        .getCommit())
                .isEqualTo(decide(early));
        assertThat(view(table).getCommit()).isZero();
    }

    @Test
    void aReplayedEpochIsAnEmptyCommit() {
        long table = create(TestTables.LOG);
        for (long epoch : new long[] {0, 0, 5, 4, 5, 6}) {
            decide(begin(table).addProperties(Conditions.epoch(table, "query", epoch)));
        }
        decide(begin(table).addProperties(Conditions.epoch(table, "another", 0)));
        assertThat(metadata.commits.decided())
                .extracting(DecidedCommit::getAttemptsCount)
                .containsExactly(1, 0, 1, 0, 0, 1, 1);
    }

    @Test
    void anIdempotencyKeyCountsForADay() {
        long table = create(TestTables.LOG);
        ByteString name = ByteString.copyFrom(new byte[16]);
        PropertyUpdate key = Conditions.idempotencyKey(name, 1);
        decide(begin(table).addProperties(key));
        now += CommitProperties.KEEP_MILLIS - 1;
        decide(begin(table).addProperties(key));
        assertRefused(
                ErrorCode.KEY_REUSED,
                "other rows",
                () -> decide(begin(table).addProperties(Conditions.idempotencyKey(name, 2))));
        now++;
        decide(begin(table).addProperties(key));

        assertThat(metadata.commits.decided())
                .extracting(DecidedCommit::getAttemptsCount)
                .containsExactly(1, 0, 1);
    }

    @Test
    void aSubscriptionsGapsAreBoundedButCanAlwaysBeClosed() {
        long table = create(TestTables.LOG);
        change(Change.newBuilder()
                .setCreateSubscription(CreateSubscription.newBuilder()
                        .setSubscription(SubscriptionMeta.newBuilder()
                                .setName("s")
                                .setTableId(table)
                                .putOptions("maxUnackedRecords", "1"))));
        LongConsumer acknowledge = offset -> apply(CoordinatorCommand.newBuilder()
                .setAcknowledge(Acknowledge.newBuilder()
                        .setSubscription(SubscriptionRef.newBuilder().setName("s"))
                        .addRanges(BucketRange.newBuilder().setFrom(offset).setTo(offset + 1))));
        LongStream.of(0, 2, 4, 6, 8).forEach(acknowledge);
        assertRefused(ErrorCode.LIMIT_EXCEEDED, "gaps", () -> acknowledge.accept(10));
        assertThat(raiseFloor(table, 0)).isEqualTo(1);

        LongStream.of(1, 10).forEach(acknowledge);
        assertThat(raiseFloor(table, 0)).isEqualTo(3);

        long staged = change(creation(metadata.catalog.table(table).spec.path(), TestTables.LOG, true))
                .getTable()
                .getId();
        assertRefused(
                ErrorCode.IN_USE,
                "[s]",
                () -> change(Change.newBuilder()
                        .setInstallTable(
                                InstallTable.newBuilder().setTableId(staged).setReplace(true))));
    }

    @Test
    void anOpenCommitLapsesUnlessItIsRenewed() {
        long table = create(TestTables.LOG);
        CommitRequest.Builder forgotten = begin(table);
        CommitRequest.Builder renewed = begin(table);
        now += Commits.OPEN_MILLIS - 1;
        change(Change.newBuilder().setRenewCommit(renewed.getCommitId()));
        now++;
        apply(CoordinatorCommand.newBuilder().setLapse(Nothing.getDefaultInstance()));
        assertThat(decide(forgotten).getState()).isEqualTo(CommitStatus.State.ABORTED);
        assertThat(decide(renewed).getState()).isEqualTo(CommitStatus.State.DECIDED);
    }

    @Test
    void anAbortedCommitLeavesNoPartition() {
        long table = create(TestTables.LOG.partitionedBy("id"));
        long commit = begin(table).getCommitId();
        change(Change.newBuilder()
                .setEnsurePartitions(EnsurePartitions.newBuilder()
                        .setTableId(table)
                        .setCommitId(commit)
                        .addKeys(ByteString.fromHex("010002"))));
        assertThat(view(table).getPartitionsList()).isEmpty();
        change(Change.newBuilder().setAbortCommit(commit));
        assertThat(metadata.catalog.table(table).partitions).isEmpty();
    }

    @Test
    void aRepeatedChangeGetsItsFirstAnswer() {
        Change.Builder creation =
                creation(TestTables.freshPath(), TestTables.LOG, false).setRequestId("first");
        assertThat(change(creation)).isEqualTo(change(creation));
        assertRefused(ErrorCode.TABLE_EXISTS, "exists", () -> change(creation.setRequestId("second")));
    }

    @Test
    void aStagedTableReplacesTheOldOneWithItsCommitsAndLeases() {
        long old = create(TestTables.LOG);
        TablePath path = metadata.catalog.table(old).spec.path();
        CommitRequest.Builder commit = begin(old);
        lease(old, 0);
        long staged = change(creation(path, TestTables.KEYED, true)).getTable().getId();
        assertThat(metadata.catalog.table(path).id()).isEqualTo(old);
        change(Change.newBuilder()
                .setInstallTable(InstallTable.newBuilder().setTableId(staged).setReplace(true)));
        assertThat(metadata.catalog.table(path).id()).isEqualTo(staged);
        assertThat(decide(commit).getState()).isEqualTo(CommitStatus.State.ABORTED);
        assertThat(metadata.holds.leases()).isEmpty();
    }

    @Test
    void floorsStopAtTheSeamAndAtLeases() {
        long table = create(TestTables.LOG.withOption("table.datalake.enabled", "true"));
        assertThat(raiseFloor(table, 0)).isZero();
        lease(table, 20);
        assertThat(reportSeam(table, 3, 50)).isEqualTo(1);
        assertThat(raiseFloor(table, 0)).isEqualTo(20);
        now += 100;
        assertThat(raiseFloor(table, 0)).isEqualTo(50);
        assertThat(reportSeam(table, 3, 50)).isEqualTo(3);
        assertRefused(ErrorCode.OFFSET_EXPIRED, "earliest is 50", () -> lease(table, 49));
    }

    @Test
    void floorsTrailFrequentSeamsByTheGracePeriodAndNoMoreThanThreeOfThem() {
        long table = create(TestTables.LOG.withOption("table.datalake.enabled", "true"));
        for (long round = 1; round <= 100; round++) {
            now += Floors.SEAM_GRACE_MILLIS / 10;
            reportSeam(table, round, round);
            assertThat(raiseFloor(table, Floors.SEAM_GRACE_MILLIS)).isBetween(round - 30, Math.max(0, round - 10));
        }
    }

    @Test
    void aLeaseThatFloorsMayHavePassedCannotBeRenewed() {
        long table = create(TestTables.LOG);
        lease(table, 20);
        now += 99;
        change(Change.newBuilder().setRenewLease("reader"));
        now += 100;
        assertThat(raiseFloor(table, 0)).isEqualTo(1000);
        assertRefused(
                ErrorCode.LEASE_NOT_FOUND,
                "lapsed",
                () -> change(Change.newBuilder().setRenewLease("reader")));
    }

    @Test
    void aCommitOfTwoTablesShowsInBothAtOnce() {
        long one = create(TestTables.LOG);
        long two = create(TestTables.LOG);
        CommitRequest.Builder earlier = begin(two);
        decide(earlier);
        CommitRequest.Builder both = begin(one).addTogether(begin(two));
        decide(both);
        for (long commit : List.of(both.getCommitId(), earlier.getCommitId())) {
            apply(CoordinatorCommand.newBuilder().setPublishedCommit(commit));
            assertThat(view(one).getCommit()).isZero();
        }
        assertThat(view(two).getCommit()).isEqualTo(1);
        apply(CoordinatorCommand.newBuilder()
                .setPublishedCommit(both.getTogether(0).getCommitId()));
        assertThat(List.of(view(one).getCommit(), view(two).getCommit())).containsExactly(1L, 2L);
    }

    @Test
    void aCutCountsAStatementsReadOnlyWhenItShowsItsRows() {
        long table = create(TestTables.LOG);
        CommitRequest.Builder commit = begin(table);
        apply(CoordinatorCommand.newBuilder()
                .setDecide(Decision.newBuilder().setRequest(commit).addReadTables(table)));
        assertThat(view(table).getStatementReads()).isZero();
        apply(CoordinatorCommand.newBuilder().setPublishedCommit(commit.getCommitId()));
        assertThat(view(table).getStatementReads()).isOne();
    }

    private void takeTurn(String id, long writes, Long... reads) {
        apply(CoordinatorCommand.newBuilder()
                .setTakeTurn(Turn.newBuilder().setId(id).addWrites(writes).addAllReads(List.of(reads))));
    }

    private List<String> running() {
        return metadata.turns.all().stream()
                .filter(Turns::isRunning)
                .map(Turn::getId)
                .toList();
    }

    @Test
    void turnsThatOverlapBeginInTheirOrder() {
        takeTurn("first", 1, 2L);
        takeTurn("shares a source", 3, 2L);
        takeTurn("writes that source", 2);
        takeTurn("does not overtake", 4, 2L);
        assertThat(running()).containsExactly("first", "shares a source");

        List.of("first", "shares a source")
                .forEach(id -> change(Change.newBuilder().setEndTurn(id)));
        assertThat(running()).isEmpty();
        List.of("first", "shares a source")
                .forEach(id -> apply(CoordinatorCommand.newBuilder().setForgetTurn(id)));
        assertThat(running()).containsExactly("writes that source");
    }

    @Test
    void aCommitIsNotDecidedInAnothersTurnOrInOneThatHasChangedSinceItsCheck() {
        long table = create(TestTables.KEYED);
        CommitRequest.Builder commit = begin(table);
        takeTurn("turn", table);
        assertThat(decide(commit).getState()).isEqualTo(CommitStatus.State.OPEN);

        CoordinatorCommand.Builder checked = CoordinatorCommand.newBuilder()
                .setDecide(Decision.newBuilder()
                        .setRequest(commit)
                        .setTurnVersion(
                                metadata.turns.find("turn").orElseThrow().getVersion()));
        change(Change.newBuilder().setEndTurn("turn"));
        assertThat(apply(checked).getCommit().getState()).isEqualTo(CommitStatus.State.OPEN);
        assertThat(decide(commit).getState()).isEqualTo(CommitStatus.State.DECIDED);
    }

    /** Any other exception would halt the coordinator, and again at every replay. */
    @Test
    void aMalformedRequestIsARefusal() {
        long table = create(TableDefinition.of(Field.of("day", DataType.DATE), Field.of("v", DataType.INT))
                .partitionedBy("day")
                .withOption("table.datalake.enabled", "true"));
        for (String key : List.of("", "05", "0100feffffffffffffffff01")) {
            assertThatThrownBy(() -> change(Change.newBuilder()
                            .setEnsurePartitions(EnsurePartitions.newBuilder()
                                    .setTableId(table)
                                    .addKeys(ByteString.fromHex(key)))))
                    .isInstanceOf(FirthException.class);
        }
        Clearing.Builder noValue =
                Clearing.newBuilder().setMatching(Filter.newBuilder().setOp(Filter.Op.LT));
        assertRefused(
                ErrorCode.INVALID_ARGUMENT, "LT", () -> decide(begin(table).setClearing(noValue)));
    }
}
