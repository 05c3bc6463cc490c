package io.firth.spark.table;

import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Strings;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import io.firth.FirthException;
import io.firth.proto.AlterTable;
import io.firth.proto.ColumnChange;
import io.firth.proto.FieldMeta;
import io.firth.proto.Nothing;
import io.firth.proto.ValueRule;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkTypes;
import io.firth.spark.write.ValueSql;
import io.firth.spec.ColumnChanges;
import io.firth.spec.DeclaredOptions;
import io.firth.spec.FieldMetas;
import io.firth.spec.SavedQueries;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.trees.CurrentOrigin;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** Reads what one ALTER TABLE says. */
final class Alteration {
    private static final Nothing YES = Nothing.getDefaultInstance();

    private final TableSpec table;
    private final Map<String, String> set = new HashMap<>();
    private final List<String> unset = new ArrayList<>();
    private final List<ColumnChange> columns = new ArrayList<>();

    Alteration(TableSpec table, List<TableChange> changes) {
        this.table = table;
        List<TableChange.AddColumn> added =
                ImmutableList.copyOf(Iterables.filter(changes, TableChange.AddColumn.class));
        if (!added.isEmpty()
                && changes.size() - added.size() == table.schema().size()
                && Iterables.size(Iterables.filter(changes, TableChange.DeleteColumn.class))
                        == table.schema().size()) {
            replaceColumns(added);
        } else {
            changes.forEach(this::read);
        }
    }

    private void read(TableChange change) {
        if (change instanceof TableChange.SetProperty property) {
            set.put(property.property(), property.value());
        } else if (change instanceof TableChange.RemoveProperty property) {
            unset.add(property.property());
        } else if (change instanceof TableChange.ClusterBy cluster && cluster.clusteringColumns().length == 0) {
            unset.add(TableOptions.LAKE_SORT.name());
        } else if (change instanceof TableChange.ClusterBy cluster) {
            set.put(TableOptions.LAKE_SORT.name(), Partitioning.listed(cluster.clusteringColumns()));
        } else if (change instanceof TableChange.ColumnChange column) {
            read(column, ColumnChange.newBuilder().addAllPath(List.of(column.fieldNames())))
                    .ifPresent(made -> columns.add(made.build()));
        } else {
            throw unsupported(change);
        }
    }

    /** Empty if there is nothing to do. */
    private Optional<ColumnChange.Builder> read(TableChange.ColumnChange given, ColumnChange.Builder change) {
        String name = String.join(".", given.fieldNames());
        Optional<StructField> present = Optional.ofNullable(SparkTypes.declared(
                        table.schema().columns())
                .findNestedField(
                        Scala.seq(change.getPathList()), true, (a, b) -> a.equalsIgnoreCase(b), CurrentOrigin.get())
                .map(found -> found._2())
                .getOrElse(() -> null));
        if (given instanceof TableChange.AddColumn add) {
            return Optional.of(placed(change.setAdd(added(add)), add.position()));
        }
        if (given instanceof TableChange.DeleteColumn drop) {
            return Optional.of(change.setDrop(YES)).filter(any -> present.isPresent() || !drop.ifExists());
        }
        if (given instanceof TableChange.RenameColumn rename) {
            return Optional.of(change.setRename(rename.newName()));
        }
        if (given instanceof TableChange.UpdateColumnType retype) {
            return Optional.of(change.setRetype(encoded(Columns.field(name, retype.newDataType(), true, null))));
        }
        if (given instanceof TableChange.UpdateColumnComment comment) {
            return Optional.of(change.setComment(comment.newComment()));
        }
        if (given instanceof TableChange.UpdateColumnPosition move) {
            return Optional.of(placed(change.setMove(YES), move.position()));
        }
        if (given instanceof TableChange.UpdateColumnDefaultValue value) {
            return Optional.of(change.setSetDefault(
                    Strings.isNullOrEmpty(value.newDefaultValue())
                            ? ValueRule.getDefaultInstance()
                            : ValueSql.byDefault(
                                    Columns.field(name, present.orElseThrow().dataType(), true, null),
                                    value.newDefaultValue())));
        }
        if (given instanceof TableChange.UpdateColumnNullability nulls
                && (nulls.nullable()
                        || present.filter(field -> !field.nullable()).isPresent())) {
            return Optional.of(change.setAllowNull(YES)).filter(any -> nulls.nullable());
        }
        throw unsupported(given);
    }

