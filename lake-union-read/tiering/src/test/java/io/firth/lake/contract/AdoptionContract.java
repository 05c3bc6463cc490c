package io.firth.lake.contract;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Sets;
import io.firth.ErrorCode;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.plan.Version;
import io.firth.spec.TableSpec;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import io.firth.wire.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A lake can be given back, and taken over in place. */
public interface AdoptionContract extends LakeTesting {
    /** Another tool has written all of its files. */
    private String foreignLake(List<Row> rows) throws Exception {
        TablePath maker = create(false);
        writeAndTier(maker, rows.subList(0, 1));
        writeAndTier(maker, rows.subList(1, rows.size()));
        fixture().compact(CLUSTER.spec(maker));
        return detach(maker);
    }

    private Map<String, Long> contents(String location) throws IOException {
        return filesIn(location).stream().collect(toMap(file -> file.getPath().toString(), file -> file.getLen()));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void anAdoptedLakeKeepsItsFilesAndGoesOn(boolean keyed) throws Exception {
        String location = foreignLake(rows(0, 300, "old"));
        Set<String> before = Sets.filter(contents(location).keySet(), name -> name.endsWith(".parquet"));
        TablePath path = adopt(location, keyed);
        assertThat(Sets.filter(contents(location).keySet(), name -> name.endsWith(".parquet")))
                .isEqualTo(before);
        assertTiered(path, rows(0, 300, "old"));
        assertThat(CLUSTER.count(path, Version.NOW)).isEqualTo(300);
        assertThat(CLUSTER.read(path, CLUSTER.scan(path).currentView().filter(Predicate.eq("id", 7L))))
                .containsExactly(Row.of(7L, "old"));
        List<Row> expected = new ArrayList<>(rows(0, 300, "old"));
        for (int round = 0; round < 3; round++) {
            List<Row> written = rows(290 + 5 * round, 310, "new" + round);
            CLUSTER.write(path, written);
            if (keyed) {
                List<Row> gone = rows(round, round + 1, "");
                CLUSTER.delete(path, gone);
                expected.removeIf(row -> Stream.concat(written.stream(), gone.stream())
                        .anyMatch(other -> other.get(0).equals(row.get(0))));
            }
            expected.addAll(written);
            assertSameRows(CLUSTER.read(path), expected);
            tier(path);
            assertTiered(path, expected);
        }
        assertThat(contents(location)).containsKeys(before.toArray(String[]::new));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void detachingTiersEveryRowAndLeavesALakeThatCanBeAdoptedAgain(boolean keyed) throws Exception {
        TablePath path = create((keyed ? TestTables.KEYED : TestTables.LOG).withOption("bucket.num", "7"));
        writeAndTier(path, rows(0, 100, "a"));
        CLUSTER.write(path, rows(90, 120, "b"));
        List<Row> expected = CLUSTER.read(path);
        TableSpec table = CLUSTER.spec(path);
        String location = detach(path);
        assertRefused(ErrorCode.TABLE_NOT_FOUND, path.name(), () -> CLUSTER.spec(path));
        assertThat(CLUSTER.connection().cluster().tables("").getAbandonedLakesList())
                .doesNotContain(location);
        assertSameRows(fixture().read(table), expected);
        TablePath again = adopt(location, keyed);
        CLUSTER.write(again, rows(0, 50, "c"));
        expected = Stream.concat(
                        expected.stream().filter(row -> !keyed || (Long) row.get(0) >= 50), rows(0, 50, "c").stream())
                .toList();
        assertSameRows(CLUSTER.read(again), expected);
        tier(again);
        assertTiered(again, expected);
    }

    @Test
    default void noAcknowledgedWriteIsLostToADetach() throws Exception {
        TablePath path = create(false);
        TableSpec table = CLUSTER.spec(path);
        AtomicLong acknowledged = new AtomicLong();
        CompletableFuture<?> writer = CompletableFuture.runAsync(() -> {
            while (true) {
                CLUSTER.write(path, rows(acknowledged.get(), acknowledged.get() + 1, "a"));
                acknowledged.incrementAndGet();
            }
        });
        await().until(() -> acknowledged.get() > 3);
        String unused = detach(path);
        assertRefused(ErrorCode.TABLE_NOT_FOUND, "", () -> Threads.join(writer));
        assertThat(fixture().read(table))
                .containsAll(rows(0, acknowledged.get(), "a"))
                .hasSizeLessThanOrEqualTo(acknowledged.intValue() + 1);
    }

    @Test
    default void anAdoptedPartitionCanBeOverwritten() throws Exception {
        TablePath maker = create(TestTables.LOG.partitionedBy("v"));
        CLUSTER.write(maker, List.of(Row.of(1L, "kept"), Row.of(2L, "gone"), Row.of(3L, null)));
        TablePath path = adopt(detach(maker), false);
        assertThat(CLUSTER.admin().listPartitions(path)).hasSize(3);
        CLUSTER.admin().dropPartition(path, Row.of("gone"));
        List<Row> left = List.of(Row.of(1L, "kept"), Row.of(3L, null));
        assertSameRows(CLUSTER.read(path), left);
        tier(path);
        assertTiered(path, left);
    }

    @Test
    default void aKeyThatIsNotUniqueOrNotThereIsNamedAndNothingChanges() throws Exception {
        String twice = foreignLake(List.of(Row.of(1L, "a"), Row.of(77L, "b"), Row.of(77L, "c"), Row.of(2L, null)));
        Map<String, Long> before = contents(twice);
        int tables = CLUSTER.admin().listTables("default").size();
        assertRefused(ErrorCode.DUPLICATE_KEY, "id = 77", () -> adopt(twice, true));
        assertRefused(ErrorCode.UNSUPPORTED, "no value in 'v'", () -> adopt(twice, List.of("v")));
        assertRefused(ErrorCode.INVALID_OPTION, "'nope'", () -> adopt(twice, List.of("nope")));
        assertRefused(ErrorCode.TABLE_NOT_FOUND, "There is no", () -> adopt(newLocation(), false));
        assertThat(contents(twice)).isEqualTo(before);
        assertThat(CLUSTER.admin().listTables("default")).hasSize(tables);
        assertThat(CLUSTER.read(adopt(twice, false))).hasSize(4);
        assertRefused(ErrorCode.INVALID_OPTION, "overlaps", () -> adopt(twice, false));
    }

    @Test
    default void aLakeIsTakenFromADroppedTableButNotFromOneThatUsesIt() throws Exception {
        TablePath owner = create(TestTables.LOG.withOption("table.datalake.location", newLocation()));
        writeAndTier(owner, rows(0, 10, "a"));
        String location = locationOf(owner);
        if (location.startsWith("/")) {
            String link = Files.createSymbolicLink(Path.of(newLocation(), "link"), Path.of(location))
                    .toString();
            // Iceberg's metadata names the folder.
            assertThatThrownBy(() -> adopt(link, false))
                    .hasMessageMatching(".*(Detach that table first|names the files at).*");
        }
        writeAndTier(owner, rows(10, 20, "a"));
        CLUSTER.admin().dropTable(owner);
        TablePath heir = adopt(location, false);
        assertTiered(heir, rows(0, 20, "a"));
        TableSpec table = CLUSTER.spec(heir);
        assertThat(LakeFormat.openLakeOf(table, HADOOP.get()).isHeld()).isTrue();
        assertThat(detach(heir)).isEqualTo(location);
        assertThat(LakeFormat.openLakeOf(table, HADOOP.get()).isHeld()).isFalse();
    }
}
