package io.firth.spec;

import static io.firth.ErrorCode.INVALID_OPTION;

import com.google.common.base.Suppliers;
import com.google.common.primitives.Ints;
import io.firth.Spelling;
import io.firth.batch.Codec;
import io.firth.batch.PayloadWriter;
import io.firth.proto.PartitionTransform;
import io.firth.proto.TableMeta;
import io.firth.table.Field;
import io.firth.table.Schema;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * A table's metadata, read and resolved. Immutable; callers must not change the arrays of columns that it returns. A
 * column is named by its position in this {@linkplain ColumnVersions version} of the schema.
 */
public final class TableSpec implements PayloadWriter.Format {
    private final TableMeta meta;
    private final Schema schema;
    private final SortedMap<String, String> options = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    private final int[] allColumns;
    private final int[] primaryKey;
    private final int[] partitionColumns;
    private final int[] constantColumns;
    private final int version;
    private final Map<Integer, TableSpec> versions = new ConcurrentHashMap<>();
    private final Map<Integer, Conversion> conversions = new ConcurrentHashMap<>();
    private final int[] bucketKey;
    private final int[] storedKey;
    private final Codec codec;
    private final Supplier<MergeSpec> merging = Suppliers.memoize(() -> MergeSpec.of(this));
    private final Supplier<int[]> vectorSizes = Suppliers.memoize(() -> Vectors.declaredSizes(this));

    public TableSpec(TableMeta meta) {
        this.meta = meta;
        schema = new Schema(FieldMetas.decode(meta.getColumnsList()));
        options.putAll(meta.getOptionsMap());
        allColumns = IntStream.range(0, schema.size()).toArray();
        primaryKey = columns(TableOptions.PRIMARY_KEY);
        partitionColumns = resolve("PARTITIONED BY", meta.getPartitionColumnsList());
        constantColumns = IntStream.range(0, partitionColumns.length)
                .filter(i -> transform(i).getUnit() == PartitionTransform.Unit.IDENTITY)
                .map(i -> partitionColumns[i])
                .toArray();
        version = ColumnVersions.versionOf(meta, meta.getSchemaId());
        int[] localKey = Arrays.stream(primaryKey)
                .filter(id -> !Ints.contains(constantColumns, id))
                .toArray();
        bucketKey = options.containsKey(TableOptions.BUCKET_KEY.name()) ? columns(TableOptions.BUCKET_KEY) : localKey;
        storedKey = keyed() ? union(bucketKey, localKey) : new int[0];
        codec = get(TableOptions.COMPRESSION);
    }

    /** The ids of both lists, each once, in order of first appearance. */
    public static int[] union(int[] first, int[] second) {
        return IntStream.concat(Arrays.stream(first), Arrays.stream(second))
                .distinct()
                .toArray();
    }

    /** Where each of the wanted ids first stands in a list, or -1. */
    public static int[] positions(int[] wanted, int[] within) {
        int[] byId = new int[Arrays.stream(within).reduce(0, Math::max) + 1];
        for (int place = within.length - 1; place >= 0; place--) {
            if (within[place] >= 0) {
                byId[within[place]] = place + 1;
            }
        }
        return Arrays.stream(wanted)
                .map(id -> id >= 0 && id < byId.length ? byId[id] - 1 : -1)
                .toArray();
    }

    /** The columns that an option lists. */
    public int[] columns(Option<List<String>> option) {
        return resolve(option.name(), find(option).orElse(List.of()));
    }

    /** Column ids for names, with errors that say where the names were given. */
    public int[] resolve(String source, List<String> names) {
        int[] ids = new int[names.size()];
        for (int i = 0; i < ids.length; i++) {
            ids[i] = schema.find(names.get(i));
            if (ids[i] < 0) {
                throw INVALID_OPTION.error(
                        "%s names '%s', which is not a column.%s",
                        source, names.get(i), Spelling.hint(names.get(i), schema.names()));
            }
            if (Ints.indexOf(ids, ids[i]) < i) {
                throw INVALID_OPTION.error("%s names '%s' twice.", source, names.get(i));
            }
        }
        return ids;
    }

    public TableMeta meta() {
        return meta;
    }

    public long id() {
        return meta.getId();
    }

