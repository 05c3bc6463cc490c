package io.firth.spark.view;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_SCHEMA;

import com.google.common.collect.Iterables;
import io.firth.proto.ViewMeta;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.connect.SparkReleases;
import io.firth.spark.table.PlainView;
import io.firth.spark.types.Catalyst;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.catalog.CatalogStorageFormat;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.CatalogTableType;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.View;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/** Puts a plain view's query in its place, resolved as it was meant when the view was made. */
final class ViewExpansion extends Rule<LogicalPlan> {
    private static final int MAX_DEPTH = 32;

    /** The views whose queries this thread is resolving, each with its cluster. */
    private static final ThreadLocal<Set<List<Object>>> OPEN = ThreadLocal.withInitial(HashSet::new);

    private final SparkSession user;

    ViewExpansion(SparkSession user) {
        this.user = user;
    }

    static LogicalPlan inside(Endpoint endpoint, TablePath view, Supplier<LogicalPlan> analysis) {
        List<Object> key = List.of(endpoint.cluster(), view);
        if (OPEN.get().size() == MAX_DEPTH || !OPEN.get().add(key)) {
            throw INVALID_ARGUMENT.error(
                    "The view %s reads itself, or is nested in more than %d others.", view, MAX_DEPTH);
        }
        try {
            return analysis.get();
        } finally {
            OPEN.get().remove(key);
        }
    }

    /** Spark resolves each subquery with all rules again, so this need not look into them. */
    @Override
    public LogicalPlan apply(LogicalPlan plan) {
        if (plan instanceof DataSourceV2Relation relation
                && relation.table() instanceof PlainView view
                && relation.catalog().isDefined()) {
            return expand(relation, view);
        }
        return plan.analyzed() ? plan : plan.mapChildren(this::apply);
    }

    private LogicalPlan expand(DataSourceV2Relation relation, PlainView view) {
        TableSpec table = view.spec();
        ViewMeta saved = table.meta().getSavedQuery();
        SparkSession session = ViewSession.of(user, relation.catalog().get().name(), table);
        LogicalPlan query = inside(
                view.endpoint(),
                table.path(),
                () -> ViewSession.within(session, () -> ViewSession.analyze(session, saved.getQuery())));
        List<Attribute> unused = new ArrayList<>(Plans.output(query));
        List<Alias> columns = new ArrayList<>();
        for (Attribute declared : Plans.output(relation)) {
            String name = saved.getOutput(columns.size());
            int position = Iterables.indexOf(unused, column -> column.name().equalsIgnoreCase(name));
            if (position < 0) {
                throw INVALID_SCHEMA.error(
                        "The query of the view %s no longer has the column '%s'. Replace the view.", table, name);
            }
            columns.add(Catalyst.alias(
                    new Cast(
                            unused.remove(position),
                            declared.dataType(),
                            scala.Option.apply(saved.getSettingsOrDefault("spark.sql.session.timeZone", "UTC")),
                            EvalMode.ANSI()),
                    declared.name(),
                    declared.exprId()));
        }
        CatalogTable described = SparkReleases.create(
                CatalogTable.class,
                new TableIdentifier(
                        table.path().name(),
                        scala.Option.apply(table.path().database()),
                        scala.Option.apply(relation.catalog().get().name())),
                CatalogTableType.VIEW(),
                CatalogStorageFormat.empty(),
                relation.schema());
        return SparkReleases.create(View.class, described, false, Catalyst.project(columns, query));
    }
}
