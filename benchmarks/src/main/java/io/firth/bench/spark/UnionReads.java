package io.firth.bench.spark;

import io.firth.bench.Bench;
import io.firth.bench.server.Servers;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;

/** A group-by on a live table, beside the same on a plain Parquet copy of its rows.  */
public final class UnionReads {
    private static final Duration FIRST_WARM_UP = Duration.ofSeconds(30);
    private static final Duration WARM_UP = Duration.ofSeconds(6);

    private final Bench bench;
    private final Session session;
    private final int rows;
    private final String source;
    private Duration warmUp = FIRST_WARM_UP;

    private UnionReads(Session session) throws IOException {
        this.session = session;
        bench = session.bench();
        rows = bench.rows(Session.TABLE_ROWS);
        source = session.parquet("source", Session.events("range(" + rows + ")", 0));
    }

    public static void main(String[] arguments) throws Exception {
        Bench bench = Bench.of(arguments);
        try (Servers servers = Servers.firth(bench.folder());
                Session session = Session.on(bench, servers)) {
            UnionReads reads = new UnionReads(session);
            for (String kind : List.of("keyed", "log")) {
                for (String format : List.of("Paimon", "Iceberg", "Delta")) {
                    if (bench.wants("group-by, " + kind + " " + format)) {
                        reads.measure(kind, format);
                    }
                }
            }
            bench.once()
                    .value(
                            "server's peak memory, union reads",
                            "Firth",
                            "MB",
                            servers.storage().peakMegabytes(),
                            "");
        }
    }

    private void measure(String kind, String format) throws Exception {
        boolean keyed = kind.equals("keyed");
        String table = session.create(kind + format, keyed, format);
        // A lake's first round reads the key-value store, which takes longer than reading the log.
        session.tier(table);
        session.sql("INSERT INTO " + table + " SELECT * FROM " + source);
        session.tier(table);
        int[] thousandths = keyed ? new int[] {0, 10, 100, 500} : new int[] {0, 10};
        for (int step = 1; step < thousandths.length; step++) {
            String ids = Session.someIds(rows, thousandths[step - 1], thousandths[step]);
            session.sql("INSERT INTO " + table + " " + Session.events(ids, 1));
            String changed = "pmod(xxhash64(id), 1000) < " + thousandths[step];
            String copy = session.parquet(
                    "copy_" + kind + thousandths[step],
                    "SELECT * FROM " + source + (keyed ? " WHERE NOT " + changed : "") + " UNION ALL "
                            + Session.events(Session.someIds(rows, 0, thousandths[step]), 1));
            String job = "group-by, %s %s, %s%% tail"
                    .formatted(
                            kind,
                            format,
                            BigDecimal.valueOf(thousandths[step], 1)
                                    .stripTrailingZeros()
                                    .toPlainString());
            bench.repeat(warmUp, (recorder, run) -> {
                recorder.time(job, "Parquet", () -> session.sql(Session.GROUP_BY.formatted(copy)));
                recorder.time(job, "Firth", () -> session.sql(Session.GROUP_BY.formatted(table)));
            });
            warmUp = WARM_UP;
        }
        session.sql("DROP TABLE " + table + " PURGE");
    }
}
