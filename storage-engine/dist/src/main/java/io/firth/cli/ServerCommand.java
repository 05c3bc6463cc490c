package io.firth.cli;

import static java.util.Objects.requireNonNull;

import io.firth.disk.Disk;
import io.firth.lake.format.HadoopSettings;
import io.firth.node.Node;
import io.firth.server.ServerConfig;
import io.firth.server.ServerOptions;
import io.firth.wire.Addresses;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "server",
        description = "Runs a server until it is stopped.",
        footer = {
            "  firth server --data d1",
            "  firth server --data d2 --listen 127.0.0.1:9420 --join 127.0.0.1:9410",
            "  firth server --data /srv/firth --config server.yaml --listen a:9410 --peers a:9410,b:9410,c:9410"
        },
        sortOptions = false)
final class ServerCommand implements Callable<Integer> {
    @Option(
            names = "--data",
            paramLabel = "DIR",
            required = true,
            description = "The server's folder, made if missing.")
    private @Nullable Path data;

    @Option(
            names = "--config",
            paramLabel = "FILE",
            description = "A YAML file of server options. FIRTH_CONF_* variables go over it.")
    private @Nullable Path config;

    @Option(
            names = "--listen",
            paramLabel = "HOST:PORT",
            description =
                    "Default: ${DEFAULT-VALUE}. Replication, HTTP, Arrow Flight and Kafka's protocol are on the next four ports.")
    private String listen = "127.0.0.1:" + Addresses.DEFAULT_PORT;

    @Option(
            names = "--advertise",
            paramLabel = "HOST:PORT",
            description = "Where clients reach it, if not at --listen.")
    private @Nullable String advertise;

    @Option(
            names = "--peers",
            paramLabel = "HOST:PORT,...",
            description = "Founds a cluster with these, itself among them. All name the same.")
    private @Nullable String peers;

    @Option(
            names = "--join",
            paramLabel = "HOST:PORT",
            description = "Joins the cluster of this server. Several may be given, with commas.")
    private @Nullable String join;

    /** For the build: it ends after a {@link Rehearsal}, and deletes its folder, which must be new. */
    @Option(names = "--rehearse", hidden = true)
    private boolean rehearse;

    @Override
    public Integer call() throws IOException {
        ServerConfig settings = new ServerConfig(
                Main.dataFolder(requireNonNull(data)),
                rehearse ? Rehearsal.freeAddress() : Addresses.parse(listen),
                Optional.ofNullable(advertise).map(Addresses::parse),
                peers == null ? List.of() : Addresses.parseList(peers),
                join == null ? List.of() : Addresses.parseList(join),
                rehearse ? Map.of() : Settings.read(config, Node.OPTIONS, System.getenv()),
                Clock.systemUTC());
        Logger log = LoggerFactory.getLogger(ServerCommand.class);
        if (rehearse) {
            Files.createDirectory(settings.data());
            try (Node node = Node.start(settings, HadoopSettings.lazily(Map.of()))) {
                log.info("Rehearsing at {}.", node.address());
                Rehearsal.run(node.address());
            } finally {
                Disk.deleteTree(settings.data());
            }
            return 0;
        }
        Node node = Node.start(settings, HadoopSettings.lazily(Map.of()));
        Thread stop = new Thread(
                () -> {
                    node.close();
                    log.info("Stopped.");
                },
                "firth-stop");
        Runtime.getRuntime().addShutdownHook(stop);
        // Not earlier: lines are dropped while another thread sets the log up.
        if ((peers != null || join != null)
                && ServerOptions.WAREHOUSE.find(settings.options()).isEmpty()) {
            log.warn(
                    "No warehouse is set, so lakes go to one server's data folder, and log tables keep their whole logs in case it is lost. Set one that all servers reach.");
        }
        log.info("Serving {} at {}.", settings.data(), node.address());
        // Only a signal ends a server otherwise.
        throw node.whenReplaced().join();
    }
}
