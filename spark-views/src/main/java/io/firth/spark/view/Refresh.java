package io.firth.spark.view;

import static io.firth.ErrorCode.PERMISSION_DENIED;
import static io.firth.ErrorCode.REFRESH_CONFLICT;
import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.base.Throwables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.write.StagedCommit;
import io.firth.commit.Conditions;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.MarkView;
import io.firth.proto.TableView;
import io.firth.proto.ViewState;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.write.ChangeStaging;
import io.firth.spec.TableSpec;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Brings one view up to the present, in one commit that has its rows and its sources' cuts. */
record Refresh(SparkSession user, String catalog, Endpoint endpoint, long viewId) {
    private static final Logger log = LoggerFactory.getLogger(Refresh.class);
    private static final int MAX_CONFLICTS = 20;
    private static final Duration PUBLICATION = Duration.ofMinutes(10);

    /** The reason is empty for an incremental refresh. */
    record Outcome(String fullReason, long rowsRead) {
        String mode() {
            return fullReason.isEmpty() ? "incremental" : "full";
        }
    }

    /** A failure is also recorded with the view, unless it is only this caller's. */
    @CanIgnoreReturnValue
    Outcome run(boolean inFull) {
        for (int conflicts = 0; ; conflicts++) {
            try {
                TableView described = published();
                checkOwner(described.getView());
                TableSpec view = endpoint.cluster().spec(described.getTable());
                SparkSession session = ViewSession.of(user, catalog, view);
                return ViewSession.within(session, () -> run(session, view, described.getView(), inFull));
            } catch (Exception | StackOverflowError | LinkageError e) {
                if (FirthException.of(e).code() != ErrorCode.REFRESH_CONFLICT || conflicts == MAX_CONFLICTS) {
                    if (!isCancellation(e) && !isDenial(e)) {
                        mark(describe(e));
                    }
                    throw e;
                }
            }
        }
    }

    private void mark(String error) {
        endpoint.cluster()
                .changeIfReachable(Change.newBuilder()
                        .setMarkView(MarkView.newBuilder().setTableId(viewId).setError(error))
                        .build());
    }

    static String describe(Throwable failure) {
        Throwable telling = Throwables.getCausalChain(failure).stream()
                .filter(cause -> cause instanceof FirthException
                        || String.valueOf(cause.getMessage()).startsWith("["))
                .reduce((outer, inner) -> outer instanceof FirthException ? outer : inner)
                .orElse(Throwables.getRootCause(failure));
        return Objects.requireNonNullElse(telling.getMessage(), telling.toString())
                .lines()
                .findFirst()
                .orElse(telling.toString());
    }

    /** The commit would be refused too, but a view with nothing to commit must not pass for current. */
    private static void checkOwner(ViewState state) {
        if (state.getOwnerDenied()) {
            throw PERMISSION_DENIED.error("%s", state.getError());
        }
    }

    static boolean isDenial(Throwable failure) {
        return FirthException.of(failure).code() == PERMISSION_DENIED;
    }

    static boolean isCancellation(Throwable failure) {
        return Throwables.getCausalChain(failure).stream()
                .anyMatch(cause -> cause instanceof InterruptedException
                        || String.valueOf(cause.getMessage())
                                .matches("(?s)(\\[SPARK_JOB_CANCELLED|Job \\d+ cancelled).*"));
    }

    /** A refresh's state is known from its decision on, but its rows only once they are published. */
    private TableView published() {
        long started = System.nanoTime();
        while (true) {
            TableView view = endpoint.cluster().describe(viewId);
            if (view.getCommit() >= view.getView().getCommit()) {
                return view;
            }
            if (System.nanoTime() - started > PUBLICATION.toNanos()) {
                throw UNAVAILABLE.error(
                        "The last refresh of %s is still being published.",
                        view.getTable().getName());
            }
            try {
                Thread.sleep(20);
            } catch (InterruptedException e) {
                throw FirthException.interrupted(e);
            }
        }
    }

