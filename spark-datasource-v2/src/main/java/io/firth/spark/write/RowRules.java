package io.firth.spark.write;

import static java.util.stream.Collectors.joining;

import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.proto.FieldMeta;
import io.firth.row.JavaValues;
import io.firth.spark.types.SparkRow;
import io.firth.spec.TableSpec;
import io.firth.spec.ValueRules;
import io.firth.table.Field;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.InternalRow;

/**
 * What a table's defaults, generated columns, identities and checks make of the rows of one write.
 *
 * @param columns those of the completed rows. Checks follow them there, each true if it is broken
 * @param identities the positions of the identity columns that are to be filled
 */
record RowRules(WriteColumns columns, RowProjection projection, int[] identities, ArrayList<Demand> demands)
        implements Serializable {
    /** What stands in a NOT NULL identity column that a statement leaves out. */
    static final long NO_IDENTITY = Long.MIN_VALUE;

    /** Where the rows come from. */
    enum Origin {
        NEW,
        /** They set only some columns of a key's row. */
        PARTIAL,
        /** Their generated values are those from before the update. */
        UPDATED,
        /** The table has had them as they are. */
        RESTORED
    }

    /** {@code shown} are the positions of the values that explain a failure. */
    record Demand(String name, String sql, int[] shown) implements Serializable {}

    /** Empty if there is nothing to do. {@code region} is a condition that every row must meet. */
    static Optional<RowRules> of(TableSpec table, WriteColumns given, Origin origin, Optional<String> region) {
        boolean hasRules = table.meta().getChecksCount() > 0
                || table.meta().getColumnsList().stream().anyMatch(FieldMeta::hasRule);
        return given.ids().length == 0 || !(hasRules || region.isPresent())
                ? Optional.empty()
                : Optional.of(new RowRulesBuilder(table, given, origin).build(region));
    }

    /** Not thread-safe. Each result is valid until the next. */
    UnaryOperator<InternalRow> open(Cluster cluster, TableSpec table, int partition) {
        UnaryOperator<InternalRow> completing = projection.open(partition);
        List<Identities> sources = Arrays.stream(identities)
                .mapToObj(position -> new Identities(cluster, table, columns.ids()[position]))
                .toList();
        return given -> {
            InternalRow row = completing.apply(given);
            for (int i = 0; i < identities.length; i++) {
                sources.get(i).fill(row, identities[i]);
            }
            for (int i = 0; i < demands.size(); i++) {
                if (row.getBoolean(columns.ids().length + i)) {
                    throw broken(table, demands.get(i), row);
                }
            }
            return row;
        };
    }

    private FirthException broken(TableSpec table, Demand demand, InternalRow row) {
        SparkRow values = new SparkRow(columns.input()).of(row);
        List<Field> fields = table.fields(columns.ids());
        return ValueRules.violated(
                table,
                demand.name(),
                demand.sql(),
                Arrays.stream(demand.shown())
                        .mapToObj(i -> fields.get(i).name() + " = "
                                + JavaValues.get(fields.get(i).type(), values, i))
                        .collect(joining(", ")));
    }
}
