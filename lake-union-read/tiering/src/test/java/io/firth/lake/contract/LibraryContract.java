package io.firth.lake.contract;

import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.lake.Follower;
import io.firth.lake.Plan;
import io.firth.lake.Position;
import io.firth.lake.Scan;
import io.firth.lake.UnionTable;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.FollowedRows;
import io.firth.testing.TestTables;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The library's other ways into a lake. */
public interface LibraryContract extends LakeTesting {
    private static OptionalLong snapshotOf(Scan scan) {
        try (Plan plan = scan.plan()) {
            return plan.snapshotId();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void theCurrentViewUsesTheLakeOnlyForRowsThatTheServersLack(boolean keyed) throws Exception {
        TablePath path = create(keyed);
        CLUSTER.write(path, rows(0, 20, "a"));
        long snapshot = tier(path).getSnapshotId();
        CLUSTER.write(path, rows(20, 30, "a"));
        Scan current = CLUSTER.scan(path).currentView();
        assertThat(snapshotOf(CLUSTER.scan(path))).hasValue(snapshot);
        assertThat(snapshotOf(current)).isEmpty();
        assertSameRows(CLUSTER.read(path, current), rows(0, 30, "a"));

        expire(path);
        assertThat(snapshotOf(current)).isEqualTo(keyed ? OptionalLong.empty() : OptionalLong.of(snapshot));
        assertSameRows(CLUSTER.read(path, current), rows(0, 30, "a"));
        UnionTable.open(CLUSTER.connection(), path, CLUSTER.hadoopSettings())
                .acquireLease(path.name(), Duration.ofHours(1));
        assertSameRows(CLUSTER.read(path, current.atLease(path.name())), rows(0, 30, "a"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void aFollowerStartsInTheLakeAndResumesFromEveryPosition(boolean keyed) throws Exception {
        TablePath path = create(keyed);
        writeAndTier(path, rows(0, 40, "kept"));
        expire(path);
        CLUSTER.write(path, rows(30, 45, "dropped"));
        CLUSTER.write(path, rows(42, 50, "kept too"));
        Scan scan = CLUSTER.scan(path).select("v", "id").filter(Predicate.startsWith("v", "kept"));
        List<Row> atStart = CLUSTER.read(path, scan);
        FollowedRows seen = new FollowedRows(TestTables.LOG.schema());
        Position position;
        try (Follower follower = CLUSTER.reader().follow(scan)) {
            position = follower.position().orElseThrow();
        }
        writeAndTier(path, rows(0, 5, "dropped"));
        CLUSTER.write(path, rows(35, 60, "kept again"));

        position = readCutInSteps(position, seen);
        assertSameRows(seen.rows(), atStart);
        Position unused = readCutInSteps(position, seen);
        assertSameRows(seen.rows(), CLUSTER.read(path, scan));
    }

    /** With a new follower from each position to the next. */
    private static Position readCutInSteps(Position from, FollowedRows seen) {
        try (Follower follower = CLUSTER.reader().resume(Position.fromBytes(from.toBytes()))) {
            do {
                seen.poll(follower, Duration.ofSeconds(30));
            } while (follower.position().isEmpty());
            Position reached = follower.position().orElseThrow();
            return follower.isAtCut() ? reached : readCutInSteps(reached, seen);
        }
    }
}
