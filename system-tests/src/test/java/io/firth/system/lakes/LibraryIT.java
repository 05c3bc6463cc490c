package io.firth.system.lakes;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.Connection;
import io.firth.client.Table;
import io.firth.client.UpsertWriter;
import io.firth.lake.Plan;
import io.firth.lake.Split;
import io.firth.lake.UnionTable;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.ServerProcess;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One process serves, a second plans, and a third that has no Spark reads. */
@Tag("integration")
class LibraryIT {
    @TempDir
    Path folder;

    @Test
    void splitsOfEveryFormatAreReadElsewhereAfterMoreTiering() throws Exception {
        try (ServerProcess server = new ServerProcess(folder)) {
            server.start();
            List<Object> command = new ArrayList<>(List.of(
                    Checkout.java(),
                    "--add-opens=java.base/java.nio=ALL-UNNAMED",
                    "-cp",
                    Checkout.programClassPath(),
                    SplitsProgram.class.getName(),
                    server.address()));
            List<String> expected = new ArrayList<>();
            try (Connection connection = Connection.open(server.address())) {
                List<Plan> plans = new ArrayList<>();
                for (String format : List.of("paimon", "iceberg", "delta")) {
                    Plan plan = planBetweenRounds(connection, format);
                    plans.add(plan);
                    assertThat(plan.snapshotId()).isPresent();
                    for (Split split : plan.splits()) {
                        command.add(Files.write(Files.createTempFile(folder, format, ".split"), split.toBytes()));
                    }
                    LongStream.range(10, 70).forEach(id -> expected.add(format + (id < 30 ? "-lake " : "-log ") + id));
                }

                String printed = new Child(folder, Map.of(), command).finish().success();

                assertThat(printed.lines()).containsExactlyInAnyOrderElementsOf(expected);
                plans.forEach(Plan::close);
            }
        }
    }

    private static Plan planBetweenRounds(Connection connection, String format) {
        TablePath path = new TablePath("default", format);
        TableDefinition definition = TableDefinition.of(Field.of("id", DataType.BIGINT), Field.of("v", DataType.STRING))
                .withOption("primary.key", "id")
                .withOption("bucket.num", "2")
                .withOption("table.datalake.enabled", "true")
                .withOption("table.datalake.format", format)
                .withOption("table.datalake.freshness", "1d");
        Table table = connection.admin().createTable(path, definition);
        upsert(table, 0, 40, format + "-lake");
        connection.admin().tier(path);
        upsert(table, 30, 70, format + "-log");
        Plan plan = UnionTable.open(connection, path)
                .scan()
                .select("v", "id")
                .filter(Predicate.ge("id", 10))
                .plan();
        upsert(table, 0, 80, "later");
        connection.admin().tier(path);
        return plan;
    }

    private static void upsert(Table table, long from, long to, String value) {
        try (UpsertWriter writer = table.newUpsertWriter()) {
            LongStream.range(from, to).forEach(id -> writer.upsert(Row.of(id, value)));
        }
    }
}
