package io.firth.connect.source;

import com.google.common.primitives.Ints;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.TableCommands;
import io.firth.proto.AlterTable;
import io.firth.proto.ColumnChange;
import io.firth.proto.FormerUpstreamColumn;
import io.firth.proto.Nothing;
import io.firth.spec.FieldMetas;
import io.firth.spec.TableSpec;
import io.firth.spec.Widening;
import io.firth.table.Field;
import io.firth.table.Schema;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Changes a mirror's columns to those of its source's table. */
record MirrorColumns(Cluster cluster, TableSpec mirror) {
    private static final Logger log = LoggerFactory.getLogger(MirrorColumns.class);
    private static final String IN_TRANSIT = "_firth_renaming_";

    private static ColumnChange drop(String column) {
        return ColumnChange.newBuilder()
                .addPath(column)
                .setDrop(Nothing.getDefaultInstance())
                .build();
    }

    private static ColumnChange rename(String column, String name) {
        return ColumnChange.newBuilder().addPath(column).setRename(name).build();
    }

    private TableSpec alter(List<ColumnChange> changes) {
        return changes.isEmpty()
                ? mirror
                : TableCommands.alter(
                        cluster,
                        AlterTable.newBuilder()
                                .setTableId(mirror.id())
                                .setExpectedSchemaId(mirror.schemaId())
                                .addAllColumnChanges(changes));
    }

    /** Empty if the mirror refuses, as it does to lose a column that a view uses. */
    private Optional<TableSpec> attempt(List<ColumnChange> changes) {
        try {
            return Optional.of(alter(changes));
        } catch (FirthException e) {
            if (e.code() != ErrorCode.IN_USE
                    && e.code() != ErrorCode.INVALID_SCHEMA
                    && e.code() != ErrorCode.UNSUPPORTED) {
                throw e;
            }
            log.warn("{} keeps its columns as they are. {}", mirror, e.getMessage());
            return Optional.empty();
        }
    }

    /** Makes the drops and the renames, and returns whether it could. Names may have been swapped, so each goes by way of another. */
    boolean follow(ColumnLineage lineage) {
        List<ColumnChange> first = new ArrayList<>();
        List<ColumnChange> then = new ArrayList<>();
        for (FormerUpstreamColumn former : lineage.columns()) {
            String name = former.getColumn().getName();
            if (former.getSuccessor().equals(name) || mirror.schema().find(name) < 0) {
                continue;
            }
            if (former.getSuccessor().isEmpty()) {
                first.add(drop(name));
            } else {
                first.add(rename(name, IN_TRANSIT + then.size()));
                then.add(rename(IN_TRANSIT + then.size(), former.getSuccessor()));
            }
        }
        first.addAll(then);
        return attempt(first).isPresent();
    }

    private Optional<Field> own(Field column) {
        int position = mirror.schema().find(column.name());
        // A key's type decides where its rows are, so its values have to fit it.
        return position < 0 || Ints.contains(mirror.placingColumns(), position)
                ? Optional.empty()
                : Optional.of(mirror.schema().column(position))
                        .filter(own -> !own.type().equals(column.type()));
    }

    private boolean widens(Field column) {
        return own(column)
                .filter(own -> Widening.widensInEveryLake(own.type(), column.type()))
                .isPresent();
    }

    /** Gives it the types that are wider among these columns. */
    TableSpec widen(List<Field> columns) {
        return alter(columns.stream()
                .filter(this::widens)
                .map(column -> ColumnChange.newBuilder()
                        .addPath(column.name())
                        .setRetype(FieldMetas.encode(List.of(column)).get(0))
                        .build())
                .toList());
    }

    /** Before a copy, which gives every value anew: drops the columns that these lack, or have in a type that is not just wider. */
    TableSpec prepareFor(List<Field> columns) {
        Schema wanted = new Schema(columns);
        TableSpec retyped = alter(columns.stream()
                .filter(column -> own(column).isPresent() && !widens(column))
                .map(column -> drop(column.name()))
                .toList());
        TableSpec cleared = new MirrorColumns(cluster, retyped)
                .attempt(retyped.schema().names().stream()
                        .filter(name -> wanted.find(name) < 0)
                        .map(MirrorColumns::drop)
                        .toList())
                .orElse(retyped);
        return new MirrorColumns(cluster, cleared).widen(columns);
    }
}
