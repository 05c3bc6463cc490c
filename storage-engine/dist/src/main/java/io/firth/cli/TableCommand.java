package io.firth.cli;

import static java.util.Comparator.comparing;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import io.firth.client.rpc.Cluster;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "table",
        description = "Lists, describes, reads and loads tables, without Spark.",
        scope = CommandLine.ScopeType.INHERIT,
        subcommands = {ScanCommand.class, LoadCommand.class},
        footer = {
            "  firth table load orders.csv --key id",
            "  firth table list",
            "  firth table describe orders",
            "  firth table scan orders --where 'total >= 20' --limit 10"
        })
final class TableCommand {
    @Command(description = "Lists the tables of a database, or of all.")
    void list(
            @Parameters(paramLabel = "DATABASE", arity = "0..1", defaultValue = "") String database,
            @Mixin Target target)
            throws IOException {
        try (Cluster cluster = target.connectOrRun(false)) {
            StandardOutput.printTable(
                    List.of("table", "key", "lake", "created"),
                    cluster.tables(Ascii.toLowerCase(database)).getTablesList().stream()
                            .filter(meta -> !meta.hasSavedQuery())
                            .map(cluster::spec)
                            .sorted(comparing(TableSpec::toString))
                            .map(table -> List.<Object>of(
                                    table.path(),
                                    String.join(", ", table.names(table.primaryKey())),
                                    table.hasLake()
                                            ? Ascii.toLowerCase(table.get(TableOptions.LAKE_FORMAT)
                                                    .name())
                                            : "",
                                    Instant.ofEpochMilli(table.meta().getCreatedAt())
                                            .truncatedTo(ChronoUnit.SECONDS)))
                            .toList());
        }
    }

    @Command(description = "Shows a table's columns and options.")
    void describe(@Parameters(paramLabel = "TABLE") String name, @Mixin Target target) throws IOException {
        try (Cluster cluster = target.connectOrRun(false)) {
            TableSpec table = cluster.table(TablePath.parse(name));
            printColumns(table);
            Map<String, String> details = new LinkedHashMap<>();
            details.put("comment", table.meta().getComment());
            details.put("partitioned by", String.join(", ", table.definition().partitionColumns()));
            details.put("lake location", table.meta().getLakeLocation());
            details.values().removeIf(String::isEmpty);
            details.putAll(new TreeMap<>(table.definition().options()));
            StandardOutput.printTable(
                    List.of("property", "value"),
                    details.entrySet().stream()
                            .map(detail -> List.<Object>of(detail.getKey(), detail.getValue()))
                            .toList());
        }
    }

    static void printColumns(TableSpec table) throws IOException {
        StandardOutput.printTable(
                List.of("column", "type", "comment"),
                Lists.transform(
                        table.visibleColumns(),
                        column -> List.of(
                                column.name(),
                                column.type() + (column.nullable() ? "" : " NOT NULL"),
                                column.comment())));
    }
}
