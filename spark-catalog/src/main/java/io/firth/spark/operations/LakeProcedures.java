package io.firth.spark.operations;

import io.firth.FirthException;
import io.firth.lake.tiering.Adopter;
import io.firth.lake.tiering.Purge;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.LakeRequest;
import io.firth.proto.TierResult;
import io.firth.spark.sys.CatalogScope;
import io.firth.spark.sys.Procedure;
import io.firth.spark.table.CachedQueries;
import io.firth.spark.table.SparkFeature;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** The procedures that take a lake over, give it back, repair it, and wait for its erasure. */
public final class LakeProcedures implements SparkFeature {
    private static final List<Field> ROUND =
            List.of(Field.required("snapshot_id", DataType.BIGINT), Field.required("location", DataType.STRING));

    @Override
    public List<Procedure> procedures(CatalogScope scope) {
        return List.of(
                Procedure.withoutResult(
                        "adopt",
                        "Makes a table of an existing Delta, Iceberg or Paimon table, in place.",
                        List.of("table", "format", "location", "key=", "buckets=", "force="),
                        arguments -> adopt(scope, arguments)),
                new Procedure(
                        "detach",
                        "Tiers all of a table, drops it, and leaves its lake to you.",
                        List.of("table"),
                        ROUND,
                        arguments -> {
                            TableSpec table = scope.cluster().table(scope.path(arguments.get(0)));
                            List<Row> result = ask(scope, table, LakeRequest.Kind.DETACH);
                            CachedQueries.forget(table);
                            return result;
                        }),
                Procedure.withoutResult(
                        "purge_dropped",
                        "Erases what is left of the tables that were dropped and are no longer kept.",
                        List.of(),
                        arguments -> Purge.ofDroppedTables(scope.cluster())),
                new Procedure(
                        "repair_lake",
                        "Undoes what other tools have written to a table's lake, and runs a round.",
                        List.of("table"),
                        ROUND,
                        arguments -> {
                            TableSpec table = scope.cluster().table(scope.path(arguments.get(0)));
                            List<Row> result = ask(scope, table, LakeRequest.Kind.REPAIR);
                            CachedQueries.refreshLake(table);
                            return result;
                        }));
    }

    private static void adopt(CatalogScope scope, List<String> arguments) {
        try {
            TableSpec unused = new Adopter(
                            scope.cluster(), scope.endpoint().hadoop(), Procedure.isOn("force", arguments.get(5)))
                    .adopt(
                            scope.path(arguments.get(0)),
                            TableOptions.LAKE_FORMAT.parse(arguments.get(1)),
                            arguments.get(2).strip(),
                            arguments.get(3).isBlank() ? List.of() : TableOptions.PRIMARY_KEY.parse(arguments.get(3)),
                            Optional.of(arguments.get(4).strip()).filter(count -> !count.isEmpty()));
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }

    private static List<Row> ask(CatalogScope scope, TableSpec table, LakeRequest.Kind kind) {
        TierResult round = scope.cluster()
                .askWithoutDeadline(
                        CoordinatorServiceGrpc.getChangeLakeMethod(),
                        LakeRequest.newBuilder()
                                .setTableId(table.id())
                                .setKind(kind)
                                .build());
        return List.of(Row.of(round.getSnapshotId(), round.getLocation()));
    }
}
