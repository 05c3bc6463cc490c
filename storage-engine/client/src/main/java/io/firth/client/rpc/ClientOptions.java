package io.firth.client.rpc;

import io.firth.spec.Option;
import io.firth.spec.OptionSet;
import io.firth.wire.Credentials;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/** The settings of a connection. */
public final class ClientOptions {
    public static final Option<Duration> CONNECT_TIMEOUT = Option.duration("client.connect.timeout")
            .byDefault("3s")
            .doc("How long a client waits for a server when it opens a connection.");
    public static final Option<Duration> RETRY_TIMEOUT = Option.duration("client.retry.timeout")
            .byDefault("2min")
            .doc("How long a client keeps repeating a call while the server is unreachable or busy.");
    public static final Option<Duration> MAJORITY_TIMEOUT = Option.duration("client.majority.timeout")
            .doc(
                    "How long a group may [lack a majority of its servers](../operations/cluster.md#when-most-servers-are-down) before a client stops repeating calls to it. The default is `15s`, unless you set `client.retry.timeout`, which then holds alone.");
    public static final Option<Long> WRITER_MEMORY = Option.size("client.writer.buffer.size")
            .byDefault("64mb")
            .doc("How much data one writer or Spark task may buffer before it has to wait for the servers.");
    public static final Option<Duration> WRITER_LINGER = Option.duration("client.writer.linger")
            .byDefault("5ms")
            .doc(
                    "How long a busy Java writer waits for more rows before it sends a batch that is not full. Rows that come one by one are sent at once. While a request is in flight, or over 100,000 rows a second arrive, it waits up to 20 times as long.");

    public static final OptionSet ALL = OptionSet.of(
                    CONNECT_TIMEOUT, RETRY_TIMEOUT, MAJORITY_TIMEOUT, WRITER_MEMORY, WRITER_LINGER)
            .and(Credentials.OPTIONS);

    /** Longer than an election, or the restart of a server. */
    public static final String USUAL_MAJORITY_TIMEOUT = "15s";

    private ClientOptions() {}

    /** Empty for a user who has only said how long calls are to be repeated. */
    static Optional<Duration> majorityTimeout(Map<String, String> options) {
        return MAJORITY_TIMEOUT
                .find(options)
                .or(() -> options.containsKey(RETRY_TIMEOUT.name())
                        ? Optional.empty()
                        : Optional.of(MAJORITY_TIMEOUT.parse(USUAL_MAJORITY_TIMEOUT)));
    }
}
