package io.firth.server.coordinator.catalog;

import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.INVALID_SCHEMA;

import com.google.common.collect.Iterables;
import io.firth.proto.AlterTable;
import io.firth.proto.FieldMeta;
import io.firth.proto.TableMeta;
import io.firth.spec.LakeRules;
import io.firth.spec.Option;
import io.firth.spec.TableOptions;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;

/** What {@code ALTER TABLE} may do to a table's metadata. */
final class Alterations {
    private Alterations() {}

    /** The options that say which lake the table has may differ afterwards, and its other fields about the lake do not. */
    static TableMeta altered(TableSpec table, AlterTable change) {
        SortedMap<String, String> set = TableOptions.ALL.check(change.getSetMap());
        List<String> unset = change.getUnsetList().stream()
                .map(name -> TableOptions.ALL.named(name).name())
                .toList();
        Map<String, String> options = TableOptions.ALL.check(table.meta().getOptionsMap());
        options.putAll(set);
        unset.forEach(options::remove);
        if (table.hasLake() && TableOptions.LAKE_FORMAT.get(options) != table.get(TableOptions.LAKE_FORMAT)) {
            LakeRules.OF_ONE_FORMAT.keySet().stream()
                    .map(Option::name)
                    .filter(name -> !set.containsKey(name))
                    .forEach(options::remove);
        }
        TableMeta.Builder meta = table.meta().toBuilder()
                .setRevision(table.meta().getRevision() + 1)
                .clearOptions()
                .putAllOptions(options);
        if (change.hasComment()) {
            meta.setComment(change.getComment());
        }
        if (change.getAddColumnsCount() > 0) {
            addColumns(table, change.getAddColumnsList(), meta);
        }
        for (String name : Iterables.concat(set.keySet(), unset)) {
            Option<?> option = TableOptions.ALL.named(name);
            if (!option.find(options).equals(table.find(option))) {
                checkAlterable(table, option);
            }
        }
        return TableRules.check(meta.build());
    }

    private static void addColumns(TableSpec table, List<FieldMeta> columns, TableMeta.Builder meta) {
        for (FieldMeta column : columns) {
            if (!column.getNullable()) {
                throw INVALID_SCHEMA.error(
                        "Column '%s' cannot be added to %s as NOT NULL, because it is null in the rows so far.",
                        column.getName(), table);
            }
        }
        meta.addAllColumns(columns).setSchemaId(meta.getSchemaId() + 1);
    }

    private static void checkAlterable(TableSpec table, Option<?> option) {
        Optional<String> vector = TableOptions.VECTOR_SIZE.columnIn(option.name());
        if (vector.isPresent()) {
            if (table.schema().find(vector.get()) >= 0) {
                throw INVALID_OPTION.error(
                        "Option '%s' of %s cannot be changed, because its rows may have vectors of another size. Set it in the change that makes the column.",
                        option.name(), table);
            }
            return;
        }
        boolean hasFunction = TableOptions.AGGREGATE.columnIn(option.name()).isPresent()
                && table.meta().getOptionsMap().keySet().stream().anyMatch(option.name()::equalsIgnoreCase);
        if (!option.alterable() || hasFunction) {
            throw INVALID_OPTION.error(
                    "Option '%s' of %s cannot be changed. Create a new table from a query instead.",
                    option.name(), table);
        }
    }
}
