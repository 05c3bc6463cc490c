package io.firth.lake.paimon;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static java.util.Comparator.comparingLong;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.firth.ErrorCode;
import io.firth.lake.contract.LakeFixture;
import io.firth.lake.contract.LakeFormatContract;
import io.firth.lake.contract.LocalFilesContract;
import io.firth.lake.contract.OpenFormatContract;
import io.firth.lake.contract.OrphansContract;
import io.firth.lake.format.LakeSnapshot;
import io.firth.row.JavaRow;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.utils.SnapshotManager;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class PaimonFormatTest implements LakeFormatContract, LocalFilesContract, OrphansContract, OpenFormatContract {
    @Override
    public LakeFixture fixture() {
        return new PaimonFixture();
    }

    @Test
    void columnsThatDifferFromPaimonsOwnOnlyInCaseKeepTheirValues() throws Exception {
        TablePath path = create(TableDefinition.of(
                        Field.of("id", DataType.BIGINT),
                        Field.of("_sequence_number", DataType.STRING),
                        Field.of("_value_kind", DataType.STRING))
                .withPrimaryKey("id"));
        writeAndTier(path, List.of(Row.of(1L, "a", "b"), Row.of(2L, "c", "d")));
        CLUSTER.delete(path, List.of(Row.of(2L, "", "")));
        writeAndTier(path, List.of(Row.of(1L, "e", "f")));
        assertTiered(path, List.of(Row.of(1L, "e", "f")));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCrashBetweenAppendAndCompactionLosesNoRow(boolean firstRound) throws Exception {
        TablePath path = create(true);
        CLUSTER.write(path, rows(0, 30, "old"));
        if (!firstRound) {
            tier(path);
        }
        CLUSTER.delete(path, rows(0, 10, ""));
        CLUSTER.write(path, rows(10, 40, "new"));
        long compaction = prepareRound(path).call().id();
        SnapshotManager snapshots = PaimonFixture.folder(CLUSTER.spec(path)).snapshots();
        assertThat(snapshots.snapshot(compaction).commitKind()).isEqualTo(Snapshot.CommitKind.COMPACT);
        snapshots.deleteSnapshot(compaction);
        snapshots.commitLatestHint(compaction - 1);

        assertSameRows(lakeOnly(path), firstRound ? List.of() : rows(0, 30, "old"));
        assertSameRows(CLUSTER.read(path), rows(10, 40, "new"));
        writeAndTier(path, rows(40, 45, "new"));
        assertTiered(path, rows(10, 45, "new"));
    }

    /** Two runs, and changes so few that their round touches neither file. */
    private TablePath withTwoRunsAndSmallChanges() throws Exception {
        TablePath path = create(TestTables.KEYED.withOption("bucket.num", "1"));
        writeAndTier(path, rows(0, 30_000, "a"));
        writeAndTier(path, rows(30_000, 40_000, "a"));
        CLUSTER.write(path, rows(5, 6, "b"));
        CLUSTER.delete(path, rows(6, 7, ""));
        return path;
    }

    @Test
    void aRoundThatACompactionOvertakesIsDoneAgain() throws Exception {
        TablePath path = withTwoRunsAndSmallChanges();
        List<Row> expected = CLUSTER.read(path);
        Callable<LakeSnapshot> underWay = prepareRound(path);
        fixture().compact(CLUSTER.spec(path));

        assertRefused(ErrorCode.LAKE_CONFLICT, "compacted", underWay::call);
        tier(path);
        assertTiered(path, expected);
    }

    @Test
    void aCompactionThatARoundOvertakesIsRefused() throws Exception {
        TablePath path = withTwoRunsAndSmallChanges();
        List<Row> expected = CLUSTER.read(path);
        AutoCloseable compaction = PaimonFixture.prepareKeyedCompaction(CLUSTER.spec(path));
        tier(path);
        assertThatThrownBy(compaction::close).hasStackTraceContaining("conflicts detected");
        assertTiered(path, expected);
        fixture().compact(CLUSTER.spec(path));
        tier(path);
        assertTiered(path, expected);
    }

    @Test
    void aLogRoundWhoseCompactionLosesToAnotherStillCounts() throws Exception {
        TablePath path = create(TestTables.LOG.withOption("bucket.num", "1"));
        for (int from = 0; from < 80; from += 10) {
            writeAndTier(path, rows(from, from + 10, "a"));
        }
        CLUSTER.write(path, rows(80, 90, "a"));
        Callable<LakeSnapshot> merging = prepareRound(path);
        fixture().compact(CLUSTER.spec(path));

        assertThat(merging.call().seam().getRound()).isEqualTo(9);
        assertTiered(path, rows(0, 90, "a"));
    }

    @Test
    void paimonUpdatesAndCompactsTheRunsThatFirthWroteItself() throws Exception {
        TablePath path = create(TestTables.KEYED.withOption("bucket.num", "1"));
        List<Row> expected = new ArrayList<>();
        // More rounds of new, interleaved keys than there are levels, each after the return of a deleted key.
        for (long round = 0; round < 8; round++) {
            List<Row> added = new ArrayList<>();
            for (long key = 400 + round; key > -400; key -= 8) {
                added.add(Row.of(key, "round " + round));
            }
            if (round == 1) {
                CLUSTER.delete(path, List.of(expected.remove(0)));
                tier(path);
                added.add(Row.of(400L, "back"));
            }
            writeAndTier(path, added);
            expected.addAll(added);
            assertTiered(path, expected);
        }
        expected.replaceAll(row -> (Long) row.get(0) % 3 == 0 ? Row.of(row.get(0), "updated") : row);
        writeAndTier(path, expected);
        assertTiered(path, expected);
        fixture().compact(CLUSTER.spec(path));
        assertSameRows(fixture().read(CLUSTER.spec(path)), expected);
    }

    @Test
    void randomRoundsOverAKeyThatPaimonOrdersDifferentlyLeaveValidLevels() throws Exception {
        TablePath path = create(TableDefinition.of(
                        Field.required("a", DataType.STRING),
                        Field.required("b", DataType.INT),
                        Field.of("v", DataType.array(DataType.INT)))
                .withOption("primary.key", "a,b")
                .withOption("bucket.key", "b")
                .withOption("bucket.num", "1"));
        Random random = new Random(3);
        for (int round = 0; round < 14; round++) {
            // Some rounds overlap few others, and some replace all that one of them wrote.
            int from = random.nextInt(6);
            int span = 1 + random.nextInt(3);
            List<Row> rows = new ArrayList<>();
            for (int i = random.nextInt(60); i >= 0; i--) {
                rows.add(Row.of("k" + (from + random.nextInt(span)), random.nextInt(12) - 6, List.of(round)));
            }
            CLUSTER.write(path, rows);
            CLUSTER.delete(path, rows.subList(0, random.nextInt(3) * rows.size() / 3));
            List<Row> expected = CLUSTER.read(path);
            tier(path);
            assertTiered(path, expected);
        }
        List<Row> expected = CLUSTER.read(path);
        fixture().compact(CLUSTER.spec(path));
        assertSameRows(fixture().read(CLUSTER.spec(path)), expected);
    }

    /** As release 0.1.0 left a round that ended after its append. */
    @Test
    void overlappingFilesThatPaimonAppendedAreMerged() throws Exception {
        TablePath path = create(TestTables.KEYED.withOption("bucket.num", "1"));
        writeAndTier(path, rows(0, 30, "old"));
        PaimonFolder folder = PaimonFixture.folder(CLUSTER.spec(path));
        List<Field> columns = folder.table().schema().columns();
        List<CommitMessage> appended = new ArrayList<>();
        try (TableWriteImpl<?> writer =
                folder.open(Map.of("write-only", "true")).newWrite("earlier")) {
            for (List<Row> flush : List.of(rows(5, 20, "first"), rows(10, 40, "second"), rows(25, 35, "deleted"))) {
                for (Row row : flush) {
                    GenericRow values = PaimonValues.copyOf(columns, new JavaRow(columns).of(row));
                    values.setRowKind(row.get(1).equals("deleted") ? RowKind.DELETE : RowKind.INSERT);
                    writer.write(values);
                }
                appended.addAll(writer.prepareCommit(true, 0));
            }
        }
        PaimonHistory history = new PaimonHistory(folder);
        Snapshot last = history.lastOwn(Long.MAX_VALUE).orElseThrow();
        String seam = history.seamName(last);
        new PaimonCommits(folder, history)
                .commit(seam, folder.snapshots().latestSnapshotId(), seam, history.seam(last), appended);

        lake(path).recover();

        assertSameRows(
                fixture().read(CLUSTER.spec(path)),
                Stream.of(rows(0, 5, "old"), rows(5, 10, "first"), rows(10, 25, "second"), rows(35, 40, "second"))
                        .flatMap(List::stream)
                        .toList());
    }

    @Test
    void aLogBucketKeepsItsOrderWhenRoundsHaveSeveralFiles() throws Exception {
        TablePath path = create(TestTables.LOG.withOption("bucket.num", "1"));
        tier(path);
        PaimonFixture.folder(CLUSTER.spec(path))
                .schemas()
                .commitChanges(SchemaChange.setOption("target-file-size", "1kb"));
        writeAndTier(path, rows(0, 3000, "a"));
        writeAndTier(path, rows(3000, 6000, "a"));
        assertThat(CLUSTER.read(path)).hasSize(6000).isSortedAccordingTo(comparingLong(row -> (Long) row.get(0)));
    }

    @Test
    void theRandomNameOfAnotherToolsFileSaysNothingOfItsBucket() {
        assertThat(Origin.of(TestTables.spec(TestTables.LOG), "data-b1234567-89ab-4def-8123-456789abcdef-0.parquet"))
                .isEmpty();
    }
}
