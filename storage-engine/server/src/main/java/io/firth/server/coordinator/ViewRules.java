package io.firth.server.coordinator;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.IN_USE;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import com.google.protobuf.InvalidProtocolBufferException;
import io.firth.FirthException;
import io.firth.commit.Conditions;
import io.firth.commit.Owners;
import io.firth.proto.CommitRequest;
import io.firth.proto.LeaseMeta;
import io.firth.proto.MarkView;
import io.firth.proto.Property;
import io.firth.proto.PropertyUpdate;
import io.firth.proto.TableMeta;
import io.firth.proto.ViewSource;
import io.firth.proto.ViewState;
import io.firth.spec.TableSpec;
import io.firth.spec.ViewColumns;
import java.util.Collection;
import java.util.List;

/** What ties a materialized view to its sources. */
final class ViewRules {
    private static final int MAX_ERROR_CHARS = 2000;

    private ViewRules() {}

    static void checkSourcesExist(Catalog catalog, TableMeta table) {
        table.getView().getSourcesList().forEach(source -> catalog.table(source.getTableId()));
    }

    private static boolean reads(TableState view, long tableId) {
        return view.spec.meta().getView().getSourcesList().stream().anyMatch(source -> source.getTableId() == tableId);
    }

    /** Before tables are dropped, replaced or renamed. Views among them do not count. */
    static void checkUnread(Catalog catalog, Collection<TableState> leaving) {
        for (TableState view : catalog.views()) {
            for (TableState table : view.isStaged() || leaving.contains(view) ? List.<TableState>of() : leaving) {
                if (reads(view, table.id())) {
                    throw IN_USE.error(
                            "%s is a source of the materialized view %s. Drop that first.", table.spec, view.spec);
                }
            }
        }
    }

    /** They hold nothing until the first refresh moves them. */
    static List<LeaseMeta> firstHolds(TableMeta view) {
        return view.getView().getSourcesList().stream()
                .map(source -> LeaseMeta.newBuilder()
                        .setOwner(Owners.table(view.getId()))
                        .setTableId(source.getTableId())
                        .build())
                .toList();
    }

    /** Every commit to a view is a refresh, which has a cut of each source. */
    static void checkCommit(TableSpec table, CommitRequest request) {
        boolean refreshes = request.getPropertiesList().stream()
                .anyMatch(update -> update.getProperty().getName().equals(Conditions.REFRESH)
                        && update.getTest() == PropertyUpdate.Test.NEXT);
        if (table.isView() && !refreshes) {
            throw ViewColumns.notWritable(table);
        }
        if (refreshes
                && (!table.isView()
                        || !Lists.transform(request.getHoldsList(), LeaseMeta::getTableId)
                                .equals(Lists.transform(
                                        table.meta().getView().getSourcesList(), ViewSource::getTableId)))) {
            throw INVALID_ARGUMENT.error("%s is not a materialized view of those tables.", table);
        }
    }

    static ViewState state(TableState view, CommitProperties properties, Holds holds) {
        String owner = Owners.table(view.id());
        Property refresh = properties.get(owner, Conditions.REFRESH);
        ViewState.Builder state = ViewState.newBuilder();
        try {
            state.mergeFrom(refresh.getValue());
        } catch (InvalidProtocolBufferException e) {
            throw FirthException.of(e);
        }
        view.spec
                .meta()
                .getView()
                .getSourcesList()
                .forEach(source -> holds.find(owner, source.getTableId())
                        .filter(LeaseMeta::hasFrozen)
                        .ifPresent(state::addCuts));
        return state.setRefresh(refresh.getNumber())
                .setCommit(refresh.getCommit())
                .setRefreshedAt(refresh.getSetAt())
                .setPaused(view.marks.getPaused())
                .setError(view.marks.getRefresh() == refresh.getNumber() ? view.marks.getError() : "")
                .build();
    }

    static void mark(TableState view, MarkView change, CommitProperties properties) {
        if (!view.spec.isView()) {
            throw INVALID_ARGUMENT.error("%s is not a materialized view.", view.spec);
        }
        ViewState.Builder state = view.marks.toBuilder();
        if (change.hasPaused()) {
            state.setPaused(change.getPaused());
        }
        if (change.hasError()) {
            state.setError(Ascii.truncate(change.getError(), MAX_ERROR_CHARS, "..."))
                    .setRefresh(properties
                            .get(Owners.table(view.id()), Conditions.REFRESH)
                            .getNumber());
        }
        view.marks = state.build();
    }
}
