package io.firth.lake.contract;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.lake.Plan;
import io.firth.lake.Scan;
import io.firth.lake.UnionTable;
import io.firth.lake.plan.Version;
import io.firth.proto.Change;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The lake follows added columns, and keeps the past for those who may still ask for it. */
public interface EvolutionContract extends LakeTesting {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void addedColumnsAreNullInOldFiles(boolean keyed) throws Exception {
        TablePath path = create(keyed);
        writeAndTier(path, rows(0, 20, "a"));
        try (Plan before = CLUSTER.scan(path).plan()) {
            CLUSTER.admin()
                    .addColumns(
                            path,
                            Field.of("place", DataType.struct(Field.of("stops", DataType.array(DataType.STRING)))),
                            Field.of("counts", DataType.map(DataType.STRING, DataType.INT)));
            List<Row> expected = new ArrayList<>(LongStream.range(0, 20)
                    .mapToObj(id -> Row.of(id, "a", null, null))
                    .toList());
            assertSameRows(CLUSTER.read(path), expected);

            Row wide = Row.of(20L, "b", Row.of(List.of("Oslo")), Map.of("k", 1));
            writeAndTier(path, List.of(wide));
            expected.add(wide);

            assertTiered(path, expected);
            assertSameRows(
                    CLUSTER.read(path, CLUSTER.scan(path).filter(Predicate.isNull("counts"))), expected.subList(0, 20));
            assertSameRows(CLUSTER.read(path, before.splits(), CLUSTER.reader()), rows(0, 20, "a"));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void aNamedLeaseHoldsThroughRetentionAndSnapshotExpiryUntilItLapses(boolean keyed) throws Exception {
        TablePath path = create(keyed);
        String name = "held-" + path.name();
        writeAndTier(path, rows(0, 20, "a"));
        expire(path);
        CLUSTER.write(path, rows(20, 30, "a"));
        UnionTable.open(CLUSTER.connection(), path, CLUSTER.hadoopSettings()).acquireLease(name, Duration.ofDays(10));
        for (int round = 0; round < 2; round++) {
            writeAndTier(path, rows(0, 40, "b" + round));
            CLUSTER.connection().cluster().change(Change.newBuilder().setRenewLease(name));
            expire(path);
            fixture().expireSnapshots(CLUSTER.spec(path));
        }

        Scan held = CLUSTER.scan(path).atLease(name);
        assertSameRows(CLUSTER.read(path, held), rows(0, 30, "a"));
        assertThat(CLUSTER.read(path, held.filter(Predicate.eq("id", 3L)))).containsExactly(Row.of(3L, "a"));
        assertThat(CLUSTER.count(path, new Version.AtLease(name))).isEqualTo(30);
        assertRefused(
                ErrorCode.LEASE_NOT_FOUND,
                name,
                () -> CLUSTER.scan(create(keyed)).atLease(name).plan());

        expire(path);
        assertRefused(ErrorCode.LEASE_NOT_FOUND, name, held::plan);
        assertThat(CLUSTER.admin().listBuckets(path)).allMatch(bucket -> bucket.startOffset() == bucket.endOffset());
    }

    @Test
    default void aLogsPastIsAnOldSnapshotAndTheLogAfterIt() throws Exception {
        TablePath path = create(false);
        writeAndTier(path, rows(0, 20, "a"));
        expire(path);
        CLUSTER.write(path, rows(20, 30, "a"));
        Scan past = CLUSTER.scan(path).asOf(CLUSTER.clock().instant());
        CLUSTER.clock().advance(Duration.ofMinutes(1));
        writeAndTier(path, rows(30, 40, "a"));
        writeAndTier(path, rows(40, 50, "a"));
        fixture().expireSnapshots(CLUSTER.spec(path));

        assertSameRows(CLUSTER.read(path, past), rows(0, 30, "a"));
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "did not exist",
                () -> CLUSTER.scan(path).asOf(Instant.EPOCH).plan());
        expire(path);
        assertRefused(ErrorCode.OFFSET_EXPIRED, "expired", past::plan);
    }

    @Test
    default void aLateLakeDoesNotAnswerForRowsThatExpiredBeforeIt() throws Exception {
        TablePath path = CLUSTER.create(TestTables.with(TestTables.LOG, "bucket.num=1", "table.log.ttl=7d"));
        CLUSTER.write(path, rows(0, 10, "a"));
        CLUSTER.clock().advance(Duration.ofDays(5));
        CLUSTER.write(path, rows(10, 20, "a"));
        Instant beforeExpiry = CLUSTER.clock().instant();
        CLUSTER.clock().advance(Duration.ofDays(5));
        CLUSTER.admin().expire(path);
        Instant afterExpiry = CLUSTER.clock().instant();
        CLUSTER.clock().advance(Duration.ofMinutes(1));
        CLUSTER.admin()
                .alterOptions(
                        path,
                        Map.of(
                                "table.datalake.enabled",
                                "true",
                                "table.datalake.format",
                                fixture().kind().name()),
                        List.of());
        tier(path);
        writeAndTier(path, rows(20, 30, "a"));

        assertRefused(
                ErrorCode.OFFSET_EXPIRED,
                "expired",
                () -> CLUSTER.scan(path).asOf(beforeExpiry).plan());
        assertSameRows(CLUSTER.read(path, CLUSTER.scan(path).asOf(afterExpiry)), rows(10, 20, "a"));
    }
}
