package io.firth.spec;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.Splitter;
import io.firth.aggregate.Aggregate;
import io.firth.batch.Codec;
import io.firth.batch.Limits;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.ZoneId;
import java.util.List;
import java.util.Locale;

/** The options of {@code CREATE TABLE}. */
public final class TableOptions {
    /** The formats that a table can tier to. */
    public enum Lake {
        PAIMON,
        ICEBERG,
        DELTA,
        LANCE
    }

    /** How a table's log stores its batches. */
    public enum LogFormat {
        ARROW,
        COMPACTED
    }

    /** What the values of a schemaless stream are. */
    public enum ValueFormat {
        RAW,
        JSON
    }

    /** What a write does to a key that exists, when it does not simply win. */
    public enum MergeEngine {
        FIRST_ROW,
        VERSIONED,
        AGGREGATION
    }

    /** What a delete does. */
    public enum DeleteBehavior {
        ALLOW,
        IGNORE,
        DISABLE
    }

    /** The period of an automatic partition. */
    public enum PartitionUnit {
        HOUR,
        DAY,
        MONTH,
        QUARTER,
        YEAR
    }

    /** How long a log is kept by default where the table's rows do not depend on it. */
    static final String HISTORY_TTL = "7d";

    public static final Option<List<String>> PRIMARY_KEY = Option.list(TableDefinition.PRIMARY_KEY)
            .doc(
                    "The columns of the primary key, separated by commas. They must include every partition column. A table with a key is a [keyed table](../concepts/glossary.md#keyed-table), and one without is a [log table](../concepts/glossary.md#log-table).");
    public static final Option<Long> BUCKET_NUM = Option.number("bucket.num", 1, Bucket.MAX_COUNT)
            .byDefault("4")
            .canBeAltered()
            .doc(
                    "The number of [buckets](../concepts/glossary.md#bucket) in each new partition. [`rescale`](../guides/rescale.md) changes it for those that there are.");
    public static final Option<List<String>> BUCKET_KEY = Option.list("bucket.key")
            .doc(
                    "The columns whose hash chooses a row's bucket. The default is the primary key without the partition columns. A log table with no bucket key spreads its batches of rows over the buckets.");
    public static final Option<Duration> LOG_TTL = Option.storedDuration("table.log.ttl", "0")
            .canBeAltered()
            .doc(
                    "How long records stay in the [log](../concepts/glossary.md#log). `0` keeps them for ever. By default, a log table without a lake keeps its rows for ever, and any other table keeps `"
                            + HISTORY_TTL + "` of history.");
    public static final Option<Duration> ROW_TTL = Option.storedDuration("table.row.ttl", "1ms")
            .canBeAltered()
            .doc(
                    "Makes the rows of a keyed table [expire](../guides/retention.md#expire-the-rows-of-a-keyed-table). Firth deletes a row once its `table.row.ttl.column` is this old.");
    public static final Option<List<String>> ROW_TIME = Option.list("table.row.ttl.column")
            .canBeAltered()
            .doc(
                    "The date or timestamp column that `table.row.ttl` counts from. A row in which it is null never expires.");
    public static final Option<LogFormat> LOG_FORMAT = Option.choice("table.log.format", LogFormat.class)
            .byDefault("arrow")
            .doc(
                    "How the log stores rows. `arrow` stores them by column, so a read fetches only the columns that it needs. `compacted` stores them by row, which takes less space when batches are tiny.");
    public static final Option<Codec> COMPRESSION = Option.choice("table.log.arrow.compression.type", Codec.class)
            .byDefault("zstd")
            .doc("How the log is compressed: `zstd`, `lz4_frame`, `gzip` or `none`.");

    public static final Option<Long> MAX_RECORD_SIZE = Option.of("table.record.max-size", text -> {
                long bytes = Quantities.bytes(text);
                checkArgument(bytes <= Limits.MAX_ROW_BYTES, "a size of at most 8mb");
                return bytes;
            })
            .canBeAltered()
            .doc(
                    "The most bytes that the values of a written row may take. A larger row is refused. No setting allows more than 8 MiB.");

    public static final Option<ValueFormat> VALUE_FORMAT = Option.choice("table.value.format", ValueFormat.class)
            .doc(
                    "Makes the table a [schemaless stream](../guides/streams.md), with the columns `key` and `value`. It says what the values are: `raw` bytes or `json`.");
    public static final Option<Boolean> LAKE_ENABLED = Option.flag("table.datalake.enabled")
            .byDefault("false")
            .canBeAltered()
            .doc(
                    "Gives the table a [lake](../concepts/glossary.md#lake). It defaults to `true` if you give a `table.datalake.format`. You can turn it on later, and [off again](../guides/lake.md#change-or-turn-off-the-lake) if no row is only in the lake.");
    public static final Option<Lake> LAKE_FORMAT = Option.choice("table.datalake.format", Lake.class)
            .byDefault("paimon")
            .canBeAltered()
            .doc(
                    "The lake's format: `paimon`, `iceberg`, `delta`, or `lance` if you have added its jar. Giving a format turns the lake on, unless `table.datalake.enabled` is `false`. A change copies the rows to a new lake.");
    public static final Option<Duration> LAKE_FRESHNESS = Option.storedDuration("table.datalake.freshness", "0")
            .byDefault("1min")
            .canBeAltered()
            .doc(
                    "How far the lake may fall behind. A [tiering round](../concepts/glossary.md#round) starts when the oldest row that is not in the lake is this old.");
    public static final Option<String> LAKE_LOCATION = Option.of("table.datalake.location", TableOptions::location)
            .canBeAltered()
            .doc(
                    "The lake's folder, as a Hadoop URI or an absolute path. It may not hold a table, be inside another lake, or contain one. The default is a folder under the node's `warehouse`. A change copies the rows to a new lake.");

