package io.firth.bench.spark;

import io.firth.bench.Bench;
import io.firth.bench.Checkout;
import io.firth.bench.Child;
import io.firth.bench.server.Servers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Python reads every value of a lake through Flight, and from the same files with pyarrow. */
public final class LakeReads {
    private static final int WARM_UP_SECONDS = 20;

    private LakeReads() {}

    public static void main(String[] arguments) throws Exception {
        Bench bench = Bench.of(arguments);
        Path log = bench.folder().resolve("python.log");
        try (Servers servers = Servers.firth(bench.folder())) {
            try (Session session = Session.on(bench, servers)) {
                String table = session.create("lake", false, "Iceberg");
                session.sql("INSERT INTO " + table + " "
                        + Session.events("range(" + bench.rows(Session.TABLE_ROWS) + ")", 0));
                session.tier(table);
            }
            try (Child python = new Child(
                    log,
                    Map.of("PYTHONPATH", Checkout.HOME + "/storage-engine/clients/python/src"),
                    List.of(
                            Checkout.HOME + "/target/python-client/bin/python",
                            Checkout.HOME + "/benchmarks/src/main/python/lake_reads.py",
                            servers.address(),
                            "lake",
                            servers.data().toString(),
                            Double.toString(WARM_UP_SECONDS * Math.min(1, bench.scale())),
                            Integer.toString(bench.runs())))) {
                if (python.waitFor() != 0) {
                    throw new IllegalStateException(Files.readString(log));
                }
            }
        }
        for (String line : Files.readAllLines(log)) {
            String[] words = line.split(" ", -1);
            if (words[0].equals("sample")) {
                bench.once()
                        .value(
                                "a lake read through Flight",
                                words[1],
                                "rows/s",
                                Double.parseDouble(words[2]),
                                words[3]);
            }
        }
    }
}
