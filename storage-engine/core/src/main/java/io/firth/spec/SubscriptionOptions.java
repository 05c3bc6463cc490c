package io.firth.spec;

import static io.firth.ErrorCode.INVALID_OPTION;

import io.firth.table.TablePath;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;

/** The options of a subscription. */
public final class SubscriptionOptions {
    /** How records are shared among consumers. */
    public enum Sharing {
        ROUND_ROBIN,
        KEY_ORDERED
    }

    public static final Option<StartPoint> START = Option.of("start", StartPoint::parse)
            .byDefault("earliest")
            .doc(
                    "Where in the log the subscription starts: `earliest`, `latest`, or a time. Give a time in ISO form with an offset, or in milliseconds since the epoch.");

    public static final Option<Sharing> DELIVERY = Option.choice("delivery", Sharing.class)
            .byDefault("round_robin")
            .doc(
                    "How consumers share the records. `round_robin` spreads them evenly. `key_ordered` keeps the records of each key in order, and needs a table with a primary key or a `bucket.key`.");

    public static final Option<Duration> ACK_TIMEOUT = Option.storedDuration("ackTimeout", "100ms")
            .byDefault("30s")
            .doc("How long a consumer has to acknowledge a record before it is sent again.");

    public static final Option<Duration> RETRY_DELAY = Option.storedDuration("retryDelay", "0")
            .byDefault("1s")
            .doc("How long a rejected record waits before it is sent again.");

    public static final Option<Long> MAX_UNACKED = Option.number("maxUnackedRecords", 1, 1_000_000)
            .byDefault("100000")
            .doc("The most records that may be delivered and not yet acknowledged, over all consumers together.");

    public static final Option<TablePath> DEAD_LETTER_TABLE = Option.of("deadLetterTable", TablePath::parse)
            .doc(
                    "A table for the records that keep failing. Firth creates it if it is missing. Without one, such records are sent again for ever.");

    public static final Option<Long> MAX_ATTEMPTS = Option.number("maxAttempts", 2, 1000)
            .byDefault("5")
            .doc("How many times a record is delivered before it goes to the `deadLetterTable`.");

    public static final OptionSet ALL =
            OptionSet.of(START, DELIVERY, ACK_TIMEOUT, RETRY_DELAY, MAX_UNACKED, DEAD_LETTER_TABLE, MAX_ATTEMPTS);

    private SubscriptionOptions() {}

    /** Returns them as {@link OptionSet#check} does. */
    public static SortedMap<String, String> check(Map<String, String> given, TableSpec table) {
        SortedMap<String, String> options = ALL.check(given);
        if (DELIVERY.get(options) == Sharing.KEY_ORDERED && table.bucketKey().length == 0) {
            throw INVALID_OPTION.error(
                    "%s has no primary.key and no bucket.key, so its records have no key to be ordered by.", table);
        }
        Optional<TablePath> deadLetters = DEAD_LETTER_TABLE.find(options);
        if (deadLetters.isEmpty() && options.containsKey(MAX_ATTEMPTS.name())) {
            throw INVALID_OPTION.error(
                    "Option 'maxAttempts' needs a deadLetterTable, since no record is ever dropped.");
        }
        if (deadLetters.equals(Optional.of(table.path()))) {
            throw INVALID_OPTION.error("%s cannot be the deadLetterTable of its own subscription.", table);
        }
        return options;
    }
}
