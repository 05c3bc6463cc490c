package io.firth.spec;

import static io.firth.ErrorCode.INVALID_SCHEMA;
import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.primitives.Ints;
import io.firth.proto.FieldMeta;
import io.firth.proto.LakeMeta;
import io.firth.proto.TableMeta;
import io.firth.spec.TableOptions.Lake;
import io.firth.table.DataType;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Which changes to its columns a table's keys, rules and lake allow. */
final class ColumnRules {
    private ColumnRules() {}

    static void checkChange(TableSpec before, TableMeta after) {
        if (before.isView() || before.meta().hasSavedQuery() || before.has(TableOptions.VALUE_FORMAT)) {
            throw UNSUPPORTED.error(
                    "The columns of %s are fixed, since it is a view or a schemaless stream. Replace it instead.",
                    before);
        }
        List<FieldOrigin> origins = FieldOrigin.of(
                before.meta().getColumnsList(),
                before.schema().columns(),
                after.getColumnsList(),
                FieldMetas.decode(after.getColumnsList()));
        Map<Integer, FieldOrigin> kept =
                Maps.uniqueIndex(Iterables.filter(origins, FieldOrigin::exists), FieldOrigin::position);
        for (int column : before.allColumns()) {
            Optional<String> obstacle = obstacle(before, after, column, kept.get(column));
            if (obstacle.isPresent()) {
                throw INVALID_SCHEMA.error(
                        "Column '%s' of %s cannot be changed that way, because %s.",
                        before.schema().column(column).name(), before, obstacle.get());
            }
        }
        for (String sorted : before.find(TableOptions.LAKE_SORT).orElse(List.of())) {
            if (SortFields.follow(sorted, before.meta().getColumnsList(), after.getColumnsList())
                    .isEmpty()) {
                throw INVALID_SCHEMA.error(
                        "'%s' of %s cannot be dropped, because %s names it.",
                        sorted, before, TableOptions.LAKE_SORT.name());
            }
        }
        for (LakeMeta lake : Lakes.all(before.meta())) {
            if (lake.getLeftAt() == 0) {
                checkLake(before, after, origins, TableOptions.LAKE_FORMAT.get(lake.getOptionsMap()));
            }
        }
    }

    /** {@code changed} is null for a column that is dropped. */
    private static Optional<String> obstacle(
            TableSpec table, TableMeta after, int column, @Nullable FieldOrigin changed) {
        String name = table.schema().column(column).name();
        Optional<String> expression = ColumnReferences.expression(after, name).map(user -> user + " uses it");
        Optional<String> listing = ColumnReferences.listing(table, column);
        boolean places = Ints.contains(table.placingColumns(), column);
        if (changed == null) {
            return expression
                    .or(() -> listing.map(option -> option + " names it"))
                    .or(() -> Optional.of("the table is partitioned by it").filter(any -> places));
        }
        if (expression.isPresent() && !changed.onlyGainsFields()) {
            return expression;
        }
        if (changed.isRetyped()
                && (places
                        || column == table.merging().autoIncrement()
                        || table.vectorSize(column) > 0
                        || table.meta().getColumns(column).getRule().hasGeneratedSql())) {
            return Optional.of(
                    "its type decides where rows are kept, or how its values are made. Copy the table with CREATE TABLE ... AS SELECT");
        }
        if (!changed.keepsBytes() && table.vectorSize(column) > 0) {
            return Optional.of("it is a vector");
        }
        if (changed.target().nullable() && Ints.contains(table.primaryKey(), column)) {
            return Optional.of("it is in the primary key");
        }
        boolean listable = CharMatcher.anyOf(",`")
                        .matchesNoneOf(changed.target().name())
                && changed.target().name().strip().equals(changed.target().name());
        return listing.filter(option -> !listable)
                .map(option -> option + " names it, and takes no name with a comma, a backtick or outer spaces");
    }

    private static void checkLake(TableSpec table, TableMeta after, List<FieldOrigin> origins, Lake format) {
        Optional<String> obstacle = switch (format) {
            case LANCE -> Optional.of("only take new columns at the end");
            case DELTA -> Optional.empty();
            case ICEBERG, PAIMON ->
                origins.stream()
                        .flatMap(origin -> beyondIcebergAndPaimon(origin).stream())
                        .findFirst()
                        .or(() -> ofPartitions(table, after, format));
        };
        if (obstacle.isPresent()) {
            throw UNSUPPORTED.error(
                    "The columns of %s cannot be changed that way, because its %s lake can %s. Change its table.datalake.format to delta first.",
                    table, Ascii.toLowerCase(format.name()), obstacle.get());
        }
    }

    private static Optional<String> beyondIcebergAndPaimon(FieldOrigin field) {
        if (field.isRetyped()
                && !Widening.widensInEveryLake(
                        field.source().type(), field.target().type())) {
            return Optional.of("not widen %s to %s"
                    .formatted(field.source().type(), field.target().type()));
        }
        if (field.exists()
                && field.target().type().kind() == DataType.Kind.MAP
                && !field.parts()
                        .get(0)
                        .target()
                        .type()
                        .equals(field.parts().get(0).source().type())) {
            return Optional.of("not change a map's key");
        }
        return field.children().stream()
                .flatMap(child -> beyondIcebergAndPaimon(child).stream())
                .findFirst();
    }

    /** Paimon's folders have a partition column's name, and so do Iceberg's partition specs for good. */
    private static Optional<String> ofPartitions(TableSpec table, TableMeta after, Lake format) {
        for (int column : table.constantColumns()) {
            FieldMeta partition = table.meta().getColumns(column);
            Set<String> names = after.getFormerColumnsList().stream()
                    .flatMap(former -> former.getColumnsList().stream())
                    .filter(then -> then.getId() == partition.getId())
                    .map(FieldMeta::getName)
                    .collect(toSet());
            for (FieldMeta other : after.getColumnsList()) {
                if (other.getId() == partition.getId()
                        ? format == Lake.PAIMON && !other.getName().equals(partition.getName())
                        : format == Lake.ICEBERG && names.contains(other.getName())) {
                    return Optional.of(
                            format == Lake.PAIMON
                                    ? "not rename a partition column"
                                    : "not give a partition column's former name to another");
                }
            }
        }
        return Optional.empty();
    }
}
