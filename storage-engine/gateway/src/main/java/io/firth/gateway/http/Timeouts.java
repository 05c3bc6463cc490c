package io.firth.gateway.http;

import java.time.Duration;

/**
 * How long a client may take. Past any of these, its connection is closed.
 *
 * @param idle without a byte, while the connection has no whole head of a request
 * @param sending in all, for the head of a request, and again for its body
 * @param reading in all, for an answer
 */
record Timeouts(Duration idle, Duration sending, Duration reading) {
    static final Timeouts DEFAULT = new Timeouts(Duration.ofSeconds(30), Duration.ofMinutes(2), Duration.ofMinutes(1));
}