    public static final Option<Duration> LAKE_RETENTION = Option.storedDuration(
                    "table.datalake.snapshot.retention", "0")
            .byDefault("1h")
            .canBeAltered()
            .doc(
                    "How long Firth keeps a lake snapshot that it no longer needs, so that other engines can finish their queries of it.");
    public static final Option<List<String>> ICEBERG_IDENTIFIER = Option.of(
                    "table.datalake.iceberg.identifier", TableOptions::identifier)
            .canBeAltered()
            .doc(
                    "Registers an Iceberg lake in [your own catalog](../guides/lake.md#iceberg-catalogs), under the name `catalog.namespace.table`. A change copies the rows to a new lake.");
    public static final Option<Long> ICEBERG_VERSION = Option.number("table.datalake.iceberg.format-version", 2, 3)
            .byDefault("2")
            .canBeAltered()
            .doc(
                    "The least format version of an Iceberg lake. Version 3 has deletion vectors and `VARIANT`, but fewer engines read it. A lake never goes back to 2.");
    public static final Option<Boolean> DELTA_VECTORS = Option.flag("table.datalake.delta.deletion-vectors")
            .byDefault("true")
            .canBeAltered()
            .doc(
                    "Whether a Delta lake marks deleted and replaced rows in deletion vectors. With `false`, a round rewrites every file that has such a row, and older readers can open the lake.");
    public static final Option<List<String>> LAKE_SORT = Option.list("table.datalake.sort-by")
            .canBeAltered()
            .doc(
                    "The columns, or fields of structs, by which the rows of each new lake file are [sorted](../guides/lake.md#sort-the-files), so that filters on them skip more.");
    public static final Option<Long> VECTOR_SIZE = Option.number("<column>.arrow.fixed-size-list.size", 1, 65_536)
            .doc(
                    "Makes an `ARRAY<FLOAT>` or `ARRAY<DOUBLE>` column a vector of this many elements. An array of another size is refused. Set it when you create the column.");
    public static final Option<MergeEngine> MERGE_ENGINE = Option.choice("table.merge-engine", MergeEngine.class)
            .doc(
                    "What happens when a key is written again: `first_row`, `versioned` or `aggregation`. Without a [merge engine](../guides/merge-engines.md), the last write wins.");
    public static final Option<List<String>> VERSION_COLUMN = Option.list("table.merge-engine.versioned.ver-column")
            .doc(
                    "The version column of the `versioned` engine. A write replaces the stored row unless its version is lower. Null is the lowest version.");
    public static final Option<Aggregate> AGGREGATE = Option.choice("fields.<column>.agg", Aggregate.class)
            .byDefault("last_value_ignore_nulls")
            .canBeAltered()
            .doc(
                    "The function with which the `aggregation` engine combines this column's values. You can set it later, for a column that you add, but you cannot change it once it is set.");
    public static final Option<String> LIST_DELIMITER = Option.of("fields.<column>.listagg.delimiter", text -> text)
            .byDefault(",")
            .canBeAltered()
            .doc("The text that `listagg` puts between values. Spaces in it are kept.");
    public static final Option<DeleteBehavior> DELETE_BEHAVIOR = Option.choice(
                    "table.delete.behavior", DeleteBehavior.class)
            .byDefault("allow")
            .canBeAltered()
            .doc("What happens to deletes: `allow` applies them, `ignore` drops them, and `disable` refuses them.");
    public static final Option<List<String>> AUTO_INCREMENT = Option.list("auto-increment.fields")
            .doc(
                    "A column that Firth fills with 1, 2, 3 and so on, as new keys are inserted. It must be one INT or BIGINT column that is not in the primary key.");