    public TablePath path() {
        return new TablePath(meta.getDatabase(), meta.getName());
    }

    @Override
    public Schema schema() {
        return schema;
    }

    @Override
    public int schemaId() {
        return meta.getSchemaId();
    }

    /** Whether each column has the same position and type under that schema id as here. */
    public boolean hasVersion(int schemaId) {
        return ColumnVersions.versionOf(meta, schemaId) == version;
    }

    /** The table with the columns that a schema id stands for. */
    public TableSpec at(int schemaId) {
        return hasVersion(schemaId)
                ? this
                : versions.computeIfAbsent(
                        ColumnVersions.versionOf(meta, schemaId),
                        other -> new TableSpec(ColumnVersions.at(meta, other)));
    }

    public Conversion conversionFrom(int schemaId) {
        return conversions.computeIfAbsent(
                ColumnVersions.versionOf(meta, schemaId), other -> Conversion.between(at(schemaId), this));
    }

    public TableDefinition definition() {
        Map<String, String> all = new HashMap<>(meta.getPropertiesMap());
        all.putAll(options);
        return new TableDefinition(schema, Partitions.declared(this), all, meta.getComment());
    }

    public <T> T get(Option<T> option) {
        return option.get(options);
    }

    public <T> Optional<T> find(Option<T> option) {
        return option.find(options);
    }

    /** Whether it was given, and does not only have its default. */
    public boolean has(Option<?> option) {
        return options.containsKey(option.name());
    }

    public boolean keyed() {
        return primaryKey.length > 0;
    }

    public boolean isView() {
        return meta.hasView();
    }

    /** What users see: the leading columns, without a view's bookkeeping. */
    public List<Field> visibleColumns() {
        return schema.columns().subList(0, schema.size() - (isView() ? ViewColumns.ALL.size() : 0));
    }

    public boolean hasLake() {
        return !meta.getLakeLocation().isEmpty();
    }

    /** How long the log keeps a record, or empty for ever. */
    public Optional<Duration> logRetention() {
        return Optional.of(TableOptions.LOG_TTL.parse(logTtl())).filter(ttl -> !ttl.isZero());
    }

    /**
     * The {@code table.log.ttl} that applies, as a user would write it. By default only history ends, and no row goes.
     */
    public String logTtl() {
        return options.getOrDefault(TableOptions.LOG_TTL.name(), keyed() || hasLake() ? TableOptions.HISTORY_TTL : "0");
    }

    public int bucketCount() {
        return get(TableOptions.BUCKET_NUM).intValue();
    }

    @Override
    public Codec codec() {
        return codec;
    }

    @Override
    public boolean hasCompactedLog() {
        return get(TableOptions.LOG_FORMAT) == TableOptions.LogFormat.COMPACTED;
    }

    public MergeSpec merging() {
        return merging.get();
    }

    /** The number of elements in each of a column's arrays, or 0 if that is not fixed. */
    public int vectorSize(int column) {
        return vectorSizes.get()[column];
    }

    public int[] allColumns() {
        return allColumns;
    }

    public int[] primaryKey() {
        return primaryKey;
    }

    public int[] partitionColumns() {
        return partitionColumns;
    }

    /** The partition columns that have one value in a partition. The others have a {@linkplain Periods period}. */
    public int[] constantColumns() {
        return constantColumns;
    }

    /** Of the partition column at this place among them. */
    public PartitionTransform transform(int place) {
        return place < meta.getPartitionTransformsCount()
                ? meta.getPartitionTransforms(place)
                : PartitionTransform.getDefaultInstance();
    }

    public int[] bucketKey() {
        return bucketKey;
    }

    /**
     * The columns that say which row a write is for and where it goes: the primary key, the partition and the bucket
     * key.
     */
    public int[] placingColumns() {
        return union(primaryKey, union(partitionColumns, bucketKey));
    }

    /** What tells rows apart inside a bucket. The bucket key comes first, so that it is a prefix of the stored key. */
    public int[] storedKey() {
        return storedKey;
    }

    public List<Field> fields(int[] columns) {
        return schema.select(columns);
    }

    public List<String> names(int[] columns) {
        return fields(columns).stream().map(Field::name).toList();
    }

    @Override
    public String toString() {
        return path().toString();
    }
}
