package io.firth.spec;

import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.batch.ColumnStats;
import io.firth.filter.RowFilter;
import io.firth.proto.BucketOffsets;
import io.firth.proto.Filter;
import io.firth.proto.PartitionMeta;
import io.firth.proto.PartitionTransform;
import io.firth.proto.TableMeta;
import io.firth.row.Cells;
import io.firth.row.JavaValues;
import io.firth.row.Ordering;
import io.firth.row.PackedRow;
import io.firth.row.Projection;
import io.firth.row.RowPacker;
import io.firth.row.RowView;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Reads and names the values of partitions. */
public final class Partitions {
    private static final int MAX_FOLDER_NAME_BYTES = 255;
    private static final CharMatcher ESCAPED_IN_FOLDER_NAMES =
            CharMatcher.javaIsoControl().or(CharMatcher.anyOf("\"#%'*/:=?\\{}[]^"));

    private static final Pattern PERIOD = Pattern.compile("(?is)(year|month|day|hour)s\\((.+)\\)");

    private Partitions() {}

    /** The partition columns' values, in their order. */
    public static RowView values(TableSpec table, ByteString key) {
        return new PackedRow(table.fields(table.partitionColumns())).pointTo(key.toByteArray());
    }

    /** These columns, with the value that they have throughout a partition, or else null. */
    public static RowView constants(TableSpec table, ByteString key, int[] columns) {
        return new Projection(Arrays.stream(columns)
                        .map(column -> Ints.contains(table.constantColumns(), column)
                                ? Ints.indexOf(table.partitionColumns(), column)
                                : -1)
                        .toArray())
                .of(values(table, key));
    }

    public static Row row(TableSpec table, ByteString key) {
        return JavaValues.toRow(table.fields(table.partitionColumns()), values(table, key));
    }

    public static ByteString key(TableSpec table, RowView values) {
        return UnsafeByteOperations.unsafeWrap(new RowPacker(table.fields(table.partitionColumns())).pack(values));
    }

    /** Such as {@code day=2026-01-31/region=eu}, for people to read. Empty in an unpartitioned table. */
    public static String name(TableSpec table, ByteString key) {
        Row row = shown(table, key);
        List<Field> fields = shownFields(table);
        return IntStream.range(0, row.size())
                .mapToObj(i -> fields.get(i).name() + "=" + row.get(i))
                .collect(joining("/"));
    }

    /** What users name a partition by: a column, or a period as text. */
    public static List<Field> shownFields(TableSpec table) {
        return IntStream.range(0, table.partitionColumns().length)
                .mapToObj(i -> isPeriod(table, i)
                        ? Field.of(table.transform(i).getName(), DataType.STRING)
                        : table.schema().column(table.partitionColumns()[i]))
                .toList();
    }

    private static boolean isPeriod(TableSpec table, int place) {
        return table.transform(place).getUnit() != PartitionTransform.Unit.IDENTITY;
    }

    private static DataType type(TableSpec table, int place) {
        return table.schema().column(table.partitionColumns()[place]).type();
    }

    /** With the {@link #shownFields}. */
    public static Row shown(TableSpec table, ByteString key) {
        RowView values = values(table, key);
        return Row.of(IntStream.range(0, values.size())
                .mapToObj(i -> isPeriod(table, i) && !values.isNull(i)
                        ? Periods.text(table.transform(i).getUnit(), type(table, i), values.getLong(i))
                        : JavaValues.get(type(table, i), values, i))
                .toArray());
    }

    /** For values of the {@link #shownFields}. */
    public static ByteString keyOfShown(TableSpec table, RowView shown) {
        Cells values = new Cells(shown.size());
        for (int i = 0; i < shown.size(); i++) {
            if (isPeriod(table, i) && !shown.isNull(i)) {
                values.setLong(
                        i,
                        Periods.parse(
                                table.transform(i),
                                type(table, i),
                                new String(shown.getBytes(i).copy(), UTF_8)));
            } else {
                values.refer(i, shown);
            }
        }
        return key(table, values);
    }

