package io.firth.gateway.http;

import io.firth.gateway.backend.Backend;
import io.firth.gateway.backend.Slots;
import java.time.Duration;
import java.util.concurrent.Semaphore;

/** What one port's clients may hold at once. It bounds the port's memory and threads, however slow they are. */
final class Capacity {
    /** Further ones are not accepted until one closes. */
    static final int CONNECTIONS = 2048;

    static final int CALLS = 512;

    /** The most that a head may have. A tail's cursor has about 12 bytes for each bucket. */
    static final int HEAD_BYTES = 384 << 10;

    /** Each takes far more memory than its bytes. */
    static final int HEADER_FIELDS = 200;

    /** What a connection may have of a head, and a call of a body or an answer, without asking for room. */
    static final int FREE_HEAD_BYTES = 8 << 10;

    static final int FREE_BYTES = 64 << 10;

    private static final int HANDLERS = 32;
    private static final int LOGINS = 4;

    /** One for each slot in which a step runs, so that no kind of step keeps another waiting. */
    static final int WORKER_THREADS = HANDLERS + LOGINS + Backend.SLOTS;

    /** Health checks and scrapes need none. */
    final Semaphore calls;

    /** For running a route's handler. */
    final Slots handlers = new Slots(HANDLERS);

    /** For checking a password that has not been seen yet, which is slow on purpose. */
    final Slots logins = new Slots(LOGINS, Duration.ofSeconds(2));

    /** For holding a body of up to {@link Backend#SMALL_BYTES}, and a longer one. */
    final Slots smallBodies = new Slots(32);

    final Slots largeBodies = new Slots(2);

    final Semaphore headBytes = new Semaphore(32 << 20);
    final Semaphore answerBytes = new Semaphore(64 << 20);

    Capacity(int calls) {
        this.calls = new Semaphore(calls);
    }
}
