package io.firth.spark.join;

import com.google.common.collect.ImmutableList;
import io.firth.spark.connect.SparkReleases;
import io.firth.spark.scan.ScanSpec;
import io.firth.spark.types.Scala;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.physical.Distribution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import scala.jdk.javaapi.CollectionConverters;

/** Joins its child's rows with the rows that their keys have in a Firth table, as of one cut. */
public final class LookupJoinExec extends SparkPlan {
    private static final long serialVersionUID = 1L;

    /**
     * What to join.
     *
     * @param keyColumns the ids of the columns that {@code rows} has key expressions for
     * @param together what the child must be shuffled by, if anything: a MERGE looks for double matches within each task
     */
    public record Spec(ScanSpec scan, LookupRead read, int[] keyColumns, JoinRows rows, List<Expression> together) {
        @Override
        public String toString() {
            return scan.table() + ", " + rows.kind() + ", by " + scan.table().names(keyColumns);
        }
    }

    /** Null in a copy that was sent to a task, which only happens as a passenger in a parent's closure. */
    private final transient Spec spec;

    private final SparkPlan child;
    private final ImmutableList<Attribute> output;
    private final SQLMetric outputRows;
    private final SQLMetric probedKeys;
    private final SQLMetric fetchedRows;

    /** Public because Spark copies plans by reflection. */
    public LookupJoinExec(Spec spec, SparkPlan child) {
        this.spec = spec;
        this.child = child;
        output = ImmutableList.copyOf(spec.rows().output());
        SparkContext context = SparkSession.active().sparkContext();
        outputRows = SQLMetrics.createMetric(context, "number of output rows");
        probedKeys = SQLMetrics.createMetric(context, "keys looked up");
        fetchedRows = SQLMetrics.createMetric(context, "rows fetched");
    }

    @Override
    public RDD<InternalRow> doExecute() {
        KeyedRows.Source table = spec.read().freeze(spec.keyColumns());
        JoinRows rows = spec.rows();
        JoinRows.Metrics counted = new JoinRows.Metrics(outputRows, probedKeys, fetchedRows);
        return child.execute()
                .toJavaRDD()
                .mapPartitions(probe -> rows.join(probe, table, counted))
                .rdd();
    }

    @Override
    public scala.collection.immutable.Map<String, SQLMetric> metrics() {
        return scala.collection.immutable.Map.from(CollectionConverters.asScala(
                Map.of("numOutputRows", outputRows, "probedKeys", probedKeys, "fetchedRows", fetchedRows)));
    }

    @Override
    public scala.collection.immutable.Seq<Distribution> requiredChildDistribution() {
        return spec.together().isEmpty()
                ? super.requiredChildDistribution()
                : Scala.seq(List.of(SparkReleases.clusteredBy(spec.together())));
    }

    @Override
    public String nodeName() {
        return "FirthLookupJoin";
    }

    @Override
    public scala.collection.immutable.Seq<Attribute> output() {
        return Scala.seq(output);
    }

    @Override
    public scala.collection.immutable.Seq<SparkPlan> children() {
        return Scala.seq(List.of(child));
    }

    @Override
    public SparkPlan withNewChildrenInternal(scala.collection.immutable.IndexedSeq<SparkPlan> children) {
        return new LookupJoinExec(spec, children.apply(0));
    }

    @Override
    public int productArity() {
        return 2;
    }

    @Override
    public Object productElement(int index) {
        return index == 0 ? spec : child;
    }

    @Override
    public boolean canEqual(Object other) {
        return other instanceof LookupJoinExec;
    }
}
