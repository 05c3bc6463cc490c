package io.firth.server.coordinator.view;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.IN_USE;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import com.google.protobuf.InvalidProtocolBufferException;
import io.firth.FirthException;
import io.firth.commit.Conditions;
import io.firth.commit.Owners;
import io.firth.proto.CommitRequest;
import io.firth.proto.CoordinatorState;
import io.firth.proto.InstallTable;
import io.firth.proto.LeaseMeta;
import io.firth.proto.MarkView;
import io.firth.proto.Property;
import io.firth.proto.PropertyUpdate;
import io.firth.proto.StoredTable;
import io.firth.proto.TableMeta;
import io.firth.proto.ViewSource;
import io.firth.proto.ViewState;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.catalog.PerTable;
import io.firth.server.coordinator.catalog.TableGuard;
import io.firth.server.coordinator.catalog.TableListener;
import io.firth.server.coordinator.commit.CommitProperties;
import io.firth.server.coordinator.hold.Holds;
import io.firth.spec.Conversion;
import io.firth.spec.TableSpec;
import io.firth.spec.ViewColumns;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** What ties a materialized view to its sources, and whether it is paused or failing. */
public final class MaterializedViews implements TableListener, TableGuard {
    private static final int MAX_ERROR_CHARS = 2000;

    /** {@code marks} say whether it is paused, and have the error of the attempt after the refresh that they name. */
    public record Marked(long viewId, ViewState marks) {}

    private final Catalog catalog;
    private final CommitProperties properties;
    private final Holds holds;
    private final PerTable<ViewState> marks;
    private final SortedSet<Long> viewIds = new TreeSet<>();

    public MaterializedViews(Catalog catalog, CommitProperties properties, Holds holds, CoordinatorState saved) {
        this.catalog = catalog;
        this.properties = properties;
        this.holds = holds;
        marks = new PerTable<>(catalog, saved, StoredTable::getView);
        catalog.tables().stream().filter(TableSpec::isView).forEach(view -> viewIds.add(view.id()));
        catalog.addListener(this);
    }

    public void saveTo(CoordinatorState.Builder state) {
        marks.saveTo(state, StoredTable.Builder::setView);
    }

    private static List<Long> sources(TableMeta view) {
        return Lists.transform(view.getView().getSourcesList(), ViewSource::getTableId);
    }

    private Property lastRefresh(long viewId) {
        return properties.get(Owners.table(viewId), Conditions.REFRESH);
    }

    public ViewState state(TableSpec view) {
        Property refresh = lastRefresh(view.id());
        ViewState marked = marks.get(view.id());
        ViewState.Builder state = ViewState.newBuilder();
        try {
            state.mergeFrom(refresh.getValue());
        } catch (InvalidProtocolBufferException e) {
            throw FirthException.of(e);
        }
        sources(view.meta())
                .forEach(source -> holds.findUnnamed(Owners.table(view.id()), source)
                        .filter(LeaseMeta::hasFrozen)
                        .ifPresent(state::addCuts));
        return state.setRefresh(refresh.getNumber())
                .setCommit(refresh.getCommit())
                .setRefreshedAt(refresh.getSetAt())
                .setPaused(marked.getPaused())
                .setError(marked.getRefresh() == refresh.getNumber() ? marked.getError() : "")
                .build();
    }

    /** They hold nothing until the first refresh moves them. */
    public static List<LeaseMeta> firstHolds(TableMeta view) {
        return sources(view).stream()
                .map(source -> LeaseMeta.newBuilder()
                        .setOwner(Owners.table(view.getId()))
                        .setTableId(source)
                        .build())
                .toList();
    }

    /** Every commit of rows to a view is a refresh, which has a cut of each source. */
    public static void checkCommit(TableSpec table, CommitRequest request) {
        boolean refreshes = request.getPropertiesList().stream()
                .anyMatch(update -> update.getProperty().getName().equals(Conditions.REFRESH)
                        && update.getTest() == PropertyUpdate.Test.NEXT);
        if (table.isView() && !refreshes && !request.hasLayout()) {
            throw ViewColumns.notWritable(table);
        }
        if (refreshes
                && (!table.isView()
                        || !Lists.transform(request.getHoldsList(), LeaseMeta::getTableId)
                                .equals(sources(table.meta())))) {
            throw INVALID_ARGUMENT.error("%s is not a materialized view of those tables.", table);
        }
    }

    @Override
    public void checkCreate(TableMeta table) {
        sources(table).forEach(catalog::table);
    }

    @Override
    public void checkInstall(TableSpec staged, Optional<TableSpec> replaced, InstallTable request) {
        checkCreate(staged.meta());
        replaced.ifPresent(old -> {
            checkLoseNames(List.of(old));
            if (sources(staged.meta()).contains(old.id())) {
                throw IN_USE.error("%s cannot be replaced by a view of itself.", old);
            }
        });
    }

    /** The views that have this table as a source, without those that are staged. */
    public List<TableSpec> reading(long tableId) {
        return viewIds.stream()
                .filter(id -> !catalog.isStaged(id))
                .map(catalog::table)
                .filter(view -> sources(view.meta()).contains(tableId))
                .toList();
    }

    /** Views that are among the tables do not count. */
    @Override
    public void checkLoseNames(List<TableSpec> tables) {
        Set<Long> leaving = tables.stream().map(TableSpec::id).collect(toSet());
        for (TableSpec table : tables) {
            for (TableSpec view : reading(table.id())) {
                if (!leaving.contains(view.id())) {
                    throw IN_USE.error("%s is a source of the materialized view %s. Drop that first.", table, view);
                }
            }
        }
    }

    /** A view reads its sources by the ids of their columns, so only what it would lose is refused. */
    @Override
    public void checkAlter(TableSpec before, TableSpec after) {
        for (TableSpec view : reading(before.id())) {
            for (ViewSource source : view.meta().getView().getSourcesList()) {
                if (source.getTableId() != before.id()) {
                    continue;
                }
                TableSpec seen = after.at(source.getSchemaId());
                Conversion conversion = seen.conversionFrom(after.schemaId());
                // The first release did not say which columns a view uses.
                IntStream used = source.getSchemaId() == 0
                        ? IntStream.range(0, source.getColumns())
                        : source.getUsedColumnsList().stream().mapToInt(Integer::intValue);
                used.filter(conversion::loses).findFirst().ifPresent(column -> {
                    throw IN_USE.error(
                            "Column '%s' of %s can only be renamed or moved, because the materialized view %s uses it. Drop that first.",
                            seen.schema().column(column).name(), before, view);
                });
            }
        }
    }

    public Marked decideMark(MarkView change) {
        TableSpec view = catalog.table(change.getTableId());
        if (!view.isView()) {
            throw INVALID_ARGUMENT.error("%s is not a materialized view.", view);
        }
        ViewState.Builder state = marks.get(view.id()).toBuilder();
        if (change.hasPaused()) {
            state.setPaused(change.getPaused());
        }
        if (change.hasError()) {
            state.setError(Ascii.truncate(change.getError(), MAX_ERROR_CHARS, "..."))
                    .setRefresh(lastRefresh(view.id()).getNumber());
        }
        return new Marked(view.id(), state.build());
    }

    public void apply(Marked marked) {
        marks.set(marked.viewId(), marked.marks());
    }

    @Override
    public void created(TableSpec table) {
        if (table.isView()) {
            viewIds.add(table.id());
        }
        firstHolds(table.meta()).forEach(holds::set);
    }

    @Override
    public void dropped(List<TableSpec> tables) {
        tables.forEach(table -> viewIds.remove(table.id()));
    }
}