    /** As a {@link TableDefinition} has them: a column's name, or such as {@code days(at)}. */
    static List<String> declared(TableSpec table) {
        List<String> names = table.names(table.partitionColumns());
        return IntStream.range(0, names.size())
                .mapToObj(i -> isPeriod(table, i)
                        ? Ascii.toLowerCase(table.transform(i).getUnit().name()) + "s(" + names.get(i) + ")"
                        : names.get(i))
                .toList();
    }

    /** The reverse of {@link #declared}. */
    static void declare(TableDefinition definition, TableMeta.Builder meta) {
        for (String given : definition.partitionColumns()) {
            Matcher period = PERIOD.matcher(given);
            boolean plain = definition.schema().find(given) >= 0 || !period.matches();
            String column = plain ? given : period.group(2).strip();
            meta.addPartitionColumns(column)
                    .addPartitionTransforms(Periods.of(
                            plain
                                    ? PartitionTransform.Unit.IDENTITY
                                    : PartitionTransform.Unit.valueOf(Ascii.toUpperCase(period.group(1))),
                            column));
        }
        if (meta.getPartitionTransformsList().stream().allMatch(PartitionTransform.getDefaultInstance()::equals)) {
            meta.clearPartitionTransforms();
        }
    }

    /** The partitions that can hold a matching row. */
    public static List<PartitionMeta> matching(TableSpec table, Collection<PartitionMeta> partitions, Filter filter) {
        RowFilter test = new RowFilter(filter, table.schema(), table.constantColumns());
        PackedRow values = new PackedRow(table.fields(table.partitionColumns()));
        RowView constants =
                new Projection(TableSpec.positions(table.constantColumns(), table.partitionColumns())).of(values);
        return partitions.stream()
                .filter(partition -> {
                    values.pointTo(partition.getKey().toByteArray());
                    return test.matches(constants)
                            && (constants.size() == values.size()
                                    || test.mayMatch(2, column -> range(table, values, column)));
                })
                .toList();
    }

    /** What a partition says of a column, as the statistics of two rows. */
    private static ColumnStats range(TableSpec table, RowView values, int column) {
        int place = Ints.indexOf(table.partitionColumns(), column);
        if (place < 0 || values.isNull(place)) {
            return new ColumnStats(place < 0 ? 1 : 2, null, null);
        }
        DataType type = type(table, place);
        byte[] first = Ordering.bytes(type, values, place);
        if (!isPeriod(table, place)) {
            return new ColumnStats(0, first, first);
        }
        Cells last = new Cells(1);
        last.setLong(0, Periods.last(table.transform(place).getUnit(), type, values.getLong(place)));
        return new ColumnStats(0, first, Ordering.bytes(type, last, 0));
    }

    /** Whether a bucket has been written to since it was last emptied. */
    public static boolean hasRows(TableSpec table, BucketOffsets bucket) {
        return table.keyed() ? bucket.getLiveKeys() > 0 : bucket.getEnd() > bucket.getVisibleStart();
    }

    /** A lake names a folder after each value, and one that no file system takes would stop tiering for good. */
    public static void checkFitsLake(TableSpec table, ByteString key) {
        Row row = row(table, key);
        List<String> names = table.names(table.partitionColumns());
        for (int i = 0; i < row.size(); i++) {
            String text = names.get(i) + row.get(i);
            int bytes = text.getBytes(UTF_8).length + 2 * ESCAPED_IN_FOLDER_NAMES.countIn(text) + 1;
            if (bytes > MAX_FOLDER_NAME_BYTES) {
                throw LIMIT_EXCEEDED.error(
                        "A value of the partition column '%s' of %s needs a lake folder name of %d bytes; the limit is %d.",
                        names.get(i), table, bytes, MAX_FOLDER_NAME_BYTES);
            }
        }
    }
}
