package io.firth.lake.paimon;

import static java.util.stream.Collectors.toSet;

import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.protobuf.ByteString;
import io.firth.batch.BatchBuilder;
import io.firth.batch.Limits;
import io.firth.batch.RowBatch;
import io.firth.lake.format.Batches;
import io.firth.lake.format.ExistingLake;
import io.firth.lake.format.FileSystems;
import io.firth.proto.Adoption;
import io.firth.spec.TableOptions;
import io.firth.table.Field;
import io.firth.table.Schema;
import io.firth.table.TableDefinition;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.reader.RecordReaderIterator;
import org.apache.paimon.schema.FileSystemSchemaManager;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.jspecify.annotations.Nullable;

/**
 * Decides how a table can take over a Paimon table. An append table stays as it is. So does a table with a primary key whose buckets are
 * fixed and whose files are merged. Any other has its rows written again, by the first round.
 */
final class PaimonAdoption {
    private PaimonAdoption() {}

    static ExistingLake inspect(String location, List<String> key, Configuration hadoop) {
        Path path = new Path(location);
        FileIO files = PaimonFolder.filesAt(path, FileSystems.configure(hadoop, location));
        TableSchema schema = new FileSystemSchemaManager(files, path)
                .latest()
                .orElseThrow(() -> ExistingLake.absent(TableOptions.Lake.PAIMON, location));
        FileStoreTable lake = FileStoreTableFactory.create(files, path, schema);
        Optional<String> obstacle = obstacle(lake, key);
        if (obstacle.isPresent()) {
            throw ExistingLake.refusal(location, obstacle.get());
        }
        List<Field> columns = schema.fields().stream()
                .map(field -> new Field(
                        field.name(),
                        PaimonTypes.toFirth(field.type())
                                .orElseThrow(() -> ExistingLake.unknownType(
                                        location, field.name(), field.type().asSQLString())),
                        field.type().isNullable(),
                        Strings.nullToEmpty(field.description())))
                .toList();
        long latest = Objects.requireNonNullElse(lake.snapshotManager().latestSnapshotId(), 0L);
        Map<String, String> options = new TreeMap<>();
        boolean rewrites = false;
        if (!schema.primaryKeys().isEmpty()) {
            options.put(TableOptions.PRIMARY_KEY.name(), String.join(",", schema.primaryKeys()));
            options.put(TableOptions.BUCKET_KEY.name(), String.join(",", schema.bucketKeys()));
            if (schema.numBuckets() > 0) {
                options.put(TableOptions.BUCKET_NUM.name(), Integer.toString(schema.numBuckets()));
            }
            rewrites = latest > 0 && !canStay(lake, latest);
        }
        return new ExistingLake(
                new TableDefinition(
                        new Schema(columns), schema.partitionKeys(), options, Strings.nullToEmpty(schema.comment())),
                location,
                Adoption.newBuilder()
                        .setSnapshotId(latest)
                        .setPublicId(latest)
                        .setRewrites(rewrites)
                        .build());
    }

    private static Optional<String> obstacle(FileStoreTable lake, List<String> key) {
        CoreOptions options = lake.coreOptions();
        List<String> own = lake.primaryKeys();
        if (!own.isEmpty() && !inLowerCase(own).equals(inLowerCase(key))) {
            return Optional.of("its primary key is '%s', so give that as the key".formatted(String.join(",", own)));
        }
        if (options.consumerExpireTime() != null) {
            return Optional.of(
                    "its option 'consumer.expiration-time' would remove the consumer that protects Firth's snapshots");
        }
        Map<String, Boolean> rules = new TreeMap<>(Map.of(
                "merge-engine",
                options.mergeEngine() != CoreOptions.MergeEngine.DEDUPLICATE,
                "sequence.field",
                !options.sequenceField().isEmpty(),
                "rowkind.field",
                options.rowkindField().isPresent(),
                "ignore-delete",
                options.ignoreDelete(),
                "changelog-producer",
                options.changelogProducer() != CoreOptions.ChangelogProducer.NONE,
                "row-tracking.enabled",
                options.rowTrackingEnabled(),
                "pk-clustering-override",
                options.pkClusteringOverride(),
                "bucket-function.type",
                options.bucketFunctionType() != CoreOptions.BucketFunctionType.DEFAULT,
                "bucket",
                own.isEmpty() ? options.bucket() != -1 : options.bucket() < -1));
        return Maps.filterValues(rules, Boolean.TRUE::equals).keySet().stream()
                .map(name -> "it has the option '%s' = '%s', which Firth's files would not honour"
                        .formatted(name, lake.options().get(name)))
                .findFirst()
                .or(() -> lake.schema().fields().stream()
                        .filter(field -> field.defaultValue() != null)
                        .map(field ->
                                "its column '%s' has a default, which Firth would not apply".formatted(field.name()))
                        .findFirst());
    }

    private static Set<String> inLowerCase(List<String> names) {
        return names.stream().map(name -> name.toLowerCase(Locale.ROOT)).collect(toSet());
    }

    private static boolean canStay(FileStoreTable lake, long snapshot) {
        int buckets = lake.schema().numBuckets();
        return lake.newSnapshotReader().withSnapshot(snapshot).read().dataSplits().stream()
                .allMatch(split -> Objects.equals(split.totalBuckets(), buckets)
                        && buckets > 0
                        && split.rawConvertible()
                        && split.dataFiles().stream()
                                .allMatch(file -> file.level() > 0
                                        && file.fileFormat().equals("parquet")
                                        && file.deleteRowCount().orElse(1L) == 0));
    }

    /** By Paimon's own reader, which merges a key's versions. Level 0 counts too, though a table with deletion vectors hides it until a compaction. */
    static List<Batches.Source> mergedRows(PaimonFolder folder, ByteString partition) {
        return Lists.transform(
                new PaimonFiles(folder).mergingSplits(folder.adoptedSnapshot(), partition), split -> () -> {
                    List<Field> columns = folder.table().schema().columns();
                    RecordReaderIterator<InternalRow> rows = new RecordReaderIterator<>(
                            folder.open(Map.of()).newRead().createReader(split));
                    PaimonView view = new PaimonView(columns);
                    return new Batches() {
                        @Override
                        public @Nullable RowBatch next() {
                            BatchBuilder batch = BatchBuilder.lenient(columns);
                            while (batch.bytes() < Limits.BATCH_BYTES && rows.hasNext()) {
                                batch.append(view.of(rows.next()));
                            }
                            return batch.rows() == 0 ? null : batch.view();
                        }

                        @Override
                        public void close() throws IOException {
                            try {
                                rows.close();
                            } catch (Exception e) {
                                throw new IOException(e);
                            }
                        }
                    };
                });
    }
}
