package io.firth.kafka.topic;

import static com.google.common.base.Preconditions.checkArgument;
import static io.firth.ErrorCode.INVALID_OPTION;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import io.firth.proto.AlterTable;
import io.firth.spec.DeclaredOptions;
import io.firth.spec.Option;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * Translates between a topic's settings and its table's options. A name that begins with {@code table.} is an option as
 * it is.
 */
final class TopicConfigs {
    static final String POLICY = "cleanup.policy";
    private static final String RETENTION = "retention.ms";
    private static final String OWN_PREFIX = "table.";

    /** Of the table's properties that keep the settings for which there is no option. */
    private static final String KEPT_PREFIX = "kafka.";

    /** {@code stored} gives a value as the table has it, and {@code shown} as Kafka has it. */
    private record Mapped(
            String name,
            Option<?> option,
            String fallback,
            UnaryOperator<String> stored,
            Function<TableSpec, String> shown) {}

    private static final List<Mapped> MAPPED = List.of(
            duration("min.compaction.lag.ms", TableOptions.TOPIC_COMPACT_LAG, "600000"),
            duration("delete.retention.ms", TableOptions.TOPIC_TOMBSTONES, "86400000"),
            new Mapped(
                    "message.timestamp.type",
                    TableOptions.TOPIC_APPEND_TIME,
                    "CreateTime",
                    text -> Boolean.toString(oneOf("message.timestamp.type", "CreateTime", "LogAppendTime")
                            .parse(text)
                            .equals("LogAppendTime")),
                    table -> table.get(TableOptions.TOPIC_APPEND_TIME) ? "LogAppendTime" : "CreateTime"));

    /** As in Kafka, it is of a batch as it is sent. */
    private static final Option<Long> BATCH_BYTES =
            Option.number("max.message.bytes", 1, 10 << 20).byDefault("10485760");
    /**
     * These have no table option. But for the first, Firth does as much as they ask for or has no such thing to tune.
     */
    private static final Map<String, Option<?>> KEPT = Maps.uniqueIndex(
            List.of(
                    BATCH_BYTES,
                    oneOf("compression.type", "producer", "uncompressed", "gzip", "snappy", "lz4", "zstd")
                            .byDefault("producer"),
                    Option.number("min.insync.replicas", 1, 2).byDefault("1"),
                    oneOf("retention.bytes", "-1").byDefault("-1"),
                    oneOf("unclean.leader.election.enable", "false").byDefault("false"),
                    count("segment.bytes"),
                    count("segment.ms"),
                    count("segment.index.bytes"),
                    count("segment.jitter.ms"),
                    count("index.interval.bytes"),
                    count("flush.messages"),
                    count("flush.ms"),
                    count("file.delete.delay.ms"),
                    Option.flag("preallocate"),
                    Option.of("min.cleanable.dirty.ratio", Double::parseDouble)),
            Option::name);

    private TopicConfigs() {}

    private static Mapped duration(String name, Option<Duration> option, String fallback) {
        return new Mapped(
                name,
                option,
                fallback,
                text -> millis(count(name).parse(text)),
                table -> Long.toString(table.get(option).toMillis()));
    }

    private static Option<Long> count(String name) {
        return Option.number(name, 0, Long.MAX_VALUE);
    }

    /** Kafka's tools write "for ever" as the largest number, which no duration here can be. */
    private static String millis(long millis) {
        return Math.min(millis, Duration.ofDays(36_500).toMillis()) + "ms";
    }

    private static Option<String> oneOf(String name, String... values) {
        return Option.of(name, text -> {
            checkArgument(List.of(values).contains(text), String.join(" or ", values));
            return text;
        });
    }

