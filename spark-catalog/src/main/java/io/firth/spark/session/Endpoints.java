package io.firth.spark.session;

import static io.firth.ErrorCode.INVALID_OPTION;

import com.google.common.collect.Maps;
import com.google.common.net.HostAndPort;
import io.firth.lake.format.HadoopSettings;
import io.firth.node.EmbeddedNodes;
import io.firth.node.Node;
import io.firth.server.ServerConfig;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.connect.Redaction;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.scan.BucketJoins;
import io.firth.spec.Locations;
import io.firth.spec.OptionSet;
import io.firth.wire.Addresses;
import java.nio.file.Path;
import java.time.Clock;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.WeakHashMap;
import java.util.regex.Matcher;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.sql.SparkSession;

/** Makes an endpoint from connection options, with a node inside the driver if they name a path. */
public final class Endpoints {
    public static final OptionSet OPTIONS = SparkOptions.CONNECTION.and(Node.OPTIONS);

    private static final Set<SparkContext> WATCHED = Collections.newSetFromMap(new WeakHashMap<>());

    private Endpoints() {}

    /** The options are checked already, and find names in any letter case. */
    public static Endpoint of(SortedMap<String, String> options) {
        Optional<String> path = SparkOptions.PATH.find(options);
        Optional<String> servers = SparkOptions.SERVERS.find(options);
        if (path.isPresent() == servers.isPresent()) {
            throw INVALID_OPTION.error(
                    "Firth needs exactly one of the options 'path' (a node inside the driver) and 'bootstrap.servers' (a cluster).");
        }
        SparkContext context = SparkSession.active().sparkContext();
        closeWith(context);
        Redaction.install(SparkSession.active());
        BucketJoins.install(SparkSession.active());
        Map<String, String> nodeOptions = Maps.filterKeys(
                options,
                name -> (Node.OPTIONS.has(name) && !HadoopSettings.isSetting(name))
                        || name.equals(SparkOptions.LISTEN.name()));
        if (servers.isPresent()) {
            if (!nodeOptions.isEmpty()) {
                throw INVALID_OPTION.error(
                        "The options %s are for a node inside the driver. With bootstrap.servers, set them on the servers.",
                        nodeOptions.keySet());
            }
            List<String> addresses = Addresses.parseList(servers.get());
            return new Endpoint(addresses.toString(), options, () -> addresses);
        }
        ServerConfig config = new ServerConfig(
                folder(path.orElseThrow()),
                SparkOptions.LISTEN.find(options).map(Addresses::parse).orElse(HostAndPort.fromParts("127.0.0.1", 0)),
                Optional.empty(),
                Maps.filterKeys(options, Node.OPTIONS::has),
                Clock.systemUTC());
        return new Endpoint(
                config.data().toString(),
                options,
                () -> List.of(EmbeddedNodes.addressOf(config, context::hadoopConfiguration)));
    }

    private static Path folder(String path) {
        if (Locations.isUri(path) && !path.startsWith("file:")) {
            throw INVALID_OPTION.error(
                    "Option 'path' is '%s', but must be a local folder. To put lakes on another file system, set 'warehouse'.",
                    Locations.withoutSecret("path", path));
        }
        String local = path.startsWith("file:")
                ? new org.apache.hadoop.fs.Path(path).toUri().getPath()
                : path.replaceFirst("^~(?=/|$)", Matcher.quoteReplacement(System.getProperty("user.home")));
        return Path.of(local).toAbsolutePath().normalize();
    }

    /** After {@code spark.stop()} the folder is free for another process, and no thread is left. */
    private static synchronized void closeWith(SparkContext context) {
        if (WATCHED.add(context)) {
            context.addSparkListener(new SparkListener() {
                @Override
                public void onApplicationEnd(SparkListenerApplicationEnd end) {
                    Endpoint.closeAll();
                    EmbeddedNodes.stopAll();
                }
            });
        }
    }
}
