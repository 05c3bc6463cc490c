package io.firth.spark.table;

import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.protobuf.ByteString;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.PartitionCommands;
import io.firth.proto.Change;
import io.firth.proto.Clearing;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.PartitionMeta;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.scan.ScanOutput;
import io.firth.spark.types.ArrowLayoutVector;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.SparkTypes;
import io.firth.spark.write.ChangeStaging;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import io.firth.spec.ValueRules;
import io.firth.table.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.types.StructType;

/** Gives the rows of a partition other values in the partition columns, in one commit that drops the old partition. Other writers wait. */
record PartitionMove(Endpoint endpoint, TableSpec table) {
    void run(ByteString from, ByteString to) {
        if (table.constantColumns().length < table.partitionColumns().length
                || table.merging().autoIncrement() >= 0
                || Arrays.stream(table.allColumns())
                        .anyMatch(column -> ValueRules.of(table, column).hasGeneratedSql())) {
            throw UNSUPPORTED.error(
                    "A partition of %s cannot be renamed, because the table has periods, generated columns or auto-increment ids. Use UPDATE.",
                    table);
        }
        Cluster cluster = endpoint.cluster();
        List<Expression> before = values(from);
        List<Expression> after = values(to);
        List<String> names = table.names(table.partitionColumns());
        List<Alias> moved = new ArrayList<>(table.schema().names().stream()
                .map(name -> Catalyst.alias(
                        names.contains(name) ? after.get(names.indexOf(name)) : Catalyst.column(name), name))
                .toList());
        if (!table.keyed()) {
            moved.add(Catalyst.alias(Catalyst.column(ScanOutput.BUCKET), "bucket"));
        }
        moved.add(Catalyst.alias(Literal.FalseLiteral(), "deleted"));
        Expression inside = IntStream.range(0, names.size())
                .<Expression>mapToObj(i -> new EqualNullSafe(Catalyst.column(names.get(i)), before.get(i)))
                .reduce(And::new)
                .orElseThrow();
        ChangeStaging.commitAlone(endpoint, table, "RENAME PARTITION", commit -> {
            List<Long> old = PartitionCommands.list(cluster, table).stream()
                    .filter(partition -> partition.getKey().equals(from))
                    .map(PartitionMeta::getId)
                    .toList();
            commit.clear(table, Clearing.newBuilder().addAllPartitions(old).setDrop(true));
            return Catalyst.dataset(Catalyst.project(
                    moved, new Filter(inside, Catalyst.relation(new Tables(endpoint, true).stored(table)))));
        });
        // One without rows has not come into being yet.
        cluster.change(Change.newBuilder()
                .setEnsurePartitions(
                        EnsurePartitions.newBuilder().setTableId(table.id()).addKeys(to)));
    }

    private List<Expression> values(ByteString key) {
        List<Field> fields = table.fields(table.partitionColumns());
        StructType types = SparkTypes.struct(fields);
        InternalRow row = ArrowLayoutVector.row(fields, Partitions.values(table, key));
        return IntStream.range(0, types.size())
                .<Expression>mapToObj(i -> new Literal(
                        row.get(i, types.apply(i).dataType()), types.apply(i).dataType()))
                .toList();
    }
}