    /** The options and properties of a table with these settings. */
    static Map<String, String> toOptions(Map<String, String> settings) {
        Set<String> policies = policies(settings.getOrDefault(POLICY, "delete"));
        long retention = Option.number(RETENTION, -1, Long.MAX_VALUE).parse(settings.getOrDefault(RETENTION, "-1"));
        Map<String, String> options = new TreeMap<>();

        // Always spelled out, since a table with a lake would otherwise keep only a week of log for its consumers.

        options.put(
                TableOptions.LOG_TTL.name(),
                policies.contains("delete") && retention >= 0 ? millis(Math.max(1, retention)) : "0");
        if (policies.contains("compact")) {
            options.put(TableOptions.TOPIC_COMPACT.name(), "true");
        }
        settings.forEach((name, value) -> {
            Optional<Mapped> mapped =
                    MAPPED.stream().filter(one -> one.name().equals(name)).findAny();
            Option<?> kept = KEPT.get(name);
            if (mapped.isPresent()) {
                options.put(mapped.get().option().name(), mapped.get().stored().apply(value));
            } else if (kept != null) {
                Object unused = kept.parse(value);
                options.put(KEPT_PREFIX + name, value);
            } else if (name.equals(POLICY) || name.equals(RETENTION)) {
                if (!policies.contains("delete") || (name.equals(POLICY) && policies.size() > 1)) {
                    options.put(KEPT_PREFIX + name, value);
                }
            } else if (name.startsWith(OWN_PREFIX) && isFree(TableOptions.ALL.named(name))) {
                options.put(TableOptions.ALL.named(name).name(), value);
            } else {
                throw INVALID_OPTION.error(
                        "Firth has no topic setting '%s'. It has %s, and table options such as table.datalake.format.",
                        name, new TreeSet<>(Sets.union(defaults().keySet(), KEPT.keySet())));
            }
        });
        return options;
    }

    /** Whether an option has no name in Kafka, and is for users to set. */
    private static boolean isFree(Option<?> option) {
        return !List.of(TableOptions.LOG_TTL, TableOptions.TOPIC_COMPACT, TableOptions.TOPIC)
                        .contains(option)
                && MAPPED.stream().noneMatch(mapped -> mapped.option().equals(option));
    }

    static Set<String> policies(String text) {
        Set<String> policies =
                new TreeSet<>(Splitter.on(',').trimResults().omitEmptyStrings().splitToList(text));
        policies.forEach(oneOf(POLICY, "delete", "compact")::parse);
        return policies;
    }

    /** Of the settings that have one. */
    static SortedMap<String, String> defaults() {
        SortedMap<String, String> defaults = new TreeMap<>(Map.of(POLICY, "delete", RETENTION, "-1"));
        MAPPED.forEach(mapped -> defaults.put(mapped.name(), mapped.fallback()));
        KEPT.forEach(
                (name, option) -> Optional.ofNullable(option.fallback()).ifPresent(value -> defaults.put(name, value)));
        return defaults;
    }

    /** The settings that a table has, however it got them. */
    static SortedMap<String, String> of(TableSpec table) {
        SortedMap<String, String> settings = new TreeMap<>();
        table.meta().getPropertiesMap().forEach((name, value) -> {
            String own = name.substring(name.startsWith(KEPT_PREFIX) ? KEPT_PREFIX.length() : name.length());
            if (KEPT.containsKey(own) || own.equals(POLICY) || own.equals(RETENTION)) {
                settings.put(own, value);
            }
        });
        table.meta().getOptionsMap().forEach((name, value) -> {
            if (name.startsWith(OWN_PREFIX) && isFree(TableOptions.ALL.named(name))) {
                settings.put(name, value);
            }
        });
        MAPPED.stream()
                .filter(mapped -> table.has(mapped.option()))
                .forEach(mapped -> settings.put(mapped.name(), mapped.shown().apply(table)));
        table.logRetention().ifPresent(ttl -> settings.put(RETENTION, Long.toString(ttl.toMillis())));
        boolean compacts = table.get(TableOptions.TOPIC_COMPACT);
        Set<String> said = policies(settings.getOrDefault(POLICY, compacts ? "compact" : "delete"));

        // The options count, if SQL has changed them since.

        boolean deletes = said.contains("delete") || table.logRetention().isPresent();
        if (compacts != said.contains("compact")
                || deletes != said.contains("delete")
                || (compacts && !settings.containsKey(POLICY))) {
            settings.put(POLICY, !compacts ? "delete" : deletes ? "compact,delete" : "compact");
        }
        return settings;
    }

    /** The change that gives a table just these settings. It leaves alone the options that it does not concern. */
    static AlterTable.Builder alteration(TableSpec table, Map<String, String> settings) {
        Map<String, String> before = toOptions(of(table));
        Map<String, String> after = toOptions(settings);
        return DeclaredOptions.alteration(
                table,
                Maps.filterEntries(after, option -> !option.getValue().equals(before.get(option.getKey()))),
                Sets.difference(before.keySet(), after.keySet()));
    }

    static boolean isOption(String name) {
        return name.startsWith(OWN_PREFIX);
    }

    static long maxBatchBytes(TableSpec table) {
        return BATCH_BYTES.parse(table.meta()
                .getPropertiesOrDefault(KEPT_PREFIX + BATCH_BYTES.name(), requireNonNull(BATCH_BYTES.fallback())));
    }
}
