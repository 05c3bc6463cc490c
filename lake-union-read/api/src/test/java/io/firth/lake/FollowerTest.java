package io.firth.lake;

import static io.firth.table.ChangeType.DELETE;
import static io.firth.table.ChangeType.INSERT;
import static io.firth.table.ChangeType.UPDATE_AFTER;
import static io.firth.table.ChangeType.UPDATE_BEFORE;
import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.firth.ErrorCode;
import io.firth.client.BucketInfo;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.StagedCommit;
import io.firth.proto.CommitRequest;
import io.firth.row.JavaRow;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.FollowedRows;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Following tables without a lake. The start in a lake is part of each format's contract. */
@Tag("slow")
class FollowerTest {
    @RegisterExtension
    static final TestCluster CLUSTER = new TestCluster();

    private final FollowedRows seen = new FollowedRows(TestTables.LOG.schema());

    private static TablePath create(boolean keyed, int buckets) {
        return CLUSTER.create(TestTables.with(
                keyed ? TestTables.KEYED : TestTables.LOG,
                "bucket.num=" + buckets,
                "bucket.key=id",
                "table.log.ttl=7d"));
    }

    private static Follower follow(TablePath path) {
        return CLUSTER.reader().follow(CLUSTER.scan(path));
    }

    /** Passes the retention time, and returns where the logs then start. */
    private static List<Long> expire(TablePath path) {
        CLUSTER.clock().advance(Duration.ofDays(8));
        CLUSTER.admin().expire(path);
        return CLUSTER.admin().listBuckets(path).stream()
                .map(BucketInfo::startOffset)
                .toList();
    }

    private static boolean isLeased(TablePath path) {
        return CLUSTER.connection().cluster().leases().stream()
                .anyMatch(lease -> lease.getTableId() == CLUSTER.spec(path).id());
    }

    @Test
    void anUpdateEntersAndLeavesTheFilter() {
        TablePath path = create(true, 1);
        CLUSTER.write(path, List.of(Row.of(1L, "in"), Row.of(2L, "in"), Row.of(3L, "out"), Row.of(4L, "out")));
        Scan scan = CLUSTER.scan(path).select("id").filter(Predicate.startsWith("v", "in"));
        try (Follower follower = CLUSTER.reader().follow(scan)) {
            CLUSTER.write(path, List.of(Row.of(1L, "in2"), Row.of(2L, null), Row.of(3L, "in"), Row.of(4L, "out2")));
            CLUSTER.delete(path, List.of(Row.of(4L, ""), Row.of(1L, "")));
            assertThat(seen.readCut(follower)).containsExactly(INSERT, INSERT);
            assertSameRows(seen.rows(), List.of(Row.of(1L), Row.of(2L)));
            assertThat(seen.readCut(follower)).containsExactly(UPDATE_BEFORE, UPDATE_AFTER, DELETE, INSERT, DELETE);
            assertThat(seen.rows()).containsExactly(Row.of(3L));
        }
    }

    @Test
    void newPartitionsAreFoundAndOthersIgnored() {
        TablePath path = CLUSTER.create(TestTables.LOG.partitionedBy("v"));
        try (Follower follower = CLUSTER.reader().follow(CLUSTER.scan(path).filter(Predicate.gt("v", "a")))) {
            assertThat(seen.poll(follower, Duration.ZERO)).isEmpty();
            CLUSTER.write(path, rows(0, 5, "a"));
            CLUSTER.admin().dropPartition(path, Row.of("a"));
            CLUSTER.write(path, rows(5, 9, "b"));
            seen.readCut(follower);
            assertSameRows(seen.rows(), rows(5, 9, "b"));

            CLUSTER.admin().dropPartition(path, Row.of("b"));
            assertRefused(ErrorCode.ROWS_DELETED, path.toString(), () -> seen.readCut(follower));
            assertRefused(ErrorCode.ROWS_DELETED, "must be closed", follower::position);
        }
    }

