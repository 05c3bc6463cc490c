package io.firth.cli;

import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.ConnectorInfo;
import io.firth.client.rpc.Connectors;
import io.firth.proto.ConnectorMeta;
import io.firth.proto.VerifiedTable;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "connector",
        description = "Mirrors tables of other databases, and writes tables to them.",
        scope = CommandLine.ScopeType.INHERIT,
        footer = {
            "  firth connector create shop --source postgresql://me@db/shop --tables '*' --password env:FIRTH_CONNECTOR_DB",
            "  firth connector create crm --source mysql://app@db/crm --tables 'cust*' --into crm -o bucket.num=8",
            "  firth connector create out --sink mongodb://db/reports --tables default.takings",
            "  firth connector list",
            "  firth connector verify shop",
            "  firth connector pause shop",
            "  firth connector resume shop",
            "  firth connector drop shop"
        })
final class ConnectorCommand {
    private static final Duration FIRST_COPY = Duration.ofSeconds(45);

    static final class Direction {
        @Option(
                names = "--source",
                paramLabel = "URL",
                description = "KIND://USER@HOST:PORT/DB. KIND is postgresql, mysql, mariadb, sqlserver or mongodb.")
        private @Nullable String source;

        @Option(names = "--sink", paramLabel = "URL", description = "The same, for any but sqlserver.")
        private @Nullable String sink;
    }

    @Command(
            description = "Checks the database, makes a connector, and waits up to 45 s for its first copy.",
            sortOptions = false)
    void create(
            @Parameters(paramLabel = "NAME") String name,
            @CommandLine.ArgGroup(multiplicity = "1") Direction direction,
            @Option(
                            names = "--tables",
                            paramLabel = "TABLE",
                            split = ",",
                            required = true,
                            description = "In a source's, * stands for any text, and ! in front leaves tables out.")
                    List<String> tables,
            @Option(
                            names = "--into",
                            paramLabel = "DATABASE",
                            defaultValue = "",
                            description = "Where the tables go: a Firth database, or a sink's schema.")
                    String into,
            @Option(
                            names = "--password",
                            paramLabel = "env:NAME|file:PATH",
                            defaultValue = "",
                            description = "Where the servers find it, among what is set aside for connectors.")
                    String password,
            @Option(
                            names = {"-o", "--option"},
                            paramLabel = "NAME=VALUE",
                            description = "Such as tls or ignore.cascades, or an option for the tables that it makes.")
                    @Nullable
                    Map<String, String> options,
            @Mixin Target target)
            throws IOException, InterruptedException {
        try (Cluster cluster = target.connect()) {
            Connectors connectors = new Connectors(cluster);
            connectors.create(ConnectorMeta.newBuilder()
                    .setName(name)
                    .setSink(direction.sink != null)
                    .setUrl(Strings.nullToEmpty(direction.sink != null ? direction.sink : direction.source))
                    .addAllTables(tables)
                    .setInto(into)
                    .setPassword(password)
                    .putAllOptions(Objects.requireNonNullElse(options, Map.of())));
            long started = System.nanoTime();
            while (connectors.describe(name).state().matches("STARTING|COPYING")
                    && System.nanoTime() - started < FIRST_COPY.toNanos()) {
                Thread.sleep(200);
            }
            print(List.of(connectors.describe(name)));
        }
    }

    @Command(description = "Lists the connectors, with their states, lags and last errors.")
    void list(@Mixin Target target) throws IOException {
        try (Cluster cluster = target.connect()) {
            print(new Connectors(cluster).list());
        }
    }

    private static void print(List<ConnectorInfo> all) throws IOException {
        StandardOutput.printTable(
                List.of("name", "kind", "url", "state", "server", "rows", "lag ms", "source log bytes"),
                Lists.transform(
                        all,
                        one -> List.of(
                                one.name(),
                                one.kind(),
                                one.url(),
                                one.state(),
                                Strings.nullToEmpty(one.server()),
                                one.rows(),
                                Objects.toString(one.lagMs(), ""),
                                Objects.toString(one.sourceLogBytes(), ""))));
        for (ConnectorInfo one : all) {
            if (one.lastError() != null) {
                StandardOutput.print(one.name() + ": " + one.lastError());
            }
        }
    }

    @Command(description = "Compares each mirror with its source. Exits with 1 if one differs.")
    int verify(
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--repair", description = "Has the tables that differ copied again.") boolean repair,
            @Mixin Target target)
            throws IOException {
        try (Cluster cluster = target.connect()) {
            System.err.println("Reading all rows of both sides. The result comes at the end.");
            List<VerifiedTable> tables = new Connectors(cluster).verify(name, repair);
            StandardOutput.printTable(
                    List.of("source", "mirror", "rows", "differing", "result"),
                    Lists.transform(
                            tables,
                            table -> List.of(
                                    table.getSource(),
                                    table.getMirror(),
                                    table.getRows(),
                                    table.getDiffering(),
                                    table.getDiffering() == 0
                                            ? "equal"
                                            : table.getRepaired() ? "repaired" : "DIFFERS")));
            for (VerifiedTable table : tables) {
                for (String difference : Connectors.differences(table)) {
                    StandardOutput.print(table.getSource() + " " + difference);
                }
            }
            return tables.stream().allMatch(table -> table.getDiffering() == 0 || table.getRepaired()) ? 0 : 1;
        }
    }

    @Command(description = "Stops a connector for now. It keeps its place.")
    void pause(@Parameters(paramLabel = "NAME") String name, @Mixin Target target) throws IOException {
        try (Cluster cluster = target.connect()) {
            new Connectors(cluster).pause(name);
        }
    }

    @Command(description = "Starts a connector that is paused or has failed.")
    void resume(
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--copy", description = "From a new copy of its tables, and not from where it stopped.")
                    boolean copy,
            @Mixin Target target)
            throws IOException {
        try (Cluster cluster = target.connect()) {
            new Connectors(cluster).resume(name, copy);
        }
    }

    @Command(description = "Ends a connector, and releases its replication slot or its lease. The tables stay.")
    void drop(
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--force", description = "Even if the database cannot be reached.") boolean force,
            @Mixin Target target)
            throws IOException {
        try (Cluster cluster = target.connect()) {
            new Connectors(cluster).drop(name, force);
        }
    }
}
