package io.firth.spark.view;

import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.client.read.Cut;
import io.firth.spark.feed.Feed;
import io.firth.spark.types.Scala;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Gives a query's rows, and then its changes as they happen. It stores nothing, so it needs only the right to read. */
public final class ChangeFollower {
    private static final Duration REST = Duration.ofMillis(200);

    /** Takes rows with {@code _change_type} and the query's columns, deletes first. It is called at least once. */
    public interface Sink {
        void take(Dataset<Row> changes) throws IOException;
    }

    private final ViewStatements views;
    private final SparkSession session;
    private final ViewQuery query;
    private final RowLayout layout;

    private ChangeFollower(ViewStatements views, SparkSession session, String text) {
        this.views = views;
        this.session = session;
        query = ViewQuery.of(session, views.endpoint(), text);
        if (query.external()) {
            throw UNSUPPORTED.error(
                    "EMIT CHANGES cannot follow this query, because %s.",
                    query.fullReason().orElseThrow());
        }
        layout = new RowLayout(
                query.fullReason().isPresent() ? query.plan() : ExactSum.inPlaceOfRoundingSums(query.plan()));
    }

    /** Returns once {@code stopped} holds. */
    public static void follow(ViewStatements views, String query, Sink sink, BooleanSupplier stopped) {
        SparkSession session = ViewSession.open(
                views.user(),
                views.catalog(),
                ViewSession.capture(views.user(), views.catalog(), query).build());
        ViewSession.within(session, () -> {
            new ChangeFollower(views, session, query).run(sink, stopped);
            return session;
        });
    }

    private void run(Sink sink, BooleanSupplier stopped) {
        SourceCuts shown = new SourceCuts(views.endpoint(), query.sources(), List.of());
        try {
            emit(sink, shown, true);
            while (!stopped.getAsBoolean()) {
                Uninterruptibles.sleepUninterruptibly(REST);
                if (shown.holds().stream()
                        .anyMatch(held -> new SourceStep(
                                        held.getFrozen(),
                                        Cut.take(views.endpoint().cluster(), held.getTableId()))
                                .hasChanged())) {
                    // The earlier cuts are held until they have been read once more.
                    try (SourceCuts earlier = shown) {
                        shown = new SourceCuts(views.endpoint(), query.sources(), earlier.holds());
                        emit(sink, shown, false);
                    }
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            shown.close();
        }
    }

    private void emit(Sink sink, SourceCuts cuts, boolean first) throws IOException {
        try (Evaluator evaluator = new Evaluator(session)) {
            evaluator.tune(views.user(), !first);
            Optional<ComputedRows> net = netChanges(cuts, evaluator, first);
            if (net.isPresent()) {
                LogicalPlan plan = layout.plan();
                List<String> columns = Scala.concat(
                        List.of("if(net < 0, 'delete', 'insert')"),
                        Plans.names("c", plan.output().size()));
                List<String> names = Scala.concat(
                        List.of(Feed.CHANGE_TYPE.name()), List.of(plan.schema().fieldNames()));
                sink.take(evaluator
                        .dataset(net.get())
                        .orderBy("net")
                        .selectExpr("*", "explode(sequence(1, abs(net)))")
                        .selectExpr(columns.toArray(String[]::new))
                        .toDF(names.toArray(String[]::new)));
            }
        }
    }

    private Optional<ComputedRows> netChanges(SourceCuts cuts, Evaluator evaluator, boolean first) {
        LogicalPlan plan = layout.plan();
        Function<LogicalPlan, ComputedRows> net = changes -> evaluator.hold(layout.net(evaluator, changes));
        if (first) {
            return Optional.of(net.apply(Deltas.weighted(cuts.now(plan), Plans.output(plan), Plans.number(1))));
        }
        if (query.fullReason().isEmpty() && cuts.obstacle().isEmpty()) {
            try {
                return new Deltas(cuts, evaluator).of(plan).map(net);
            } catch (Exception e) {
                // An expression can fail on a row that came and went between the cuts.
                if (Refresh.isCancellation(e)) {
                    throw e;
                }
            }
        }
        return Deltas.difference(plan, cuts.now(plan), cuts.before(plan)).map(net);
    }
}
