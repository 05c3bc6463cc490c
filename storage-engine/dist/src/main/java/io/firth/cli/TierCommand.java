package io.firth.cli;

import io.firth.client.Connection;
import io.firth.client.TieringResult;
import io.firth.table.TablePath;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "tier",
        description = "Runs a tiering round now, even if the table is pausing after a failure.",
        footer = "  firth tier shop.orders",
        sortOptions = false)
final class TierCommand implements Callable<Integer> {
    @Parameters(paramLabel = "DB.TABLE", description = "A table with a lake.")
    private String table = "";

    @Mixin
    private final Target target = new Target();

    @Override
    public Integer call() throws IOException {
        TablePath path = TablePath.parse(table);
        try (Connection connection = new Connection(target.connect())) {
            TieringResult round = connection.admin().tier(path);
            StandardOutput.print("%s: %s rows, snapshot %s".formatted(path, round.rows(), round.snapshotId()));
        }
        return 0;
    }
}
