package io.firth.spark.connect;

import com.google.common.collect.Maps;
import io.firth.client.rpc.ClientOptions;
import io.firth.client.rpc.Cluster;
import io.firth.lake.format.HadoopSettings;
import io.firth.wire.Secrets;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/** A cluster as a task can carry it. All uses in one JVM share a connection. */
public final class Endpoint implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final Map<String, Shared> CONNECTIONS = new ConcurrentHashMap<>();

    private static final class Shared {
        /** Only the driver can find a node anew; an executor goes by the addresses of its latest task. */
        volatile @Nullable Supplier<List<String>> locator;

        volatile List<String> addresses = List.of();
        private @Nullable Cluster cluster;

        synchronized Cluster cluster(Map<String, String> options) {
            if (cluster == null) {
                cluster = new Cluster(this::locate, Maps.filterKeys(options, ClientOptions.ALL::has));
            }
            return cluster;
        }

        private List<String> locate() {
            Supplier<List<String>> known = locator;
            if (known != null) {
                addresses = known.get();
            }
            return addresses;
        }

        synchronized void close() {
            if (cluster != null) {
                cluster.close();
            }
        }
    }

    private final String key;
    private final TreeMap<String, String> options;

    /** The same with the secrets that they refer to. The driver reads those, so executors need neither its files nor its variables. */
    private final TreeMap<String, String> resolved;

    /** {@code options} must find names in any letter case. */
    public Endpoint(String name, SortedMap<String, String> options, Supplier<List<String>> locator) {
        this.options = new TreeMap<>(options);
        resolved = new TreeMap<>(options);
        resolved.replaceAll(Secrets::resolve);
        key = name + Maps.filterKeys(resolved, ClientOptions.ALL::has);
        shared().locator = locator;
    }

    private Shared shared() {
        return CONNECTIONS.computeIfAbsent(key, absent -> new Shared());
    }

    public Cluster cluster() {
        return shared().cluster(resolved);
    }

    /** As they were given, so a plan that prints them shows a reference and not its secret. */
    public SortedMap<String, String> options() {
        return Collections.unmodifiableSortedMap(options);
    }

    /** On the driver: the session's Hadoop settings, and this endpoint's over them. */
    public Configuration hadoop() {
        return HadoopSettings.over(Sessions.hadoop(), resolved);
    }

    /** Closes every connection of this JVM, when its application ends. */
    public static void closeAll() {
        CONNECTIONS.values().removeIf(shared -> {
            shared.close();
            return true;
        });
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Endpoint that && key.equals(that.key) && options.equals(that.options);
    }

    @Override
    public int hashCode() {
        return options.hashCode();
    }

    private void writeObject(ObjectOutputStream out) throws IOException {
        out.defaultWriteObject();
        out.writeUTF(String.join(",", shared().addresses));
    }

    private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
        in.defaultReadObject();
        List<String> addresses = List.of(in.readUTF().split(","));
        if (shared().locator == null) {
            shared().addresses = addresses;
        }
    }
}
