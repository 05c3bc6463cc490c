package io.firth.connect.source;

import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.INVALID_SCHEMA;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.connect.job.Keys;
import io.firth.proto.FormerUpstreamColumn;
import io.firth.proto.UpstreamColumn;
import io.firth.proto.UpstreamTable;
import io.firth.row.JavaRow;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import io.firth.table.Row;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

/** Turns the records of one source table into rows of its mirror. Not thread-safe. */
final class Mirror {
    enum Use {
        /** It makes the table, and gives it the columns of the records. */
        COPY,
        /** It adds and widens columns. */
        FOLLOW,
        /** It changes nothing. */
        COMPARE
    }

    /** Where a field of the records goes. */
    private record Placed(String name, int column, ColumnType type) {}

    /** For the records of one shape. */
    private record Fit(Schema shape, boolean early, Layout layout, List<Placed> fields, JavaRow view) {}

    private final MirrorTables tables;
    private final UpstreamTable source;
    private final Use use;
    private @Nullable Fit fit;

    Mirror(MirrorTables tables, UpstreamTable source, Use use) {
        this.tables = tables;
        this.source = source;
        this.use = use;
    }

    UpstreamTable source() {
        return source;
    }

    /** Empty until it has been fitted. */
    Optional<TableSpec> table() {
        return Optional.ofNullable(fit).map(fitted -> fitted.layout().table);
    }

    /** Makes the table fit records of this shape. */
    void fit(Schema key, Schema row) {
        Fit unused = fitted(key, row, false);
    }

    private Fit fitted(Schema key, Schema row, boolean early) {
        if (fit == null || !row.equals(fit.shape()) || early != fit.early()) {
            Map<String, String> names =
                    presentNames(Lists.transform(row.fields(), org.apache.kafka.connect.data.Field::name), early);
            List<org.apache.kafka.connect.data.Field> kept = row.fields().stream()
                    .filter(field -> names.containsKey(field.name()))
                    .toList();
            Layout layout = layout(
                    key.fields().stream()
                            .map(field -> MirrorTables.folded(names.getOrDefault(field.name(), field.name())))
                            .toList(),
                    kept.stream()
                            .map(field -> Field.of(
                                    requireNonNull(names.get(field.name())),
                                    ColumnType.of(field.schema()).type()))
                            .toList());
            List<String> own = layout.columns.stream()
                    .map(column -> MirrorTables.folded(column.name()))
                    .toList();
            fit = new Fit(
                    row,
                    early,
                    layout,
                    kept.stream()
                            .map(field -> new Placed(
                                    field.name(),
                                    own.indexOf(MirrorTables.folded(requireNonNull(names.get(field.name())))),
                                    ColumnType.of(field.schema())))
                            .toList(),
                    new JavaRow(layout.columns));
        }
        return fit;
    }

    /** What the source calls each of a record's fields now. One that it has dropped is left out. */
    private Map<String, String> presentNames(List<String> fields, boolean early) {
        List<FormerUpstreamColumn> former = source.getFormerColumnsList().stream()
                .filter(column -> !column.getColumn().getUnlogged())
                .toList();
        if (early
                && fields.equals(
                        Lists.transform(former, column -> column.getColumn().getName()))) {
            return former.stream()
                    .filter(column -> !column.getSuccessor().isEmpty())
                    .collect(toMap(column -> column.getColumn().getName(), FormerUpstreamColumn::getSuccessor));
        }
        if (early
                && !fields.equals(source.getColumnsList().stream()
                        .filter(column -> !column.getUnlogged())
                        .map(UpstreamColumn::getName)
                        .toList())) {
            throw new OutdatedMirror("Its columns have changed in several steps.");
        }
        checkWhole(fields);
        return Maps.toMap(fields, name -> name);
    }

    private void checkWhole(List<String> fields) {
        Set<String> given = fields.stream().map(MirrorTables::folded).collect(toSet());
        for (UpstreamColumn column : source.getColumnsList()) {
            if (!column.getUnlogged() && !given.contains(MirrorTables.folded(column.getName()))) {
                throw new OutdatedMirror(
                        "Its column '" + column.getName() + "' has just gone, or has a type that cannot be mirrored.");
            }
        }
    }

    private TableSpec existing() {
        return tables.findMirror(source).orElseThrow(() -> new OutdatedMirror("It has no mirror."));
    }

