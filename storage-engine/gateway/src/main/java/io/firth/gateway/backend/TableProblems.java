package io.firth.gateway.backend;

import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.proto.ClusterStatus;
import io.firth.proto.TableList;
import io.firth.proto.TableMeta;
import io.firth.proto.TieringStatus;
import io.firth.wire.Router;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Sentences about the tables whose tiering rounds fail, and the views whose refreshes do. */
public final class TableProblems {
    private static final int MAX_TABLES = 20;

    private TableProblems() {}

    /** Only the coordinator knows of them, and the status already says so if it has no leader. */
    public static ClusterStatus addedTo(ClusterStatus status, Cluster cluster) {
        if (status.getView().getGroupsList().stream()
                .noneMatch(group -> group.getId() == Router.COORDINATOR && group.getLeader() != 0)) {
            return status;
        }
        try {
            TableList tables = cluster.tables("");
            return status.toBuilder()
                    .addAllProblems(of(tables))
                    .addAllProblems(ofViews(tables, cluster))
                    .build();
        } catch (FirthException e) {
            return status.toBuilder()
                    .addProblems("Whether tiering works is not known: " + e.getMessage())
                    .build();
        }
    }

    private static List<String> ofViews(TableList tables, Cluster cluster) {
        return tables.getTablesList().stream()
                .filter(TableMeta::hasView)
                .flatMap(view -> Stream.of(
                                cluster.describe(view.getId()).getView().getError())
                        .filter(error -> !error.isEmpty())
                        .map(error -> "The last refresh of the view %s.%s has failed: %s"
                                .formatted(view.getDatabase(), view.getName(), error)))
                .limit(MAX_TABLES)
                .toList();
    }

    private static List<String> of(TableList tables) {
        List<String> problems = new ArrayList<>();
        for (TableMeta table : tables.getTablesList()) {
            TieringStatus tiering = tables.getTieringOrDefault(table.getId(), TieringStatus.getDefaultInstance());
            if (!tiering.getErrorCode().isEmpty()) {
                problems.add(describe(table.getDatabase() + "." + table.getName(), tiering));
            }
        }
        if (problems.size() > MAX_TABLES) {
            String rest = "Tiering of %s more tables fails. sys.tiering lists them all."
                    .formatted(problems.size() - MAX_TABLES);
            problems.subList(MAX_TABLES, problems.size()).clear();
            problems.add(rest);
        }
        return problems;
    }

    private static String describe(String table, TieringStatus tiering) {
        Instant next = Instant.ofEpochMilli(Math.max(tiering.getRetryAt(), tiering.getFailedAt()));
        return "Tiering of %s has failed %s: %s\n  The next round is due at %s. To run it now: firth tier %s"
                .formatted(
                        table,
                        tiering.getFailures() > 1 ? tiering.getFailures() + " times in a row" : "once",
                        tiering.getError(),
                        next.truncatedTo(ChronoUnit.SECONDS),
                        table);
    }
}
