package io.firth.cli;

import static java.util.Objects.requireNonNull;

import io.firth.cli.output.Format;
import io.firth.cli.sql.Script;
import io.firth.cli.sql.Shell;
import io.firth.cli.sql.SqlSession;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
        name = "sql",
        description = "Runs Spark SQL from -e, -f or standard input, or else opens a shell.",
        footer = {
            "  firth sql --data shop",
            "  firth sql --data shop -e \"SELECT * FROM orders\" --format csv",
            "  firth sql --servers firth-1:9410,firth-2:9410 -f nightly.sql",
            "  firth sql -e \"FOLLOW SELECT * FROM orders WHERE total > 100\" --format json"
        },
        sortOptions = false)
final class SqlCommand implements Callable<Integer> {

    @Spec
    private @Nullable CommandSpec spec;

    @Mixin
    private final Target target = new Target();

    @Option(
            names = {"-e", "--execute"},
            paramLabel = "SQL",
            description = "Statements, separated by semicolons.")
    private @Nullable String text;

    @Option(
            names = {"-f", "--file"},
            paramLabel = "FILE",
            description = "A script.")
    private @Nullable Path file;

    @Option(names = "--format", paramLabel = "FORMAT", description = "table (the default), csv or json.")
    private Format format = Format.TABLE;

    @Override
    public Integer call() throws IOException {
        if (text != null && file != null) {
            throw new ParameterException(requireNonNull(spec).commandLine(), "Give -e or -f, not both.");
        }
        try (SqlSession session = new SqlSession(target.catalogOptions(), format, StandardOutput.writer())) {
            if (text != null) {
                Script.runText(text, session::run);
            } else if (file != null) {
                Script.runFile(file, session::run);
            } else if (!Boolean.getBoolean("firth.terminal")) {
                Script.runStream(System.in, "standard input", session::run);
            } else {
                Shell.run(session);
            }
        }
        return 0;
    }
}
