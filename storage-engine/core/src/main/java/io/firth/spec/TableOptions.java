package io.firth.spec;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.Splitter;
import io.firth.aggregate.Aggregate;
import io.firth.batch.Codec;
import io.firth.batch.Limits;
import io.firth.table.TableDefinition;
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
                    "The key's columns, comma-separated, with every partition column among them. Without it the table is a log table.");
    public static final Option<Long> BUCKET_NUM =
            Option.number("bucket.num", 1, 4096).byDefault("4").doc("Buckets in each partition.");
    public static final Option<List<String>> BUCKET_KEY = Option.list("bucket.key")
            .doc(
                    "The columns that choose a row's bucket. By default the primary key less the partition columns; a log table without one spreads its batches.");
    public static final Option<Duration> LOG_TTL = Option.storedDuration("table.log.ttl", "0")
            .canBeAltered()
            .doc(
                    "The log is deleted after this, and `0` keeps it. By default a log table without a lake keeps its rows for ever, and any other table keeps `"
                            + HISTORY_TTL + "` of history.");
    public static final Option<LogFormat> LOG_FORMAT = Option.choice("table.log.format", LogFormat.class)
            .byDefault("arrow")
            .doc(
                    "`arrow` stores columns, so a read fetches only its own. `compacted` stores rows, which are smaller in tiny batches.");
    public static final Option<Codec> COMPRESSION = Option.choice("table.log.arrow.compression.type", Codec.class)
            .byDefault("zstd")
            .doc("`zstd`, `lz4_frame`, `gzip` or `none`.");

    public static final Option<Long> MAX_RECORD_SIZE = Option.of("table.record.max-size", text -> {
                long bytes = Quantities.bytes(text);
                checkArgument(bytes <= Limits.MAX_ROW_BYTES, "a size of at most 8mb");
                return bytes;
            })
            .canBeAltered()
            .doc("A written row whose values take more is refused. A row never has more than 8 MiB.");

    public static final Option<ValueFormat> VALUE_FORMAT = Option.choice("table.value.format", ValueFormat.class)
            .doc("`raw` or `json`. Marks a [schemaless stream](streams.md), whose columns are `key` and `value`.");
    public static final Option<Boolean> LAKE_ENABLED = Option.flag("table.datalake.enabled")
            .byDefault("false")
            .canBeAltered()
            .doc(
                    "Tiers the table to a lake. It is `true` by default once a `table.datalake.format` is given. It can be turned on later, but not off again.");
    public static final Option<Lake> LAKE_FORMAT = Option.choice("table.datalake.format", Lake.class)
            .byDefault("paimon")
            .canBeAltered()
            .doc(
                    "The lake's format: `paimon`, `iceberg`, `delta` or, with its jar, `lance`. Giving it turns the lake on, unless `table.datalake.enabled` is `false`. Fixed once the lake is on.");
    public static final Option<Duration> LAKE_FRESHNESS = Option.storedDuration("table.datalake.freshness", "0")
            .byDefault("1min")
            .canBeAltered()
            .doc("A tiering round starts once the oldest untiered row is this old.");
    public static final Option<String> LAKE_LOCATION = Option.of("table.datalake.location", TableOptions::location)
            .canBeAltered()
            .doc(
                    "The lake table's folder, as a Hadoop URI or an absolute path. It may not be inside or around another lake. By default under the node's warehouse. Fixed once the lake is on.");

    public static final Option<Duration> LAKE_RETENTION = Option.storedDuration(
                    "table.datalake.snapshot.retention", "0")
            .byDefault("1h")
            .canBeAltered()
            .doc("How long a lake snapshot that Firth no longer needs is kept for other tools' queries.");
    public static final Option<List<String>> ICEBERG_IDENTIFIER = Option.of(
                    "table.datalake.iceberg.identifier", TableOptions::identifier)
            .canBeAltered()
            .doc(
                    "Registers an Iceberg lake in [your own catalog](lake.md#iceberg-catalogs), as `catalog.namespace.table`. Fixed once the lake is on.");
    public static final Option<Long> VECTOR_SIZE = Option.number("<column>.arrow.fixed-size-list.size", 1, 65_536)
            .doc(
                    "Makes an `ARRAY<FLOAT>` or `ARRAY<DOUBLE>` column a vector of this many elements. A write of another size is refused. It is set when the column is made.");
    public static final Option<MergeEngine> MERGE_ENGINE = Option.choice("table.merge-engine", MergeEngine.class)
            .doc("`first_row`, `versioned` or `aggregation`. Without one the last write wins.");
    public static final Option<List<String>> VERSION_COLUMN = Option.list("table.merge-engine.versioned.ver-column")
            .doc("A write wins if its value in this column is not lower. Null ranks lowest.");
    public static final Option<Aggregate> AGGREGATE = Option.choice("fields.<column>.agg", Aggregate.class)
            .byDefault("last_value_ignore_nulls")
            .canBeAltered()
            .doc(
                    "The column's function under `aggregation`. It can be set later, for an added column, but not changed once it is set.");
    public static final Option<String> LIST_DELIMITER = Option.of("fields.<column>.listagg.delimiter", text -> text)
            .byDefault(",")
            .canBeAltered()
            .doc("What `listagg` puts between values. Spaces count.");
    public static final Option<DeleteBehavior> DELETE_BEHAVIOR = Option.choice(
                    "table.delete.behavior", DeleteBehavior.class)
            .doc(
                    "`allow`, `ignore` (deletes are dropped) or `disable` (they are refused). By default `allow`, and `disable` under a merge engine.");
    public static final Option<List<String>> AUTO_INCREMENT = Option.list("auto-increment.fields")
            .doc("One INT or BIGINT column outside the key, numbered from 1 as keys are first inserted.");

    public static final Option<Boolean> AUTO_PARTITION = Option.flag("table.auto-partition.enabled")
            .byDefault("false")
            .canBeAltered()
            .doc("Creates time partitions ahead. With `num-retention` it also retires old ones.");
    public static final Option<List<String>> AUTO_PARTITION_KEY = Option.list("table.auto-partition.key")
            .canBeAltered()
            .doc("The partition column that holds the time, if there are several.");
    public static final Option<PartitionUnit> AUTO_PARTITION_UNIT = Option.choice(
                    "table.auto-partition.time-unit", PartitionUnit.class)
            .byDefault("day")
            .canBeAltered()
            .doc("`hour`, `day`, `month`, `quarter` or `year`.");
    public static final Option<ZoneId> AUTO_PARTITION_ZONE = Option.of(
                    "table.auto-partition.time-zone", TableOptions::zone)
            .byDefault("UTC")
            .canBeAltered()
            .doc("The zone in which periods begin.");
    public static final Option<Long> AUTO_PARTITION_PRECREATE = Option.number(
                    "table.auto-partition.num-precreate", 0, 1000)
            .byDefault("2")
            .canBeAltered()
            .doc("Partitions made ahead, the current one among them.");
    public static final Option<Long> AUTO_PARTITION_RETENTION = Option.number(
                    "table.auto-partition.num-retention", -1, 100_000)
            .byDefault("-1")
            .canBeAltered()
            .doc("Past periods that are kept besides the current one. `-1` keeps all.");

    public static final OptionSet ALL = OptionSet.of(
            PRIMARY_KEY,
            BUCKET_NUM,
            BUCKET_KEY,
            LOG_TTL,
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
            AUTO_PARTITION_RETENTION);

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
