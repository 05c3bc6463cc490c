package io.firth.cli;

import io.firth.cli.demo.Demo;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "demo",
        description = "Streams flights into two tables, tiers them, and reads lake and log as one.",
        footer = {"  firth demo", "  firth demo --flights flights.parquet"})
final class DemoCommand implements Callable<Integer> {
    @Option(
            names = "--flights",
            paramLabel = "FILE.parquet",
            description =
                    "Flights with the columns date, delay, distance, origin and destination. By default they are generated.")
    private @Nullable Path flights;

    @Override
    public Integer call() throws Exception {
        Demo.run(Optional.ofNullable(flights), StandardOutput.writer());
        return 0;
    }
}
