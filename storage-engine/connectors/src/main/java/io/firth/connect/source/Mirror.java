package io.firth.connect.source;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.write.StagedCommit;
import io.firth.filter.Filters;
import io.firth.proto.Clearing;
import io.firth.proto.UpstreamTable;
import io.firth.row.JavaRow;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

/** Turns the changes of one source table into the rows of an open commit. Not thread-safe. */
final class Mirror {
    private static final int MAX_SHOWN_CHARS = 200;

    /** Where a field of the records goes. */
    private record Placed(String name, int column, ColumnType type) {}

    /** The table as it is now, and a view for its rows. */
    record Target(TableSpec table, JavaRow view) {}

    private final MirrorTables tables;
    private final UpstreamTable source;
    private final OmittedValues omitted;
    private @Nullable Schema layoutOf;
    private List<Placed> layout = List.of();
    private @Nullable Target target;

    Mirror(MirrorTables tables, UpstreamTable source, OmittedValues omitted) {
        this.tables = tables;
        this.source = source;
        this.omitted = omitted;
    }

    UpstreamTable source() {
        return source;
    }

    /** Makes the table fit records of this shape. */
    @CanIgnoreReturnValue
    Target fit(Schema key, Schema row) {
        if (target == null || !row.equals(layoutOf)) {
            List<Field> columns = row.fields().stream()
                    .map(field ->
                            Field.of(field.name(), ColumnType.of(field.schema()).type()))
                    .toList();
            TableSpec table = tables.open(
                    source,
                    key.fields().stream()
                            .map(field -> MirrorTables.folded(field.name()))
                            .toList(),
                    columns);
            List<String> names = Lists.transform(table.schema().names(), MirrorTables::folded);
            layout = row.fields().stream()
                    .map(field -> new Placed(
                            field.name(),
                            names.indexOf(MirrorTables.folded(field.name())),
                            ColumnType.of(field.schema())))
                    .toList();
            layoutOf = row;
            target = new Target(table, new JavaRow(table.schema().columns()));
        }
        return target;
    }

    /** The rows before this are gone, those in the commit too. */
    void clear(StagedCommit commit) {
        TableSpec table = target == null ? tables.cluster().table(tables.path(source)) : target.table();
        commit.discardRows(table);
        commit.clear(table, Clearing.newBuilder().setMatching(Filters.ALL));
    }

    /** {@code earlierKey} is the key that the row had, if the source may leave out values that are unchanged. */
    void upsert(StagedCommit commit, Struct key, Struct row, Optional<Struct> earlierKey) throws IOException {
        Target fitted = fit(key.schema(), row.schema());
        TableSpec table = fitted.table();
        @Nullable Object[] values = new Object[table.schema().size()];
        Supplier<Row> earlier =
                Suppliers.memoize(() -> omitted.last(tables.cluster(), table, keyOf(table, earlierKey.orElseThrow()))
                        .orElseThrow(() -> refusal(
                                key,
                                "Its update leaves a large value out, and " + table
                                        + " lacks the row that had it. Was it deleted there?",
                                null)));
        for (Placed field : layout) {
            Object value = row.getWithoutDefault(field.name());
            // The engine also marks a null in one of SQL Server's large columns.
            values[field.column()] = !OmittedValues.marks(value)
                    ? convert(key, field, value)
                    : earlierKey.isPresent() ? earlier.get().get(field.column()) : null;
        }
        RowView written = put(commit, fitted, key, Row.of(values), ChangeType.UPDATE_AFTER);
        if (earlierKey.isPresent()) {
            omitted.remember(table, keyOf(table, key), written);
        }
    }

    void delete(StagedCommit commit, Struct key, Schema row) {
        Target fitted = fit(key.schema(), row);
        put(commit, fitted, key, Row.of(keyValues(fitted.table(), key)), ChangeType.DELETE);
    }

    private @Nullable Object[] keyValues(TableSpec table, Struct key) {
        @Nullable Object[] values = new Object[table.schema().size()];
        layout.stream()
                .filter(field -> key.schema().field(field.name()) != null)
                .forEach(field -> values[field.column()] = convert(key, field, key.getWithoutDefault(field.name())));
        return values;
    }

    private Row keyOf(TableSpec table, Struct key) {
        @Nullable Object[] values = keyValues(table, key);
        return Row.of(Arrays.stream(table.primaryKey())
                .mapToObj(column -> values[column])
                .toArray());
    }

    private @Nullable Object convert(Struct key, Placed field, @Nullable Object value) {
        try {
            return field.type().convert(value);
        } catch (RuntimeException e) {
            String reason = e.getClass() == IllegalArgumentException.class
                    ? ": " + e.getMessage()
                    : ", since it is " + shown(value);
            throw refusal(
                    key,
                    "Column '" + field.name() + "' cannot be a " + field.type().type() + reason + ".",
                    e);
        }
    }

    /** Returns the row as it was written, which is valid until the next. */
    @CanIgnoreReturnValue
    private RowView put(StagedCommit commit, Target fitted, Struct key, Row row, ChangeType change) {
        try {
            RowView values = fitted.view().of(row);
            commit.writer(fitted.table()).write(values, change);
            return values;
        } catch (FirthException e) {
            throw e.code() == ErrorCode.INVALID_ROW || e.code() == ErrorCode.LIMIT_EXCEEDED
                    ? refusal(key, String.valueOf(e.getMessage()), e)
                    : e;
        }
    }

    private FirthException refusal(Struct key, String reason, @Nullable Throwable cause) {
        String row = key.schema().fields().stream()
                .map(field -> field.name() + "=" + shown(key.get(field)))
                .collect(joining(", "));
        return new FirthException(
                ErrorCode.INVALID_ROW,
                "The row (" + row + ") of " + MirrorTables.name(source) + " cannot be mirrored. " + reason,
                cause);
    }

    private static String shown(@Nullable Object value) {
        boolean binary = value instanceof byte[] || value instanceof ByteBuffer;
        return Ascii.truncate(
                value != null && binary ? HexFormat.of().formatHex(ColumnType.bytes(value)) : String.valueOf(value),
                MAX_SHOWN_CHARS,
                "...");
    }
}
