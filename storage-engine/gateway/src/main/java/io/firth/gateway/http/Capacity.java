package io.firth.gateway.http;

import io.firth.gateway.backend.Backend;
import io.firth.gateway.backend.Room;
import io.firth.gateway.backend.Slots;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;

/** What one port's clients may hold at once. It bounds the port's memory and threads, however slow they are. */
final class Capacity {
    /** A further one takes the place of the one whose request or answer began longest ago. */
    static final int CONNECTIONS = 2048;

    /** Tails and receives that may wait, each with polls of its own on the gateway's connections. */
    static final int WAITS = 1024;

    /** How long a client may pause in a body, or take for an answer, while others wait for the memory that it holds. */
    static final Duration GRACE = Duration.ofSeconds(5);

    /** The most that a head may have. A tail's cursor has about 12 bytes for each bucket. */
    static final int HEAD_BYTES = 384 << 10;

    /** Each takes far more memory than its bytes. */
    static final int HEADER_FIELDS = 200;

    /** What a connection may have of a head, and a call of a body or an answer, without asking for room. */
    static final int FREE_HEAD_BYTES = 8 << 10;

    static final int FREE_BYTES = 16 << 10;

    private static final int HANDLERS = 32;
    private static final int LOGINS = 4;

    /** One for each slot in which a step runs, so that no kind of step keeps another waiting. */
    static final int WORKER_THREADS = HANDLERS + LOGINS + Backend.SLOTS;

    final Room connections;
    final Semaphore waits;

    /** In progress. A connection has one at a time. */
    final AtomicInteger calls = new AtomicInteger();

    /** For running a route's handler. */
    final Slots handlers = new Slots(HANDLERS);

    /** For checking a password that has not been seen yet, which is slow on purpose. */
    final Slots logins = new Slots(LOGINS, Duration.ofSeconds(2));

    final Room bodies;
    final Room answers;

    final Semaphore headBytes = new Semaphore(32 << 20);

    Capacity() {
        this(CONNECTIONS, WAITS, 96 << 20, GRACE);
    }

    Capacity(int connections, int waits, long bodyBytes, Duration grace) {
        this.connections = new Room(0, connections, Duration.ZERO);
        this.waits = new Semaphore(waits);
        // A call may outlast its connection for a moment.
        bodies = new Room(bodyBytes, 2 * connections, grace);
        answers = new Room(64 << 20, 2 * connections, grace);
    }
}
