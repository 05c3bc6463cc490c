package io.firth.spark.connect;

import static io.firth.ErrorCode.INVALID_OPTION;

import com.google.common.collect.Maps;
import io.firth.client.rpc.ClientOptions;
import io.firth.lake.follow.StreamPlans;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.read.ReadContext;
import io.firth.spec.Option;
import io.firth.spec.OptionSet;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The options of catalogs, reads and writes. */
public final class SparkOptions {
    /** Where a stream starts when it has no checkpoint. */
    public enum StartupMode {
        FULL,
        EARLIEST,
        LATEST,
        TIMESTAMP
    }

    /** When a join on a keyed table fetches keys instead of scanning. */
    public enum LookupJoin {
        AUTO,
        ALWAYS,
        NEVER
    }

    /** How a write's rows are shuffled first. */
    public enum DistributionMode {
        NONE,
        BUCKET,
        PARTITION_DYNAMIC
    }

    /** Which partitions an overwrite replaces. */
    public enum OverwriteMode {
        STATIC,
        DYNAMIC
    }

    public static final Option<String> PATH = Option.text("path")
            .doc(
                    "A local data folder. Firth runs an [embedded node](../concepts/glossary.md#embedded-node) on it inside the driver, or connects to the node that is already running on it.");
    public static final Option<String> SERVERS = Option.text("bootstrap.servers")
            .doc("One or more servers of the cluster to connect to, as `HOST:PORT,...`.");
    public static final Option<String> LISTEN = Option.text("listen")
            .doc(
                    "The `HOST:PORT` on which the embedded node of `path` listens. Set it if there are executors on other machines. The default is a free port on loopback.");
    public static final Option<String> TABLE =
            Option.text("table").doc("With `format(\"firth\")`: the table, as `database.table`.");

    public static final Option<StartupMode> STARTUP_MODE = Option.choice("scan.startup.mode", StartupMode.class)
            .doc(
                    "Where a read starts. `full` reads the table's current rows, those in the lake too, and then follows the log. `earliest`, `latest` and `timestamp` start at that point of the log. The default is `full` for a table, and `earliest` for a change feed.");
    public static final Option<String> STARTUP_TIMESTAMP = Option.text("scan.startup.timestamp")
            .doc(
                    "The time at which the mode `timestamp` starts: milliseconds since the epoch, or a date and time in the session's time zone.");

    public static final Option<String> STARTING_VERSION = Option.text("startingVersion")
            .doc(
                    "Starts a stream or a change feed with the changes of this [version](../guides/time-travel.md#list-the-versions), or with `latest` after the last one.");

    public static final Option<String> STARTING_TIMESTAMP = Option.text("startingTimestamp")
            .doc("Starts a stream or a change feed with the changes from this time on.");

    public static final Option<Long> ENDING_VERSION = Option.number("endingVersion", 0, Long.MAX_VALUE)
            .doc("Ends a batch read of a change feed with the changes of this version.");

    public static final Option<String> ENDING_TIMESTAMP =
            Option.text("endingTimestamp").doc("Ends a batch read of a change feed with the changes up to this time.");

    public static final Option<Boolean> READ_CHANGE_FEED = Option.flag("readChangeFeed")
            .byDefault("false")
            .doc("Reads the table's changes with Delta's columns, as `t$changes` has them.");

    public static final Option<Boolean> SKIP_CHANGE_COMMITS = Option.flag("skipChangeCommits")
            .byDefault("false")
            .doc(
                    "Makes a stream of a table skip every commit that updated, deleted or overwrote rows, with the rows that it wrote.");
    public static final Option<Long> MAX_OFFSETS = Option.number("maxOffsetsPerTrigger", 1, Long.MAX_VALUE)
            .doc("The most records in a micro-batch. It is a soft limit, so a micro-batch may go over it.");
    public static final Option<Long> MAX_BYTES = Option.size("maxBytesPerTrigger")
            .doc("The most bytes in a micro-batch, counted as they are stored. It is a soft limit too.");
    public static final Option<Boolean> IGNORE_DELETES = Option.flag("scan.ignore-deletes")
            .byDefault("false")
            .doc("Lets a stream of a table skip deletes and overwrites. Without it, they make the stream fail.");

