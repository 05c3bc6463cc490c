package io.firth.server.group;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.disk.Disk;
import io.firth.proto.BucketOffsets;
import io.firth.proto.Digest;
import io.firth.proto.FetchRequest;
import io.firth.proto.GroupCommand;
import io.firth.proto.GroupOutcome;
import io.firth.proto.IdRange;
import io.firth.proto.LogRange;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.Publish;
import io.firth.proto.Seals;
import io.firth.proto.Trim;
import io.firth.proto.WriteRequest;
import io.firth.server.kv.KvMemory;
import io.firth.server.log.RemoteCache;
import io.firth.server.log.RemoteFiles;
import io.firth.server.scheduling.Scheduler;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.testing.Refusals;
import io.firth.testing.Rows;
import io.firth.testing.TestTables;
import io.firth.wire.Protocol;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A group's state machine by itself, so that a test decides what happens between the steps of a publication. */
class PublishingTest {
    private static final long BUCKET = 5;
    private static final long COMMIT = 9;

    @TempDir
    Path folder;

    private final KvMemory memory = new KvMemory(16 << 20);
    private final Map<List<Long>, Long> sequences = new HashMap<>();
    private GroupMachine machine;
    private TableSpec table;

    private void open(TableDefinition definition) throws IOException {
        table = TestTables.spec(definition.withOption(TableOptions.COMPRESSION.name(), "none"));
        restore(null);
        apply(GroupCommand.newBuilder().setDefineTable(table.meta()));
    }

    private void restore(Path checkpoint) throws IOException {
        machine = new GroupMachine(
                folder.resolve("live"),
                memory,
                4096,
                Long.MAX_VALUE,
                new RemoteCache(folder.resolve("cache"), RemoteFiles.NONE, 0),
                Scheduler.SYSTEM);
        machine.restore(checkpoint);
    }

    private void restart() throws IOException {
        Path checkpoint = Files.createTempDirectory(folder, "checkpoint");
        machine.checkpoint(checkpoint);
        machine.close();
        restore(checkpoint);
    }

    @AfterEach
    void close() {
        machine.close();
        memory.close();
    }

    @CanIgnoreReturnValue
    private GroupOutcome apply(GroupCommand.Builder command) throws IOException {
        return machine.apply(
                command.setSemantics(Protocol.NEWEST).build().toByteString().newCodedInput());
    }

    private void write(long commitId, long writer, List<Row> rows) throws IOException {
        WriteRequest.Builder request = WriteRequest.newBuilder().setCommitId(commitId);
        request.addBatchesBuilder()
                .setBucket(BUCKET)
                .setWriter(writer)
                .setSequence(sequences.merge(List.of(commitId, writer), 1L, Long::sum) - 1)
                .setPayload(ByteString.copyFrom(Rows.encode(table, rows)));
        apply(GroupCommand.newBuilder().setWrite(request));
    }

    private void seal(long number, long end, boolean lifted) throws IOException {
        Seals.Builder seals = Seals.newBuilder();
        seals.addSealsBuilder().setBucket(BUCKET).setNumber(number).setEnd(end).setLifted(lifted);
        apply(GroupCommand.newBuilder().setSeals(seals));
    }

    private boolean isSealed() throws IOException {
        restart();
        return machine.store().seals().isSealed(table.id(), BUCKET);
    }

    @Test
    void aSealsFirstAnswerStandsWhateverOrderComesLate() throws IOException {
        open(TestTables.KEYED);
        write(0, 1, TestTables.rows(0, 3, "a"));
        seal(10, 0, false);
        seal(10, 3, false);
        assertThat(isSealed())
                .as("after a write that the coordinator had not seen")
                .isFalse();

        seal(11, 3, true);
        seal(11, 3, false);
        assertThat(isSealed()).as("after it was lifted").isFalse();

        seal(12, 3, false);
        seal(11, 3, true);
        write(0, 1, TestTables.rows(3, 4, "a"));
        assertThat(isSealed()).isTrue();
        assertThat(cut(0).getEnd()).isEqualTo(3);
    }

    @Test
    void aRemovedBucketLeavesOnlyARangeAndNeverComesBack() throws IOException {
        open(TestTables.KEYED);
        write(0, 1, TestTables.rows(0, 3, "a"));
        seal(10, 3, false);
        for (long first = 0; first < 30; first += 10) {
            apply(GroupCommand.newBuilder()
                    .setSeals(Seals.newBuilder()
                            .addRemoved(IdRange.newBuilder().setFirst(first).setEnd(first + 10))));
        }
        restart();

        seal(11, 0, true);
        write(0, 2, TestTables.rows(0, 3, "a"));
        assertThat(publish(List.of(BUCKET))).isFalse();

        assertThat(machine.store().state().getBucketsList()).isEmpty();
        assertThat(machine.store().state().getSealsList())
                .containsExactly(Seals.newBuilder()
                        .addRemoved(IdRange.newBuilder().setEnd(30))
                        .build());
        Refusals.assertRefused(ErrorCode.OFFSET_EXPIRED, "with its partition", () -> cut(1));
    }

    /** Takes a step of commit number 1, and says whether another is needed. */
    private boolean publish(List<Long> cleared, Long... attempts) throws IOException {
        return apply(GroupCommand.newBuilder()
                        .setPublish(Publish.newBuilder()
                                .setCommitId(COMMIT)
                                .setNumber(1)
                                .addAllClearedBuckets(cleared)
                                .addAllAttempts(List.of(attempts))))
                .getUnfinished();
    }