    private FirthException unsupported(TableChange change) {
        return UNSUPPORTED.error(
                "%s does not support the change %s.", table, change.getClass().getSimpleName());
    }

    private static FieldMeta encoded(Field field) {
        return FieldMetas.encode(List.of(field)).get(0);
    }

    private static FieldMeta added(TableChange.AddColumn add) {
        Field field = Columns.field(
                requireNonNull(Iterables.getLast(List.of(add.fieldNames()))),
                add.dataType(),
                add.isNullable(),
                add.comment());
        if (add.defaultValue() != null && add.fieldNames().length > 1) {
            throw UNSUPPORTED.error(
                    "'%s' is a nested field, which can have no DEFAULT.", String.join(".", add.fieldNames()));
        }
        return add.defaultValue() == null
                ? encoded(field)
                : encoded(field).toBuilder()
                        .setRule(ValueSql.byDefault(field, add.defaultValue().getSql()))
                        .build();
    }

    private static ColumnChange.Builder placed(
            ColumnChange.Builder change, TableChange.@Nullable ColumnPosition position) {
        return position == null
                ? change
                : change.setAfter(position instanceof TableChange.After after ? after.column() : "");
    }

    /** Spark has REPLACE COLUMNS drop them all. As in Delta, those that are named again keep their values. */
    private void replaceColumns(List<TableChange.AddColumn> wanted) {
        Set<Integer> kept = new HashSet<>();
        for (TableChange.AddColumn add : wanted) {
            FieldMeta column = added(add);
            int present = table.schema().find(column.getName());
            ColumnChange base =
                    ColumnChange.newBuilder().addPath(column.getName()).build();
            if (present < 0) {
                columns.add(ColumnChanges.adding(column));
                continue;
            }
            kept.add(present);
            if (!FieldMetas.decode(List.of(column))
                    .get(0)
                    .type()
                    .equals(table.schema().column(present).type())) {
                columns.add(base.toBuilder().setRetype(column).build());
            }
            if (column.hasRule()) {
                columns.add(base.toBuilder().setSetDefault(column.getRule()).build());
            }
            columns.add(base.toBuilder().setComment(column.getComment()).build());
            columns.add(base.toBuilder().setMove(YES).build());
        }
        Arrays.stream(table.allColumns())
                .filter(column -> !kept.contains(column))
                .forEach(column -> columns.add(ColumnChange.newBuilder()
                        .addPath(table.schema().column(column).name())
                        .setDrop(YES)
                        .build()));
    }

    /** The name of a column that it adds with a default. */
    Optional<String> addedWithDefault() {
        return columns.stream()
                .map(ColumnChange::getAdd)
                .filter(FieldMeta::hasRule)
                .map(FieldMeta::getName)
                .findFirst();
    }

    AlterTable.Builder toRequest() {
        Definitions.checkClauses(set.keySet());
        if (set.containsKey(TableCatalog.PROP_LOCATION)) {
            throw UNSUPPORTED.error(
                    "SET LOCATION cannot give %s another table's files. To copy its lake elsewhere, set table.datalake.location. To take over a lake, call sys.adopt.",
                    table);
        }
        if (!columns.isEmpty()) {
            SavedQueries.checkHasRows(table);
        }
        AlterTable.Builder alter = DeclaredOptions.alteration(
                        table,
                        Maps.filterKeys(set, Alteration::isStoredAsItIs),
                        unset.stream().filter(Alteration::isStoredAsItIs).toList())
                .addAllAddChecks(Constraints.among(table.visibleColumns(), set));
        Stream.concat(set.keySet().stream(), unset.stream())
                .flatMap(name -> Constraints.named(name).stream())
                .forEach(alter::addDropChecks);
        alter.addAllColumnChanges(columns)
                .setExpectedSchemaId(columns.stream().allMatch(ColumnChange::hasAdd) ? 0 : table.schemaId());
        String comment = unset.contains(TableCatalog.PROP_COMMENT) ? "" : set.get(TableCatalog.PROP_COMMENT);
        return comment == null ? alter : alter.setComment(comment);
    }

    private static boolean isStoredAsItIs(String property) {
        return !property.equals(TableCatalog.PROP_COMMENT)
                && Constraints.named(property).isEmpty();
    }
}
