package io.firth.client.write;

import io.firth.client.rpc.Cluster;
import io.firth.proto.Change;
import io.firth.proto.CreateTable;
import io.firth.spec.DeclaredOptions;
import io.firth.spec.FieldMetas;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.util.List;
import java.util.Map;

/** Makes and widens tables. */
public final class TableCommands {
    private TableCommands() {}

    public static TableSpec create(Cluster cluster, TablePath path, TableDefinition definition) {
        return cluster.spec(cluster.changeOnce(Change.newBuilder()
                        .setCreateTable(CreateTable.newBuilder().setTable(TableRules.toMeta(path, definition))))
                .getTable());
    }

    /** Sets the options in the same change. */
    public static void addColumns(Cluster cluster, TablePath path, Map<String, String> options, List<Field> columns) {
        cluster.changeOnce(Change.newBuilder()
                .setAlterTable(DeclaredOptions.alteration(cluster.table(path), options, List.of())
                        .addAllAddColumns(FieldMetas.encode(columns))));
    }
}
