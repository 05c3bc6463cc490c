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
import java.util.Locale;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;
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
                    MAX_OFFSETS,
                    MAX_BYTES,
                    IGNORE_DELETES,
                    STREAM_LEASE,
                    INSERT_MISSING)
            .and(SCAN_DEFAULTS);
    public static final OptionSet WRITE =
            OptionSet.of(WRITE_COLUMNS, DISTRIBUTION, OVERWRITE_MODE, TXN_APP, TXN_VERSION);

    /** Spark passes these on, though they are meant for itself. */
    private static final Pattern SPARKS_OWN =
            Pattern.compile("(?i)__.*|checkpointLocation|queryName|timestampAsOf|versionAsOf");

    /** Delta's options that Firth lacks, in lower case, and what to do instead. */
    private static final Map<String, String> ALTERNATIVES = Map.of(
            "mergeschema", "Add the columns with ALTER TABLE ADD COLUMNS first.",
            "overwriteschema", "Replace the table with writeTo(...).createOrReplace().",
            "replacewhere", "Use writeTo(...).overwrite(condition), with a condition on partition columns.");

    private static final Pattern SCHEMA_FLAGS = Pattern.compile("(?i)(merge|overwrite)Schema");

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
    public static SortedMap<String, String> check(OptionSet valid, Map<String, String> all) {
        // Turning one of Delta's options off asks for what Firth does anyway.
        Map<String, String> given = Maps.filterEntries(
                all,
                option -> !(SCHEMA_FLAGS.matcher(option.getKey()).matches()
                        && option.getValue().equalsIgnoreCase("false")));
        for (String name : given.keySet()) {
            String alternative = TableOptions.ALL.has(name)
                    ? "It is a table's option, so give it in TBLPROPERTIES or with writeTo(...).tableProperty."
                    : ALTERNATIVES.get(name.toLowerCase(Locale.ROOT));
            if (alternative != null) {
                throw INVALID_OPTION.error("Option '%s' is not supported on a read or a write. %s", name, alternative);
            }
        }
        return valid.check(
                Maps.filterKeys(given, name -> !SPARKS_OWN.matcher(name).matches()));
    }

    /** Spark acts on these options only when it reads a table through a catalog. */
    public static boolean hasTimeTravel(Map<String, String> given) {
        return given.keySet().stream()
                .anyMatch(name -> name.equalsIgnoreCase("timestampAsOf") || name.equalsIgnoreCase("versionAsOf"));
    }

    /** Passing over such a start would give other rows than were asked for. */
    public static void checkBatchOfTable(Map<String, String> options, TableSpec table) {
        StartupMode mode = StartupPoint.of(options, StartupMode.FULL).mode();
        if (mode == StartupMode.LATEST || mode == StartupMode.TIMESTAMP) {
            throw INVALID_OPTION.error(
                    "A batch read of %s gives its current rows, so this scan.startup.mode cannot apply. Read %s$changelog, or use a stream.",
                    table, table);
        }
    }
}
