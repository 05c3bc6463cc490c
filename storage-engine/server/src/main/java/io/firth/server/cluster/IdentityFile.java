package io.firth.server.cluster;

import io.firth.disk.Disk;
import io.firth.proto.Identity;
import io.firth.proto.Topology;
import io.firth.wire.Framing;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A data folder's {@link Identity}. Thread-safe. */
public final class IdentityFile {
    private static final Logger log = LoggerFactory.getLogger(IdentityFile.class);
    private static final Framing FILE = new Framing("FIDN", 2);

    private final Path file;
    private volatile Identity identity;

    /** Makes one if there is none. */
    public IdentityFile(Path file) throws IOException {
        this.file = file;
        if (Files.exists(file)) {
            identity = read(file);
        } else {
            identity =
                    Identity.newBuilder().setUid(UUID.randomUUID().toString()).build();
            write(file, identity);
        }
    }

    /** As it is stored. */
    public static Identity read(Path file) throws IOException {
        return FILE.unwrap(Files.readAllBytes(file), Identity.parser(), file);
    }

    public static void write(Path file, Identity identity) throws IOException {
        Disk.replace(file, FILE.wrap(identity));
    }

    public Identity get() {
        return identity;
    }

    public boolean isMember() {
        return identity.getServerId() != 0;
    }

    public synchronized void set(Identity changed) throws IOException {
        write(file, changed);
        identity = changed;
    }

    synchronized void update(Topology topology) {
        if (topology.getVersion() > identity.getTopology().getVersion()) {
            learn(identity.toBuilder().setTopology(topology).build());
        }
    }

    synchronized void markReplaced() {
        learn(identity.toBuilder().setReplaced(true).build());
    }

    synchronized void markFounded(int group) throws IOException {
        set(identity.toBuilder().setLastFounded(group).build());
    }

    private void learn(Identity changed) {
        identity = changed;
        try {
            set(changed);
        } catch (IOException e) {
            // The others can tell it again. A full disk must not stop a rebalance.
            log.warn("Cannot save {}: {}", file, e.getMessage());
        }
    }
}
