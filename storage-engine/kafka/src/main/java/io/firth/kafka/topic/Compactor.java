package io.firth.kafka.topic;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.gateway.backend.Backend;
import io.firth.proto.ChangeToken;
import io.firth.proto.TableList;
import io.firth.proto.TableMeta;
import io.firth.server.Server;
import io.firth.server.ServerConfig;
import io.firth.server.ServerOptions;
import io.firth.spec.TableOptions;
import io.firth.wire.Threads;
import java.time.Clock;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ScheduledExecutorService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Looks after the topics with {@code table.kafka.compact}, on the server that leads the coordinator. A topic that is
 * not written costs nothing.
 */
public final class Compactor implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(Compactor.class);

    private final Backend backend;
    private final Clock clock;
    private final ScheduledExecutorService timer = Threads.timer("kafka-compactor");

    /** By table id. */
    private final Map<Long, TopicCompaction> topics = new HashMap<>();

    private ChangeToken token = ChangeToken.getDefaultInstance();

    public Compactor(Backend backend, ServerConfig config) {
        this.backend = backend;
        clock = config.clock();
        Threads.repeat(timer, ServerOptions.HOUSEKEEPING.get(config.options()), "Compacting topics", this::compactAll);
    }

    private void compactAll() {
        Server server = backend.server();
        if (!server.isCoordinator() || server.isBeingUpgraded()) {
            topics.clear();
            token = ChangeToken.getDefaultInstance();
            return;
        }
        Cluster cluster = backend.cluster();
        TableList changes = cluster.tablesSince(token);
        token = changes.getToken();
        changes.getGoneList().forEach(topics::remove);
        for (TableMeta table : changes.getTablesList()) {
            if (TableOptions.TOPIC_COMPACT.get(table.getOptionsMap())) {
                topics.computeIfAbsent(table.getId(), id -> new TopicCompaction(cluster, id))
                        .wake();
            } else {
                topics.remove(table.getId());
            }
        }
        changes.getWrittenList()
                .forEach(id -> Optional.ofNullable(topics.get(id)).ifPresent(TopicCompaction::wake));
        topics.values().removeIf(this::compact);
    }

    /** Returns whether the topic is gone. */
    private boolean compact(TopicCompaction topic) {
        try {
            topic.runIfDue(clock.millis());
        } catch (FirthException e) {
            if (e.code() == ErrorCode.TABLE_NOT_FOUND) {
                return true;
            }
            if (e.code() != ErrorCode.IN_USE
                    && e.code() != ErrorCode.UNAVAILABLE
                    && e.code() != ErrorCode.INTERRUPTED) {
                log.warn("Compacting a topic failed, and will be tried again: {}", e.getMessage());
            }
        }
        return false;
    }

    @Override
    public void close() {
        Threads.stop(timer);
    }
}
