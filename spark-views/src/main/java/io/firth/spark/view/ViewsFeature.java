package io.firth.spark.view;

import com.google.common.base.Strings;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.sys.CatalogScope;
import io.firth.spark.sys.ListedTable;
import io.firth.spark.sys.Procedure;
import io.firth.spark.sys.Syntax;
import io.firth.spark.table.SparkFeature;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TablePath;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.connector.catalog.Table;

/** The way into this module: the statements about views, and the procedures behind them, which need no extension. */
public final class ViewsFeature implements SparkFeature {
    private static final List<String> VIEW = List.of("view");
    private static final List<Field> OUTCOME = List.of(
            Field.required("mode", DataType.STRING),
            Field.required("rows_read", DataType.BIGINT),
            Field.of("reason", DataType.STRING));
    private static final List<Field> PLAN = List.of(Field.required("plan", DataType.STRING));

    @Override
    public void extend(SparkSessionExtensions extensions) {
        extensions.injectResolutionRule(ViewExpansion::new);
    }

    @Override
    public List<Syntax> statements() {
        return ViewSyntax.all();
    }

    @Override
    public Optional<Table> standIn(Endpoint endpoint, TableSpec table) {
        return SourceTable.inViewSession(endpoint, table);
    }

    @Override
    public List<ListedTable> systemTables(Endpoint endpoint) {
        return List.of(ListedTable.system("views", ViewStatus.FIELDS, () -> ViewStatus.rows(endpoint.cluster(), "")));
    }

    @Override
    public List<Procedure> procedures(CatalogScope scope) {
        Supplier<ViewStatements> views =
                () -> new ViewStatements(SparkSession.active(), scope.name(), scope.endpoint());
        Supplier<PlainViews> plain = () -> new PlainViews(SparkSession.active(), scope.name(), scope.endpoint());
        Function<List<String>, TablePath> view = given -> scope.path(given.get(0));
        return List.of(
                Procedure.withoutResult(
                        "create_view",
                        "Runs a CREATE MATERIALIZED VIEW statement under this name.",
                        List.of("view", "statement"),
                        given -> views.get().create(view.apply(given), given.get(1))),
                new Procedure(
                        "refresh_view",
                        "Catches a view up, and waits for it.",
                        VIEW,
                        OUTCOME,
                        given -> rows(views.get().refresh(view.apply(given), false))),
                new Procedure(
                        "recompute_view",
                        "Refreshes a view in full.",
                        VIEW,
                        OUTCOME,
                        given -> rows(views.get().refresh(view.apply(given), true))),
                Procedure.withoutResult(
                        "drop_view", "Drops a view.", VIEW, given -> views.get().drop(view.apply(given), false)),
                Procedure.withoutResult(
                        "drop_view_if_exists",
                        "Drops a view if there is one.",
                        VIEW,
                        given -> views.get().drop(view.apply(given), true)),
                Procedure.withoutResult(
                        "pause_view",
                        "Makes the jobs that refresh views skip this one.",
                        VIEW,
                        given -> views.get().setPaused(view.apply(given), true)),
                Procedure.withoutResult(
                        "resume_view",
                        "Undoes pause_view.",
                        VIEW,
                        given -> views.get().setPaused(view.apply(given), false)),
                new Procedure(
                        "explain_view",
                        "Says how a view is refreshed.",
                        VIEW,
                        PLAN,
                        given -> List.of(Row.of(views.get().explain(view.apply(given))))),
                new Procedure(
                        "explain_definition",
                        "Says how the view of a CREATE statement would be refreshed.",
                        List.of("statement"),
                        PLAN,
                        given -> List.of(Row.of(views.get().explainStatement(given.get(0))))),
                new Procedure(
                        "list_views",
                        "Lists a database's views, or with '' all.",
                        List.of("database"),
                        ViewStatus.FIELDS,
                        given -> ViewStatus.rows(scope.cluster(), given.get(0))),
                Procedure.withoutResult(
                        "start_views",
                        "Keeps all views current, in the background of this driver.",
                        List.of(),
                        given -> ViewRunner.start(views.get())),
                Procedure.withoutResult(
                        "stop_views",
                        "Ends what start_views began.",
                        List.of(),
                        given -> ViewRunner.stop(scope.name())),
                Procedure.withoutResult(
                        "create_plain_view",
                        "Runs a CREATE VIEW statement under this name.",
                        List.of("view", "statement"),
                        given -> plain.get().create(view.apply(given), given.get(1))),
                Procedure.withoutResult(
                        "alter_plain_view",
                        "Gives a plain view another query.",
                        List.of("view", "query"),
                        given -> plain.get().alter(view.apply(given), given.get(1))),
                Procedure.withoutResult(
                        "drop_plain_view",
                        "Drops a plain view.",
                        List.of("view", "if_exists="),
                        given -> plain.get().drop(view.apply(given), Procedure.isOn("if_exists", given.get(1)))),
                new Procedure(
                        "list_plain_views",
                        "Lists a database's plain views.",
                        List.of("database", "pattern="),
                        PlainViews.FIELDS,
                        given -> plain.get().list(given.get(0), given.get(1))));
    }

    private static List<Row> rows(Refresh.Outcome outcome) {
        return List.of(Row.of(outcome.mode(), outcome.rowsRead(), Strings.emptyToNull(outcome.fullReason())));
    }
}
