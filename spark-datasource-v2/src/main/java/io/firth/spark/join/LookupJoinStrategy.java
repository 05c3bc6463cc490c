package io.firth.spark.join;

import com.google.common.primitives.Ints;
import io.firth.client.read.KeyLocator;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.scan.ScanSpec;
import io.firth.spark.types.Scala;
import io.firth.spec.TableSpec;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;

/** Plans a join on a keyed table's key, or on a prefix of it, as lookups of just the keys that the other side has. */
public final class LookupJoinStrategy extends SparkStrategy {
    /** Fetching a row by key costs about this many times what scanning it does. */
    private static final int LOOKUP_COST = 20;

    @Override
    public scala.collection.immutable.Seq<SparkPlan> apply(LogicalPlan plan) {
        Optional<SparkPlan> planned = Optional.empty();
        if (plan instanceof Join join
                && join.condition().isDefined()
                && LookupSide.isPlain(List.of(join.condition().get()))) {
            planned = plan(join, join.left(), join.right(), "LEFT")
                    .or(() -> plan(join, join.right(), join.left(), "RIGHT"));
        }
        return Scala.seq(planned.stream().toList());
    }

    private static Optional<JoinRows.Kind> kind(Join join, String probeSide) {
        // It has no name in SQL, and asking for one throws.
        if (join.joinType() instanceof org.apache.spark.sql.catalyst.plans.ExistenceJoin) {
            return Optional.empty();
        }
        String type = join.joinType().sql();
        if (type.equals("INNER") || type.equals("CROSS")) {
            return Optional.of(JoinRows.Kind.INNER);
        }
        return Arrays.stream(JoinRows.Kind.values())
                .filter(kind -> type.equals(probeSide + " " + kind.name()))
                .findFirst();
    }

    private Optional<SparkPlan> plan(Join join, LogicalPlan probe, LogicalPlan other, String probeSide) {
        LookupSide side = LookupSide.of(other).orElse(null);
        // Rows that adaptive execution has broadcast already can only feed a broadcast join.
        boolean broadcast = probe instanceof org.apache.spark.sql.execution.adaptive.LogicalQueryStage stage
                && stage.physicalPlan() instanceof org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
        if (side == null || broadcast || kind(join, probeSide).isEmpty()) {
            return Optional.empty();
        }
        ScanSpec scan = side.scan().spec();
        TableSpec table = scan.table();
        Map<Integer, Expression> keys = side.keys(join.condition().get(), probe.outputSet());
        int[] known = Ints.toArray(keys.keySet());
        int[] columns = TableSpec.union(table.partitionColumns(), KeyLocator.prefixOf(table, known));
        boolean inserts = SparkOptions.INSERT_MISSING.get(scan.options());
        if (!KeyLocator.canLocate(table, known)
                || (inserts ? columns.length < table.primaryKey().length : !pays(join, probe, side))) {
            return Optional.empty();
        }
        List<Expression> probeKeys = Arrays.stream(columns).mapToObj(keys::get).toList();
        JoinRows rows = new JoinRows(
                kind(join, probeSide).orElseThrow(),
                Scala.list(probe.output()),
                probeKeys,
                side.scanned(),
                side.filters(),
                side.projections(),
                side.output(),
                join.condition().get(),
                Scala.list(join.output()));
        return Optional.of(new LookupJoinExec(
                new LookupJoinExec.Spec(
                        scan, LookupRead.of(side.scan()), columns, rows, side.numbered() ? probeKeys : List.of()),
                planLater(probe)));
    }

    private static boolean pays(Join join, LogicalPlan probe, LookupSide side) {
        SparkOptions.LookupJoin choice =
                SparkOptions.LOOKUP_JOIN.get(side.scan().spec().options());
        if (choice != SparkOptions.LookupJoin.AUTO) {
            return choice == SparkOptions.LookupJoin.ALWAYS;
        }
        if (namesStrategy(join.hint().leftHint()) || namesStrategy(join.hint().rightHint())) {
            return false;
        }
        if (probe.isStreaming()) {
            return true;
        }
        long rowBytes = 8
                + Scala.list(probe.output()).stream()
                        .mapToLong(column -> column.dataType().defaultSize())
                        .sum();
        double probeRows = probe.stats().rowCount().isDefined()
                ? probe.stats().rowCount().get().doubleValue()
                : probe.stats().sizeInBytes().doubleValue() / rowBytes;
        return probeRows * LOOKUP_COST
                < side.scan().estimateStatistics().numRows().orElse(0);
    }

    /** Adaptive execution adds hints of its own, which only rank Spark's joins. */
    private static boolean namesStrategy(scala.Option<HintInfo> hint) {
        return hint.isDefined()
                && hint.get().strategy().isDefined()
                && !hint.get().strategy().get().hintAliases().isEmpty();
    }
}
