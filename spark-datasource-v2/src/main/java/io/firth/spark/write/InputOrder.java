package io.firth.spark.write;

import io.firth.spark.connect.SparkReleases;
import io.firth.spark.types.Scala;
import java.util.List;
import org.apache.spark.sql.ExperimentalMethods;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Ascending$;
import org.apache.spark.sql.catalyst.expressions.MonotonicallyIncreasingID;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RebalancePartitions;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionByExpression;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.connector.write.streaming.StreamingDataWriterFactory;
import org.apache.spark.sql.connector.write.streaming.StreamingWrite;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import org.apache.spark.sql.execution.datasources.v2.WriteToDataSourceV2;
import org.apache.spark.sql.execution.streaming.sources.MicroBatchWrite;
import scala.collection.immutable.Seq;

/**
 * Keeps a key's rows in their input order through the shuffle that a write asks for. A task gets shuffled blocks in the order
 * in which they arrive, so the rows are numbered before the shuffle and sorted after it.
 */
final class InputOrder extends SparkStrategy {
    private static final InputOrder STRATEGY = new InputOrder();

    private InputOrder() {}

    /** Spark builds a write before it chooses strategies, so this is in time for that write, and needs no extensions. */
    static synchronized void install() {
        ExperimentalMethods methods = SparkSession.active().sessionState().experimentalMethods();
        List<SparkStrategy> strategies = Scala.list(methods.extraStrategies());
        if (!strategies.contains(STRATEGY)) {
            methods.extraStrategies_$eq(Scala.seq(Scala.concat(List.of(STRATEGY), strategies)));
        }
    }

    /** Marks a stream's sink as one that wants the order, since a micro-batch's plan has the sink and not its write. */
    record Sink(StreamingWrite sink) implements StreamingWrite {
        @Override
        public StreamingDataWriterFactory createStreamingWriterFactory(PhysicalWriteInfo info) {
            return sink.createStreamingWriterFactory(info);
        }

        @Override
        public boolean useCommitCoordinator() {
            return sink.useCommitCoordinator();
        }

        @Override
        public void commit(long epochId, WriterCommitMessage[] messages) {
            sink.commit(epochId, messages);
        }

        @Override
        public void abort(long epochId, WriterCommitMessage[] messages) {
            sink.abort(epochId, messages);
        }
    }

    @Override
    public Seq<SparkPlan> apply(LogicalPlan plan) {
        if (!wantsOrder(plan)) {
            return Scala.seq(List.of());
        }
        LogicalPlan query = plan.children().head();
        return Scala.seq(
                query instanceof RepartitionByExpression || query instanceof RebalancePartitions
                        ? List.of(planLater(plan.withNewChildren(Scala.seq(List.of(ordered(query))))))
                        : List.of());
    }

    @SuppressWarnings("deprecation") // Spark still plans every micro-batch's write as this node.
    private static boolean wantsOrder(LogicalPlan plan) {
        if (plan instanceof WriteToDataSourceV2 stream) {
            return stream.batchWrite() instanceof MicroBatchWrite batch && batch.writeSupport() instanceof Sink;
        }
        return plan instanceof V2WriteCommand
                && TableWrite.of(plan).filter(TableWrite::shufflesKeys).isPresent();
    }

    private static LogicalPlan ordered(LogicalPlan shuffle) {
        LogicalPlan input = shuffle.children().head();
        List<NamedExpression> columns = Scala.list(input.output());
        Alias position = new Alias(
                new MonotonicallyIncreasingID(),
                "_input_position",
                NamedExpression.newExprId(),
                Scala.seq(List.of()),
                scala.Option.empty(),
                Scala.seq(List.of()));
        LogicalPlan numbered = new Project(Scala.seq(Scala.concat(columns, List.of(position))), input);
        SortOrder order =
                new SortOrder(position.toAttribute(), Ascending$.MODULE$, NullsFirst$.MODULE$, Scala.seq(List.of()));
        return new Project(
                Scala.seq(columns),
                SparkReleases.create(
                        Sort.class,
                        Scala.seq(List.of(order)),
                        false,
                        shuffle.withNewChildren(Scala.seq(List.of(numbered)))));
    }
}
