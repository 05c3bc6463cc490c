package io.firth.node;

import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.server.DataFolder;
import io.firth.server.ServerConfig;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.config.Configurator;

/** The nodes that run inside this JVM, one for each folder. A folder that another process holds is reached through its node. */
public final class EmbeddedNodes {
    private static final Duration PATIENCE = Duration.ofMinutes(2);
    private static final Duration PAUSE = Duration.ofMillis(50);
    private static final Map<Path, Node> RUNNING = new HashMap<>();

    static {
        Runtime.getRuntime().addShutdownHook(new Thread(EmbeddedNodes::stopAll, "firth-shutdown"));
    }

    private EmbeddedNodes() {}

    /** Starts a node on the folder unless one runs there, and returns its address. */
    public static synchronized String addressOf(
            ServerConfig config, Supplier<org.apache.hadoop.conf.Configuration> hadoop) {
        Path folder = config.data().toAbsolutePath().normalize();
        long started = System.nanoTime();
        while (!RUNNING.containsKey(folder)) {
            try {
                quietenJetty();
                RUNNING.put(folder, Node.start(config, hadoop));
            } catch (FirthException e) {
                if (e.code() != ErrorCode.FOLDER_IN_USE || System.nanoTime() - started > PATIENCE.toNanos()) {
                    throw e;
                }
                Optional<String> address = DataFolder.addressIn(folder);
                if (address.isPresent()) {
                    return address.get();
                }
                // Its node is still recovering, or about to end.
                Uninterruptibles.sleepUninterruptibly(PAUSE);
            }
        }
        return RUNNING.get(folder).address();
    }

    /** Spark's default settings do this only for its own copy. The runtime jar relocates the name, so it is of Firth's copy alone. */
    private static void quietenJetty() {
        if (LogManager.getLogger("org.eclipse.jetty") instanceof Logger jetty
                && jetty.getLevel().equals(Level.INFO)) {
            Configurator.setLevel(jetty, Level.WARN);
        }
    }

    public static synchronized void stopAll() {
        List<Node> nodes = List.copyOf(RUNNING.values());
        RUNNING.clear();
        nodes.forEach(Node::close);
    }
}
