package io.firth.bench.spark;

import io.firth.bench.Bench;
import io.firth.bench.server.Servers;
import java.time.Duration;
import java.util.List;

/** How fast rows get into a lake, beside how fast Spark puts them into Firth. */
public final class TieringRates {
    private static final int ROWS = 2_000_000;

    private TieringRates() {}

    public static void main(String[] arguments) throws Exception {
        Bench bench = Bench.of(arguments);
        int rows = bench.rows(ROWS);
        try (Servers servers = Servers.firth(bench.folder());
                Session session = Session.on(bench, servers)) {
            String source = session.parquet("source", Session.events("range(" + rows + ")", 0));
            for (String kind : List.of("log", "keyed")) {
                for (String format : List.of("Paimon", "Iceberg", "Delta")) {
                    if (bench.wants("tiering, " + kind + " " + format)) {
                        measure(session, kind, format, source, rows);
                    }
                }
            }
            bench.once()
                    .value(
                            "server's peak memory, tiering",
                            "Firth",
                            "MB",
                            servers.storage().peakMegabytes(),
                            "");
        }
    }

    private static void measure(Session session, String kind, String format, String source, int rows) throws Exception {
        String job = "tiering, " + kind + " " + format;
        String expected = session.contents(source);
        session.bench().repeat(Duration.ofSeconds(8), (recorder, run) -> {
            String table = session.create("t", kind.equals("keyed"), format);
            // A lake's first round is of another kind, and happens once.
            session.tier(table);
            recorder.rate(job, "Spark ingest", rows, () -> {
                session.sql("INSERT INTO " + table + " SELECT * FROM " + source);
                return rows;
            });
            recorder.rate(job, "Firth", rows, () -> session.tier(table));
            if (run == 0 && !session.contents("firth.default.`t$lake`").equals(expected)) {
                throw new IllegalStateException("The lake has other rows than were written.");
            }
            if (kind.equals("keyed")) {
                session.sql("INSERT INTO " + table + " " + Session.events(Session.someIds(rows, 0, 10), 1));
                recorder.time("round after updating 1% of the keys", "Firth, " + format, () -> session.tier(table));
            }
            session.sql("DROP TABLE " + table + " PURGE");
        });
    }
}
