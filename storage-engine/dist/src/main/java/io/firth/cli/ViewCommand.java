package io.firth.cli;

import static java.util.stream.Collectors.joining;

import io.firth.cli.output.Format;
import io.firth.cli.sql.SqlSession;
import io.firth.table.TablePath;
import java.io.IOException;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "view",
        description = "Keeps materialized views current, and shows how they stand.",
        scope = CommandLine.ScopeType.INHERIT,
        footer = {
            "  firth view run --data shop",
            "  firth view run --once --servers firth-1:9410",
            "  firth view list",
            "  firth view refresh shop.revenue",
            "  firth view pause shop.revenue",
            "  firth view resume shop.revenue"
        })
final class ViewCommand {
    @Command(
            description = "Refreshes every view that is behind, after its sources, until it is stopped.",
            sortOptions = false)
    int run(
            @Option(names = "--once", description = "Catch each view up once. Exits with 1 if one fails.") boolean once,
            @Mixin Target target)
            throws IOException {
        try (SqlSession session = open(target)) {
            return session.runViews(once) ? 0 : 1;
        }
    }

    @Command(description = "Lists the views, with their states, lags and last errors.")
    void list(@Mixin Target target) throws Exception {
        print(
                target,
                "SELECT name, state, mode, lag_records, lag_ms, refreshed_at, last_error FROM sys.views ORDER BY name");
    }

    @Command(description = "Catches one view up.")
    void refresh(@Parameters(paramLabel = "VIEW") String view, @Mixin Target target) throws Exception {
        print(target, "REFRESH MATERIALIZED VIEW " + quoted(view));
    }

    @Command(description = "Makes 'firth view run' skip a view.")
    void pause(@Parameters(paramLabel = "VIEW") String view, @Mixin Target target) throws Exception {
        print(target, "ALTER MATERIALIZED VIEW " + quoted(view) + " PAUSE");
    }

    @Command(description = "Undoes pause.")
    void resume(@Parameters(paramLabel = "VIEW") String view, @Mixin Target target) throws Exception {
        print(target, "ALTER MATERIALIZED VIEW " + quoted(view) + " RESUME");
    }

    private static String quoted(String view) {
        TablePath path = TablePath.parse(view);
        return Stream.of("firth", path.database(), path.name())
                .map(part -> "`" + part.replace("`", "``") + "`")
                .collect(joining("."));
    }

    private static SqlSession open(Target target) throws IOException {
        return new SqlSession(target.catalogOptions(), Format.TABLE, StandardOutput.writer());
    }

    private static void print(Target target, String statement) throws Exception {
        try (SqlSession session = open(target)) {
            session.run(statement);
        }
    }
}