    private Outcome run(SparkSession session, TableSpec view, ViewState last, boolean inFull) {
        ViewQuery query = ViewQuery.of(session, endpoint, view.meta().getView().getQuery());
        query.checkAgainst(view);
        Layout layout = Layout.of(query);
        try (SourceCuts cuts = new SourceCuts(endpoint, query.sources(), last.getCutsList());
                Evaluator evaluator = new Evaluator(session)) {
            // A restore or a recovery takes the layout away, since the view may no longer match its sources.
            boolean recovered = last.getLayout().isEmpty();
            boolean purged = last.getCutsCount() < query.sources().size();
            if (!inFull && !recovered && !purged && last.getRefresh() > 0 && !query.external() && !cuts.haveChanged()) {
                if (!last.getError().isEmpty()) {
                    mark("");
                }
                return new Outcome(query.fullReason().orElse(""), 0);
            }
            ViewState.Builder next = ViewState.newBuilder()
                    .setRefresh(last.getRefresh() + 1)
                    .addAllCuts(cuts.holds())
                    .setLayout(layout.name());
            StoredRows stored = new StoredRows(view, cuts, evaluator);
            Optional<String> reason = query.fullReason()
                    .or(() -> because(inFull, "it was asked for"))
                    .or(() -> because(last.getRefresh() == 0, "it was the first"))
                    .or(() -> because(recovered, "it was restored from a backup, or its cluster was recovered"))
                    .or(() -> because(purged, "one of its sources was purged"))
                    .or(() -> because(
                            !last.getLayout().equals(layout.name()),
                            "this release of Spark or Firth plans the query differently"))
                    .or(cuts::obstacle)
                    .or(() -> {
                        evaluator.tune(user, cuts.areFew());
                        return tryIncrementally(
                                view, evaluator, () -> layout.changes(cuts, evaluator, stored), next.build());
                    });
            if (reason.isPresent()) {
                evaluator.tune(user, false);
                Dataset<Row> rows = layout.rows(cuts, evaluator);
                try (StagedCommit commit = new StagedCommit(endpoint.cluster())) {
                    commit.begin(view);
                    stage(
                            commit,
                            view,
                            evaluator,
                            last.getRefresh() == 0
                                    ? rows.selectExpr("*", "false")
                                    : stored.difference(rows, stored.all()));
                    commit.commit(terms(view, next.setFullReason(reason.get()).build()));
                }
            }
            return new Outcome(reason.orElse(""), evaluator.rowsRead());
        }
    }

    private static Optional<String> because(boolean applies, String reason) {
        return applies ? Optional.of(reason) : Optional.empty();
    }

    /**
     * Returns why it did not work. Changes have rows that the tables no longer have, and pairs of rows that they never had at once, so an
     * expression can fail on them and not on the tables.
     */
    private Optional<String> tryIncrementally(
            TableSpec view, Evaluator evaluator, Supplier<Optional<Dataset<Row>>> changes, ViewState next) {
        try (StagedCommit commit = new StagedCommit(endpoint.cluster())) {
            commit.begin(view);
            try {
                changes.get().ifPresent(rows -> stage(commit, view, evaluator, rows));
            } catch (Exception e) {
                if (isCancellation(e) || isDenial(e) || FirthException.of(e).code() == ErrorCode.UNAVAILABLE) {
                    throw e;
                }
                if (endpoint.cluster().describe(viewId).getView().getRefresh() >= next.getRefresh()) {
                    throw REFRESH_CONFLICT.error("Another refresh of %s committed first.", view);
                }
                log.warn("Applying the changes to {} failed, so it is refreshed in full.", view, e);
                return Optional.of("applying the changes failed: " + describe(e));
            }
            commit.commit(terms(view, next));
            return Optional.empty();
        }
    }

    private static CommitRequest.Builder terms(TableSpec view, ViewState next) {
        CommitRequest.Builder terms = CommitRequest.newBuilder().setOperation("REFRESH");
        Conditions.refresh(view, next, terms);
        return terms;
    }

    private void stage(StagedCommit commit, TableSpec view, Evaluator evaluator, Dataset<Row> rows) {
        StructType named = new StructType(IntStream.range(0, view.schema().size())
                .mapToObj(i -> DataTypes.createStructField(
                        view.schema().column(i).name(), rows.schema().apply(i).dataType(), true))
                .toArray(StructField[]::new));
        evaluator.run(rows, rdd -> {
            ChangeStaging.run(endpoint, commit, view, rdd, named);
            return rdd;
        });
    }
}