    public static final Option<Boolean> AUTO_PARTITION = Option.flag("table.auto-partition.enabled")
            .byDefault("false")
            .canBeAltered()
            .doc(
                    "Creates a partition for each period of time before it is needed. With `table.auto-partition.num-retention`, it also retires old partitions.");
    public static final Option<List<String>> AUTO_PARTITION_KEY = Option.list("table.auto-partition.key")
            .canBeAltered()
            .doc(
                    "The partition column that holds the time. You need it only if the table has several partition columns.");
    public static final Option<PartitionUnit> AUTO_PARTITION_UNIT = Option.choice(
                    "table.auto-partition.time-unit", PartitionUnit.class)
            .byDefault("day")
            .canBeAltered()
            .doc("The period that one partition covers: `hour`, `day`, `month`, `quarter` or `year`.");
    public static final Option<ZoneId> AUTO_PARTITION_ZONE = Option.of(
                    "table.auto-partition.time-zone", TableOptions::zone)
            .byDefault("UTC")
            .canBeAltered()
            .doc("The time zone in which periods begin and end.");
    public static final Option<Long> AUTO_PARTITION_PRECREATE = Option.number(
                    "table.auto-partition.num-precreate", 0, 1000)
            .byDefault("2")
            .canBeAltered()
            .doc("How many partitions are created ahead of time, counting the current one.");
    public static final Option<Long> AUTO_PARTITION_RETENTION = Option.number(
                    "table.auto-partition.num-retention", -1, 100_000)
            .byDefault("-1")
            .canBeAltered()
            .doc("How many past partitions are kept besides the current one. `-1` keeps them all.");

    public static final Option<String> TOPIC = Option.text("table.kafka.topic")
            .doc(
                    "The name of a [topic](../guides/kafka.md#topics-and-tables) that cannot be a table's name. Firth sets it.");
    public static final Option<Boolean> TOPIC_COMPACT = Option.flag("table.kafka.compact")
            .byDefault("false")
            .canBeAltered()
            .doc(
                    "Makes the servers [erase a topic's records](../guides/kafka.md#compaction) that a later one with the same key has replaced.");
    public static final Option<Duration> TOPIC_COMPACT_LAG = Option.storedDuration("table.kafka.compact.lag", "0")
            .byDefault("10min")
            .canBeAltered()
            .doc("How old a record must be before compaction looks at it.");
    public static final Option<Duration> TOPIC_TOMBSTONES = Option.storedDuration(
                    "table.kafka.tombstone.retention", "0")
            .byDefault("1d")
            .canBeAltered()
            .doc("How long compaction keeps a record without a value.");
    public static final Option<Boolean> TOPIC_APPEND_TIME = Option.flag("table.kafka.append-time")
            .byDefault("false")
            .canBeAltered()
            .doc("Gives a topic's records the server's time in place of their producer's.");
    public static final Option<TablePath> TOPIC_DEAD_LETTERS = Option.of(
                    "table.kafka.dead-letter-table", TablePath::parse)
            .canBeAltered()
            .doc(
                    "The table that gets the [Kafka records which do not fit](../guides/kafka.md#records-that-do-not-fit) this one. Without it they are refused.");
    public static final OptionSet ALL = OptionSet.of(
            PRIMARY_KEY,
            BUCKET_NUM,
            BUCKET_KEY,
            LOG_TTL,
            ROW_TTL,
            ROW_TIME,
            LOG_FORMAT,
            COMPRESSION,
            MAX_RECORD_SIZE,
            VALUE_FORMAT,
            LAKE_ENABLED,
            LAKE_FORMAT,
            LAKE_FRESHNESS,
            LAKE_LOCATION,
            LAKE_RETENTION,
            ICEBERG_IDENTIFIER,
            ICEBERG_VERSION,
            DELTA_VECTORS,
            LAKE_SORT,
            VECTOR_SIZE,
            MERGE_ENGINE,
            VERSION_COLUMN,
            AGGREGATE,
            LIST_DELIMITER,
            DELETE_BEHAVIOR,
            AUTO_INCREMENT,
            AUTO_PARTITION,
            AUTO_PARTITION_KEY,
            AUTO_PARTITION_UNIT,
            AUTO_PARTITION_ZONE,
            AUTO_PARTITION_PRECREATE,
            AUTO_PARTITION_RETENTION,
            TOPIC,
            TOPIC_COMPACT,
            TOPIC_COMPACT_LAG,
            TOPIC_TOMBSTONES,
            TOPIC_APPEND_TIME,
            TOPIC_DEAD_LETTERS);

    private TableOptions() {}

    // A relative path would mean another folder in each process.
    private static String location(String text) {
        String location = Locations.withoutSecret("table.datalake.location", text);
        checkArgument(location.matches("(?s)([A-Za-z][A-Za-z0-9+.-]*:)?/.+"), "an absolute path or a URI");
        return location;
    }

    private static List<String> identifier(String text) {
        List<String> parts = Splitter.on('.').trimResults().splitToList(text);
        checkArgument(parts.size() >= 3 && !parts.contains(""), "a name such as catalog.namespace.table");
        return parts;
    }

    private static ZoneId zone(String text) {
        try {
            return ZoneId.of(ZoneId.getAvailableZoneIds().stream()
                    .filter(text::equalsIgnoreCase)
                    .findAny()
                    .orElse(text.toUpperCase(Locale.ROOT)));
        } catch (DateTimeException e) {
            throw new IllegalArgumentException("a time zone such as UTC, Europe/Oslo or +02:00", e);
        }
    }
}
