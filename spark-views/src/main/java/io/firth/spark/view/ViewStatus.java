package io.firth.spark.view;

import static java.util.stream.Collectors.toSet;

import com.google.common.base.Strings;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.lake.follow.Backlog;
import io.firth.proto.TableMeta;
import io.firth.proto.TableView;
import io.firth.proto.ViewMeta;
import io.firth.proto.ViewState;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** How a view stands against its sources now. */
public record ViewStatus(TableSpec view, ViewState state, List<SourceStep> sources) {
    public static final List<Field> FIELDS = List.of(
            Field.required("name", DataType.STRING),
            Field.required("state", DataType.STRING),
            Field.required("mode", DataType.STRING),
            Field.of("reason", DataType.STRING),
            Field.required("sources", DataType.array(DataType.STRING)),
            Field.of("lag_records", DataType.BIGINT),
            Field.of("lag_ms", DataType.BIGINT),
            Field.required("refreshed_at", DataType.TIMESTAMP),
            Field.of("last_error", DataType.STRING),
            Field.required("query", DataType.STRING));

    static ViewStatus of(Cluster cluster, long viewId) {
        TableView view = cluster.describe(viewId);
        return new ViewStatus(
                cluster.spec(view.getTable()),
                view.getView(),
                view.getView().getCutsList().stream()
                        .map(held -> new SourceStep(held.getFrozen(), Cut.take(cluster, held.getTableId())))
                        .toList());
    }

    /** Those of every database, if the name is empty. A view comes after its sources. */
    static List<TableMeta> list(Cluster cluster, String database) {
        return cluster.tables(database).getTablesList().stream()
                .filter(TableMeta::hasView)
                .sorted(Comparator.comparingLong(TableMeta::getId))
                .toList();
    }

    /** The rows of {@code sys.views}. */
    public static List<Row> rows(Cluster cluster, String database) {
        List<Row> rows = new ArrayList<>();
        Set<Long> stale = new HashSet<>();
        Set<Long> wanted =
                list(cluster, database).stream().map(TableMeta::getId).collect(toSet());
        for (TableMeta view : list(cluster, "")) {
            seen(cluster, view).ifPresent(status -> {
                boolean behind = status.isBehind()
                        || status.sources.stream()
                                .anyMatch(source ->
                                        stale.contains(source.cut().table().id()));
                if (behind) {
                    stale.add(view.getId());
                }
                if (wanted.contains(view.getId())) {
                    rows.add(status.row(cluster, behind));
                }
            });
        }
        return rows;
    }

    /** Empty if it has been dropped meanwhile. */
    private static Optional<ViewStatus> seen(Cluster cluster, TableMeta view) {
        try {
            return Optional.of(of(cluster, view.getId()));
        } catch (FirthException e) {
            if (e.code() == ErrorCode.PERMISSION_DENIED) {
                return Optional.of(new ViewStatus(
                        cluster.spec(view), cluster.describe(view.getId()).getView(), List.of()));
            }
            if (e.code() != ErrorCode.TABLE_NOT_FOUND) {
                throw e;
            }
            return Optional.empty();
        }
    }

    boolean isBehind() {
        return state.getCutsCount() < view.meta().getView().getSourcesCount()
                || sources.stream().anyMatch(SourceStep::hasChanged);
    }

    private Row row(Cluster cluster, boolean behind) {
        ViewMeta meta = view.meta().getView();
        boolean visible = !meta.getExternal() && sources.size() == state.getCutsCount();
        List<Backlog> backlogs = sources.stream()
                .map(source -> Backlog.behind(cluster, source.cut(), source.reached()))
                .toList();
        long now = System.currentTimeMillis();
        long since = backlogs.stream()
                .flatMapToLong(backlog -> backlog.since().stream())
                .min()
                .orElse(now);
        String reason = !meta.getFullReason().isEmpty() || state.getRefresh() == 1
                ? meta.getFullReason()
                : state.getFullReason();
        return Row.of(
                view.toString(),
                state.getPaused()
                        ? "PAUSED"
                        : !state.getError().isEmpty() ? "FAILED" : behind ? "BEHIND" : visible ? "CURRENT" : "UNKNOWN",
                reason.isEmpty() ? "incremental" : "full",
                Strings.emptyToNull(reason),
                sources.stream().map(source -> source.cut().table().toString()).toList(),
                visible ? backlogs.stream().mapToLong(Backlog::records).sum() : null,
                visible ? Math.max(0, now - since) : null,
                Instant.ofEpochMilli(state.getRefreshedAt()),
                Strings.emptyToNull(state.getError()),
                meta.getQuery());
    }
}
