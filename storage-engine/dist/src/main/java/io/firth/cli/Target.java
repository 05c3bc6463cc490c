package io.firth.cli;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Suppliers;
import com.google.common.collect.Maps;
import io.firth.client.rpc.ClientOptions;
import io.firth.client.rpc.Cluster;
import io.firth.lake.format.HadoopSettings;
import io.firth.node.EmbeddedNodes;
import io.firth.node.Node;
import io.firth.server.DataFolder;
import io.firth.server.ServerConfig;
import io.firth.wire.Addresses;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The arguments that say which cluster a command is for. */
final class Target {
    private static final String LOCAL_SERVER = "127.0.0.1:" + Addresses.DEFAULT_PORT;

    @Spec(Spec.Target.MIXEE)
    private @Nullable CommandSpec spec;

    @Option(
            names = "--data",
            paramLabel = "DIR",
            description = "The node on this folder. 'sql', 'table', 'backup' and 'restore' run one if none does.")
    private @Nullable Path data;

    @Option(
            names = "--servers",
            paramLabel = "HOST:PORT,...",
            description = "A cluster. Without --data, the default is " + LOCAL_SERVER + ".")
    private @Nullable String servers;

    @Option(
            names = "--config",
            paramLabel = "FILE",
            description = "A YAML file of client options, such as credentials.")
    private @Nullable Path config;

    Map<String, String> catalogOptions() throws IOException {
        Map<String, String> options = new HashMap<>(clientOptions());
        if (data == null) {
            // Spark takes ten seconds to find out.
            connect().close();
            options.put("bootstrap.servers", String.join(",", addresses()));
        } else {
            options.put("path", folder(data).toString());
        }
        return options;
    }

    Cluster connect() throws IOException {
        return connect(runningAddresses(), clientOptions());
    }

    /** Also in the middle of an upgrade. */
    Cluster connectToAnyRelease() throws IOException {
        return Cluster.ofAnyRelease(runningAddresses(), impatient(clientOptions()));
    }

    private List<String> runningAddresses() throws IOException {
        return data == null
                ? addresses()
                : List.of(DataFolder.addressIn(folder(data))
                        .orElseThrow(() -> UNAVAILABLE.error(
                                "No node is running on %s. Start one with 'firth server --data'.", data)));
    }

    /** Also those of a node, which {@link #connectOrRun} may start, and of Hadoop. */
    Map<String, String> allOptions() throws IOException {
        return Settings.read(config, Settings.KNOWN, System.getenv());
    }

    Supplier<Configuration> hadoop() throws IOException {
        Map<String, String> options = allOptions();
        return Suppliers.memoize(() -> HadoopSettings.over(new Configuration(), options));
    }

    boolean isNewFolder() {
        return data != null && !DataFolder.exists(folder(data));
    }

    /** Runs a node on the folder if none does, until this process ends. */
    Cluster connectOrRun(boolean mayBeNew) throws IOException {
        if (isNewFolder() && !mayBeNew) {
            throw INVALID_ARGUMENT.error("%s is not a data folder.", data);
        }
        Map<String, String> options = allOptions();
        List<String> addresses = data == null ? addresses() : List.of(nodeOn(folder(data), options));
        return connect(addresses, new HashMap<>(Maps.filterKeys(options, ClientOptions.ALL::has)));
    }

    private static String nodeOn(Path folder, Map<String, String> options) {
        return EmbeddedNodes.addressOf(
                ServerConfig.local(folder, Maps.filterKeys(options, Node.OPTIONS::has)),
                HadoopSettings.lazily(Map.of()));
    }

    private static Cluster connect(List<String> addresses, Map<String, String> options) {
        return new Cluster(() -> addresses, impatient(options));
    }

    /** A person is waiting. */
    private static Map<String, String> impatient(Map<String, String> options) {
        if (options.putIfAbsent(ClientOptions.RETRY_TIMEOUT.name(), "15s") == null) {
            options.putIfAbsent(ClientOptions.MAJORITY_TIMEOUT.name(), ClientOptions.USUAL_MAJORITY_TIMEOUT);
        }
        return options;
    }

    private Map<String, String> clientOptions() throws IOException {
        return Settings.read(config, ClientOptions.ALL, System.getenv());
    }

    private List<String> addresses() {
        return Addresses.parseList(servers == null ? LOCAL_SERVER : servers);
    }

    private Path folder(Path given) {
        if (servers != null) {
            throw new ParameterException(requireNonNull(spec).commandLine(), "Give --data or --servers, not both.");
        }
        return Main.dataFolder(given);
    }
}
