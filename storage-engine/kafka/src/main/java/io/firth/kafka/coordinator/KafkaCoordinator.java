package io.firth.kafka.coordinator;

import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.gateway.KafkaOptions;
import io.firth.gateway.backend.Backend;
import io.firth.server.Server;
import io.firth.server.ServerConfig;
import io.firth.wire.Threads;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has the groups and the transactions for as long as this server leads the coordinator. The next leader loads them, so
 * their clients go on. Thread-safe.
 */
public final class KafkaCoordinator implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(KafkaCoordinator.class);
    private static final Duration TICK = Duration.ofMillis(250);

    /** What is loaded under one claim. */
    record Loaded(StateStore store, Groups groups, Transactions transactions) {}

    private final Backend backend;
    private final Clock clock;
    private final Duration retention;
    private final ScheduledExecutorService timer = Threads.timer("kafka-coordinator");
    private final Lock loading = new ReentrantLock();
    private volatile @Nullable Loaded loaded;

    /** Whether it has seen, as the leader, that no Kafka client has ever needed it. */
    private boolean unneeded;

    public KafkaCoordinator(Backend backend, ServerConfig config) {
        this.backend = backend;
        clock = config.clock();
        retention = KafkaOptions.GROUP_RETENTION.get(config.options());
        Threads.repeat(timer, TICK, "Coordinating Kafka's clients", this::tick);
    }

    private boolean leads() {
        Server server = backend.server();
        return server.isCoordinator() && !server.isBeingUpgraded();
    }

    private void tick() {
        try {
            Loaded present = loaded;
            if (!leads()) {
                unneeded = false;
                if (present != null) {
                    unload(present);
                }
                return;
            }
            unneeded = present == null && (unneeded || !StateStore.exists(backend.cluster()));
            if (!unneeded) {
                Loaded state = state();
                state.groups().tick();
                state.transactions().tick();
            }
        } catch (ApiException | FirthException e) {
            log.debug("Kafka's state will be loaded again: {}", e.getMessage());
        }
    }

    private void unload(Loaded state) {
        loaded = null;
        state.groups().abandon();
    }

    private Loaded state() {
        Loaded present = loaded;
        if (!leads()) {
            throw Errors.NOT_COORDINATOR.exception();
        }
        if (present != null && !present.store().isDoubted()) {
            return present;
        }
        if (!Uninterruptibles.tryLockUninterruptibly(loading, Duration.ofSeconds(1))) {
            throw Errors.COORDINATOR_LOAD_IN_PROGRESS.exception();
        }
        try {
            present = loaded;
            if (present == null || present.store().isDoubted()) {
                Optional.ofNullable(present).ifPresent(this::unload);
                StateStore store = new StateStore(backend.cluster());
                present = new Loaded(store, new Groups(store, clock, retention), new Transactions(store, clock));
                loaded = present;
            }
            return present;
        } finally {
            loading.unlock();
        }
    }

    /** Whatever the cluster fails with, the client is told to look for its coordinator and to come again. */
    <T> T with(Function<Loaded, T> work) {
        try {
            return work.apply(state());
        } catch (FirthException e) {
            if (e.code() == ErrorCode.UNAUTHENTICATED) {
                throw e;
            }
            if (e.code() != ErrorCode.UNAVAILABLE
                    && e.code() != ErrorCode.IN_USE
                    && e.code() != ErrorCode.INTERRUPTED) {
                log.warn("Coordinating a Kafka client failed: {}", e.getMessage());
            }
            throw Errors.COORDINATOR_NOT_AVAILABLE.exception(e.getMessage());
        }
    }

    /** Without making the tables, which only listing the groups is no reason for. */
    boolean hasState() {
        return leads() && (loaded != null || StateStore.exists(backend.cluster()));
    }

    Instant now() {
        return clock.instant().truncatedTo(ChronoUnit.MILLIS);
    }

    @Override
    public void close() {
        Threads.stop(timer);
    }
}
