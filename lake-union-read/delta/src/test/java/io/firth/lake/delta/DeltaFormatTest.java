package io.firth.lake.delta;

import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delta.standalone.DeltaLog;
import io.delta.standalone.Operation;
import io.delta.standalone.OptimisticTransaction;
import io.delta.standalone.actions.Action;
import io.delta.standalone.actions.AddFile;
import io.delta.standalone.actions.RemoveFile;
import io.delta.standalone.types.IntegerType;
import io.firth.disk.Disk;
import io.firth.lake.Plan;
import io.firth.lake.contract.Place;
import io.firth.lake.parquet.ParquetFixture;
import io.firth.lake.parquet.SharedFilesContract;
import io.firth.lake.plan.NamedLeases;
import io.firth.proto.LakeFile;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.Rows;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.fs.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class DeltaFormatTest implements SharedFilesContract {
    @Override
    public Fixture fixture() {
        return new Fixture();
    }

    @Test
    void aVacuumThatKeepsNothingOnlyFailsEarlierPlans() throws Exception {
        TablePath path = create(true);
        TableSpec table = CLUSTER.spec(path);
        writeAndTier(path, TestTables.rows(0, 50, "a"));
        try (Plan early = CLUSTER.scan(path).plan()) {
            fixture().compact(table);
            Disk.deleteTree(java.nio.file.Path.of(table.meta().getLakeLocation(), "data"));
            assertTiered(path, TestTables.rows(0, 50, "a"));
            assertThatThrownBy(() -> CLUSTER.read(path, early.splits(), CLUSTER.reader()))
                    .hasMessageContaining(".parquet");
        }
        writeAndTier(path, TestTables.rows(0, 60, "b"));
        assertTiered(path, TestTables.rows(0, 60, "b"));
    }

    @Test
    @Override
    public void isNotHarmedByALocaleWithItsOwnDigits() throws Exception {
        TablePath path = create(true);
        writeAndTier(path, rows(0, 5, "a"));
        try (Place process = new Place("Africa/Cairo", "ar-EG")) {
            assertThatThrownBy(() -> writeAndTier(path, rows(0, 9, "b"))).hasMessageContaining("-Duser.language=en");
        }
        tier(path);
        assertTiered(path, rows(0, 9, "b"));
    }

    @Test
    void refusesATableOfPartitionColumnsOnly() {
        assertThatThrownBy(() -> create(TestTables.LOG.partitionedBy("id", "v")))
                .hasMessageContaining("not a partition column");
    }

    @Test
    @SuppressWarnings("deprecation") // Only this constructor gives a removal its partition, as Spark's OPTIMIZE does.
    void aCompactionOfTheEmptyPartitionStopsTiering() throws Exception {
        TablePath path = create(TestTables.LOG.partitionedBy("v"));
        writeAndTier(path, TestTables.rows(0, 1, ""));
        DeltaLog log = fixture().log(CLUSTER.spec(path)).log();
        AddFile file = log.update().getAllFiles().get(0);
        Fixture.commit(
                log.startTransaction(),
                List.of(new RemoveFile(
                        file.getPath(),
                        Optional.of(0L),
                        false,
                        true,
                        file.getPartitionValues(),
                        Optional.of(file.getSize()),
                        null)));
        assertThatThrownBy(() -> writeAndTier(path, TestTables.rows(1, 2, "")))
                .hasMessageContaining("another tool wrote");
        Rows.assertSameRows(CLUSTER.read(path), TestTables.rows(0, 2, ""));
    }

    static final class Fixture extends ParquetFixture {
        @Override
        public TableOptions.Lake kind() {
            return TableOptions.Lake.DELTA;
        }

        @Override
        protected DeltaVersions log(TableSpec table) {
            return new DeltaVersions(folder(table));
        }

        private AddFile add(TableSpec table, List<Row> rows, boolean changesData) throws IOException {
            LakeFile file = write(table, rows);
            return new AddFile(
                    new Path(file.getPath()).getName(), Map.of(), file.getLength(), 0, changesData, null, null);
        }

        private static void commit(OptimisticTransaction transaction, List<? extends Action> actions) {
            transaction.commit(actions, new Operation(Operation.Name.MANUAL_UPDATE), "another tool");
        }

        @Override
        public void append(TableSpec table, Row row) throws IOException {
            commit(log(table).log().startTransaction(), List.of(add(table, List.of(row), true)));
        }

        @Override
        public void addColumn(TableSpec table) {
            OptimisticTransaction transaction = log(table).log().startTransaction();
            transaction.updateMetadata(transaction
                    .metadata()
                    .copyBuilder()
                    .schema(transaction.metadata().getSchema().add("foreign", new IntegerType()))
                    .build());
            commit(transaction, List.of());
        }

        @Override
        public void compact(TableSpec table) throws IOException {
            DeltaLog log = log(table).log();
            List<Action> actions = new ArrayList<>(List.of(add(table, read(table), false)));
            log.snapshot().getAllFiles().forEach(file -> actions.add(file.remove(false)));
            commit(log.startTransaction(), actions);
        }

        /** Unless it is forced, VACUUM keeps the files of the last seven days, so it would find nothing here. */
        @Override
        public void expireSnapshots(TableSpec table) {}
    }

    @Test
    void theLogIsCleanedUpToALeaseAndNoFurther() throws Exception {
        TablePath path = create(
                TestTables.LOG.withOption("table.log.ttl", "0").withOption("table.datalake.snapshot.retention", "0"));
        java.nio.file.Path log = java.nio.file.Path.of(CLUSTER.spec(path).meta().getLakeLocation(), "_delta_log");
        for (int round = 0; round < 22; round++) {
            writeAndTier(path, rows(round, round + 1, "a"));
            if (round == 11) {
                NamedLeases.acquire(
                        CLUSTER.connection().cluster(), CLUSTER.spec(path), "old", Duration.ofDays(90), HADOOP);
            }
            for (java.nio.file.Path file : Disk.list(log)) {
                Files.setLastModifiedTime(file, FileTime.from(Instant.now().minus(Duration.ofDays(40))));
            }
        }
        lake(path).removeOrphans(0);
        assertThat(log.resolve("%020d.json".formatted(0))).doesNotExist();
        assertSameRows(CLUSTER.read(path, CLUSTER.scan(path).atLease("old")), rows(0, 12, "a"));
    }
}