    @Test
    void aWaitingPollEndsWithTheNextWriteAndAnIdleOneWithItsTimeout() {
        TablePath path = create(false, 3);
        try (Follower follower = follow(path)) {
            long started = System.nanoTime();
            assertThat(seen.poll(follower, Duration.ofMillis(200))).isEmpty();
            assertThat(Duration.ofNanos(System.nanoTime() - started)).isGreaterThanOrEqualTo(Duration.ofMillis(200));
            CompletableFuture<Void> write = CompletableFuture.runAsync(
                    () -> CLUSTER.write(path, rows(0, 1, "a")),
                    CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS));
            assertThat(seen.poll(follower, Duration.ofMinutes(1))).containsExactly(INSERT);
            write.join();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void eachCutHasWholeCommits(boolean keyed) {
        int commits = 8;
        int size = 3000;
        TablePath path = create(keyed, 12);
        CompletableFuture<Void> writer = CompletableFuture.runAsync(() -> {
            for (long commit = 0; commit < commits; commit++) {
                commit(path, rows(commit * size, (commit + 1) * size, "a"));
            }
        });
        try (Follower follower = follow(path)) {
            while (seen.rows().size() < commits * size && !writer.isCompletedExceptionally()) {
                seen.readCut(follower);
                assertThat(seen.rows().size() % size).isZero();
            }
        }
        writer.join();
        assertSameRows(seen.rows(), rows(0, (long) commits * size, "a"));
    }

    private static void commit(TablePath path, List<Row> rows) {
        Cluster cluster = CLUSTER.connection().cluster();
        TableSpec table = CLUSTER.spec(path);
        JavaRow view = new JavaRow(table.schema().columns());
        try (StagedCommit commit = new StagedCommit(cluster)) {
            rows.forEach(row -> commit.writer(table).write(view.of(row), ChangeType.INSERT));
            commit.commit(CommitRequest.newBuilder());
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPositionOutlastsARestartAndRetention(boolean keyed) throws IOException {
        TablePath path = create(keyed, 2);
        CLUSTER.write(path, rows(0, 10, "a"));
        byte[] saved;
        try (Follower follower = CLUSTER.reader().follow(CLUSTER.scan(path).leaseDuration(Duration.ofDays(20)))) {
            seen.readCut(follower);
            saved = follower.position().orElseThrow().toBytes();
        }
        CLUSTER.write(path, rows(10, 20, "a"));
        expire(path);
        CLUSTER.stop();
        CLUSTER.start();
        try (Follower follower = CLUSTER.reader().resume(Position.fromBytes(saved))) {
            seen.readCut(follower);
            assertSameRows(seen.rows(), rows(0, 20, "a"));
            assertThat(expire(path).stream().mapToLong(start -> start).sum()).isEqualTo(10);
            follower.commit(follower.position().orElseThrow());
            assertThat(expire(path).stream().mapToLong(start -> start).sum()).isEqualTo(20);
        }
        assertRefused(
                ErrorCode.OFFSET_EXPIRED,
                "expired",
                () -> CLUSTER.reader().resume(Position.fromBytes(saved)).close());
        CLUSTER.admin().releaseLease(Position.fromBytes(saved).leaseName());
        assertThat(isLeased(path)).isFalse();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPositionPastACopyOfTheFolderIsRefusedForGood(boolean copiedWhileRunning) throws IOException {
        TablePath path = create(false, 1);
        CLUSTER.write(path, rows(0, 10, "a"));
        Position early = readOn(follow(path));
        if (!copiedWhileRunning) {
            CLUSTER.stop();
        }
        Path copy = CLUSTER.copyData();
        if (!copiedWhileRunning) {
            CLUSTER.start();
        }
        CLUSTER.write(path, rows(10, 20, "lost"));
        Position late = readOn(CLUSTER.reader().resume(early));

        CLUSTER.putBack(copy);
        CLUSTER.start();
        CLUSTER.write(path, rows(20, 40, "new"));

        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "restored from a backup",
                () -> CLUSTER.reader().resume(late).close());
        try (Follower follower = CLUSTER.reader().resume(early)) {
            FollowedRows afterCopy = new FollowedRows(TestTables.LOG.schema());
            afterCopy.readCut(follower);
            assertSameRows(afterCopy.rows(), rows(20, 40, "new"));
        }
    }

    private Position readOn(Follower follower) {
        try (follower) {
            seen.readCut(follower);
            return Position.fromBytes(follower.position().orElseThrow().toBytes());
        }
    }

    @Test
    void withoutPositionsTheLeaseMovesAndEndsByItself() {
        TablePath path = create(false, 4);
        Scan scan = CLUSTER.scan(path).filter(Predicate.eq("id", 1)).leaseDuration(Duration.ofDays(10_000));
        try (Follower follower = CLUSTER.reader().follow(scan)) {
            CLUSTER.write(path, rows(0, 40, "a"));
            assertThat(expire(path)).as("only the bucket that it reads is held").containsOnlyOnce(0L);
            await().pollInSameThread().atMost(Duration.ofMinutes(1)).until(() -> {
                seen.poll(follower, Duration.ZERO);
                return !expire(path).contains(0L);
            });
            assertThat(seen.rows()).containsExactly(Row.of(1L, "a"));
        }
        assertThat(isLeased(path)).isFalse();
    }

    @Test
    void refusesWhatItCannotFollow() {
        TablePath path = create(false, 1);
        assertRefused(
                ErrorCode.UNSUPPORTED,
                "cannot be followed",
                () -> CLUSTER.reader().follow(CLUSTER.scan(path).lakeOnly()).close());
        try (Follower one = follow(path);
                Follower other = follow(path)) {
            Position position = one.position().orElseThrow();
            assertRefused(ErrorCode.INVALID_ARGUMENT, "another read", () -> other.commit(position));
            byte[] newer = position.toBytes();
            newer[4]++;
            assertRefused(ErrorCode.UNKNOWN_VERSION, "A position", () -> Position.fromBytes(newer));

            CLUSTER.admin().dropTable(path);
            CLUSTER.admin().createTable(path, TestTables.LOG);
            assertRefused(ErrorCode.TABLE_NOT_FOUND, "dropped", () -> seen.readCut(one));
            assertRefused(
                    ErrorCode.TABLE_NOT_FOUND,
                    "dropped",
                    () -> CLUSTER.reader().resume(position).close());
        }
    }
}