    public static final Option<Duration> STREAM_LEASE = Option.duration("scan.stream.lease.duration", "1s")
            .byDefault(StreamPlans.LEASE_DURATION.toDays() + "d")
            .doc("How long Firth keeps the log that a stopped stream has not read yet, so that the stream can resume.");
    public static final Option<LookupJoin> LOOKUP_JOIN = Option.choice("lookup.join", LookupJoin.class)
            .byDefault("auto")
            .doc(
                    "When a join on a table's key looks the keys up instead of scanning the table: `always`, `never` or `auto`. `auto` does so if the other side is a stream, or has under a twentieth as many rows.");
    public static final Option<Boolean> INSERT_MISSING = Option.flag("lookup.insert-if-not-exists")
            .byDefault("false")
            .doc("Makes a join on the whole primary key insert the keys that it does not find.");

    public static final Option<List<String>> WRITE_COLUMNS = Option.list("write.columns")
            .doc(
                    "Makes the write a partial update, which sets only these columns and keeps the others. The list must include the primary key.");
    public static final Option<DistributionMode> DISTRIBUTION = Option.choice(
                    "sink.distribution-mode", DistributionMode.class)
            .byDefault("none")
            .doc(
                    "How Spark shuffles rows before it writes them. `none` does not shuffle. `bucket` sends each bucket's rows to one task. `partition_dynamic` gives each partition tasks in proportion to its rows. In every mode, of rows with the same key, the last in input order wins.");
    public static final Option<OverwriteMode> OVERWRITE_MODE = Option.choice(
                    "partitionOverwriteMode", OverwriteMode.class)
            .doc(
                    "Whether an overwrite replaces every partition (`static`), or only those that get rows (`dynamic`). The default is the session's `spark.sql.sources.partitionOverwriteMode`.");
    public static final Option<String> REPLACE_WHERE = Option.text("replaceWhere")
            .doc(
                    "Makes an overwrite replace only the rows that match this SQL condition. Every new row must match it.");

    public static final Option<Boolean> MERGE_SCHEMA = Option.flag("mergeSchema")
            .byDefault("false")
            .doc(
                    "Adds the data's new columns and fields to the table before it is written, and widens the numbers that the data has in a wider type.");

    public static final Option<Boolean> OVERWRITE_SCHEMA = Option.flag("overwriteSchema")
            .byDefault("false")
            .doc(
                    "Makes an overwrite by `saveAsTable` replace the table with one that has the data's columns and the same options.");

    public static final Option<String> TXN_APP = Option.text("txnAppId")
            .doc(
                    "A name for the application that writes. Together with `txnVersion`, it makes a batch write safe to repeat.");
    public static final Option<Long> TXN_VERSION = Option.number("txnVersion", 0, Long.MAX_VALUE)
            .doc(
                    "A number that rises with each write of a `txnAppId`. A write has no effect unless its number is higher than the last one.");

    /** Those that a catalog may set for all of its reads. */
    public static final OptionSet SCAN_DEFAULTS =
            OptionSet.of(ScanRequest.LEASE_DURATION, ReadContext.OVERLAY_MEMORY, LOOKUP_JOIN);

    public static final OptionSet CONNECTION =
            OptionSet.of(PATH, SERVERS, LISTEN).and(SCAN_DEFAULTS).and(ClientOptions.ALL);
    public static final OptionSet READ = OptionSet.of(
                    STARTUP_MODE,
                    STARTUP_TIMESTAMP,
                    STARTING_VERSION,
                    STARTING_TIMESTAMP,
                    ENDING_VERSION,
                    ENDING_TIMESTAMP,
                    READ_CHANGE_FEED,
                    MAX_OFFSETS,
                    MAX_BYTES,
                    IGNORE_DELETES,
                    SKIP_CHANGE_COMMITS,
                    STREAM_LEASE,
                    INSERT_MISSING)
            .and(SCAN_DEFAULTS);
    public static final OptionSet WRITE = OptionSet.of(
            WRITE_COLUMNS,
            DISTRIBUTION,
            OVERWRITE_MODE,
            REPLACE_WHERE,
            MERGE_SCHEMA,
            OVERWRITE_SCHEMA,
            TXN_APP,
            TXN_VERSION);