    private Layout layout(List<String> key, List<Field> columns) {
        TableSpec table = use == Use.COPY ? tables.findOrCreate(source, key, columns) : existing();
        if (!table.names(table.primaryKey()).stream()
                .map(MirrorTables::folded)
                .toList()
                .equals(key)) {
            String reason =
                    "The key of %s is now %s, which is not that of %s. Drop that table and resume, and it is copied anew."
                            .formatted(MirrorTables.name(source), key, table);
            throw use == Use.COPY ? INVALID_SCHEMA.error("%s", reason) : new OutdatedMirror(reason);
        }
        MirrorColumns changing = new MirrorColumns(tables.cluster(), table);
        if (use == Use.COPY && fit == null) {
            table = changing.prepareFor(columns);
        } else if (use == Use.FOLLOW && changing.widen(columns).schemaId() != table.schemaId()) {
            throw new WidenedMirror();
        }
        Set<String> present =
                table.schema().names().stream().map(MirrorTables::folded).collect(toSet());
        List<Field> missing = columns.stream()
                .filter(column -> !present.contains(MirrorTables.folded(column.name())))
                .toList();
        return use == Use.COMPARE || missing.isEmpty()
                ? new Layout(table, missing)
                : new Layout(tables.addColumns(table, missing), List.of());
    }

    /** The rows before this are gone. */
    void clear(Destination destination) {
        destination.clear(table().orElseGet(this::existing));
    }

    /** An {@code early} record may have the columns that the table had before its last change. */
    void apply(RowChange change, boolean early, Destination destination) throws IOException {
        Struct key = change.key();
        Struct row = change.row();
        Fit fitted = fitted(key.schema(), change.shape(), early);
        Row values = row == null ? keyOnly(fitted, key) : values(fitted, change, row, destination);
        try {
            if (row == null) {
                destination.delete(fitted.layout(), fitted.view().of(values));
            } else {
                destination.upsert(fitted.layout(), fitted.view().of(values));
            }
        } catch (FirthException e) {
            throw blamed(e, source, shown(key));
        }
    }

    private Row values(Fit fitted, RowChange change, Struct row, Destination destination) {
        @Nullable Object[] values = new Object[fitted.layout().columns.size()];
        Supplier<Row> earlier = Suppliers.memoize(() -> destination
                .last(
                        fitted.layout(),
                        fitted.view().of(keyOnly(fitted, change.earlierKey().orElseThrow())))
                .orElseThrow(() -> new OutdatedMirror(
                        "An update leaves a large value out, and the mirror lacks the row that had it.")));
        for (Placed field : fitted.fields()) {
            Object value = row.getWithoutDefault(field.name());
            // The engine also marks a null in one of SQL Server's large columns.
            values[field.column()] = !OmittedValues.marks(value)
                    ? convert(change.key(), field, value)
                    : change.earlierKey().isPresent() ? earlier.get().get(field.column()) : null;
        }
        return Row.of(values);
    }

    private Row keyOnly(Fit fitted, Struct key) {
        @Nullable Object[] values = new Object[fitted.layout().columns.size()];
        fitted.fields().stream()
                .filter(field -> key.schema().field(field.name()) != null)
                .forEach(field -> values[field.column()] = convert(key, field, key.getWithoutDefault(field.name())));
        return Row.of(values);
    }

    private @Nullable Object convert(Struct key, Placed field, @Nullable Object value) {
        try {
            return field.type().convert(value);
        } catch (RuntimeException e) {
            String reason = e.getClass() == IllegalArgumentException.class
                    ? ": " + e.getMessage()
                    : ", since it is " + shownValue(value);
            throw blamed(
                    INVALID_ROW.causedBy(
                            e,
                            "Column '%s' cannot be a %s%s.",
                            field.name(),
                            field.type().type(),
                            reason),
                    source,
                    shown(key));
        }
    }

    /** Names the row, if the failure is its fault. */
    static FirthException blamed(FirthException failure, UpstreamTable table, String key) {
        return failure.code() == ErrorCode.INVALID_ROW || failure.code() == ErrorCode.LIMIT_EXCEEDED
                ? INVALID_ROW.causedBy(
                        failure,
                        "The row (%s) of %s cannot be mirrored. %s",
                        key,
                        MirrorTables.name(table),
                        failure.getMessage())
                : failure;
    }

    private static String shown(Struct key) {
        return key.schema().fields().stream()
                .map(field -> field.name() + "=" + shownValue(key.get(field)))
                .collect(joining(", "));
    }

    private static String shownValue(@Nullable Object value) {
        boolean binary = value instanceof byte[] || value instanceof ByteBuffer;
        return Keys.shortened(
                value != null && binary ? HexFormat.of().formatHex(ColumnType.bytes(value)) : String.valueOf(value));
    }
}
