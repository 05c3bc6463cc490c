package io.firth.spark.write;

import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import com.google.common.math.LongMath;
import io.firth.client.rpc.Cluster;
import io.firth.proto.AllocateIds;
import io.firth.proto.Change;
import io.firth.proto.IdentityRule;
import io.firth.row.Shape;
import io.firth.spec.TableSpec;
import io.firth.spec.ValueRules;
import io.firth.table.DataType;
import io.firth.table.Field;
import org.apache.spark.sql.catalyst.InternalRow;

/** The values of an identity column for one task, which takes them from the coordinator in growing blocks. Not thread-safe. */
final class Identities {
    private static final long LARGEST_BLOCK = 1 << 20;
    private final Cluster cluster;
    private final TableSpec table;
    private final Field column;
    private final IdentityRule rule;
    private long block = 1;
    private long next;
    private long end;

    Identities(Cluster cluster, TableSpec table, int column) {
        this.cluster = cluster;
        this.table = table;
        this.column = table.schema().column(column);
        rule = ValueRules.of(table, column).getIdentity();
    }

    /** The row has the column as a long. */
    void fill(InternalRow row, int position) {
        if (!row.isNullAt(position)
                && row.getLong(position)
                        != (column.type().equals(DataType.INT) ? Integer.MIN_VALUE : RowRules.NO_IDENTITY)) {
            if (!rule.getMayBeGiven()) {
                throw INVALID_ROW.error(
                        "Column '%s' of %s is GENERATED ALWAYS AS IDENTITY, so a write must leave it out.",
                        column.name(), table);
            }
            return;
        }
        if (next == end) {
            next = cluster.changeOnce(Change.newBuilder()
                            .setTakeIds(AllocateIds.newBuilder()
                                    .setTableId(table.id())
                                    .setCount(block)))
                    .getFirstId();
            end = next + block;
            block = Math.min(4 * block, LARGEST_BLOCK);
        }
        long value = LongMath.saturatedAdd(rule.getStart(), LongMath.saturatedMultiply(rule.getStep(), next++ - 1));
        if (value == Long.MAX_VALUE || value == Long.MIN_VALUE || !Shape.holds(column.type(), value)) {
            throw LIMIT_EXCEEDED.error("The identity column '%s' of %s has no values left.", column.name(), table);
        }
        row.setLong(position, value);
    }
}