    /** Spark passes these on, though they are meant for itself. */
    private static final Pattern SPARKS_OWN =
            Pattern.compile("(?i)__.*|checkpointLocation|queryName|timestampAsOf|versionAsOf");

    private SparkOptions() {}

    /** Checks the options of one read or write, and lays them over those of its connection. */
    public static SortedMap<String, String> ofOperation(
            OptionSet valid, CaseInsensitiveStringMap given, Endpoint endpoint) {
        SortedMap<String, String> options = new TreeMap<>(endpoint.options());
        // With format("firth") the connection's options come along again. A catalog's cannot be changed here.
        boolean repeatsConnection = options.containsKey(TABLE.name());
        options.putAll(check(
                valid,
                Maps.filterKeys(
                        given.asCaseSensitiveMap(),
                        name -> valid.has(name) || !(repeatsConnection && options.containsKey(name)))));
        return options;
    }

    /** Like {@link OptionSet#check}, but leaves out those that are meant for Spark. */
    public static SortedMap<String, String> check(OptionSet valid, Map<String, String> given) {
        given.keySet().stream().filter(TableOptions.ALL::has).findFirst().ifPresent(name -> {
            throw INVALID_OPTION.error(
                    "Option '%s' is not supported on a read or a write. It is a table's option, so give it in TBLPROPERTIES or with writeTo(...).tableProperty.",
                    name);
        });
        return valid.check(
                Maps.filterKeys(given, name -> !SPARKS_OWN.matcher(name).matches()));
    }

    /** By the write's option, or else by the session's setting that Delta has for it. */
    public static boolean mergesSchema(Map<String, String> given) {
        return given.keySet().stream().anyMatch(MERGE_SCHEMA.name()::equalsIgnoreCase)
                ? isOn(MERGE_SCHEMA, given)
                : Boolean.parseBoolean(
                        SQLConf.get().getConfString("spark.databricks.delta.schema.autoMerge.enabled", "false"));
    }

    /** For options that have not been checked yet. */
    public static boolean isOn(Option<Boolean> flag, Map<String, String> given) {
        return given.entrySet().stream()
                .anyMatch(option -> option.getKey().equalsIgnoreCase(flag.name()) && flag.parse(option.getValue()));
    }

    public static void checkHasNoEnd(Map<String, String> options) {
        if (ENDING_VERSION.find(options).isPresent()
                || ENDING_TIMESTAMP.find(options).isPresent()) {
            throw INVALID_OPTION.error("endingVersion and endingTimestamp are for a batch read of a change feed.");
        }
    }

    /** Spark acts on these options only when it reads a table through a catalog. */
    public static boolean hasTimeTravel(Map<String, String> given) {
        return given.keySet().stream()
                .anyMatch(name -> name.equalsIgnoreCase("timestampAsOf") || name.equalsIgnoreCase("versionAsOf"));
    }

    /** Passing over such a start would give other rows than were asked for. */
    public static void checkBatchOfTable(Map<String, String> options, TableSpec table) {
        checkHasNoEnd(options);
        StartupPoint start = StartupPoint.of(options, StartupMode.FULL);
        if (start.mode() == StartupMode.LATEST
                || start.mode() == StartupMode.TIMESTAMP
                || start.version().isPresent()) {
            throw INVALID_OPTION.error(
                    "A batch read of %s gives its current rows, so this scan.startup.mode, startingVersion or startingTimestamp cannot apply. Read %s$changelog, or use a stream.",
                    table, table);
        }
    }
}
