package io.firth.server;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import io.firth.ErrorCode;
import io.firth.batch.PayloadWriter;
import io.firth.filter.Filters;
import io.firth.proto.Clearing;
import io.firth.proto.CommitRequest;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.FetchedRange;
import io.firth.proto.LogBatch;
import io.firth.proto.Read;
import io.firth.proto.Selection;
import io.firth.proto.StagedAttempt;
import io.firth.table.ChangeType;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.testing.Rows;
import io.firth.testing.TestTables;
import java.util.Collections;
import java.util.List;
import java.util.NoSuchElementException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a client in any language can rely on. */
class ProtocolTest {
    @RegisterExtension
    static final WiredServer SERVER = new WiredServer();

    private final WiredServer.Target log = SERVER.create(TestTables.LOG);

    @ParameterizedTest
    @ValueSource(strings = {"arrow", "compacted"})
    void projectsColumnsAndSkipsBatches(String format) {
        WiredServer.Target log = SERVER.create(TestTables.LOG.withOption("table.log.format", format));
        for (int batch = 0; batch < 3; batch++) {
            SERVER.write(log, batch, rows(10L * batch, 10L * batch + 10, "v" + batch));
        }
        FetchedRange fetched = SERVER.fetch(
                log,
                List.of(1),
                Filters.bind(Predicate.eq("id", 15), log.table().schema()));
        assertThat(fetched.getSkippedBatches()).isEqualTo(2);
        assertThat(fetched.getNext()).isEqualTo(30);
        LogBatch batch = Iterables.getOnlyElement(fetched.getBatchesList());
        assertThat(batch.getBaseOffset()).isEqualTo(10);
        assertThat(Rows.decode(log.table(), batch.getPayload().toByteArray()))
                .isEqualTo(format.equals("arrow") ? Collections.nCopies(10, Row.of(null, "v1")) : rows(10, 20, "v1"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRepeatedBatchCountsOnceAndAGapIsRefused(boolean staged) {
        long commit = staged ? SERVER.begin(log) : 0;
        for (int sequence : new int[] {0, 0, 1, 0, 1}) {
            SERVER.stage(log, commit, sequence, rows(sequence, sequence + 1, "a"));
        }
        assertRefused(
                ErrorCode.OUT_OF_SEQUENCE, "expects batch 2", () -> SERVER.stage(log, commit, 3, rows(3, 4, "a")));
        if (staged) {
            assertThat(SERVER.log(log)).isEmpty();
            assertThat(SERVER.commit(commit, 2)).isEqualTo(SERVER.commit(commit, 2));
            assertRefused(
                    ErrorCode.COMMIT_ABORTED, "no longer open", () -> SERVER.stage(log, commit, 0, rows(0, 1, "a")));
        }
        assertThat(SERVER.log(log)).isEqualTo(rows(0, 2, "a"));
    }

    @Test
    void aCommitThatMissesABatchIsAbortedAndLeavesNoFile() {
        long commit = SERVER.begin(log);
        SERVER.stage(log, commit, 0, rows(0, 5, "a"));
        assertRefused(ErrorCode.COMMIT_ABORTED, "1 staged batches instead of 2", () -> SERVER.commit(commit, 2));
        assertRefused(ErrorCode.COMMIT_ABORTED, "1 staged batches instead of 2", () -> SERVER.commit(commit, 1));
        assertThat(SERVER.log(log)).isEmpty();
        assertThatThrownBy(() -> SERVER.file("live", "/" + log.bucket().id() + "-0\\.log"))
                .isInstanceOf(NoSuchElementException.class);
    }

    @Test
    void theServerChecksBatchesItself() {
        byte[] damaged = Rows.encode(log.table(), rows(0, 5, "a"));
        damaged[damaged.length - 1]++;
        assertRefused(ErrorCode.CORRUPT_DATA, "checksum", () -> SERVER.send(log, 0, 0, damaged));
        byte[] deletes = PayloadWriter.forLog(log.table(), log.table().allColumns())
                .encode(Rows.batch(log.table().schema().columns(), rows(0, 1, "a"), ChangeType.DELETE));
        assertRefused(ErrorCode.UNSUPPORTED, "primary.key", () -> SERVER.send(log, 0, 0, deletes));
        WiredServer.Target keyed = SERVER.create(TestTables.KEYED);
        byte[] nullKey = Rows.encode(log.table(), List.of(Row.of(1L, "a"), Row.of(null, "a")));
        assertRefused(ErrorCode.INVALID_ROW, "'id'", () -> SERVER.send(keyed, 0, 0, nullKey));
        assertThat(SERVER.log(log)).isEmpty();
        assertThat(SERVER.log(keyed)).isEmpty();
    }

    @Test
    void aWriteKeepsTheColumnsThatItDoesNotName() {
        WiredServer.Target keyed = SERVER.create(TestTables.KEYED);
        SERVER.write(keyed, 0, rows(1, 2, "kept"));
        int[] key = keyed.table().primaryKey();
        SERVER.send(
                keyed,
                0,
                1,
                PayloadWriter.forTransfer(keyed.table(), key)
                        .encode(Rows.batch(keyed.table().fields(key), List.of(Row.of(1L), Row.of(2L)))));
        assertThat(SERVER.liveRows(keyed)).containsExactly(Row.of(1L, "kept"), Row.of(2L, null));
    }

    /** Before the overwrite its row would be gone, and after it the statement would have read another. */
    @Test
    void aStatementThatAppendsToAnEmptyLogTableDoesNotGoBeforeItsOverwrite() {
        Read.Builder nothing = Read.newBuilder()
                .setTableId(log.table().id())
                .setTableUid(log.table().meta().getUid())
                .addSelections(Selection.getDefaultInstance());
        CommitRequest statement = staged("statement").addReads(nothing).build();
        CommitRequest overwrite = staged("overwrite")
                .setClearing(Clearing.newBuilder().setMatching(Filters.ALL))
                .build();
        SERVER.call(CoordinatorServiceGrpc.getCommitMethod(), overwrite);

        assertRefused(
                ErrorCode.WRITE_CONFLICT,
                "changed meanwhile by commit 1",
                () -> SERVER.call(CoordinatorServiceGrpc.getCommitMethod(), statement));
        assertThat(SERVER.log(log)).isEqualTo(rows(0, 1, "overwrite"));
    }

    private CommitRequest.Builder staged(String value) {
        long commit = SERVER.begin(log);
        SERVER.stage(log, commit, 0, rows(0, 1, value));
        return CommitRequest.newBuilder()
                .setCommitId(commit)
                .addAttempts(StagedAttempt.newBuilder().setAttempt(1).setBatches(1));
    }
}