    private BucketOffsets cut(long commit) throws IOException {
        return new LogReads(machine.store())
                .offsets(
                        OffsetsRequest.newBuilder()
                                .addBuckets(BUCKET)
                                .setCommit(commit)
                                .build(),
                        0)
                .getBuckets(0);
    }

    private List<Row> log(long from) throws IOException {
        return new LogReads(machine.store())
                        .fetch(
                                table,
                                FetchRequest.newBuilder()
                                        .addAllColumns(List.of(0, 1))
                                        .setMaxBytes(16 << 20)
                                        .addRanges(LogRange.newBuilder()
                                                .setBucket(BUCKET)
                                                .setFrom(from))
                                        .build())
                        .getRanges(0)
                        .getBatchesList()
                        .stream()
                        .flatMap(batch -> Rows.decode(table, batch.getPayload().toByteArray()).stream())
                        .toList();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void noCutSplitsACommitThatTakesSeveralSteps(boolean keyed) throws IOException {
        open(keyed ? TestTables.KEYED : TestTables.LOG);
        write(0, 1, rows(0, 10, "a"));
        for (long id = 10; id < 610; id++) {
            write(COMMIT, id < 300 ? 7 : 3, rows(id, id + 1, "a"));
        }
        write(COMMIT, 4, rows(0, 10, "of a losing attempt"));
        long direct = 0;
        while (publish(List.of(), 7L, 3L)) {
            write(0, 1, rows(1000 + direct, 1001 + direct, "direct"));
            direct++;
            restart();
            assertThat(cut(0).getEnd()).isEqualTo(10);
        }
        assertThat(direct).isGreaterThan(1);
        assertThat(publish(List.of(), 7L, 3L)).isFalse();
        assertThat(cut(0).getEnd()).isEqualTo(10);
        assertThat(cut(1).getEnd()).isEqualTo(610 + direct);
        assertThat(log(0)).filteredOn(row -> !"direct".equals(row.get(1))).isEqualTo(rows(0, 610, "a"));
    }

    @Test
    void aLargeClearingGoesOnWhereItStoppedAndSparesTheCommitsOwnRows() throws IOException {
        open(TestTables.KEYED);
        for (long from = 0; from < 12_000; from += 1000) {
            write(0, 1, rows(from, from + 1000, "x".repeat(1000)));
        }
        write(COMMIT, 1, rows(0, 3, "new"));
        assertThat(publish(List.of(BUCKET), 1L)).isTrue();
        restart();
        assertThat(publish(List.of(BUCKET), 1L)).isFalse();
        assertThat(cut(0).getEnd()).isEqualTo(12_000);
        assertThat(cut(1).getEnd()).isEqualTo(24_003);
        assertThat(cut(1).getLiveKeys()).isEqualTo(3);
    }

    @Test
    void aLargeStagedFileIsAdoptedWithoutACopy() throws IOException {
        open(TestTables.LOG);
        String large = "x".repeat(100_000);
        write(0, 1, rows(0, 2, large));
        for (long from = 2; from < 32; from += 10) {
            write(COMMIT, 1, rows(from, from + 10, large));
        }
        List<Path> files = Disk.list(folder.resolve("live/log"));
        assertThat(publish(List.of(BUCKET), 1L)).isFalse();
        assertThat(Disk.list(folder.resolve("live/log"))).containsExactlyInAnyOrderElementsOf(files);
        write(0, 1, rows(32, 33, large));
        restart();
        assertThat(cut(0))
                .extracting(BucketOffsets::getVisibleStart, BucketOffsets::getEnd)
                .containsExactly(0L, 2L);
        assertThat(cut(1))
                .extracting(BucketOffsets::getVisibleStart, BucketOffsets::getEnd)
                .containsExactly(2L, 33L);
        assertSameRows(log(12), rows(12, 33, large));

        apply(GroupCommand.newBuilder()
                .setTrim(Trim.newBuilder()
                        .addFloors(
                                machine.store().bucket(BUCKET).log().floorAt(32).orElseThrow())));
        assertThat(Disk.list(folder.resolve("live/log"))).hasSize(1);
        assertRefused(ErrorCode.OFFSET_EXPIRED, "earliest is 32", () -> log(31));
        assertRefused(ErrorCode.OFFSET_EXPIRED, "commit 0", () -> cut(0));
    }

    @Test
    void aCommandFromANewerVersionHalts() throws IOException {
        open(TestTables.LOG);
        GroupCommand newer = GroupCommand.newBuilder()
                .setSemantics(Protocol.NEWEST + 1)
                .setDiscardCommit(1)
                .build();
        assertRefused(
                ErrorCode.UNKNOWN_VERSION,
                "semantics",
                () -> machine.apply(newer.toByteString().newCodedInput()));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theDigestTellsRowsApartAndOutlastsARestart(boolean keyed) throws IOException {
        List<Digest> digests = new ArrayList<>();
        for (String value : List.of("a", "a", "b")) {
            if (machine != null) {
                machine.close();
            }
            sequences.clear();
            open(keyed ? TestTables.KEYED : TestTables.LOG);
            write(0, 1, rows(0, 10, value));
            if (digests.size() == 1) {
                restart();
            }
            write(0, 1, rows(10, 20, "same"));
            digests.add(machine.store().digest().latest());
        }
        assertThat(digests.get(0)).isEqualTo(digests.get(1)).isNotEqualTo(digests.get(2));
    }
}
