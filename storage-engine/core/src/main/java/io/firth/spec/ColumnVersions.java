package io.firth.spec;

import io.firth.proto.FieldMeta;
import io.firth.proto.FormerColumns;
import io.firth.proto.TableMeta;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The columns that a table has had. Those that differ only by additions at the end count as one version, since each
 * column keeps its position. Between versions a field is known by its id.
 */
public final class ColumnVersions {
    private ColumnVersions() {}

    /** With an id for every field. Until a table stores them they count its fields in order, which additions at the end keep. */
    public static TableMeta numbered(TableMeta table) {
        if (table.getLastFieldId() > 0) {
            return table;
        }
        AtomicInteger last = new AtomicInteger();
        List<FieldMeta> columns = table.getColumnsList().stream()
                .map(column -> withNewIds(column, last))
                .toList();
        return table.toBuilder()
                .clearColumns()
                .addAllColumns(columns)
                .setLastFieldId(last.get())
                .build();
    }

    static FieldMeta withNewIds(FieldMeta field, AtomicInteger last) {
        FieldMeta.Builder numbered =
                field.toBuilder().setId(last.incrementAndGet()).clearChildren();
        field.getChildrenList().forEach(child -> numbered.addChildren(withNewIds(child, last)));
        return numbered.build();
    }

    /** Counts from 0. */
    static int versionOf(TableMeta table, int schemaId) {
        int version = 0;
        while (version < table.getFormerColumnsCount()
                && table.getFormerColumns(version).getLastSchemaId() < schemaId) {
            version++;
        }
        return version;
    }

    static FormerColumns.Builder present(TableMeta table) {
        return FormerColumns.newBuilder()
                .setLastSchemaId(table.getSchemaId())
                .setLastRevision(table.getRevision())
                .addAllColumns(table.getColumnsList());
    }

    /** The table with the columns of another version. It lists all versions, so the later ones can be had from it too. */
    static TableMeta at(TableMeta table, int version) {
        TableMeta.Builder meta = table.toBuilder();
        if (versionOf(table, table.getSchemaId()) == table.getFormerColumnsCount()) {
            meta.addFormerColumns(present(table).setChangedAt(Long.MAX_VALUE));
        }
        FormerColumns wanted = meta.getFormerColumns(Math.min(version, meta.getFormerColumnsCount() - 1));
        meta.clearColumns()
                .addAllColumns(wanted.getColumnsList())
                .setSchemaId(wanted.getLastSchemaId())
                .setRevision(wanted.getLastRevision())
                .clearChecks();
        return ColumnReferences.follow(table, meta).build();
    }

    /** The table with the columns that a revision had. */
    public static TableSpec atRevision(TableSpec table, int revision) {
        return first(table, former -> former.getLastRevision() >= revision);
    }

    public static TableSpec atTime(TableSpec table, long millis) {
        return first(table, former -> former.getChangedAt() > millis);
    }

    private static TableSpec first(TableSpec table, java.util.function.Predicate<FormerColumns> test) {
        return table.meta().getFormerColumnsList().stream()
                .filter(test)
                .findFirst()
                .map(former -> table.at(former.getLastSchemaId()))
                .orElse(table);
    }

    /** Whether stored rows may have a column in a narrower type. */
    public static boolean wasWidened(TableSpec table, int column) {
        FieldMeta now = table.meta().getColumns(column);
        return table.meta().getFormerColumnsList().stream()
                .flatMap(former -> former.getColumnsList().stream())
                .anyMatch(then -> then.getId() == now.getId()
                        && (!then.getKind().equals(now.getKind()) || then.getPrecision() != now.getPrecision()));
    }

    /** Whether what was written under a schema id may have values of a field that has been dropped since. */
    public static boolean hasDroppedSince(TableSpec table, int schemaId) {
        return !table.hasVersion(schemaId)
                && Conversion.between(table.at(schemaId), table).dropsAny();
    }

    public static boolean hasEverDropped(TableSpec table) {
        return table.meta().getFormerColumnsList().stream()
                .anyMatch(former -> hasDroppedSince(table, former.getLastSchemaId()));
    }

    /** The highest that the table's metadata knows of. */
    public static int latestSchemaId(TableSpec table) {
        return table.meta().getFormerColumnsList().stream()
                .mapToInt(FormerColumns::getLastSchemaId)
                .reduce(table.schemaId(), Math::max);
    }

    /** Whether some version had a struct in this column with none of the fields that it has now. */
    public static boolean replacedAllFields(TableSpec table, int column) {
        return table.meta().getFormerColumnsList().stream()
                .anyMatch(former -> table.conversionFrom(former.getLastSchemaId())
                        .columns()
                        .get(column)
                        .hasOnlyNewFields());
    }

    /** Whether a column has always had its name, and no other has had that. */
    public static boolean keptItsName(TableSpec table, int column) {
        FieldMeta now = table.meta().getColumns(column);
        return table.meta().getFormerColumnsList().stream()
                .flatMap(former -> former.getColumnsList().stream())
                .allMatch(then -> then.getId() == now.getId()
                        ? then.getName().equals(now.getName())
                        : !then.getName().equalsIgnoreCase(now.getName()));
    }
}
