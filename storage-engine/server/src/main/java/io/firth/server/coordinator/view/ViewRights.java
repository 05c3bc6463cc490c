package io.firth.server.coordinator.view;

import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.PERMISSION_DENIED;
import static io.firth.proto.Grant.Right.ADMIN;
import static io.firth.proto.Grant.Right.READ;
import static io.firth.proto.Grant.Right.WRITE;

import io.firth.proto.MomentReply;
import io.firth.proto.TableView;
import io.firth.proto.ViewState;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.security.Caller;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What a caller may do with materialized views, and know of them. A refresh needs the rights of both its caller and the view's owner. */
public record ViewRights(Caller caller, Catalog catalog) {
    /** Passes for a table that is no view. */
    public void checkMayRefresh(TableSpec view) {
        checkMayReadSources(view);
        ownerDenial(view).ifPresent(denial -> {
            throw PERMISSION_DENIED.error("%s", denial);
        });
    }

    public void checkMayReadSources(TableSpec view) {
        sources(view).forEach(source -> caller.check(READ, source, "every source of " + view));
    }

    private Stream<TableSpec> sources(TableSpec view) {
        return view.meta().getView().getSourcesList().stream()
                .flatMap(source -> catalog.find(source.getTableId()).stream());
    }

    /** It may name a source, as the view's query does. */
    private Optional<String> ownerDenial(TableSpec view) {
        String name = view.meta().getView().getOwner();
        if (name.isEmpty()) {
            return Optional.empty();
        }
        Caller owner = caller.rights().of(name);
        return sources(view)
                .filter(source -> !owner.may(READ, source))
                .map(source -> "the read grant on " + source)
                .findFirst()
                .or(() -> Optional.of("the write grant on it").filter(grant -> !owner.may(WRITE, view)))
                .or(() -> Optional.of("the admin grant on the cluster")
                        .filter(grant -> view.meta().getView().getExternal() && !owner.may(ADMIN, "", "")))
                .map(grant -> view + " is refreshed with the rights of its owner '" + name + "', who needs " + grant
                        + ". Give that back, or become the owner with CREATE OR REPLACE MATERIALIZED VIEW.");
    }

    /** Adds to a view's state that its owner has lost a right, and leaves out reasons that may quote rows which the caller may not read. */
    public TableView shown(TableView described) {
        if (!described.hasView()) {
            return described;
        }
        TableSpec view = catalog.table(described.getTable().getId());
        ViewState.Builder state = described.getView().toBuilder();
        if (!sources(view).allMatch(source -> caller.may(READ, source))) {
            state.clearFullReason();
            state.setError(state.getError().isEmpty() ? "" : "Only those who may read its sources see why.");
        }
        ownerDenial(view).ifPresent(denial -> state.setOwnerDenied(true).setError(denial));
        return described.toBuilder().setView(state).build();
    }

    /** A moment's readers have no use for them. */
    public static MomentReply withoutReasons(MomentReply moment) {
        MomentReply.Builder plain = moment.toBuilder();
        for (int i = 0; i < moment.getTablesCount(); i++) {
            if (moment.getTables(i).getView().hasView()) {
                plain.getTablesBuilder(i)
                        .getViewBuilder()
                        .getViewBuilder()
                        .clearError()
                        .clearFullReason();
            }
        }
        return plain.build();
    }

    /** For a table that is to lose its name. The catalog's own refusal would name the view. */
    public void checkNoneHidden(TableSpec source, List<TableSpec> views) {
        for (TableSpec view : views) {
            if (!caller.may(READ, view)) {
                String owner = view.meta().getView().getOwner();
                throw IN_USE.error(
                        "%s is a source of a materialized view that you may not read. Ask %san administrator of the cluster to drop that first.",
                        source, owner.isEmpty() ? "" : "its owner '" + owner + "' or ");
            }
        }
    }
}
