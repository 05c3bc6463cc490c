package io.firth.cli;

import static java.util.Objects.requireNonNull;

import io.firth.node.FolderRecovery;
import io.firth.node.Node;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "recover",
        description = "Makes a stopped server a cluster of one, when most of its cluster is lost for good.",
        footer = {"  firth recover --data d3", "  firth recover --data /srv/firth --config server.yaml --yes"},
        sortOptions = false)
final class RecoverCommand implements Callable<Integer> {
    @Option(names = "--data", paramLabel = "DIR", required = true, description = "The stopped server's folder.")
    private @Nullable Path data;

    @Option(
            names = "--config",
            paramLabel = "FILE",
            description = "The server's YAML file, for reaching its lakes and its remote log.")
    private @Nullable Path config;

    @Option(
            names = "--yes",
            description = "Recovers it, and shuts the other servers out. Without this it only says what may be lost.")
    private boolean yes;

    @Override
    public Integer call() throws IOException {
        FolderRecovery.run(
                Main.dataFolder(requireNonNull(data)),
                Settings.read(config, Node.OPTIONS, System.getenv()),
                yes,
                StandardOutput::print);
        return 0;
    }
}
