package io.firth.server.host;

import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.primitives.Ints;
import com.google.common.util.concurrent.RateLimiter;
import io.firth.FirthException;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads all of a server's files from time to time, slowly, so that damage is found while a sound replica is left. */
public final class FileScrubber implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(FileScrubber.class);
    private static final double SCRUBBED_BYTES_PER_SECOND = 32 << 20;

    /** So that a server that is restarted often is still checked. */
    private static final Duration FIRST_SCRUB = Duration.ofHours(1);

    private final Replicas replicas;
    private final ScheduledExecutorService scrubber = Threads.timer("scrub");

    private final RateLimiter throttle = RateLimiter.create(SCRUBBED_BYTES_PER_SECOND);

    public FileScrubber(Replicas replicas, Duration scrubInterval) {
        this.replicas = replicas;
        if (scrubInterval.compareTo(FIRST_SCRUB) > 0) {
            Future<?> unused = scrubber.schedule(this::scrub, FIRST_SCRUB.toMillis(), TimeUnit.MILLISECONDS);
        }
        Threads.repeat(scrubber, scrubInterval, "Checking the files", this::scrub);
    }

    /** Damage that is found is noted by the group itself. */
    private void scrub() {
        for (Replica replica : replicas.running()) {
            try {
                replica.group().ifPresent(group -> group.verify(this::pace));
            } catch (FirthException e) {
                log.debug("The check of group {} ended: {}", replica.raft().id(), e.getMessage());
            }
        }
    }

    private void pace(long bytes) {
        if (scrubber.isShutdown()) {
            throw UNAVAILABLE.error("The server is stopping.");
        }
        throttle.acquire(Ints.saturatedCast(bytes));
    }

    @Override
    public void close() {
        Threads.stop(scrubber);
    }
}
