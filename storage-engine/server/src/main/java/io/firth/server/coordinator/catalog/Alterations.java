package io.firth.server.coordinator.catalog;

import static io.firth.ErrorCode.COLUMNS_CHANGED;
import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.collect.Iterables;
import io.firth.proto.AlterTable;
import io.firth.proto.Check;
import io.firth.proto.TableMeta;
import io.firth.spec.ColumnChanges;
import io.firth.spec.LakeRules;
import io.firth.spec.Option;
import io.firth.spec.TableOptions;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;

/** What {@code ALTER TABLE} may do to a table's metadata. */
final class Alterations {
    private Alterations() {}

    /**
     * The options that say which lake the table has may differ afterwards, and its other fields about the lake do not.
     */
    static TableMeta altered(TableSpec before, AlterTable change, long now) {
        if (change.getExpectedSchemaId() > 0 && change.getExpectedSchemaId() != before.schemaId()) {
            throw COLUMNS_CHANGED.error(
                    "The columns of %s changed while it was being altered. Run the statement again.", before);
        }
        TableSpec table = new TableSpec(withColumns(withChecks(before, change), change, now));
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
        meta.putAllProperties(change.getSetPropertiesMap());
        change.getUnsetPropertiesList().forEach(meta::removeProperties);
        if (change.getAddChecksCount() > 0
                || change.getColumnChangesList().stream()
                        .anyMatch(column ->
                                column.hasSetDefault() || column.getAdd().hasRule())) {
            meta.setRulesRevision(meta.getRevision());
        }
        for (String name : Iterables.concat(set.keySet(), unset)) {
            Option<?> option = TableOptions.ALL.named(name);
            if (!option.find(options).equals(table.find(option))) {
                checkAlterable(before, option);
            }
        }
        return TableRules.check(meta.build());
    }

    private static TableSpec withChecks(TableSpec table, AlterTable change) {
        List<Check> checks = new ArrayList<>(table.meta().getChecksList());
        checks.removeIf(check -> change.getDropChecksList().stream().anyMatch(check.getName()::equalsIgnoreCase));
        checks.addAll(change.getAddChecksList());
        if (!checks.isEmpty() && (table.isView() || table.meta().hasSavedQuery())) {
            throw UNSUPPORTED.error("%s is a view, which has no constraints.", table);
        }
        return new TableSpec(
                table.meta().toBuilder().clearChecks().addAllChecks(checks).build());
    }

    static boolean changesColumns(AlterTable change) {
        return change.getAddColumnsCount() + change.getColumnChangesCount() + change.getRestoreSchemaId() > 0;
    }

    private static TableMeta withColumns(TableSpec table, AlterTable change, long now) {
        if (!changesColumns(change)) {
            return table.meta();
        }
        ColumnChanges columns = new ColumnChanges(table);
        if (change.getRestoreSchemaId() > 0) {
            columns.restore(change.getRestoreSchemaId());
        }
        change.getAddColumnsList().stream().map(ColumnChanges::adding).forEach(columns::apply);
        change.getColumnChangesList().forEach(columns::apply);
        return columns.finish(now);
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
        if (option.equals(TableOptions.BUCKET_NUM) && table.partitionColumns().length == 0) {
            throw INVALID_OPTION.error(
                    "Option 'bucket.num' of %s cannot be changed this way, since the table gets no new partitions. Use CALL sys.rescale('%s', n).",
                    table, table);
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
