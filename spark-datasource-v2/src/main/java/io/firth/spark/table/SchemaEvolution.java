package io.firth.spark.table;

import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.primitives.Ints;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.TableCommands;
import io.firth.proto.AlterTable;
import io.firth.proto.ColumnChange;
import io.firth.proto.FieldMeta;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.ColumnChanges;
import io.firth.spec.FieldMetas;
import io.firth.spec.TableSpec;
import io.firth.spec.Widening;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.spark.sql.catalyst.trees.CurrentOrigin;
import org.apache.spark.sql.catalyst.trees.Origin;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Gives a table the columns and fields that some data has beyond its own, and widens the numbers that the data has in a wider type. */
public final class SchemaEvolution {
    private static final int MAX_ATTEMPTS = 5;
    private static final Pattern BEFORE_TARGET = Pattern.compile("(?i)\\bSCHEMA\\s+EVOLUTION\\s+INTO\\s*$");

    private SchemaEvolution() {}

    /** Refuses a MERGE that no rule has evolved the table for, since Spark would drop the source's new columns. Only its text shows the clause. */
    static void checkStatement(TableSpec target) {
        Origin name = CurrentOrigin.get();
        if (name.sqlText().isDefined() && name.startIndex().isDefined()) {
            String text = name.sqlText().get();
            int start = Math.min((Integer) name.startIndex().get(), text.length());
            if (BEFORE_TARGET.matcher(text).region(0, start).find()) {
                throw UNSUPPORTED.error(
                        "WITH SCHEMA EVOLUTION needs io.firth.spark.FirthExtensions in spark.sql.extensions, and %s written out as the target.",
                        target);
            }
        }
    }

    /** The table as it would be. Nothing is changed. */
    public static TableSpec preview(TableSpec table, StructType data) {
        List<ColumnChange> changes = changes(table, data);
        if (changes.isEmpty()) {
            return table;
        }
        ColumnChanges columns = new ColumnChanges(table);
        changes.forEach(columns::apply);
        return new TableSpec(columns.finish(0));
    }

    public static TableSpec merge(Endpoint endpoint, TableSpec known, StructType data) {
        if (changes(known, data).isEmpty()) {
            return known;
        }
        Cluster cluster = endpoint.cluster();
        for (int attempt = 1; ; attempt++) {
            TableSpec table = cluster.spec(cluster.describe(known.id()).getTable());
            List<ColumnChange> changes = changes(table, data);
            try {
                return changes.isEmpty()
                        ? table
                        : TableCommands.alter(
                                cluster,
                                AlterTable.newBuilder()
                                        .setTableId(table.id())
                                        .setExpectedSchemaId(table.schemaId())
                                        .addAllColumnChanges(changes));
            } catch (FirthException e) {
                // Another writer may have brought the same columns.
                if (e.code() != ErrorCode.COLUMNS_CHANGED || attempt == MAX_ATTEMPTS) {
                    throw e;
                }
            }
        }
    }

    private static List<ColumnChange> changes(TableSpec table, StructType data) {
        List<ColumnChange> changes = new ArrayList<>();
        compare(List.of(), table.schema().columns(), data, changes);
        // The type of such a column is settled, so the data is cast to it.
        changes.removeIf(change -> change.hasRetype()
                && Ints.contains(table.placingColumns(), table.schema().find(change.getPath(0))));
        return changes;
    }

    private static void compare(List<String> parent, List<Field> own, StructType data, List<ColumnChange> changes) {
        for (StructField given : data.fields()) {
            List<String> path = Scala.concat(parent, List.of(given.name()));
            own.stream()
                    .filter(field -> field.name().equalsIgnoreCase(given.name()))
                    .findFirst()
                    .ifPresentOrElse(
                            field -> compare(path, field.type(), given.dataType(), changes),
                            () -> changes.add(ColumnChange.newBuilder()
                                    .addAllPath(path)
                                    .setAdd(encoded(
                                            path,
                                            given.dataType().asNullable(),
                                            given.getComment().getOrElse(() -> "")))
                                    .build()));
        }
    }

    private static void compare(
            List<String> path, DataType own, org.apache.spark.sql.types.DataType given, List<ColumnChange> changes) {
        if (given instanceof StructType struct && own.kind() == DataType.Kind.STRUCT) {
            compare(path, own.children(), struct, changes);
        } else if (given instanceof ArrayType array && own.kind() == DataType.Kind.ARRAY) {
            compare(Scala.concat(path, List.of("element")), own.child(0), array.elementType(), changes);
        } else if (given instanceof MapType map && own.kind() == DataType.Kind.MAP) {
            compare(Scala.concat(path, List.of("value")), own.child(0).child(1), map.valueType(), changes);
        } else if (given instanceof NumericType) {
            DataType wider = SparkTypes.fromSpark(String.join(".", path), given);
            if (!wider.equals(own) && Widening.widensInEveryLake(own, wider)) {
                changes.add(ColumnChange.newBuilder()
                        .addAllPath(path)
                        .setRetype(encoded(path, given, ""))
                        .build());
            }
        }
    }

    private static FieldMeta encoded(List<String> path, org.apache.spark.sql.types.DataType type, String comment) {
        return FieldMetas.encode(List.of(Columns.field(path.get(path.size() - 1), type, true, comment)))
                .get(0);
    }
}
