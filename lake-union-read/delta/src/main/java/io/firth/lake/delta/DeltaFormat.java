package io.firth.lake.delta;

import com.google.common.collect.Streams;
import io.firth.lake.format.ExistingLake;
import io.firth.lake.format.FileSystems;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeTable;
import io.firth.lake.format.PeriodColumns;
import io.firth.lake.parquet.LakeFolder;
import io.firth.lake.parquet.ParquetLake;
import io.firth.proto.Adoption;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Schema;
import io.firth.table.TableDefinition;
import java.io.IOException;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;

/** Opens Delta lakes. */
public final class DeltaFormat implements LakeFormat {
    private static final String CHANGE_FEED = "delta.enableChangeDataFeed";

    @Override
    public TableOptions.Lake kind() {
        return TableOptions.Lake.DELTA;
    }

    @Override
    public LakeTable open(TableSpec table, Configuration hadoop) {
        // Delta's library numbers the files of its log with the locale's digits.
        FileSystems.checkDigits(table.meta().getLakeLocation());
        LakeFolder folder = new LakeFolder(PeriodColumns.added(table), hadoop);
        return new ParquetLake(folder, new DeltaVersions(folder));
    }

    @Override
    public ExistingLake inspect(String location, List<String> key, Configuration hadoop) throws IOException {
        FileSystems.checkDigits(location);
        DeltaLog log = new DeltaLog(FileSystems.of(hadoop, location), FileSystems.path(location));
        long version = log.latestVersion();
        if (version < 0) {
            throw ExistingLake.absent(kind(), location);
        }
        DeltaSnapshot snapshot = log.at(version);
        DeltaMetadata metadata = snapshot.metadata();
        List<Field> columns = Streams.stream(metadata.columns())
                .map(column -> DeltaTypes.column(column, location))
                .toList();
        Optional<String> obstacle = DeltaFeatures.obstacle(snapshot)
                .or(() -> unclearPartition(snapshot))
                .or(() -> Optional.of("it has the property '" + CHANGE_FEED
                                + "', and Firth writes no change files. Unset it, and read Firth's change feed")
                        .filter(reason ->
                                !key.isEmpty() && metadata.property(CHANGE_FEED).equals("true")));
        if (obstacle.isPresent()) {
            throw ExistingLake.refusal(location, obstacle.get());
        }
        // Its owner has said that its readers do not know them.
        Map<String, String> options =
                metadata.property("delta.enableDeletionVectors").equals("false")
                        ? Map.of(TableOptions.DELTA_VECTORS.name(), "false")
                        : Map.of();
        return new ExistingLake(
                new TableDefinition(
                        new Schema(columns),
                        metadata.partitionColumns(),
                        options,
                        metadata.json().path("description").asText("")),
                location,
                Adoption.newBuilder()
                        .setSnapshotId(version)
                        .setPublicId(version)
                        .build());
    }

    /** Delta's readers take a partition's timestamp without a zone to be in their own, and Firth takes it for UTC. */
    private static Optional<String> unclearPartition(DeltaSnapshot snapshot) {
        if (ZoneId.systemDefault().normalized().equals(ZoneOffset.UTC)) {
            return Optional.empty();
        }
        DeltaMetadata metadata = snapshot.metadata();
        return Streams.stream(metadata.columns())
                .filter(column -> column.get("type").asText().equals("timestamp"))
                .filter(column -> snapshot.files().stream()
                        .anyMatch(add -> add.path("partitionValues")
                                .path(DeltaSchemas.physicalName(column, metadata))
                                .asText("")
                                .contains(" ")))
                .map(column ->
                        "the values of its partition column '%s' have no time zone. If they are in UTC, adopt it from a JVM in UTC"
                                .formatted(column.get("name").asText()))
                .findAny();
    }

    /** Delta's own compaction makes a variant's fields optional, which Spark's reader refuses. */
    @Override
    public boolean isPlainParquet(List<Field> columns) {
        return columns.stream()
                .allMatch(column -> column.type().kind() != DataType.Kind.VARIANT
                        && isPlainParquet(column.type().children()));
    }
}
