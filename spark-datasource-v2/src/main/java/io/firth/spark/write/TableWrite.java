package io.firth.spark.write;

import static io.firth.ErrorCode.INVALID_OPTION;

import io.firth.spark.connect.SparkOptions;
import io.firth.spark.function.BucketFunction;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableSpec;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.connector.distributions.Distribution;
import org.apache.spark.sql.connector.distributions.Distributions;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.SortOrder;
import org.apache.spark.sql.connector.metric.CustomMetric;
import org.apache.spark.sql.connector.write.DeltaBatchWrite;
import org.apache.spark.sql.connector.write.DeltaWrite;
import org.apache.spark.sql.connector.write.RequiresDistributionAndOrdering;
import org.apache.spark.sql.connector.write.streaming.StreamingWrite;

/** A planned write, and how it wants its rows spread over tasks. */
record TableWrite(WriteSpec spec, boolean hasFunctions, Supplier<StreamingWrite> sink)
        implements DeltaWrite, RequiresDistributionAndOrdering {
    /** The write of a planned command. Each kind of command has its own field for it. */
    static Optional<TableWrite> of(LogicalPlan command) {
        return IntStream.range(0, command.productArity())
                .mapToObj(i -> command.productElement(i) instanceof scala.Some<?> field
                                && field.get() instanceof TableWrite write
                        ? write
                        : null)
                .filter(Objects::nonNull)
                .findFirst();
    }

    private SparkOptions.DistributionMode mode() {
        return SparkOptions.DISTRIBUTION.get(spec.options());
    }

    /** Whether rows whose order matters go through a shuffle. */
    boolean shufflesKeys() {
        return mode() != SparkOptions.DistributionMode.NONE && spec.table().bucketKey().length > 0;
    }

    @Override
    public Distribution requiredDistribution() {
        if (mode() == SparkOptions.DistributionMode.NONE) {
            return Distributions.unspecified();
        }
        TableSpec table = spec.table();
        boolean byBucket = mode() == SparkOptions.DistributionMode.BUCKET;
        if ((byBucket ? table.bucketKey() : table.partitionColumns()).length == 0) {
            throw INVALID_OPTION.error(
                    "This sink.distribution-mode needs a table with %s, and %s has none.",
                    byBucket ? "a primary.key or a bucket.key" : "partitions", table);
        }
        // Without a catalog Spark cannot find the bucket function, and the key itself is the nearest thing.
        int[] columns = byBucket && !hasFunctions
                ? TableSpec.union(table.partitionColumns(), table.bucketKey())
                : table.partitionColumns();
        Stream<Expression> plain = table.names(columns).stream().map(SparkTypes::reference);
        return Distributions.clustered(
                Stream.concat(plain, byBucket && hasFunctions ? Stream.of(BucketFunction.of(table)) : Stream.empty())
                        .toArray(Expression[]::new));
    }

    /** When it is not strict, Spark's adaptive execution splits the busy partitions and joins the quiet ones. */
    @Override
    public boolean distributionStrictlyRequired() {
        return mode() != SparkOptions.DistributionMode.PARTITION_DYNAMIC;
    }

    @Override
    public SortOrder[] requiredOrdering() {
        return new SortOrder[0];
    }

    @Override
    public String description() {
        return "Firth write to " + spec.table();
    }

    @Override
    public DeltaBatchWrite toBatch() {
        return new SparkBatchWrite(spec);
    }

    @Override
    public StreamingWrite toStreaming() {
        return shufflesKeys() ? new InputOrder.Sink(sink.get()) : sink.get();
    }

    @Override
    public CustomMetric[] supportedCustomMetrics() {
        return WriteMetrics.all();
    }

    @Override
    public String toString() {
        return description();
    }
}
