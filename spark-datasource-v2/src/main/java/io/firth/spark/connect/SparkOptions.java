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
            .doc("A local folder for a node inside the driver, or for the node that already runs on it.");
    public static final Option<String> SERVERS =
            Option.text("bootstrap.servers").doc("`HOST:PORT,...` of a cluster.");
    public static final Option<String> LISTEN = Option.text("listen")
            .doc(
                    "With `path`: the `HOST:PORT` of the driver's node, which executors on other machines need. By default a free port on loopback.");
    public static final Option<String> TABLE =
            Option.text("table").doc("With `format(\"firth\")`: the table, as `database.table`.");

    public static final Option<StartupMode> STARTUP_MODE = Option.choice("scan.startup.mode", StartupMode.class)
            .doc(
                    "`full` (a table's current rows, lake included, then the log), `earliest`, `latest` or `timestamp`. By default `full` on a table and `earliest` on a change feed.");
    public static final Option<String> STARTUP_TIMESTAMP = Option.text("scan.startup.timestamp")
            .doc("For the mode `timestamp`: epoch milliseconds, or a date-time in the session's zone.");
    public static final Option<Long> MAX_OFFSETS = Option.number("maxOffsetsPerTrigger", 1, Long.MAX_VALUE)
            .doc("A soft limit on the records of a micro-batch.");
    public static final Option<Long> MAX_BYTES =
            Option.size("maxBytesPerTrigger").doc("A soft limit on the stored bytes of a micro-batch.");
    public static final Option<Boolean> IGNORE_DELETES = Option.flag("scan.ignore-deletes")
            .byDefault("false")
            .doc("Lets a stream of a table pass over deletes and overwrites, which otherwise fail it.");

    public static final Option<Duration> STREAM_LEASE = Option.duration("scan.stream.lease.duration", "1s")
            .byDefault(StreamPlans.LEASE_DURATION.toDays() + "d")
            .doc("How long the log that a stream has not read is kept for it after it stops.");
    public static final Option<LookupJoin> LOOKUP_JOIN = Option.choice("lookup.join", LookupJoin.class)
            .byDefault("auto")
            .doc(
                    "`always`, `never`, or `auto`: a join on the key is a lookup join when the other side is a stream or has under a twentieth of the rows.");
    public static final Option<Boolean> INSERT_MISSING = Option.flag("lookup.insert-if-not-exists")
            .byDefault("false")
            .doc("Makes a join on the whole key insert the keys that it does not find.");

    public static final Option<List<String>> WRITE_COLUMNS = Option.list("write.columns")
            .doc("A partial update: only these columns are set. They include the primary key.");
    public static final Option<DistributionMode> DISTRIBUTION = Option.choice(
                    "sink.distribution-mode", DistributionMode.class)
            .byDefault("none")
            .doc(
                    "`none` (no shuffle), `bucket` (each bucket from one task) or `partition_dynamic` (tasks in proportion to each partition's rows). In each, the last of equal keys in input order wins.");
    public static final Option<OverwriteMode> OVERWRITE_MODE = Option.choice(
                    "partitionOverwriteMode", OverwriteMode.class)
            .doc(
                    "Whether an overwrite replaces every partition (`static`), or only those that get rows (`dynamic`). By default as `spark.sql.sources.partitionOverwriteMode` says.");
    public static final Option<String> TXN_APP =
            Option.text("txnAppId").doc("With `txnVersion`, makes a batch write idempotent.");
    public static final Option<Long> TXN_VERSION = Option.number("txnVersion", 0, Long.MAX_VALUE)
            .doc("A write whose version is not above the last one of its `txnAppId` has no effect.");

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
