package io.firth.client;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class AdminTest {
    @RegisterExtension
    static final ConnectedServer SERVER = new ConnectedServer();

    private final Admin admin = SERVER.admin();

    @Test
    void databasesHoldTables() {
        TablePath path = TablePath.parse("Sales.Orders");
        assertRefused(ErrorCode.DATABASE_NOT_FOUND, "sales", () -> admin.createTable(path, TestTables.LOG));
        admin.createDatabase("SALES");
        assertRefused(ErrorCode.DATABASE_EXISTS, "sales", () -> admin.createDatabase("sales"));
        assertRefused(
                ErrorCode.INVALID_OPTION,
                "bucket.count",
                () -> admin.createTable(path, TestTables.LOG.withOption("bucket.count", "1")));
        assertThat(admin.listTables("sales")).isEmpty();
        admin.createTable(path, TestTables.LOG);
        assertThat(admin.listTables("sales")).containsExactly(path);
        assertRefused(ErrorCode.DATABASE_NOT_EMPTY, "sales", () -> admin.dropDatabase("sales", false));
        admin.dropDatabase("sales", true);
        assertThat(admin.listDatabases()).containsExactly("default");
        assertRefused(
                ErrorCode.TABLE_NOT_FOUND,
                "sales.orders",
                () -> SERVER.connection().table(path));
    }

    @Test
    void aWriterFollowsARenamedTable() {
        Table table = SERVER.create(TestTables.LOG);
        TablePath renamed = TestTables.freshPath();
        admin.renameTable(table.path(), renamed);
        ConnectedServer.append(table, TestTables.rows(0, 1, "a"));
        assertThat(SERVER.log(SERVER.connection().table(renamed))).hasSize(1);
    }

    @Test
    void onlySomeOptionsCanBeAltered() {
        TablePath path =
                SERVER.create(TestTables.LOG.withOption("table.log.ttl", "1h")).path();
        admin.alterOptions(path, Map.of("table.datalake.enabled", "true"), List.of("table.log.ttl"));
        assertRefused(
                ErrorCode.INVALID_OPTION,
                "bucket.num",
                () -> admin.alterOptions(path, Map.of("bucket.num", "9", "table.log.ttl", "1d"), List.of()));
        assertRefused(
                ErrorCode.INVALID_OPTION,
                "nosuch",
                () -> admin.alterOptions(path, Map.of("table.nosuch", "1"), List.of()));
        assertThat(SERVER.connection().table(path).definition().options())
                .isEqualTo(Map.of("table.datalake.enabled", "true"));
    }

    @Test
    void aDroppedPartitionIsListedAgainOnceAnOpenWriterRefillsIt() {
        Table table = SERVER.create(TestTables.LOG.partitionedBy("v"));
        admin.createPartition(table.path(), Row.of("a"));
        assertRefused(ErrorCode.PARTITION_EXISTS, "v=a", () -> admin.createPartition(table.path(), Row.of("a")));
        try (AppendWriter writer = table.newAppendWriter()) {
            writer.append(Row.of(1L, "a"));
            writer.flush();
            assertThat(admin.dropPartition(table.path(), Row.of("a"))).isTrue();
            assertThat(admin.dropPartition(table.path(), Row.of("a"))).isFalse();
            writer.append(Row.of(2L, "a"));
        }
        assertThat(admin.listPartitions(table.path())).containsExactly(Row.of("a"));
        try (LogScanner scanner = table.scanLog().open()) {
            assertThat(ConnectedServer.rowsOf(SERVER.drain(table, scanner))).containsExactly(Row.of(2L, "a"));
        }
    }
}
