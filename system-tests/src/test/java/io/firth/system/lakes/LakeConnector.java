package io.firth.system.lakes;

import io.firth.system.rig.Checkout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** A lake format's own Spark connector, as its users set it up. The integration profile fetches the jars. */
enum LakeConnector {
    PAIMON("org.apache.paimon.spark.extensions.PaimonSparkSessionExtensions"),
    ICEBERG("org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"),
    DELTA("io.delta.sql.DeltaSparkSessionExtension");

    final String extension;

    LakeConnector(String extension) {
        this.extension = extension;
    }

    String format() {
        return name().toLowerCase(Locale.ROOT);
    }

    List<Path> jars() throws IOException {
        try (Stream<Path> jars = Files.list(Checkout.LAKE_CONNECTORS)) {
            return jars.filter(jar -> jar.getFileName().toString().startsWith(format()))
                    .toList();
        }
    }

    Map<String, String> settings(Path warehouse) {
        return switch (this) {
            case PAIMON ->
                Map.of(
                        "spark.sql.catalog.own", "org.apache.paimon.spark.SparkCatalog",
                        "spark.sql.catalog.own.cache-enabled", "false",
                        "spark.sql.catalog.own.warehouse", warehouse.toString());
            case ICEBERG ->
                Map.of(
                        "spark.sql.catalog.own",
                        "org.apache.iceberg.spark.SparkCatalog",
                        "spark.sql.catalog.own.type",
                        "hadoop",
                        // For loading by path, which would otherwise need Hive.
                        "spark.sql.catalog.default_iceberg",
                        "org.apache.iceberg.spark.SparkCatalog",
                        "spark.sql.catalog.default_iceberg.type",
                        "hadoop",
                        "spark.sql.catalog.default_iceberg.cache-enabled",
                        "false",
                        "spark.sql.catalog.default_iceberg.warehouse",
                        warehouse.toString(),
                        "spark.sql.catalog.own.cache-enabled",
                        "false",
                        "spark.sql.catalog.own.warehouse",
                        warehouse.toString());
            case DELTA ->
                Map.of(
                        "spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog",
                        "spark.databricks.delta.snapshotPartitions", "1",
                        "spark.sql.sources.parallelPartitionDiscovery.parallelism", "2",
                        "spark.databricks.delta.retentionDurationCheck.enabled", "false",
                        // Firth's copy of the library must not take this for its own.
                        "spark.delta.logStore.class", "io.delta.storage.HDFSLogStore");
        };
    }

    /** Where the connector's catalog looks for a table of the database {@code db}. */
    Path location(Path warehouse, String table) {
        return warehouse.resolve(this == PAIMON ? "db.db" : "db").resolve(table);
    }

    /** How SQL names that table through the connector. */
    String name(Path warehouse, String table) {
        return this == DELTA ? "delta.`" + location(warehouse, table) + "`" : "own.db." + table;
    }

    List<String> compaction(Path warehouse, String table) {
        String all = "(table => 'db." + table + "', options => map('rewrite-all', 'true'))";
        return switch (this) {
            case PAIMON ->
                List.of("CALL own.sys.compact(table => 'db." + table + "', options => 'compaction.min.file-num=2')");
            case ICEBERG ->
                List.of(
                        "CALL own.system.rewrite_position_delete_files" + all,
                        "CALL own.system.rewrite_data_files" + all);
            case DELTA -> List.of("OPTIMIZE " + name(warehouse, table));
        };
    }

    /** Expires every snapshot that it may, and removes orphans that are two days old. */
    List<String> cleanUp(Path warehouse, String table) {
        DateTimeFormatter time =
                DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss").withZone(ZoneOffset.UTC);
        String tomorrow = time.format(Instant.now().plus(Duration.ofDays(1)));
        String earlier = time.format(Instant.now().minus(Duration.ofDays(2)));
        String of = "(table => 'db." + table + "', ";
        return switch (this) {
            case PAIMON ->
                List.of(
                        "CALL own.sys.expire_snapshots" + of + "retain_max => 1, retain_min => 1)",
                        "CALL own.sys.remove_orphan_files" + of + "older_than => '" + earlier + "')");
            case ICEBERG ->
                List.of(
                        "CALL own.system.expire_snapshots" + of + "older_than => TIMESTAMP '" + tomorrow + "')",
                        "CALL own.system.remove_orphan_files" + of + "older_than => TIMESTAMP '" + earlier + "')");
            case DELTA -> List.of("VACUUM " + name(warehouse, table) + " RETAIN 0 HOURS");
        };
    }
}
