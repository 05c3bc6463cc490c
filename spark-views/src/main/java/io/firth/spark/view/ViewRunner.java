package io.firth.spark.view;

import com.google.common.base.Throwables;
import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.FirthException;
import io.firth.proto.TableMeta;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.spark.sql.SparkSession;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the views of a catalog current that its principal may refresh, one after another and each after its sources. Any number may run at once. */
public final class ViewRunner {
    private static final Logger log = LoggerFactory.getLogger(ViewRunner.class);
    private static final Duration REST = Duration.ofMillis(500);
    private static final Duration EXTERNAL_INTERVAL = Duration.ofMinutes(1);
    private static final Duration FIRST_BACKOFF = Duration.ofSeconds(2);
    private static final Duration LONGEST_BACKOFF = Duration.ofMinutes(2);

    /** By catalog name. */
    private static final Map<String, Thread> BACKGROUND = new HashMap<>();

    /** {@code skipped} says that the view is sound, and that this runner lacks a grant to refresh it. */
    private record Backoff(Duration pause, long until, boolean skipped) {}

    private final ViewStatements views;
    private final Consumer<String> report;
    private final Map<Long, Backoff> failing = new HashMap<>();

    public ViewRunner(ViewStatements views, Consumer<String> report) {
        this.views = views;
        this.report = report;
    }

    /** Does nothing if one is running for the catalog. It ends with Spark. */
    static synchronized void start(ViewStatements views) {
        if (!Optional.ofNullable(BACKGROUND.get(views.catalog()))
                .map(Thread::isAlive)
                .orElse(false)) {
            Thread thread = Threads.named("views").newThread(() -> {
                SparkSession.setActiveSession(views.user());
                // Those of the statement that started it.
                views.user().sparkContext().setLocalProperties(new java.util.Properties());
                new ViewRunner(views, log::info).runUntilStopped();
            });
            BACKGROUND.put(views.catalog(), thread);
            thread.start();
        }
    }

    static synchronized void stop(String catalog) {
        Thread thread = BACKGROUND.remove(catalog);
        if (thread != null) {
            thread.interrupt();
            Uninterruptibles.joinUninterruptibly(thread, Duration.ofMinutes(1));
        }
    }

    private boolean isStopped() {
        return Thread.currentThread().isInterrupted()
                || views.user().sparkContext().isStopped();
    }

    public void runUntilStopped() {
        try {
            while (!isStopped()) {
                try {
                    runOnce();
                } catch (FirthException e) {
                    report.accept("The views cannot be listed: " + e.getMessage());
                    Thread.sleep(FIRST_BACKOFF.toMillis());
                }
                Thread.sleep(REST.toMillis());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Returns whether no view has failed. */
    @CanIgnoreReturnValue
    public boolean runOnce() {
        List<TableMeta> all = ViewStatus.list(views.endpoint().cluster(), "");
        failing.keySet().retainAll(Lists.transform(all, TableMeta::getId));
        for (TableMeta view : all) {
            Backoff backoff = failing.get(view.getId());
            if (!isStopped() && (backoff == null || System.nanoTime() - backoff.until() > 0)) {
                refreshIfDue(
                        view,
                        backoff == null
                                ? FIRST_BACKOFF
                                : Collections.min(List.of(backoff.pause().multipliedBy(2), LONGEST_BACKOFF)));
            }
        }
        return failing.values().stream().allMatch(Backoff::skipped);
    }

    private void refreshIfDue(TableMeta view, Duration pauseOnFailure) {
        String name = view.getDatabase() + "." + view.getName();
        boolean ownerDenied = false;
        try {
            ViewStatus status = ViewStatus.of(views.endpoint().cluster(), view.getId());
            ownerDenied = status.state().getOwnerDenied();
            boolean old = view.getView().getExternal()
                    && System.currentTimeMillis() - status.state().getRefreshedAt() > EXTERNAL_INTERVAL.toMillis();
            if (!status.state().getPaused()
                    && (old || status.isBehind() || !status.state().getError().isEmpty())) {
                Refresh.Outcome outcome =
                        views.refresh(views.endpoint().cluster().spec(view), false);
                report.accept(String.format(
                        Locale.ROOT, "%s: %s refresh, %,d rows read", name, outcome.mode(), outcome.rowsRead()));
            }
            failing.remove(view.getId());
        } catch (Exception | StackOverflowError | LinkageError e) {
            if (Throwables.getCausalChain(e).stream().anyMatch(InterruptedException.class::isInstance)) {
                Thread.currentThread().interrupt();
            } else if (!isStopped()) {
                boolean skipped = Refresh.isDenial(e) && !ownerDenied;
                Backoff before = failing.put(
                        view.getId(),
                        new Backoff(pauseOnFailure, System.nanoTime() + pauseOnFailure.toNanos(), skipped));
                if (!skipped || before == null || !before.skipped()) {
                    report.accept(name + (skipped ? " is skipped: " : " failed: ") + Refresh.describe(e));
                }
            }
        }
    }
}
