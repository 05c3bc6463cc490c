package io.firth.server.coordinator.view;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.commit.Conditions;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.MarkView;
import io.firth.proto.RenameTable;
import io.firth.proto.ViewState;
import io.firth.server.coordinator.TestMetadata;
import io.firth.testing.TestTables;
import org.junit.jupiter.api.Test;

class MaterializedViewsTest {
    private final TestMetadata state = new TestMetadata();

    private final long source = state.create(TestTables.LOG);
    private final long view = createView(source);

    private long createView(long of) {
        Change.Builder creation = TestMetadata.creation(TestTables.freshPath(), TestMetadata.VIEW, false);
        creation.getCreateTableBuilder()
                .getTableBuilder()
                .getViewBuilder()
                .setQuery("SELECT 1")
                .addSourcesBuilder()
                .setTableId(of);
        return state.change(creation).getTable().getId();
    }

    @Test
    void aSourceStaysForAsLongAsItsViewDoes() {
        assertRefused(ErrorCode.TABLE_NOT_FOUND, "999", () -> createView(999));
        assertRefused(ErrorCode.IN_USE, "Drop that first", () -> state.drop(source, true));
        assertRefused(
                ErrorCode.IN_USE,
                "Drop that first",
                () -> state.change(Change.newBuilder()
                        .setRenameTable(RenameTable.newBuilder()
                                .setTableId(source)
                                .setDatabase("default")
                                .setName("other"))));
        assertThat(state.holds().on(source, state.now())).hasSize(1);

        state.drop(view, false);
        assertThat(state.holds().on(source, state.now())).isEmpty();
        state.drop(source, false);
    }

    @Test
    void aRefreshEndsTheErrorBeforeItButNotAPause() {
        MarkView.Builder mark = MarkView.newBuilder().setPaused(true).setError("broken");
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "not a materialized view",
                () -> state.change(Change.newBuilder().setMarkView(mark.setTableId(source))));
        state.change(Change.newBuilder().setMarkView(mark.setTableId(view)));
        assertThat(state.view(view).getView().getError()).isEqualTo("broken");

        CommitRequest.Builder refresh = state.begin(view);
        Conditions.refresh(
                state.catalog().table(view),
                ViewState.newBuilder().setRefresh(1).build(),
                refresh);
        state.decide(refresh);
        assertThat(state.view(view).getView())
                .extracting(ViewState::getRefresh, ViewState::getError, ViewState::getPaused)
                .containsExactly(1L, "", true);
    }
}
