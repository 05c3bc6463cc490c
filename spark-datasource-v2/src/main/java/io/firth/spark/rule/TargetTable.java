package io.firth.spark.rule;

import com.google.common.collect.Iterables;
import io.firth.spark.catalog.DatabaseCatalog;
import io.firth.spark.connect.SparkReleases;
import io.firth.spark.table.WritableTable;
import io.firth.spark.types.Scala;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.AliasIdentifier;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.catalyst.analysis.ParameterizedQuery;
import org.apache.spark.sql.catalyst.analysis.UnresolvedRelation;
import org.apache.spark.sql.catalyst.plans.logical.CTERelationDef;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.plans.logical.WithCTE;
import org.apache.spark.sql.connector.catalog.CatalogPlugin;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/** The Firth table that a statement names, for rules that must act before Spark has resolved it. */
record TargetTable(WritableTable table, scala.Option<CatalogPlugin> catalog, scala.Option<Identifier> name) {
    static Optional<TargetTable> find(SparkSession session, LogicalPlan target) {
        LogicalPlan leaf = target.collectLeaves().head();
        if (leaf instanceof UnresolvedRelation name) {
            return named(session, Scala.list(name.multipartIdentifier()));
        }
        return leaf instanceof DataSourceV2Relation relation && relation.table() instanceof WritableTable known
                ? Optional.of(new TargetTable(known, relation.catalog(), relation.identifier()))
                : Optional.empty();
    }

    private static Optional<TargetTable> named(SparkSession session, List<String> name) {
        if (session.sessionState().catalog().isTempView(Scala.seq(name))) {
            return Optional.empty();
        }
        boolean qualified = name.size() > 1
                && (name.get(0).equalsIgnoreCase("spark_catalog")
                        || session.conf().contains("spark.sql.catalog." + name.get(0)));
        CatalogPlugin catalog = SparkReleases.catalog(
                session, qualified ? name.get(0) : session.catalog().currentCatalog());
        // The name of a Firth database has no dot or backtick of its own.
        String[] namespace = name.size() == 1
                ? new String[] {session.catalog().currentDatabase().replace("`", "")}
                : name.subList(qualified ? 1 : 0, name.size() - 1).toArray(String[]::new);
        Identifier identifier = Identifier.of(namespace, Iterables.getLast(name));
        try {
            return catalog instanceof DatabaseCatalog
                            && catalog instanceof TableCatalog tables
                            && tables.loadTable(identifier) instanceof WritableTable target
                    ? Optional.of(new TargetTable(target, scala.Option.apply(catalog), scala.Option.apply(identifier)))
                    : Optional.empty();
        } catch (NoSuchTableException leftToSpark) {
            return Optional.empty();
        }
    }

    TableSpec spec() {
        return table.spec();
    }

    /** The table with other columns, as Spark would have resolved it. */
    DataSourceV2Relation relation(TableSpec columns) {
        return DataSourceV2Relation.create(table.with(columns), catalog, name);
    }

    /** Puts that in place of the table in a statement's target, under the names that the table had there. */
    LogicalPlan replaceIn(LogicalPlan target, TableSpec columns) {
        if (target.children().nonEmpty()) {
            return target.mapChildren(child -> replaceIn(child, columns));
        }
        return target instanceof UnresolvedRelation
                ? new SubqueryAlias(
                        new AliasIdentifier(
                                name.get().name(),
                                Scala.seq(Scala.concat(
                                        List.of(catalog.get().name()),
                                        List.of(name.get().namespace())))),
                        relation(columns))
                : relation(columns);
    }

    /** Changes the statement in a plan, which may be inside its WITH clause and its parameters. */
    static LogicalPlan mapStatement(LogicalPlan plan, UnaryOperator<LogicalPlan> change) {
        return isWrapper(plan)
                ? plan.mapChildren(child -> child instanceof CTERelationDef ? child : mapStatement(child, change))
                : change.apply(plan);
    }

    static LogicalPlan statement(LogicalPlan plan) {
        return isWrapper(plan) ? statement(plan.children().last()) : plan;
    }

    private static boolean isWrapper(LogicalPlan plan) {
        return plan instanceof WithCTE || plan instanceof ParameterizedQuery;
    }
}
