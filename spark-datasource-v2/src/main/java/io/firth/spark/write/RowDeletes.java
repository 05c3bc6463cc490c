package io.firth.spark.write;

import static io.firth.ErrorCode.UNSUPPORTED;

import io.firth.client.write.StagedCommit;
import io.firth.spark.connect.Sessions;
import io.firth.spark.connect.SparkReleases;
import io.firth.spark.errors.SparkErrors;
import io.firth.spark.scan.FrozenRead;
import io.firth.spark.scan.ScanOutput;
import io.firth.spark.types.Catalyst;
import io.firth.spec.TableSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.analysis.UnresolvedExtractValue;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.logical.DeleteFromTable;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.WriteDelta;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.types.DataTypes;

/** Deletes the rows that match a condition, one by one, for the statements that Spark does not plan that way itself. */
public final class RowDeletes {
    private RowDeletes() {}

    /** Fails unless deletes take effect. {@code statement} is what the error calls it. */
    public static void checkApplied(TableSpec table, String statement) {
        if (!table.merging().checkDeletes(table)) {
            throw UNSUPPORTED.error(
                    "%s must delete rows of %s, whose table.delete.behavior ignores deletes.", statement, table);
        }
    }

    /**
     * What tells the generations of a log table's buckets apart, which {@code _bucket} does not. Only a writable table
     * has it.
     */
    public static Expression bucketNumber() {
        return new UnresolvedExtractValue(
                Catalyst.column(ScanOutput.ROW), Literal.create(ScanOutput.BUCKET, DataTypes.StringType));
    }

    /** Returns the scans that found them. */
    static List<FrozenRead> stage(WriteSpec write, StagedCommit commit, Expression condition) {
        TableSpec table = write.table();
        checkApplied(table, "An overwrite by this condition");
        int[] columns = table.keyed() ? table.primaryKey() : table.allColumns();
        List<Alias> values = new ArrayList<>();
        table.names(columns).forEach(name -> values.add(Catalyst.alias(Catalyst.column(name), "value")));
        if (!table.keyed()) {
            values.add(Catalyst.alias(bucketNumber(), "value"));
        }
        values.add(Catalyst.alias(Literal.TrueLiteral(), "deleted"));
        return ChangeStaging.run(
                write.endpoint(),
                commit,
                table,
                Catalyst.dataset(Catalyst.project(values, new Filter(condition, Catalyst.relation(write.stored())))),
                columns);
    }

    /** Runs the DELETE of whole partitions that this thread is in again, on a table that takes it only row by row. */
    public static void runAgain(Table rowByRow) {
        try {
            Dataset<Row> unused = Catalyst.dataset(
                    on(rowByRow, Sessions.runningQuery().orElseThrow().analyzed()));
        } catch (Exception e) {
            SparkErrors.throwIfTranslated(e);
            throw e;
        }
    }

    private static LogicalPlan on(Table table, LogicalPlan plan) {
        if (plan instanceof WriteDelta rows) {
            return SparkReleases.copy(
                    plan,
                    Map.of(
                            "originalTable",
                            SparkReleases.copy((LogicalPlan) rows.originalTable(), Map.of("table", table))));
        }
        // Spark hands a condition that is just true straight to the table.
        return plan instanceof DeleteFromTable
                ? new DeleteFromTable(Catalyst.relation(table), new And(Literal.TrueLiteral(), Literal.TrueLiteral()))
                : plan.mapChildren(child -> on(table, child));
    }
}
