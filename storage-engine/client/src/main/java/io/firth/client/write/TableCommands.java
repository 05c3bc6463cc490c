package io.firth.client.write;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.client.rpc.Cluster;
import io.firth.proto.AlterTable;
import io.firth.proto.Change;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.CreateTable;
import io.firth.proto.TableId;
import io.firth.proto.TableMeta;
import io.firth.proto.TierResult;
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

    /** If the change gives the table another lake, it waits until the table has switched to that. */
    @CanIgnoreReturnValue
    public static TableSpec alter(Cluster cluster, AlterTable.Builder change) {
        TableMeta altered =
                cluster.changeOnce(Change.newBuilder().setAlterTable(change)).getTable();
        if (!altered.hasNextLake() || altered.getNextLake().getGeneration() != altered.getRevision()) {
            return cluster.spec(altered);
        }
        TierResult unused = cluster.askWithoutDeadline(
                CoordinatorServiceGrpc.getTierMethod(),
                TableId.newBuilder().setId(altered.getId()).build());
        return cluster.spec(cluster.describe(altered.getId()).getTable());
    }

    /** Sets the options in the same change. */
    public static void addColumns(Cluster cluster, TablePath path, Map<String, String> options, List<Field> columns) {
        alter(
                cluster,
                DeclaredOptions.alteration(cluster.table(path), options, List.of())
                        .addAllAddColumns(FieldMetas.encode(columns)));
    }
}
