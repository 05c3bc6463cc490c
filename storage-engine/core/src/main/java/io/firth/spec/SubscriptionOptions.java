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
            .doc("`earliest`, `latest`, or a time: ISO with an offset, or milliseconds since the epoch.");

    public static final Option<Sharing> DELIVERY = Option.choice("delivery", Sharing.class)
            .byDefault("round_robin")
            .doc("`round_robin`, or `key_ordered` for a table with a primary key or a `bucket.key`.");

    public static final Option<Duration> ACK_TIMEOUT = Option.storedDuration("ackTimeout", "100ms")
            .byDefault("30s")
            .doc("A record that is not acknowledged within this is sent again.");

    public static final Option<Duration> RETRY_DELAY =
            Option.storedDuration("retryDelay", "0").byDefault("1s").doc("A rejected record is sent again after this.");

    public static final Option<Long> MAX_UNACKED = Option.number("maxUnackedRecords", 1, 1_000_000)
            .byDefault("100000")
            .doc("Records that are delivered and not acknowledged, of all consumers together.");

    public static final Option<TablePath> DEAD_LETTER_TABLE = Option.of("deadLetterTable", TablePath::parse)
            .doc(
                    "Takes the records that keep failing. It is made if it is missing. Without it, they are sent for ever.");

    public static final Option<Long> MAX_ATTEMPTS = Option.number("maxAttempts", 2, 1000)
            .byDefault("5")
            .doc("Deliveries before a record goes to the `deadLetterTable`.");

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
