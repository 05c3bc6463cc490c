package io.firth.spark.scan;

import static io.firth.ErrorCode.INVALID_OPTION;
import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Ints;
import io.firth.client.read.Lease;
import io.firth.filter.Filters;
import io.firth.key.BucketHasher;
import io.firth.lake.plan.FrozenPlan;
import io.firth.lake.plan.Planner;
import io.firth.lake.plan.Pruning;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.plan.Splits;
import io.firth.proto.Filter;
import io.firth.proto.SplitMeta;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.function.BucketFunction;
import io.firth.spark.types.SparkPredicates;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableSpec;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.BiFunction;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.SupportsReportPartitioning;
import org.apache.spark.sql.connector.read.SupportsRuntimeV2Filtering;
import org.apache.spark.sql.connector.read.partitioning.KeyGroupedPartitioning;
import org.apache.spark.sql.connector.read.partitioning.Partitioning;
import org.apache.spark.sql.connector.read.partitioning.UnknownPartitioning;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** A scan of a table. */
public final class TableScan extends FreezingScan implements SupportsRuntimeV2Filtering, SupportsReportPartitioning {
    /** A join with more keys than this is better served by the scan as it is. */
    private static final int MAX_RUNTIME_VALUES = 10_000;

    /** A join with a shuffle is taken to cost this many times the work of one without. */
    private static final int SHUFFLE_COST = 4;

    private final ScanSpec spec;
    private final OptionalInt limit;
    private final String pushed;
    private final BiFunction<ScanSpec, String, MicroBatchStream> streams;
    private @Nullable FrozenPlan plan;
    private Filter runtimeFilter = Filters.ALL;
    private boolean groupsByBucket;

    TableScan(ScanSpec spec, OptionalInt limit, String pushed, BiFunction<ScanSpec, String, MicroBatchStream> streams) {
        super(spec);
        this.spec = spec;
        this.limit = limit;
        this.pushed = pushed;
        this.streams = streams;
    }

    public ScanSpec spec() {
        return spec;
    }

    @Override
    protected void freeze(ScanRequest request, Lease lease) {
        SparkOptions.checkBatchOfTable(spec.options(), spec.table());
        plan = new Planner(request, lease, spec.endpoint()::hadoop).plan();
    }

    private FrozenPlan plan() {
        return requireNonNull(plan);
    }

    @Override
    protected long estimatedRows() {
        return plan().splits().stream().mapToLong(Splits::rows).sum();
    }

    @Override
    protected synchronized InputPartition[] tasks() {
        if (SparkOptions.INSERT_MISSING.get(spec.options())) {
            throw INVALID_OPTION.error(
                    "lookup.insert-if-not-exists needs %s in a lookup join: joined on its whole primary key, with io.firth.spark.FirthExtensions in spark.sql.extensions.",
                    spec.table());
        }
        List<SplitMeta> splits = runtimeFilter.equals(Filters.ALL) ? plan().splits() : plan().narrow(runtimeFilter);
        read().read(runtimeFilter);
        // Spark may share this scan with another part of the query, which must not inherit the filter.
        runtimeFilter = Filters.ALL;
        SplitTasks tasks = new SplitTasks(spec);
        if (limit.isPresent()) {
            return tasks.limited(splits, limit.getAsInt());
        }
        return groupsByBucket ? tasks.byBucket(splits) : tasks.of(splits);
    }

    @Override
    protected CustomTaskMetric[] planMetrics() {
        return ScanMetrics.ofPlan(plan().cut().buckets().size(), plan().splits());
    }

    @Override
    protected MicroBatchStream stream(String checkpointLocation) {
        return streams.apply(spec, checkpointLocation);
    }

    @Override
    public StructType readSchema() {
        return spec.output().schema();
    }

    @Override
    public String description() {
        String kind = spec.request().lakeOnly()
                ? "lake scan"
                : new Pruning(spec.table(), spec.request().filter()).isLookup() ? "lookup" : "scan";
        return "Firth " + kind + " of " + spec.table() + ", PushedFilters: " + pushed
                + (limit.isPresent() ? ", PushedLimit: " + limit.getAsInt() : "");
    }

    @Override
    public NamedReference[] filterAttributes() {
        TableSpec table = spec.table();
        int[] placing = Arrays.stream(TableSpec.union(table.partitionColumns(), table.bucketKey()))
                .filter(id -> limit.isEmpty() && Ints.contains(spec.output().columns(), id))
                .toArray();
        return table.names(placing).stream().map(SparkTypes::reference).toArray(NamedReference[]::new);
    }

    @Override
    public synchronized void filter(Predicate[] predicates) {
        SparkPredicates translator = new SparkPredicates(spec.table().schema());
        for (Predicate predicate : predicates) {
            // A null joins with nothing.
            Expression[] operands = Arrays.stream(predicate.children())
                    .filter(operand -> !(operand instanceof org.apache.spark.sql.connector.expressions.Literal<?> value
                            && value.value() == null))
                    .toArray(Expression[]::new);
            if (predicate.name().equals("IN") && operands.length <= MAX_RUNTIME_VALUES) {
                runtimeFilter = Filters.and(
                        runtimeFilter,
                        operands.length == 1
                                ? Filters.NONE
                                : translator
                                        .translate(new Predicate("IN", operands))
                                        .orElse(Filters.ALL));
            }
        }
    }

    /** Whether this column of the output is the whole bucket key. Spark compares partitionings of one column only. */
    boolean hasBucketKeyAt(int position) {
        int[] columns = spec.output().columns();
        return position < columns.length && Arrays.equals(spec.table().bucketKey(), new int[] {columns[position]});
    }

    boolean hashesLike(TableScan other) {
        return BucketFunction.of(spec.table())
                .name()
                .equals(BucketFunction.of(other.spec.table()).name());
    }

    /**
     * Whether every row is in the bucket that its key says, and one task for each bucket leaves few enough cores idle.
     */
    synchronized boolean suitsBucketTasks() {
        if (limit.isPresent()) {
            return false;
        }
        read().freeze();
        TableSpec table = spec.table();
        return SplitTasks.busyCores(estimatedRows()) <= (long) SHUFFLE_COST * table.bucketCount()
                && plan().splits().stream()
                        .allMatch(split -> Splits.bucket(split).isPresent())
                && (spec.request().lakeOnly() ? plan().cut() : plan().cut().inForce())
                        .buckets().stream()
                                .map(entry -> entry.bucket().partition())
                                .allMatch(partition -> partition.getBucketPlacementsCount() == table.bucketCount()
                                        && partition.getHashFunction() == BucketHasher.functionOf(table));
    }

    synchronized void groupByBucket() {
        groupsByBucket = true;
    }

    synchronized boolean groupsByBucket() {
        return groupsByBucket;
    }

    @Override
    public synchronized Partitioning outputPartitioning() {
        TableSpec table = spec.table();
        return groupsByBucket
                ? new KeyGroupedPartitioning(new Expression[] {BucketFunction.of(table)}, table.bucketCount())
                : new UnknownPartitioning(0);
    }

    /** Lets Spark read once what a query scans twice. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof TableScan scan
                && limit.equals(scan.limit)
                && spec.identity().equals(scan.spec.identity());
    }

    @Override
    public int hashCode() {
        return spec.identity().hashCode();
    }
}
